// Files that go with a message.

import { button, element } from "./dom.js";

/** @typedef {import("./conversation.js").Attachment} Attachment */

// The server's limits, by default.
const MOST_PICTURE_BYTES = 48 << 20;
const MOST_TEXT_BYTES = 4 << 20;

/**
 * @param {File} file
 * @param {boolean} readsPictures
 * @returns {Promise<Attachment>}
 */
export async function attach(file, readsPictures) {
  const { name, size, type } = file;
  const isPicture = type.startsWith("image/") && type !== "image/svg+xml";
  const most = isPicture ? MOST_PICTURE_BYTES : MOST_TEXT_BYTES;
  if (size > most) throw new Error(`${name} is larger than ${most >> 20} MiB.`);
  if (!isPicture) return { name, text: await readText(file) };
  if (!readsPictures) throw new Error(`${name} is a picture, and this model reads only text.`);
  if (!/png|jpeg|webp|gif|bmp/.test(type))
    throw new Error(`${name} is not a PNG, JPEG, WebP, GIF or BMP.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name, url: String(reader.result) });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/**
 * UTF-8, or UTF-16 with its byte-order mark.
 * @param {File} file
 * @returns {Promise<string>}
 */
export async function readText(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text.replace(/\r\n?/g, "\n");
  } catch {
    // It is in some other encoding.
  }
  throw new Error(`${file.name} is neither a picture nor text in UTF-8.`);
}

/**
 * @param {Attachment[]} files
 * @param {(index: number) => void} [remove]
 * @returns {HTMLElement[]}
 */
export function drawFiles(files, remove) {
  return files.map(({ name, url }, index) => {
    const item = element("li", {}, url ? element("img", { src: url, alt: name }) : name);
    if (remove) item.append(button("×", () => remove(index), `Remove ${name}`));
    return item;
  });
}
