// Drives the page in Chromium. `cargo xtask test-page` starts the servers and runs this.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

const { OPEN_SERVER, LOCKED_SERVER, SMALL_SERVER, SEEING_SERVER, KEY, CHROMIUM, SCREENSHOTS } =
  process.env;
const CHAT = "**/v1/chat/completions";
const PHONE = { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu"] });
const faults = [];
after(() => browser.close());
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  assert.deepEqual(faults.splice(0), []);
});

async function open(server, options = {}) {
  const page = await (
    await browser.newContext({ viewport: { width: 1000, height: 700 }, ...options })
  ).newPage();
  page.setDefaultTimeout(Number(process.env.TIMEOUT ?? 120_000));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.text().includes("Security Policy") && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(server) || faults.push(request.url()));
  await page.goto(server);
  await ready(page);
  return page;
}

const ready = (page) =>
  page.locator("#model option, #unlock:not([hidden])").first().waitFor({ state: "attached" });
const message = (page) => page.getByLabel("Message", { exact: true });
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const idle = (page) => page.locator("#log[aria-busy=false]").waitFor({ state: "attached" });
const titles = (page) => page.locator("#chats .title").allInnerTexts();

/** Waits until the browser has stored this text. */
function stored(page, text) {
  const has = async (text) =>
    JSON.stringify(await (await import("./storage.js")).all()).includes(text);
  return eventually(() => page.evaluate(has, text));
}

async function eventually(isSo) {
  while (!(await isSo())) await new Promise((resolve) => setTimeout(resolve, 20));
}

async function reload(page) {
  await page.reload();
  await ready(page);
}

async function showChats(page) {
  await press(page, "Chats");
  await page.getByLabel("Search").waitFor();
}

async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run()");
  assert.deepEqual(
    violations.map((it) => `${it.id}: ${it.nodes[0].html}`),
    [],
  );
}

async function send(page, text) {
  await message(page).fill(text);
  const sent = page.waitForRequest(CHAT);
  await press(page, "Send");
  return (await sent).postDataJSON().messages;
}

async function ask(page, text) {
  const messages = await send(page, text);
  await idle(page);
  return messages;
}

/** Has the real server answer, with other fields in the request. */
function amend(page, fields) {
  return page.route(CHAT, (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), ...fields } }),
  );
}

/** Answers in the model's place, since a tiny model writes only letters. */
function script(
  page,
  deltas,
  ending = "data: [DONE]\n\n",
  timings = { predicted_n: 84, predicted_per_second: 23.4 },
) {
  const event = (delta, finish_reason = null) =>
    `data: ${JSON.stringify({ choices: [{ delta, finish_reason }], timings })}\n\n`;
  const body = `:\n\n${deltas.map((delta) => event(delta)).join("")}${event({}, "stop")}${ending}`;
  return page.route(CHAT, (route) => route.fulfill({ body }));
}

const screenshot = (page, name) => page.screenshot({ path: `${SCREENSHOTS}/${name}.png` });

test("a conversation carries its system prompt and its turns, and outlives a reload", async () => {
  const page = await open(OPEN_SERVER);
  assert.equal(await page.getByLabel("Model").inputValue(), "tiny");
  await screenshot(page, "empty");
  await amend(page, { max_tokens: 12, temperature: 0 });
  await page.getByText("System prompt").click();
  await page.getByLabel("System prompt").fill("Be brief.");
  await ask(page, "One");
  const answer = await page.locator(".text p").innerText();
  assert.match(
    await page.locator("article .status").innerText(),
    /^12 tokens · [\d.]+ tokens\/s · reached/,
  );

  await stored(page, "reached");
  await reload(page);
  assert.deepEqual(await ask(page, "Two"), [
    { role: "system", content: "Be brief." },
    { role: "user", content: "One" },
    { role: "assistant", content: answer },
    { role: "user", content: "Two" },
  ]);
  await page.getByRole("button", { name: "New chat" }).click();
  assert.equal((await ask(page, "Three")).length, 2);
});

test("an answer shows as it comes, and Stop ends it on the server too", async () => {
  const page = await open(OPEN_SERVER);
  await amend(page, { ignore_eos: true, temperature: 0 });
  await message(page).fill("Go on");
  await page.keyboard.press("Enter");
  await page.getByText("tokens/s").waitFor();
  await screenshot(page, "streaming");
  await press(page, "Stop");
  await page.getByText("tokens/s · stopped").waitFor();
  assert.notEqual(await page.locator(".text p").first().innerText(), "");
  const metrics = async () => (await fetch(`${OPEN_SERVER}/metrics`)).text();
  while (!(await metrics()).includes("requests_running 0")) await page.waitForTimeout(20);
  assert.match(await metrics(), /outcome="abandoned"} 1/);
});

test("nobody's text becomes HTML", async () => {
  const page = await open(OPEN_SERVER);
  const markup = '<img src="x" onerror="alert(1)"><script>alert(2)</script>[a](javascript:1)';
  const content = `${markup}\n\n# ${markup}\n**${markup}** \`${markup}\`\n\`\`\`\n${markup}`;
  await script(page, [{ reasoning_content: markup }, { content }]);
  await ask(page, markup);
  assert.equal(await page.locator("#log :is(img, script, a)").count(), 0);
  assert.equal((await page.locator("#log").textContent()).split(markup).length - 1, 7);
  // Nor could a slip in the page's own code make it so.
  await assert.rejects(page.evaluate("document.body.innerHTML = '<b>'"), /TrustedHTML/);
});

test("a refused question stays, and a broken answer is kept", async () => {
  const page = await open(OPEN_SERVER);
  await amend(page, { best_of: 2 });
  await ask(page, "Keep me");
  assert.match(await page.getByRole("alert").innerText(), /best_of: only 1/);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator("#error").innerText(), "");

  await script(page, [{ content: "Half" }], "");
  assert.deepEqual(await ask(page, "Again"), [{ role: "user", content: "Keep me\n\nAgain" }]);
  assert.match(await page.getByRole("alert").innerText(), /connection was lost/);
  assert.equal(await page.locator(".text p").innerText(), "Half");
});

test("a reload keeps a draft, and a question that was being answered", async () => {
  const page = await open(OPEN_SERVER);
  await page.route(CHAT, () => {});
  await send(page, "Waiting");
  await message(page).fill("Half a thou");
  await stored(page, "Half a thou");
  await reload(page);
  assert.equal(await message(page).inputValue(), "Half a thou");
  await script(page, [{ content: "Here" }]);
  await press(page, "Ask again");
  await idle(page);
  assert.deepEqual(await page.locator("article p:visible").allInnerTexts(), ["Waiting", "Here"]);
});

test("the first release's conversation and a backup of version 1 both open", async () => {
  const page = await open(OPEN_SERVER);
  const old = { turns: [{ role: "user", content: "Old" }], system: "Be brief.", key: "" };
  await page.evaluate((text) => sessionStorage.setItem("chat", text), JSON.stringify(old));
  await reload(page);
  assert.equal(await page.locator(".user p").innerText(), "Old");
  await showChats(page);
  await page.locator("#backup-file").setInputFiles("package.json");
  await page.getByText("not a backup").waitFor();
  await page.locator("#backup-file").setInputFiles("backup-1.json");
  await page.getByText("Added 1 conversation.").waitFor();
  await press(page, "Gulls");
  assert.equal(await page.locator(".text").innerText(), "On cliffs.");
});

test("conversations are listed, searched, renamed, exported and deleted", async () => {
  const page = await open(OPEN_SERVER, PHONE);
  await script(page, [{ content: "Yes" }]);
  for (const question of ["Café?", "Tea?"]) {
    await ask(page, question);
    await press(page, "New chat");
  }
  await reload(page);
  await showChats(page);
  assert.deepEqual(await titles(page), ["Tea?", "Café?"]);
  await assertAccessible(page);
  await screenshot(page, "chats");
  await page.getByLabel("Search").fill("CAFE");
  assert.deepEqual(await titles(page), ["Café?"]);
  await press(page, "Rename Café?");
  await page.getByLabel("Name", { exact: true }).fill("Drinks");
  await page.keyboard.press("Enter");

  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Export Drinks")]);
  assert.equal(
    readFileSync(await file.path(), "utf8"),
    "# Drinks\n\n## You\n\nCafé?\n\n## Assistant\n\nYes\n",
  );
  await press(page, "Delete Drinks");
  await page.getByText("Nothing matches").waitFor();
  await press(page, "Undo");
  await press(page, "Drinks");
  assert.equal(await page.locator(".user p").innerText(), "Café?");
});

test("two tabs never write over each other", async () => {
  const page = await open(OPEN_SERVER);
  await message(page).fill("One");
  await stored(page, "One");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await ready(other);
  await page.route(CHAT, () => {});
  await send(page, "Asked here");
  await other.getByText("Asked here").waitFor();
  await message(other).fill("Typed there");
  await stored(page, "Typed there");
  await page.keyboard.press("Escape");
  await stored(page, "from another tab");
  await stored(page, "Typed there");
});

test("the keyboard alone asks, edits, asks again and finds the version before the edit", async () => {
  const page = await open(OPEN_SERVER);
  const focused = () =>
    page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  const tabTo = async (name) => {
    while ((await focused()) !== name) await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Enter");
  };
  const sends = async (action) => {
    const [request] = await Promise.all([page.waitForRequest(CHAT), action()]);
    await idle(page);
    assert.equal(await focused(), "Message");
    return request.postDataJSON().messages.map((it) => it.content);
  };
  await script(page, [{ content: "Yes" }]);
  await sends(() => page.keyboard.type("One\n"));
  await tabTo("Edit");
  await page.keyboard.press("Escape");
  assert.equal(await focused(), "Edit");
  await page.keyboard.press("Enter");
  assert.deepEqual(await sends(() => page.keyboard.type(" more\n")), ["One more"]);
  assert.deepEqual(await sends(() => tabTo("Ask again")), ["One more"]);
  await tabTo("Chats");
  await page.getByLabel("Search").waitFor();
  assert.deepEqual((await titles(page)).sort(), ["One (before an edit)", "One more"]);
  await page.keyboard.press("Escape");
  assert.equal(await focused(), "Chats");
});

test("a full context drops the oldest turns, and says so", async () => {
  const page = await open(SMALL_SERVER);
  await amend(page, { max_tokens: 20, ignore_eos: true });
  await page.getByLabel("Model").selectOption("second");
  for (const word of ["one ", "two ", "six "]) await ask(page, word.repeat(12));
  await page.getByText("no longer sees the").waitFor();
  assert.equal(await page.locator(".assistant").count(), 3);
  assert.equal(await page.locator("#error").innerText(), "");
  assert.match(await page.locator("#context").innerText(), /^[1-9]\d+ of 200 tokens$/);
  const { data } = await (await fetch(`${SMALL_SERVER}/v1/models`)).json();
  assert.deepEqual(
    data.map((it) => it.status.value),
    ["unloaded", "loaded"],
  );
});

test("files go with a message", async () => {
  const choose = (page, name, mimeType, buffer) =>
    page.locator("#files").setInputFiles({ name, mimeType, buffer });
  const [page, blind] = [await open(SEEING_SERVER), await open(OPEN_SERVER)];
  const png = await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
  await choose(blind, "a.png", "image/png", png);
  await blind.getByText("reads only text").waitFor();
  await choose(page, "latin.txt", "text/plain", Buffer.from("café", "latin1"));
  await page.getByText("neither a picture nor text in UTF-8").waitFor();
  await choose(page, "a.txt", "text/plain", Buffer.from("\ufeffa\r\nb", "utf16le"));
  await page.getByLabel("Remove a.txt").waitFor();
  await choose(page, "a.png", "image/png", png);
  await page.getByLabel("Remove a.png").waitFor();
  const [{ content }] = await ask(page, "ab");
  assert.equal(content[0].image_url.url, `data:image/png;base64,${png.toString("base64")}`);
  assert.equal(content[1].text, "a.txt:\na\nb\n\nab");
  assert.equal(await page.locator("#error").innerText(), "");
});

test("Markdown keeps arithmetic and code as they are, and loads nothing", async () => {
  const page = await open(OPEN_SERVER, { permissions: ["clipboard-read", "clipboard-write"] });
  const list = "1. Run:\n   ```python\n   if a < b:\n       print('&amp;')\n   ```";
  const links = "![gull](https://pictures.invalid/a.png) [site](https://site.invalid)";
  await script(page, [{ content: `2**3 + 4**2 is **24**\n\n${list}\n\n${links}` }]);
  await ask(page, "Hi");
  assert.deepEqual(await page.locator("strong").allInnerTexts(), ["24"]);
  assert.equal(await page.locator(".hljs-keyword").innerText(), "if");
  await press(page, "Copy the code");
  const code = "if a < b:\n    print('&amp;')\n";
  assert.equal(await page.locator("pre").textContent(), code);
  assert.equal(await page.evaluate("navigator.clipboard.readText()"), code);
  assert.deepEqual(await page.locator("#log a[rel=noreferrer]").allInnerTexts(), [
    "[picture: gull]",
    "site",
  ]);
});

test("an answer that streams leaves the scroll position and an opened thought alone", async () => {
  const page = await open(OPEN_SERVER);
  await page.evaluate(() => {
    const real = fetch;
    const start = (stream) => {
      window.emit = (delta) =>
        stream.enqueue(
          new TextEncoder().encode(`data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`),
        );
    };
    window.fetch = async (path, options) =>
      options.body ? new Response(new ReadableStream({ start })) : real(path, options);
  });
  await message(page).fill("Go on");
  await page.getByRole("button", { name: "Send" }).dblclick();
  await eventually(() => page.evaluate("!!window.emit"));
  const emit = async (content, reasoning_content) => {
    await page.evaluate((delta) => window.emit(delta), { content, reasoning_content });
    await page.getByText(content.trim().split("\n").at(-1)).first().waitFor();
  };
  await emit("line\n\n".repeat(60), "Hm");
  await page.getByText("Thoughts").click();
  await page.locator("main").evaluate((main) => main.scrollTo(0, 30));
  await emit("more");
  assert.equal(await page.locator("main").evaluate((main) => main.scrollTop), 30);
  assert.ok(await page.getByText("Hm").isVisible());
  assert.equal(await page.locator("#send").innerText(), "Stop");
});

test("an empty answer says so, and the model's name follows the server's", async () => {
  const page = await open(OPEN_SERVER);
  const data = [{ id: "other", max_model_len: 9, capabilities: ["completion"] }];
  await page.route("**/v1/models", (route) => route.fulfill({ json: { data } }));
  await script(page, [], undefined, { predicted_n: 1, predicted_per_second: null });
  await ask(page, "Hi");
  assert.equal(
    await page.locator("article .status").innerText(),
    "1 token · the model wrote no answer",
  );
  assert.equal(await page.getByLabel("Model").inputValue(), "other");
});

test("a server with a key asks for it", async () => {
  const page = await open(LOCKED_SERVER, PHONE);
  await page.getByText("needs an API key").waitFor();
  await screenshot(page, "locked");
  await assertAccessible(page);
  for (const [key, fault] of [
    ["“sesame”", "curly quote"],
    ["guess", "key is wrong."],
  ]) {
    await page.getByLabel("API key").fill(key);
    await page.keyboard.press("Enter");
    await page.getByText(fault).waitFor();
  }
  await page.getByLabel("API key").fill(KEY);
  await page.keyboard.press("Enter");
  await ask(page, "Hello");
  assert.equal(await page.locator(".assistant").count(), 1);
});

const SAMPLE = [
  "## Reversing a string\nCall `chars()` and then `rev()`. This reverses **code points**, so:\n\n",
  "| Text | Reversed |\n|---|---|\n| gull | llug |\n\n```rust\nfn reverse(text: &str) -> String {\n",
  `    text.chars().rev().collect::<String>() // in one pass\n}\n\`\`\``,
];

for (const [device, options] of Object.entries({ desktop: {}, phone: PHONE })) {
  for (const colorScheme of ["light", "dark"]) {
    test(`it fits a ${device}, in ${colorScheme}`, async () => {
      const page = await open(OPEN_SERVER, { ...options, colorScheme });
      const thought = { reasoning_content: "They want Rust." };
      await script(page, [thought, ...SAMPLE.map((content) => ({ content }))]);
      await ask(page, "How do I reverse a string in Rust?");
      await screenshot(page, `${device}-${colorScheme}`);
      await assertAccessible(page);
      assert.equal(await page.locator("td").count(), 2);
      await script(page, [{ content: "long".repeat(60) }]);
      await ask(page, "And a long word?");

      assert.match(await page.locator("pre").innerText(), /^fn reverse.*\n}\n$/s);
      const { width, height } = page.viewportSize();
      const button = await page.getByRole("button", { name: "Send" }).boundingBox();
      assert.ok(button.x + button.width <= width && button.y + button.height <= height);
      assert.ok((await page.locator("main").evaluate((main) => main.scrollWidth)) <= width);
      const background = await page.evaluate("getComputedStyle(document.body).backgroundColor");
      assert.equal(background.match(/\d+/)[0] < 128, colorScheme === "dark");
    });
  }
}
