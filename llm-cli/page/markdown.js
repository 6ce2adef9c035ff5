// From Markdown to elements. The libraries only parse: no string ever becomes HTML, and nothing is
// loaded until the reader follows a link.

import { copyButton, element } from "./dom.js";
import highlighter from "./vendor/highlight.js";
import MarkdownIt from "./vendor/markdown-it.js";

const parser = new MarkdownIt({ breaks: true, linkify: true });
parser.linkify.set({ fuzzyLink: false });
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

// CommonMark would make `2**3 + 4**2` bold, and `a*b*c` italic.
parser.inline.ruler.before("emphasis", "product", (state, isSilent) => {
  const [stars] = state.src.slice(state.pos, state.posMax).match(/^\*{1,2}(?=[\w(])/) ?? [];
  if (!stars || !/[\w)]/.test(state.src[state.pos - 1] ?? "")) return false;
  if (!isSilent) state.pending += stars;
  state.pos += stars.length;
  return true;
});

/** @typedef {ReturnType<typeof parser.parse>[number]} Token */

/** Highlighting more than this, at every frame, would make the page stutter. */
const LONGEST_HIGHLIGHTED = 20_000;

/** @type {Record<string, string>} */
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/**
 * The text may be unfinished.
 * @param {string} text
 * @returns {Node[]}
 */
export function render(text) {
  return nodes(parser.parse(text, {}));
}

/**
 * @param {Token[]} tokens
 * @returns {Node[]}
 */
function nodes(tokens) {
  /** @type {HTMLElement[]} */
  const open = [element("div")];
  for (const token of tokens.filter((token) => !token.hidden)) {
    const parent = open[open.length - 1];
    if (token.nesting < 0) open.pop();
    else if (token.nesting === 0) parent.append(...leaf(token));
    else open.push(parent.appendChild(container(token)));
  }
  return [...open[0].childNodes];
}

/**
 * @param {Token} token
 * @returns {HTMLElement}
 */
function container(token) {
  if (token.tag === "a") return link(String(token.attrGet("href")));
  const made = document.createElement(token.tag.replace(/^h\d$/, "h2"));
  made.className = /^h\d$/.test(token.tag) ? token.tag : "";
  if (token.block) made.dir = "auto";
  if (token.tag === "table") made.tabIndex = 0;
  if (made instanceof HTMLOListElement) made.start = Number(token.attrGet("start") ?? 1);
  const [, alignment] = String(token.attrGet("style")).split(":");
  if (alignment) made.style.textAlign = alignment;
  return made;
}

/**
 * @param {Token} token
 * @returns {(Node | string)[]}
 */
function leaf(token) {
  switch (token.type) {
    case "inline":
      return nodes(token.children ?? []);
    case "code_inline":
      return [element("code", {}, token.content)];
    case "fence":
    case "code_block":
      return [code(token.content, token.info.trim().split(/\s/)[0])];
    case "image":
      return [link(String(token.attrGet("src")), `[picture: ${token.content}]`)];
    case "softbreak":
    case "hardbreak":
      return [element("br")];
    case "hr":
      return [element("hr")];
    default:
      return [token.content];
  }
}

/**
 * @param {string} href
 * @param {string[]} text
 * @returns {HTMLElement}
 */
function link(href, ...text) {
  if (!parser.validateLink(href)) return element("span", {}, ...text);
  return element("a", { href, title: href, target: "_blank", rel: "noreferrer" }, ...text);
}

/**
 * @param {string} text
 * @param {string} language
 * @returns {HTMLElement}
 */
function code(text, language) {
  const isKnown = text.length < LONGEST_HIGHLIGHTED && highlighter.getLanguage(language);
  const body = isKnown ? highlighted(text, language) : element("code", {}, text);
  const copy = copyButton(() => text, "Copy the code");
  const caption = element("figcaption", {}, element("span", {}, language), copy);
  return element("figure", {}, caption, element("pre", { tabIndex: 0 }, body));
}

/**
 * The highlighter writes HTML, but only spans and five entities.
 * @param {string} text
 * @param {string} language
 * @returns {HTMLElement}
 */
function highlighted(text, language) {
  const open = [element("code")];
  const { value } = highlighter.highlight(text, { language, ignoreIllegals: true });
  for (const [, className, end, words] of value.matchAll(
    /<span class="(.*?)">|(<\/span>)|([^<]+)/g,
  )) {
    const parent = open[open.length - 1];
    if (end) open.pop();
    else if (words) parent.append(words.replace(/&.*?;/g, (entity) => ENTITIES[entity]));
    else open.push(parent.appendChild(element("span", { className })));
  }
  return open[0];
}
