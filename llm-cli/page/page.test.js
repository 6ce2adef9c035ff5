// Drives the page in Chromium. `cargo xtask test-page` starts the servers and runs this.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { chromium } from "playwright-core";

const { OPEN_SERVER, LOCKED_SERVER, KEY, CHROMIUM, SCREENSHOTS } = process.env;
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
  const page = await browser.newPage({ viewport: { width: 1000, height: 700 }, ...options });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.text().includes("Security Policy") && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(server) || faults.push(request.url()));
  await page.goto(server);
  return page;
}

async function send(page, text) {
  await page.getByLabel("Message").fill(text);
  const sent = page.waitForRequest(CHAT);
  await page.getByRole("button", { name: "Send" }).click();
  return (await sent).postDataJSON().messages;
}

async function ask(page, text) {
  const messages = await send(page, text);
  await page.locator("#log[aria-busy=false]").waitFor({ state: "attached" });
  return messages;
}

/** Has the real server answer, with other fields in the request. */
function amend(page, fields) {
  return page.route(CHAT, (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), ...fields } }),
  );
}

/** Answers in the model's place, since a tiny model writes only letters. */
function script(page, deltas, ending = "data: [DONE]\n\n") {
  const timings = { predicted_n: 84, predicted_per_second: 23.4 };
  const event = (delta, finish_reason = null) =>
    `data: ${JSON.stringify({ choices: [{ delta, finish_reason }], timings })}\n\n`;
  const body = `:\n\n${deltas.map((delta) => event(delta)).join("")}${event({}, "stop")}${ending}`;
  return page.route(CHAT, (route) => route.fulfill({ body }));
}

const screenshot = (page, name) => page.screenshot({ path: `${SCREENSHOTS}/${name}.png` });

test("a conversation carries its system prompt and its turns, and outlives a reload", async () => {
  const page = await open(OPEN_SERVER);
  await page.getByText("tiny", { exact: true }).waitFor();
  await screenshot(page, "empty");
  await amend(page, { max_tokens: 12, temperature: 0 });
  await page.getByText("System prompt").click();
  await page.getByLabel("System prompt").fill("Be brief.");
  await ask(page, "One");
  const answer = await page.locator(".assistant p").innerText();
  assert.match(
    await page.locator(".status").innerText(),
    /^12 tokens · [\d.]+ tokens\/s · reached/,
  );

  await page.reload();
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
  await page.getByLabel("Message").fill("Go on");
  await page.keyboard.press("Enter");
  await page.getByText("tokens/s").waitFor();
  await screenshot(page, "streaming");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("tokens/s · stopped").waitFor();
  assert.notEqual(await page.locator(".assistant p").first().innerText(), "");
  const metrics = async () => (await fetch(`${OPEN_SERVER}/metrics`)).text();
  while (!(await metrics()).includes("requests_running 0")) await page.waitForTimeout(20);
  assert.match(await metrics(), /outcome="abandoned"} 1/);
});

test("nobody's text becomes HTML", async () => {
  const page = await open(OPEN_SERVER);
  const markup = '<img src="x" onerror="alert(1)"><script>alert(2)</script>&amp;[a](javascript:1)';
  const content = `${markup}\n\n# ${markup}\n**${markup}** \`${markup}\`\n\`\`\`\n${markup}`;
  await script(page, [{ reasoning_content: markup }, { content }]);
  await ask(page, markup);
  assert.equal(await page.locator("#log :is(img, script, a)").count(), 0);
  assert.equal((await page.locator("#log").textContent()).split(markup).length - 1, 7);
  // Nor could a slip in the page's own code make it so.
  await assert.rejects(page.evaluate("document.body.innerHTML = '<b>'"), /TrustedHTML/);
});

test("a refused question comes back, and a broken answer is kept", async () => {
  const page = await open(OPEN_SERVER);
  await amend(page, { n: 2 });
  await ask(page, "Keep me");
  assert.match(await page.getByRole("alert").innerText(), /n: only 1/);
  assert.equal(await page.getByLabel("Message").inputValue(), "Keep me");
  assert.equal(await page.locator("article").count(), 0);

  await script(page, [{ content: "Half" }], "");
  await ask(page, "Again");
  assert.match(await page.getByRole("alert").innerText(), /connection was lost/);
  assert.equal(await page.locator(".assistant p").innerText(), "Half");
});

test("a server with a key asks for it", async () => {
  const page = await open(LOCKED_SERVER, PHONE);
  await page.getByText("needs an API key").waitFor();
  await screenshot(page, "locked");
  await page.getByLabel("API key").fill("guess");
  await page.keyboard.press("Enter");
  await page.getByText("key is wrong").waitFor();
  await page.getByLabel("API key").fill(KEY);
  await page.keyboard.press("Enter");
  await ask(page, "Hello");
  assert.equal(await page.locator(".assistant").count(), 1);
});

const SAMPLE = [
  "## Reversing a string\nCall `chars()` and then `rev()`. This reverses **code points**, so:\n\n",
  "- accents may move\n- flags may change\n\n```rust\nfn reverse(text: &str) -> String {\n",
  `    text.chars().rev().collect::<String>() // in one pass\n}\n\`\`\`\n${"long".repeat(30)}`,
];

for (const [device, options] of Object.entries({ desktop: {}, phone: PHONE })) {
  for (const colorScheme of ["light", "dark"]) {
    test(`it fits a ${device}, in ${colorScheme}`, async () => {
      const page = await open(OPEN_SERVER, { ...options, colorScheme });
      const thought = { reasoning_content: "They want Rust." };
      await script(page, [thought, ...SAMPLE.map((content) => ({ content }))]);
      await ask(page, "How do I reverse a string in Rust?");
      await screenshot(page, `${device}-${colorScheme}`);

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
