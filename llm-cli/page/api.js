// Calls to the server. Addresses are relative, so that a proxy may put the page under any path.

/**
 * @typedef {object} Message
 * @property {string} role
 * @property {string | object[]} content
 */

/** @typedef {{id: string, max_model_len: number, capabilities: string[]}} Model */

/**
 * @typedef {object} Chunk
 * @property {{delta: Delta, finish_reason: string | null}[]} choices
 * @property {{predicted_n: number, predicted_per_second: number | null}} [timings]
 * @property {{total_tokens: number}} [usage]
 * @property {{message: string}} [error]
 */

/** @typedef {{content?: string, reasoning_content?: string}} Delta */

export class KeyNeeded extends Error {}
export class ContextFull extends Error {}

/**
 * @param {string} path
 * @param {string} key
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
async function call(path, key, options) {
  const headers = new Headers({ "Content-Type": "application/json" });
  // No header can hold such a key, and the server has none like it.
  if (/[^!-~]/.test(key)) {
    throw new KeyNeeded(
      "That API key is wrong: it has a space, or a character such as a curly quote.",
    );
  }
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
  const Kind = body?.error?.code === "context_length_exceeded" ? ContextFull : Error;
  throw new Kind(body?.error?.message ?? `The server answered ${response.status}.`);
}

/**
 * @param {string} key
 * @returns {Promise<Model[]>}
 */
export async function models(key) {
  return (await (await call("v1/models", key)).json()).data;
}

/**
 * Streams the answer to a conversation.
 * @param {{model: string, messages: Message[], continue_final_message: boolean}} request
 * @param {string} key
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Chunk>}
 */
export async function* answer(request, key, signal) {
  const form = { stream: true, stream_options: { include_usage: true }, timings_per_token: true };
  const body = JSON.stringify({ ...request, ...form });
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
