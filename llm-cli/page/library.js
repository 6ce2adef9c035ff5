// The list of conversations: searching, renaming, deleting, exporting and importing.

import { readText } from "./attachments.js";
import { fromBackup, matches, title, toMarkdown } from "./conversation.js";
import { button, count, download, element, find, showError } from "./dom.js";
import * as storage from "./storage.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

const dialog = find("library", HTMLDialogElement);
const search = find("search", HTMLInputElement);
const list = find("chats", HTMLElement);
const notice = find("notice", HTMLElement);
const backup = find("backup-file", HTMLInputElement);

/** @type {Conversation[]} */
let stored = [];

/** @type {{current: () => Conversation, open: (chosen?: Conversation) => void}} */
let page;

/** @param {typeof page} own */
export function setUpLibrary(own) {
  page = own;
  find("show-library", HTMLElement).onclick = async () => {
    notice.replaceChildren();
    await refresh();
    dialog.showModal();
  };
  find("close-library", HTMLElement).onclick = () => dialog.close();
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  search.oninput = draw;
  find("back-up", HTMLElement).onclick = () =>
    download("siskin-chats.json", JSON.stringify(stored));
  find("restore", HTMLElement).onclick = () => backup.click();
  backup.onchange = () => restore().catch(say);
}

/** @param {unknown} fault */
function say(fault) {
  notice.textContent = fault instanceof Error ? fault.message : String(fault);
}

/** The open conversation is listed as it is now, even if it could not be stored. */
async function refresh() {
  const current = page.current();
  stored = (await storage.all().catch(showError)) ?? [];
  const at = stored.findIndex((it) => it.id === current.id);
  if (at >= 0) stored[at] = current;
  else if (current.turns.length) stored.unshift(current);
  draw();
}

function draw() {
  const found = stored.filter((it) => matches(it, search.value));
  const none = stored.length ? "Nothing matches." : "Your conversations will be kept here.";
  list.replaceChildren(...(found.length ? found.map(row) : [element("li", {}, none)]));
}

/**
 * @param {Conversation} conversation
 * @returns {HTMLElement}
 */
function row(conversation) {
  const name = title(conversation);
  const open = button(name, () => {
    dialog.close();
    page.open(conversation);
  });
  Object.assign(open, { className: "title", dir: "auto" });
  open.ariaCurrent = String(conversation.id === page.current().id);
  const date = new Date(conversation.updated).toLocaleDateString(undefined, {
    dateStyle: "medium",
  });
  const actions = element(
    "div",
    { className: "actions" },
    element("span", { className: "status" }, date),
  );
  const item = element("li", {}, open, actions);
  actions.append(
    button("Rename", () => rename(conversation, item), `Rename ${name}`),
    button("Export", () => download(`${name}.md`, toMarkdown(conversation)), `Export ${name}`),
    button("Delete", () => remove(conversation).catch(say), `Delete ${name}`),
  );
  return item;
}

/**
 * @param {Conversation} conversation
 * @param {HTMLElement} item
 */
function rename(conversation, item) {
  const field = element("input", { value: title(conversation), ariaLabel: "Name", dir: "auto" });
  field.onblur = () => {
    field.onblur = null;
    if (field.value !== title(conversation)) {
      conversation.name = field.value.trim();
      storage.save(conversation).catch(say);
    }
    const drawn = row(conversation);
    item.replaceWith(drawn);
    drawn.querySelector("button")?.focus();
  };
  field.onkeydown = (event) => {
    if (event.key === "Escape") field.value = title(conversation);
    else if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    field.blur();
  };
  item.replaceChildren(field);
  field.focus();
  field.select();
}

/** @param {Conversation} conversation */
async function remove(conversation) {
  if (conversation.id === page.current().id) page.open();
  await storage.remove(conversation.id);
  await refresh();
  const undo = button("Undo", async () => {
    await storage.save(conversation).then(refresh, say);
    notice.replaceChildren();
    search.focus();
  });
  notice.replaceChildren(`Deleted “${title(conversation)}”. `, undo);
  undo.focus();
}

async function restore() {
  const [file] = backup.files ?? [];
  // Otherwise, choosing the same file after a failure would do nothing.
  backup.value = "";
  const all = fromBackup(await readText(file));
  for (const conversation of all) await storage.save(conversation);
  await refresh();
  say(`Added ${count(all.length, "conversation")}.`);
}
