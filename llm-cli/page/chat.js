// The open conversation, and the controls around it.

import { answer, ContextFull, KeyNeeded, models } from "./api.js";
import { attach, drawFiles } from "./attachments.js";
import { create, dropOldest, messages, title } from "./conversation.js";
import { count, element, find, showError } from "./dom.js";
import { setUpLibrary } from "./library.js";
import { drawLog, isSending, redraw, scrollToEnd } from "./log.js";
import * as storage from "./storage.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */
/** @typedef {import("./conversation.js").Turn} Turn */

const system = find("system", HTMLTextAreaElement);
const input = find("input", HTMLTextAreaElement);
const key = find("key", HTMLInputElement);
const picker = find("model", HTMLSelectElement);
const files = find("files", HTMLInputElement);
const composer = find("composer", HTMLFormElement);
const unlock = find("unlock", HTMLFormElement);
const send = find("send", HTMLButtonElement);
const log = find("log", HTMLElement);

/** A second click this soon is half of a double click, and not meant for Stop. */
const DOUBLE_CLICK_MS = 600;
const SAVE_EVERY_MS = 500;

let current = create();

/** @type {import("./api.js").Model[]} */
let served = [];

/** @type {{controller: AbortController, began: number} | null} */
let answering = null;

const actions = { edit, askAgain, save: () => save(current) };
const model = () => served.find((it) => it.id === current.model) ?? served.at(0);

/** @param {Conversation} conversation */
function save(conversation) {
  const { turns, draft, files, name, revision } = conversation;
  const isEmpty = !turns.length && !draft && !files.length && !name && !conversation.system;
  if (isEmpty && !revision) return;
  conversation.updated = Date.now();
  if (conversation === current) history.replaceState(null, "", `#${current.id}`);
  (isEmpty ? storage.remove(conversation.id) : storage.save(conversation)).catch(showError);
}

/** @param {Conversation} [conversation] By default, a new one with the same settings. */
function open(conversation = create({ model: current.model, system: current.system })) {
  if (conversation !== current) answering?.controller.abort();
  current = conversation;
  history.replaceState(null, "", `#${current.id}`);
  [system.value, input.value] = [current.system, current.draft];
  find("instructions", HTMLDetailsElement).open = current.system !== "";
  showError("");
  draw();
  scrollToEnd();
  focus();
}

/** On a phone that would raise the keyboard over the conversation. */
function focus() {
  if (!matchMedia("(pointer: coarse)").matches) input.focus();
}

function draw() {
  drawLog(current, actions);
  document.title = current.turns.length ? `${title(current)} · Siskin` : "Siskin";
  picker.value = model()?.id ?? "";
  send.textContent = answering ? "Stop" : "Send";
  // A screen reader then reads the answer once, when it is whole.
  log.ariaBusy = String(answering !== null);
  find("attached", HTMLElement).replaceChildren(...drawFiles(current.files, detach));

  const [used, size] = [
    current.turns.findLast((it) => it.tokens)?.tokens ?? 0,
    model()?.max_model_len,
  ];
  Object.assign(find("fill", HTMLMeterElement), { max: size ?? 1, value: used });
  find("context", HTMLElement).textContent = size
    ? `${used.toLocaleString("en")} of ${count(size, "token")}`
    : "";
}

/** @param {unknown} fault */
function report(fault) {
  showError(fault);
  if (!(fault instanceof KeyNeeded)) return;
  [unlock.hidden, composer.hidden] = [false, true];
  key.focus();
  key.select();
}

/** The server may have been started again, with other models. */
async function connect() {
  served = (await models(key.value.trim())).filter((it) => it.capabilities.includes("completion"));
  if (served.map((it) => it.id).join() !== [...picker.options].map((it) => it.value).join()) {
    picker.replaceChildren(...served.map(({ id }) => element("option", { value: id }, id)));
  }
  storage.ofTab("key", key.value);
  [unlock.hidden, composer.hidden] = [true, false];
  draw();
  if (!served.length) throw new Error("This server has no model that generates text.");
}

/**
 * Streams more of an answer into the last turn, and says why it ended.
 * @param {Conversation} conversation
 * @param {Turn} turn
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
async function write(conversation, turn, signal) {
  const goesOn = turn.content !== "";
  const all = messages(conversation).slice(0, goesOn ? undefined : -1);
  const request = { model: conversation.model, messages: all, continue_final_message: goesOn };
  let [frame, saved, reason] = [0, 0, ""];
  for await (const { choices, timings, usage } of answer(request, key.value.trim(), signal)) {
    turn.content += choices[0]?.delta.content ?? "";
    turn.thoughts += choices[0]?.delta.reasoning_content ?? "";
    turn.tokens = usage?.total_tokens ?? turn.tokens;
    reason = choices[0]?.finish_reason ?? reason;
    if (timings) {
      const rate = timings.predicted_per_second?.toFixed(1);
      turn.status = count(timings.predicted_n, "token") + (rate ? ` · ${rate} tokens/s` : "");
    }
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => redraw(turn));
    if (Date.now() - saved > SAVE_EVERY_MS) {
      saved = Date.now();
      save(conversation);
    }
  }
  return reason;
}

/**
 * Writes a whole answer, and makes room for it whenever the context is full.
 * @param {Conversation} conversation
 * @param {Turn} turn
 * @param {AbortSignal} signal
 * @returns {Promise<string>} What is to be said of its end.
 */
async function writeAll(conversation, turn, signal) {
  await connect();
  const { id, max_model_len: size } = model() ?? served[0];
  conversation.model = id;
  while (true) {
    try {
      const reason = await write(conversation, turn, signal);
      if (reason !== "length") return turn.content.trim() ? "" : "the model wrote no answer";
      if ((turn.tokens ?? 0) < size || !dropOldest(conversation)) return "reached the length limit";
    } catch (fault) {
      if (!(fault instanceof ContextFull && dropOldest(conversation))) throw fault;
    }
    draw();
  }
}

/** Answers the last question. */
async function respond() {
  const [conversation, controller] = [current, new AbortController()];
  /** @type {Turn} */
  const turn = { role: "assistant", content: "", thoughts: "", status: "…" };
  save(conversation);
  conversation.turns.push(turn);
  answering = { controller, began: performance.now() };
  showError("");
  draw();
  scrollToEnd();
  focus();

  const { dropped } = conversation;
  let ending = "unfinished";
  try {
    ending = await writeAll(conversation, turn, controller.signal);
  } catch (fault) {
    if (controller.signal.aborted) ending = "stopped";
    else report(fault);
    if (!turn.content && !turn.thoughts) conversation.turns.pop();
  }
  const cut = conversation.dropped > dropped && "the oldest messages no longer fit";
  turn.status = [turn.status?.replace("…", ""), ending, cut].filter(Boolean).join(" · ");
  answering = null;
  draw();
  redraw(turn);
  // One that has been left may have been deleted too.
  if (conversation === current || (await storage.load(conversation.id))) save(conversation);
}

function askAgain() {
  if (answering) return;
  if (current.turns.at(-1)?.role === "assistant") current.turns.pop();
  respond();
}

/**
 * The turns that an edit replaces stay, in a copy of the conversation.
 * @param {number} index
 * @param {string} content
 */
function edit(index, content) {
  if (answering) return;
  const turn = current.turns[index];
  turn.edit = undefined;
  storage.save(create({ ...current, name: `${title(current)} (before an edit)` })).catch(showError);
  current.turns.splice(index, Infinity, { role: "user", content, files: turn.files });
  if (current.dropped > index) current.dropped = 0;
  respond();
}

function submit() {
  if (answering || !(input.value.trim() || current.files.length)) return;
  // Many templates refuse two questions in a row, so one that got no answer takes in the next.
  const last = current.turns.at(-1)?.role === "user" ? current.turns.pop() : undefined;
  const content = [last?.content, input.value].filter(Boolean).join("\n\n");
  current.turns.push({ role: "user", content, files: [...(last?.files ?? []), ...current.files] });
  [input.value, current.draft, current.files] = ["", "", []];
  respond();
}

/** @param {FileList | null | undefined} chosen */
async function attachAll(chosen) {
  const readsPictures = model()?.capabilities.includes("multimodal") ?? false;
  showError("");
  for (const file of [...(chosen ?? [])]) {
    await attach(file, readsPictures).then((it) => current.files.push(it), showError);
  }
  files.value = "";
  save(current);
  draw();
}

/** @param {number} index */
function detach(index) {
  current.files.splice(index, 1);
  save(current);
  draw();
  input.focus();
}

composer.onsubmit = (event) => {
  event.preventDefault();
  if (!answering) submit();
};

send.onclick = (event) => {
  const isDouble =
    event.detail > 1 && performance.now() - (answering?.began ?? 0) < DOUBLE_CLICK_MS;
  if (!answering || isDouble) return;
  event.preventDefault();
  answering.controller.abort();
};

input.onkeydown = (event) => {
  if (!isSending(event)) return;
  event.preventDefault();
  submit();
};

input.oninput = system.oninput = () => {
  [current.draft, current.system] = [input.value, system.value];
  save(current);
};

picker.onchange = () => {
  // Another model has another context.
  [current.model, current.dropped] = [picker.value, 0];
  save(current);
  draw();
};

unlock.onsubmit = async (event) => {
  event.preventDefault();
  showError("");
  await connect().then(() => input.focus(), report);
};

find("attach", HTMLElement).onclick = () => files.click();
find("clear", HTMLElement).onclick = () => open();
files.onchange = () => attachAll(files.files);
input.onpaste = ({ clipboardData }) => {
  if (clipboardData?.files.length && !clipboardData.getData("text")) attachAll(clipboardData.files);
};
addEventListener(
  "dragover",
  (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
);
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  attachAll(event.dataTransfer.files);
});

addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || find("library", HTMLDialogElement).open) return;
  answering?.controller.abort();
  if (unlock.hidden) showError("");
});

addEventListener("focus", () => unlock.hidden && connect().catch(() => {}));

storage.changes.onmessage = async ({ data: id }) => {
  const newer = id === current.id && !answering && (await storage.load(id));
  if (newer && newer.id === current.id && newer.revision > current.revision) open(newer);
};

setUpLibrary({ current: () => current, open });
const saved = await storage
  .migrate()
  .then(() => storage.load(location.hash.slice(1)))
  .catch(showError);
key.value = storage.ofTab("key");
// An answer that had not begun leaves its question to be asked again.
const last = saved?.turns.at(-1);
if (last?.role === "assistant" && !last.content && !last.thoughts && !last.tokens)
  saved?.turns.pop();
open(saved ?? create({ draft: input.value }));
await connect().catch(report);
