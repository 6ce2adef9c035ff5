// Draws the turns of the open conversation.

import { drawFiles } from "./attachments.js";
import { button, copyButton, count, element, find, update } from "./dom.js";
import { render } from "./markdown.js";

/** @typedef {import("./conversation.js").Turn} Turn */
/** @typedef {{edit: (index: number, text: string) => void, askAgain: () => void, save: () => void}} Actions */

const scroller = find("scroller", HTMLElement);
const log = find("log", HTMLElement);

/** @type {WeakMap<Turn, {article: HTMLElement, refresh: () => void}>} */
const drawn = new WeakMap();

/** It is false from when the reader scrolls up until they are back at the end. */
let isFollowing = true;
let lastTop = 0;
scroller.addEventListener("scroll", () => {
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
  isFollowing = isAtEnd || (isFollowing && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
});

export function scrollToEnd() {
  isFollowing = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

/**
 * Turns that are drawn already stay as the reader has left them.
 * @param {import("./conversation.js").Conversation} conversation
 * @param {Actions} actions
 */
export function drawLog({ turns, dropped }, actions) {
  const articles = turns.map((turn, index) => {
    const view =
      drawn.get(turn) ?? (turn.role === "user" ? question : answer)(turn, index, actions);
    drawn.set(turn, view);
    return view.article;
  });
  const note = `The context is full, so the model no longer sees the ${count(dropped, "message")} above.`;
  if (dropped) articles.splice(dropped, 0, element("p", { className: "dropped" }, note));
  for (const old of [...log.children]) if (!articles.some((it) => it === old)) old.remove();
  articles.forEach((article, at) => {
    if (log.children[at] !== article) log.insertBefore(article, log.children[at] ?? null);
  });
}

/** @param {Turn} turn An answer that has changed. */
export function redraw(turn) {
  const hasScrolledUp = scroller.scrollTop < lastTop;
  drawn.get(turn)?.refresh();
  if (isFollowing && !hasScrolledUp) scrollToEnd();
}

/**
 * @param {Turn} turn
 * @param {number} index
 * @param {Actions} actions
 * @returns {{article: HTMLElement, refresh: () => void}}
 */
function question(turn, index, actions) {
  const article = element("article", { className: "user", ariaLabel: "You" });
  const edit = button("Edit", startEditing);
  const again = Object.assign(button("Ask again", actions.askAgain), { className: "again" });
  function refresh() {
    const files = element("ul", { className: "files" }, ...drawFiles(turn.files ?? []));
    const text = element("p", { dir: "auto" }, turn.content);
    article.replaceChildren(files, text, element("div", { className: "actions" }, again, edit));
  }
  function stopEditing() {
    refresh();
    edit.focus();
  }
  function startEditing() {
    const field = element("textarea", {
      dir: "auto",
      ariaLabel: "Your edit",
      value: turn.edit ?? turn.content,
    });
    const send = () => field.value.trim() && actions.edit(index, field.value);
    field.oninput = () => {
      turn.edit = field.value;
      actions.save();
    };
    field.onkeydown = (event) => {
      if (event.key === "Escape") stopEditing();
      else if (isSending(event)) send();
      else return;
      event.preventDefault();
      event.stopPropagation();
    };
    const buttons = [button("Cancel", stopEditing), button("Send the edit", send)];
    article.replaceChildren(field, element("div", { className: "actions" }, ...buttons));
    field.focus();
  }
  refresh();
  return { article, refresh };
}

/**
 * @param {Turn} turn
 * @param {number} _index
 * @param {Actions} actions
 * @returns {{article: HTMLElement, refresh: () => void}}
 */
function answer(turn, _index, actions) {
  const [thought, text] = [element("p", { dir: "auto" }), element("div", { className: "text" })];
  const summary = element("summary", {}, "Thoughts");
  const thoughts = element("details", { className: "thoughts" }, summary, thought);
  let isReadersChoice = false;
  summary.onclick = () => {
    isReadersChoice = true;
  };
  const status = element("span", { className: "status" });
  const again = Object.assign(button("Ask again", actions.askAgain), { className: "again" });
  const copy = copyButton(() => turn.content, "Copy the answer");
  const footer = element("div", { className: "actions" }, status, copy, again);
  function refresh() {
    thoughts.hidden = !turn.thoughts;
    if (!isReadersChoice) thoughts.open = turn.content === "";
    const more = (turn.thoughts ?? "").slice(thought.textContent?.length);
    if (more) thought.append(more);
    update(text, render(turn.content));
    status.textContent = turn.status ?? "";
  }
  refresh();
  const article = element("article", { className: "assistant", ariaLabel: "Assistant" });
  article.append(thoughts, text, footer);
  return { article, refresh };
}

/**
 * A phone has no Shift-Enter for a new line, and an input method uses Enter to pick a word.
 * @param {KeyboardEvent} event
 * @returns {boolean}
 */
export function isSending(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return false;
  return event.ctrlKey || event.metaKey || !matchMedia("(pointer: coarse)").matches;
}
