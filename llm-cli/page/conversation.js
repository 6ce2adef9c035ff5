// A conversation as plain data, and what it becomes in a request or a file.

/**
 * A picture has a `data:` URL, and any other file its text.
 * @typedef {{name: string, url?: string, text?: string}} Attachment
 */

/**
 * @typedef {object} Turn
 * @property {"user" | "assistant"} role
 * @property {string} content
 * @property {Attachment[]} [files]
 * @property {string} [edit] A change to it that has not been sent.
 * @property {string} [thoughts]
 * @property {string} [status]
 * @property {number} [tokens] How much of the context was in use at its end.
 */

/**
 * @typedef {object} Conversation
 * @property {1} version
 * @property {string} id
 * @property {number} revision How many times it has been stored.
 * @property {number} updated
 * @property {string} name What the user has named it, if anything.
 * @property {string} model
 * @property {string} system
 * @property {Turn[]} turns
 * @property {number} dropped How many of the first turns no longer fit the context.
 * @property {string} draft
 * @property {Attachment[]} files Those of the draft.
 */

/**
 * @param {Partial<Conversation>} [from]
 * @returns {Conversation}
 */
export function create(from) {
  const empty = { name: "", model: "", system: "", turns: [], dropped: 0, draft: "", files: [] };
  // `randomUUID` is missing from a page that came by plain HTTP.
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  return { ...empty, updated: Date.now(), ...structuredClone(from), version: 1, id, revision: 0 };
}

/**
 * @param {Conversation} conversation
 * @returns {string}
 */
export function title({ name, turns, draft, files, system }) {
  const first = turns[0] ?? { content: draft, files };
  const text = name || first.content.trim() || first.files?.[0]?.name || system.trim();
  return [...text.replace(/\s+/g, " ")].slice(0, 80).join("") || "New chat";
}

/**
 * @param {Conversation} conversation
 * @param {string} query
 * @returns {boolean}
 */
export function matches({ name, system, draft, turns }, query) {
  /** @type {(text: string) => string} */
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const all = plain([name, system, draft, ...turns.map(textOf)].join("\n"));
  return plain(query)
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/**
 * A turn's words, after those of its text files.
 * @param {Turn} turn
 * @returns {string}
 */
function textOf({ content, files = [] }) {
  const texts = files.filter((file) => !file.url).map((file) => `${file.name}:\n${file.text}`);
  return [...texts, content].filter(Boolean).join("\n\n");
}

/**
 * @param {Conversation} conversation
 * @returns {import("./api.js").Message[]}
 */
export function messages({ system, turns, dropped }) {
  const all = turns.slice(dropped).map((turn) => {
    const urls = (turn.files ?? []).flatMap((file) => file.url ?? []);
    const parts = urls.map((url) => ({ type: "image_url", image_url: { url } }));
    const text = textOf(turn);
    return { role: turn.role, content: urls.length ? [...parts, { type: "text", text }] : text };
  });
  return system.trim() ? [{ role: "system", content: system }, ...all] : all;
}

/**
 * Leaves out the older half of the turns before the last question, and says whether there were any.
 * Each cut makes the server read the rest again, so a few large ones are best.
 * @param {Conversation} conversation
 * @returns {boolean}
 */
export function dropOldest(conversation) {
  const { turns, dropped } = conversation;
  const starts = turns.flatMap((turn, at) => (turn.role === "user" && at > dropped ? [at] : []));
  if (starts.length) conversation.dropped = starts[Math.floor((starts.length - 1) / 2)];
  return starts.length > 0;
}

/**
 * @param {Conversation} conversation
 * @returns {string}
 */
export function toMarkdown(conversation) {
  const { system, turns } = conversation;
  const parts = [`# ${title(conversation)}`, ...(system ? ["## System", system] : [])];
  for (const turn of turns) {
    const pictures = (turn.files ?? []).filter((file) => file.url);
    parts.push(turn.role === "user" ? "## You" : "## Assistant");
    parts.push(...pictures.map((file) => `![](${file.url})`), textOf(turn));
  }
  return `${parts.join("\n\n")}\n`;
}

/**
 * The conversations in a backup, each with a new id.
 * @param {string} text
 * @returns {Conversation[]}
 */
export function fromBackup(text) {
  /** @type {(...values: unknown[]) => boolean} */
  const areTexts = (...values) => values.every((value) => typeof value === "string");
  /** @type {(file: Attachment) => boolean} */
  const isFile = ({ name, url, text }) =>
    areTexts(name, url ?? text) && (url ?? "data:").startsWith("data:");
  /** @type {(turn: Turn) => boolean} */
  const isTurn = ({ role, content, thoughts = "", status = "", files = [] }) =>
    ["user", "assistant"].includes(role) &&
    areTexts(content, thoughts, status) &&
    files.every(isFile);
  /** @type {(it: Conversation) => boolean} */
  const isSound = (it) =>
    it.version === 1 &&
    areTexts(it.name, it.system, it.draft) &&
    it.turns.every(isTurn) &&
    it.files.every(isFile);
  try {
    const all = JSON.parse(text);
    if (all.every(isSound)) return all.map(create);
  } catch {
    // It is some other file.
  }
  throw new Error("That is not a backup from this version of the page.");
}
