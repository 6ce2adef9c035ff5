// Calls to the server. Addresses are relative, so that a proxy may put the page under any path.

/**
 * @typedef {object} Message
 * @property {"system" | "user" | "assistant"} role
 * @property {string} content
 */

/**
 * @typedef {object} Chunk
 * @property {{delta: Delta, finish_reason: string | null}[]} choices
 * @property {{predicted_n: number, predicted_per_second: number | null}} [timings]
 * @property {{message: string}} [error]
 */

/** @typedef {{content?: string, reasoning_content?: string}} Delta */

export class KeyNeeded extends Error {}

/**
 * @param {string} path
 * @param {string} key
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
async function call(path, key, options) {
  const headers = new Headers({ "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    throw new KeyNeeded(key ? "That API key is wrong." : "This server needs an API key.");
  }
  // A proxy's errors are not JSON.
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
}

/**
 * @param {string} key
 * @returns {Promise<string>}
 */
export async function modelName(key) {
  const { data } = await (await call("v1/models", key)).json();
  return data[0].id;
}

/**
 * Streams the answer to a conversation.
 * @param {Message[]} messages
 * @param {string} key
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Chunk>}
 */
export async function* answer(messages, key, signal) {
  const body = JSON.stringify({ messages, stream: true, timings_per_token: true });
  const response = await call("v1/chat/completions", key, { method: "POST", body, signal });
  for await (const line of lines(response)) {
    if (line === "data: [DONE]") return;
    if (!line.startsWith("data: ")) continue;
    /** @type {Chunk} */
    const chunk = JSON.parse(line.slice("data: ".length));
    if (chunk.error) throw new Error(chunk.error.message);
    yield chunk;
  }
  throw new Error("The connection was lost before the answer ended.");
}

/**
 * The whole lines of a response, until it ends or breaks off.
 * @param {Response} response
 * @returns {AsyncGenerator<string>}
 */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let begun = "";
  while (true) {
    const read = await reader?.read().catch(() => null);
    if (!read || read.done) return;
    const parts = (begun + read.value).split("\n");
    begun = parts.pop() ?? "";
    yield* parts;
  }
}
