// The conversation, and the controls around it.

import { answer, KeyNeeded, modelName } from "./api.js";
import { element, render } from "./markdown.js";

/** @typedef {import("./api.js").Message & {thoughts?: string, status?: string}} Turn */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function find(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new TypeError(`#${id} is not a ${type.name}`);
}

const scroller = find("scroller", HTMLElement);
const log = find("log", HTMLElement);
const error = find("error", HTMLElement);
const system = find("system", HTMLTextAreaElement);
const input = find("input", HTMLTextAreaElement);
const key = find("key", HTMLInputElement);
const composer = find("composer", HTMLFormElement);
const unlock = find("unlock", HTMLFormElement);
const send = find("send", HTMLButtonElement);
const stop = find("stop", HTMLButtonElement);

/** @type {Turn[]} */
let turns = [];

/** @type {AbortController | null} */
let answering = null;

/** Keeps everything across a reload, for as long as the tab is open. */
function save() {
  try {
    sessionStorage.setItem("chat", JSON.stringify({ turns, system: system.value, key: key.value }));
  } catch {
    // Storage is full or forbidden, and the page works without it.
  }
}

function restore() {
  try {
    const saved = sessionStorage.getItem("chat");
    if (saved) ({ turns, system: system.value, key: key.value } = JSON.parse(saved));
  } catch {
    // As above.
  }
  find("instructions", HTMLDetailsElement).open = system.value !== "";
  drawAll();
}

function drawAll() {
  log.replaceChildren(...turns.map((turn) => draw(turn, element("article"))));
  scroller.scrollTop = scroller.scrollHeight;
}

/**
 * @param {Turn} turn
 * @param {HTMLElement} article
 * @returns {HTMLElement}
 */
function draw(turn, article) {
  article.className = turn.role;
  if (turn.role === "user") {
    article.textContent = turn.content;
    return article;
  }
  const thoughts = element("details", element("summary", "Thoughts"), turn.thoughts ?? "");
  thoughts.className = "thoughts";
  thoughts.hidden = !turn.thoughts;
  thoughts.toggleAttribute("open", turn.content === "");
  const status = element("div", turn.status ?? "");
  status.className = "status";

  // Blocks that are finished stay in place, so that a selection in them survives.
  const blocks = [thoughts, ...render(turn.content), status];
  const changed = blocks.findIndex((block, at) => !block.isEqualNode(article.children[at] ?? null));
  if (changed < 0) return article;
  while (article.children.length > changed) article.lastElementChild?.remove();
  article.append(...blocks.slice(changed));
  return article;
}

/**
 * Makes a change, and keeps to the end of the conversation unless the reader has scrolled away.
 * @param {() => void} change
 */
function follow(change) {
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  change();
  if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {unknown} fault */
function report(fault) {
  error.textContent = fault instanceof Error ? fault.message : String(fault);
  if (fault instanceof KeyNeeded) {
    unlock.hidden = false;
    composer.hidden = true;
    key.focus();
    key.select();
  }
}

/** @param {AbortController | null} controller */
function setAnswering(controller) {
  answering = controller;
  send.hidden = controller !== null;
  stop.hidden = controller === null;
  // A screen reader then reads the answer once, when it is whole.
  log.ariaBusy = String(controller !== null);
}

/**
 * Streams the model's answer to the messages into a turn, and draws it once a frame.
 * @param {Turn} turn
 * @param {import("./api.js").Message[]} messages
 * @param {AbortSignal} signal
 */
async function write(turn, messages, signal) {
  const article = log.appendChild(draw(turn, element("article")));
  scroller.scrollTop = scroller.scrollHeight;
  const redraw = () => follow(() => draw(turn, article));
  let frame = 0;
  let ending = "unfinished";
  let speed = "";
  try {
    for await (const { choices, timings } of answer(messages, key.value.trim(), signal)) {
      turn.content += choices[0].delta.content ?? "";
      turn.thoughts += choices[0].delta.reasoning_content ?? "";
      const reason = choices[0].finish_reason;
      if (reason) ending = reason === "length" ? "reached the length limit" : "";
      if (timings?.predicted_per_second) {
        const rate = timings.predicted_per_second.toFixed(1);
        speed = `${timings.predicted_n} tokens · ${rate} tokens/s`;
      }
      turn.status = speed;
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(redraw);
    }
  } finally {
    turn.status = [speed, signal.aborted ? "stopped" : ending].filter(Boolean).join(" · ");
    redraw();
  }
}

/** @param {string} question */
async function ask(question) {
  const controller = new AbortController();
  const conversation = turns;
  conversation.push({ role: "user", content: question });
  const messages = conversation.map(({ role, content }) => ({ role, content }));
  if (system.value.trim()) messages.unshift({ role: "system", content: system.value });
  drawAll();

  /** @type {Turn} */
  const turn = { role: "assistant", content: "", thoughts: "", status: "…" };
  conversation.push(turn);
  error.textContent = "";
  setAnswering(controller);
  try {
    await write(turn, messages, controller.signal);
  } catch (fault) {
    if (!controller.signal.aborted) report(fault);
    // A question that got no answer goes back to be sent again.
    if (!turn.content && !turn.thoughts && conversation === turns) {
      conversation.splice(-2);
      input.value = [question, input.value].filter(Boolean).join("\n");
      drawAll();
    }
  }
  setAnswering(null);
  save();
}

async function connect() {
  try {
    find("model", HTMLElement).textContent = await modelName(key.value.trim());
    error.textContent = "";
    unlock.hidden = true;
    composer.hidden = false;
    input.focus();
    save();
  } catch (fault) {
    report(fault);
  }
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const question = input.value;
  if (answering || !question.trim()) return;
  input.value = "";
  ask(question);
});

input.addEventListener("keydown", (event) => {
  // A phone has no Shift-Enter for a new line, and an input method uses Enter to pick a word.
  const isTyping = event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches;
  if (event.key !== "Enter" || isTyping) return;
  event.preventDefault();
  composer.requestSubmit();
});

unlock.addEventListener("submit", (event) => {
  event.preventDefault();
  connect();
});

find("clear", HTMLButtonElement).addEventListener("click", () => {
  answering?.abort();
  turns = [];
  error.textContent = "";
  drawAll();
  save();
  input.focus();
});

stop.addEventListener("click", () => answering?.abort());
addEventListener("pagehide", save);

restore();
connect();
