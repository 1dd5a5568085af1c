// The files of docs/walkthrough-page.md, as they stand there, with a tiny model.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { launchChromium } from "./chromium.mjs";
import { ROOT, emptyFolder, serve, weft } from "./support.mjs";

/** The second reply can be right only if the page has kept the first turn. */
const CHATS = [
  ["warp", "<b>loom</b>", "again", "thread"],
  ["weft", "wool", "again", "cloth"],
];

async function trainModel(path) {
  const [data, run] = ["chats.jsonl", "run"].map((name) => join(emptyFolder(), name));
  const toMessage = (content, i) => ({ role: i % 2 ? "assistant" : "user", content });
  const lines = CHATS.map((turns) => JSON.stringify({ messages: turns.map(toMessage) }) + "\n");
  writeFileSync(data, lines.join("").repeat(20));
  const flags = "--preset=char-mini --tokenizer=bpe --vocabulary=280 --context=1024 --chat";
  await weft("train", data, "--out", run, ...flags.split(" "), "--batch=8", "--steps=300");
  await weft("export", run, "--out", path);
}

it("the walk-through's page holds a conversation", async (test) => {
  const manual = readFileSync(join(ROOT, "docs/walkthrough-page.md"), "utf8");
  const site = emptyFolder();
  for (const [, name, text] of manual.matchAll(/Save this as `site\/(.+?)`.*?```\w+\n(.*?)```/gs)) {
    writeFileSync(join(site, name), text);
  }
  cpSync(join(ROOT, "js/dist"), join(site, "weft-gpu"), { recursive: true });
  await trainModel(join(site, "model.gguf"));
  const [server, browser] = [await serve(site), await launchChromium()];
  test.after(() => browser.close().then(server.close));

  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  const crashed = new Promise((_, reject) => page.on("pageerror", reject));
  const isReady = () => Promise.race([page.waitForSelector("button:enabled"), crashed]);
  await page.goto(server.url);
  await isReady();
  for (const question of [CHATS[0][0], CHATS[0][2]]) {
    await page.getByLabel("Question").fill(question);
    await page.getByRole("button").click();
    await isReady();
  }
  const [status, ...lines] = await page.locator("p").allTextContents();
  assert.match(status, /^Running on ./);
  assert.deepEqual(lines, CHATS[0]);
});
