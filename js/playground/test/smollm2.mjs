// The real SmolLM2 in Chromium, on the CPU backend. The command downloads it, and the page gets it
// from a hub on loopback.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { ROOT, emptyFolder } from "../../test/support.mjs";
import { CHAT_MODEL, commandReply, filesOf } from "./fixtures.mjs";
import { awaitStatus, downloaded, replies, startPlayground, unpacked } from "./page.mjs";

const QUESTION = "What is the capital of France?";

process.env.WEFT_CACHE ??= join(ROOT, ".deps/cache");
process.env.HF_HUB_CACHE = emptyFolder(); // so that every file is in Weft's own cache
const expected = commandReply(QUESTION, CHAT_MODEL);
const cached = join(process.env.WEFT_CACHE, "hub", CHAT_MODEL);
// A mirror may name no commit.
const folder = existsSync(join(cached, "model.safetensors"))
  ? cached
  : join(cached, "snapshots", readFileSync(join(cached, "refs/main"), "utf8"));
const playground = await startPlayground({ files: filesOf(folder) });
after(() => playground.close());

it("SmolLM2 answers as in the command, before and after it is tuned", async (t) => {
  const page = await playground.open("chat");
  const ready = /^SmolLM2-135M-Instruct is ready, with 134,515,008 parameters/;
  await awaitStatus(page, "model-status", ready, () => page.click("#model-load"));
  await page.fill("#message", QUESTION);
  await page.click("#send");
  assert.deepEqual(await replies(page), [expected]);
  assert.match(expected, /Paris/);

  await page.fill("#examples", `User: ${QUESTION}\nAssistant: Arr, Paris!`);
  await page.fill("#tune-steps", "4");
  await awaitStatus(page, "tune-status", /^Tuned for 4 steps/, () => page.click("#tune"));
  const [, tuned] = await replies(page);
  const adapter = await unpacked(await downloaded(page, "#adapter-download", "weft-adapter.tar"));
  t.diagnostic(`before: ${expected} after: ${tuned}`);
  assert.notEqual(tuned, expected);
  assert.equal(tuned, commandReply(QUESTION, CHAT_MODEL, "--adapter", adapter));
  playground.assertNoFaults();
});
