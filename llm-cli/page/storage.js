// Keeps conversations in the browser. IndexedDB has room for pictures, where localStorage has not.

import { create, title } from "./conversation.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

const STORE = "conversations";

/** Tells the page's other tabs the id of each conversation that has changed. */
export const changes = new BroadcastChannel("siskin");

/** @type {Promise<IDBDatabase>} */
const database = (async () => {
  const request = indexedDB.open("siskin", 1);
  request.onupgradeneeded = () => request.result.createObjectStore(STORE, { keyPath: "id" });
  return result(request);
})();

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => Promise<T>} work
 * @returns {Promise<T>}
 */
async function transact(mode, work) {
  try {
    const transaction = (await database).transaction(STORE, mode);
    const ended = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return (await Promise.all([work(transaction.objectStore(STORE)), ended]))[0];
  } catch (cause) {
    throw new Error(`The browser cannot keep conversations, so export what you need (${cause}).`);
  }
}

/** @returns {Promise<Conversation[]>} The latest first. */
export async function all() {
  const found = await transact("readonly", (store) => result(store.getAll()));
  return found.sort((a, b) => b.updated - a.updated);
}

/**
 * @param {string} id
 * @returns {Promise<Conversation | undefined>}
 */
export function load(id) {
  return transact("readonly", (store) => result(store.get(id)));
}

/**
 * If another tab has changed it meanwhile, that tab's version is kept too.
 * @param {Conversation} conversation
 */
export async function save(conversation) {
  await transact("readwrite", async (store) => {
    const stored = await result(store.get(conversation.id));
    if (stored && stored.revision > conversation.revision) {
      store.put(create({ ...stored, name: `${title(stored)} (from another tab)` }));
    }
    conversation.revision = Math.max(conversation.revision, stored?.revision ?? 0) + 1;
    store.put(conversation);
  });
  changes.postMessage(conversation.id);
}

/** @param {string} id */
export async function remove(id) {
  await transact("readwrite", (store) => result(store.delete(id)));
  changes.postMessage(id);
}

/**
 * What lasts only as long as the tab, such as the API key. The page works without it.
 * @param {string} name
 * @param {string} [value] A new value.
 * @returns {string}
 */
export function ofTab(name, value) {
  try {
    if (value !== undefined) sessionStorage.setItem(name, value);
    return sessionStorage.getItem(name) ?? "";
  } catch {
    return "";
  }
}

/** Takes over the one conversation that the first release kept for a tab, with its key. */
export async function migrate() {
  if (!ofTab("chat")) return;
  const { turns, system, key } = JSON.parse(ofTab("chat"));
  const conversation = create({ turns, system });
  await save(conversation);
  ofTab("key", key);
  ofTab("chat", "");
  history.replaceState(null, "", `#${conversation.id}`);
}
