// The playground in a Chromium whose WebGPU is turned off.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { assertClose, emptyFolder, readLog, weft } from "../../test/support.mjs";
import { awaitStatus, startPlayground } from "./page.mjs";

const STEPS = "20";
const TEXT = Array.from({ length: 120 }, (_, i) => `Thread ${i % 7} is the weft.\n`).join("");

const playground = await startPlayground(undefined, { webGpu: false });
after(() => playground.close());

it("says that it runs on the CPU, and trains to the loss that the command has", async () => {
  const page = await playground.open("train");
  assert.equal(await page.textContent("#gpu"), "CPU only: WebAssembly");
  assert.match(await page.innerText("#notice"), /^This page runs on the CPU\..*no WebGPU/);
  await page.fill("#text", TEXT);
  await page.fill("#steps", STEPS);
  await awaitStatus(page, "train-status", /^Finished/, () => page.click("#start"));

  const [text, run] = ["text.txt", "run"].map((name) => join(emptyFolder(), name));
  writeFileSync(text, TEXT);
  await weft("train", text, "--out", run, "--preset", "char-mini", "--steps", STEPS);
  const log = readLog(readFileSync(join(run, "log.jsonl"), "utf8"));
  assert.ok(log.at(-1).loss < 0.8 * log[0].loss);
  assertClose(Number(await page.textContent("#loss")), log.at(-1).loss, 2e-3);
  playground.assertNoFaults();
});
