// The little Markdown that answers lean on: code, bold and headings. Lists read well as they are.
// Text only ever becomes text nodes, and there are no links or images.

const FENCED = /^[ \t]*(`{3,})[^`\n]*\n([\s\S]*?)(?:^[ \t]*\1`*[ \t]*$|(?![\s\S]))/m;
const HEADING = /^(#{1,6} .*)$/m;
const INLINE = /(`[^`\n]+`|\*\*[^\s*][^*\n]*\*\*)/;

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.dir = "auto";
  made.append(...children);
  return made;
}

/**
 * The text may be unfinished, so a fence that is still open runs to its end.
 * @param {string} text
 * @returns {HTMLElement[]}
 */
export function render(text) {
  // Prose, a fence, its code, more prose, and so on.
  return text.split(FENCED).flatMap((part, index) => {
    if (index % 3 === 0) return prose(part);
    return index % 3 === 2 ? [element("pre", part)] : [];
  });
}

/**
 * @param {string} text
 * @returns {HTMLElement[]}
 */
function prose(text) {
  return text.split(HEADING).flatMap((part, index) => {
    if (index % 2) return [element("h2", ...inline(part.replace(/^#+ /, "")))];
    const paragraphs = part.split(/\n\s*\n|^\n|\n$/).filter((paragraph) => paragraph.trim());
    return paragraphs.map((paragraph) => element("p", ...inline(paragraph)));
  });
}

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
function inline(text) {
  return text.split(INLINE).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return element("code", part.slice(1, -1));
    return element("strong", ...inline(part.slice(2, -2)));
  });
}
