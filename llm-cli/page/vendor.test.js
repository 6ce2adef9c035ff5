// The libraries in vendor/ are copies of the versions that package.json pins, so that building needs
// no npm. After changing a version, `UPDATE=1 node vendor.test.js` copies them again.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

const read = (path) => readFileSync(`node_modules/${path}`, "utf8").replaceAll("\r\n", "\n");
const script = (path) => `// @ts-nocheck\n${read(path).replace(/^\/\/# sourceMappingURL.*/m, "")}`;
const BUNDLED = ["markdown-it", "entities", "linkify-it", "mdurl", "punycode.js", "uc.micro"];

function licence(name) {
  const file = readdirSync(`node_modules/${name}`).find((file) => file.startsWith("LICENSE"));
  return `==== ${name} ====\n\n${read(`${name}/${file}`)}`;
}

for (const [name, text] of Object.entries({
  "markdown-it.js": script("markdown-it/dist/browser/markdown-it.esm.min.mjs"),
  "highlight.js": script("@highlightjs/cdn-assets/es/highlight.min.js"),
  "licences.txt": [...BUNDLED, "@highlightjs/cdn-assets"].map(licence).join("\n"),
})) {
  test(`vendor/${name} is as it was published`, () => {
    if (process.env.UPDATE) writeFileSync(`vendor/${name}`, text);
    assert.ok(readFileSync(`vendor/${name}`, "utf8") === text);
  });
}
