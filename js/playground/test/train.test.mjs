// One run on WebGPU, taken through all that can happen to it. Each test goes on from the one before.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { assertClose, emptyFolder, readLog, weft } from "../../test/support.mjs";
import { TEXT } from "./fixtures.mjs";
import {
  MARKUP,
  assertNoMarkup,
  awaitStatus,
  downloaded,
  drop,
  loseDevice,
  startPlayground,
  unpacked,
} from "./page.mjs";
import { longest, traceTasks } from "./tasks.mjs";

const LONG_TASK_MILLISECONDS = 100;
const STEPS = 40;

describe("the training panel", () => {
  let playground, page, pausedRun;
  const tasks = [];

  const status = (pattern, action) => awaitStatus(page, "train-status", pattern, action);
  const traced = async (work) => tasks.push(...(await traceTasks(playground.browser, page, work)));
  const logOf = (run) => readLog(readFileSync(join(run, "log.jsonl"), "utf8"));
  const downloadRun = async () => unpacked(await downloaded(page, "#download", "weft-run.tar"));
  const sampled = () => awaitStatus(page, "sample-status", /^$/);

  before(async () => {
    playground = await startPlayground({ webGpu: true });
    page = await playground.open("train");
  });
  afterEach(() => playground.assertNoFaults());
  after(() => playground.close());

  it("takes a file as Windows saves it, and shows its name as text", async () => {
    const files = { [`${MARKUP}.txt`]: `\ufeff${TEXT.replaceAll("\n", "\r\n")}` };
    const note = await awaitStatus(page, "text-note", /characters/, () => drop(page, files));
    assert.ok(
      note.startsWith(`${MARKUP}.txt: ${[...TEXT].length.toLocaleString("en")} characters`),
    );
    await assertNoMarkup(page);
  });

  it("trains by keyboard, and pauses where its checkpoint is", async () => {
    await page.fill("#steps", String(STEPS));
    let paused;
    await traced(async () => {
      await status(/^Training/, () => page.keyboard.press("Enter"));
      await page.locator("#step", { hasText: /[1-9]/ }).waitFor();
      await page.keyboard.press("Tab");
      paused = await status(/^Paused at/, () => page.keyboard.press("Space"));
    });
    pausedRun = await downloadRun();
    await sampled();
    const step = await page.textContent("#step");
    assert.equal(paused, `Paused at step ${step}.`);
    assert.equal(await page.textContent("#sample-step"), `at step ${step}`);
    assert.equal(readFileSync(join(pausedRun, "text.txt"), "utf8"), TEXT);
  });

  it("tells of a lost device, and still gives the checkpoint", async () => {
    await loseDevice(page);
    await status(/device was lost/, () => page.click("#start"));
    assert.match(await page.innerText("#notice"), /^The GPU stopped\. The device was lost/);
    const weights = (run) => readFileSync(join(run, "model.safetensors"));
    assert.ok(weights(await downloadRun()).equals(weights(pausedRun)));
    await page.click("#reconnect");
    await page.waitForSelector("#notice", { state: "hidden" });
  });

  it("resumes, and ends with the losses that the command has on the clean text", async () => {
    await traced(() => status(/^Finished at step 40\.$/, () => page.click("#start")));
    await sampled();
    const found = logOf(await downloadRun()).at(-1);

    const [text, run] = ["clean.txt", "run"].map((name) => join(emptyFolder(), name));
    writeFileSync(text, TEXT);
    await weft("train", text, "--out", run, "--preset", "char-mini", "--steps", String(STEPS));
    const [first, expected] = [logOf(run)[0], logOf(run).at(-1)];
    assert.ok(expected.loss < first.loss / 2);
    assertClose([found.loss, found.val_loss], [expected.loss, expected.val_loss], 1e-3);
    assert.equal(await page.textContent("#loss"), found.loss.toFixed(3));
    assert.equal(await page.textContent("#held-out"), found.val_loss.toFixed(3));

    await weft("train", join(pausedRun, "text.txt"), "--out", pausedRun, "--resume");
    assertClose(logOf(pausedRun).at(-1).loss, expected.loss, 1e-3);
  });

  it("had no long task while it trained", async (t) => {
    const [cpu, clock] = [longest(tasks, "cpu"), longest(tasks, "clock")];
    t.diagnostic(`of ${tasks.length} tasks, the longest took ${cpu} ms (${clock} ms by the clock)`);
    assert.ok(tasks.length > STEPS);
    assert.ok(cpu <= LONG_TASK_MILLISECONDS, `a task took ${cpu} ms`);
  });

  it("would have noticed one", async () => {
    // Each round needs the last one's product, so no processor does them all in 100 ms.
    const spin = (done) => {
      let state = 1;
      for (let i = 0; i < 3e8; i++) state = Math.imul(state, 1664525) ^ i;
      done(state);
    };
    const work = () => page.evaluate(`new Promise((done) => setTimeout(${spin}, 0, done))`);
    const planted = await traceTasks(playground.browser, page, work);
    assert.ok(longest(planted, "cpu") > LONG_TASK_MILLISECONDS);
  });

  it("charts a loss that falls, with each step once", async () => {
    const line = await page.getAttribute("#chart .training polyline", "points");
    const points = line.split(" ").map((point) => point.split(",").map(Number));
    assert.ok(points.every(([x], i) => i === 0 || x > points[i - 1][0]));
    assert.ok(points.at(-1)[1] > points[0][1]);
    assert.equal(await page.locator("#chart circle").count(), 8);
  });

  it("maps each head's attention, in rows that sum to 1", async () => {
    const readMap = () =>
      page.$$eval("#attention g", (rows) =>
        rows.map((row) =>
          [...row.querySelectorAll("rect")].map((cell) => cell.getAttribute("fill-opacity") ** 2),
        ),
      );
    const first = await readMap();
    await page.selectOption("#head", "Layer 2, head 4");
    const last = await readMap();
    assert.notDeepEqual(last, first);
    for (const rows of [first, last]) {
      const sums = rows.map((row) => row.reduce((sum, weight) => sum + weight));
      assertClose(sums, Array(24).fill(1), 1e-4);
    }
  });

  it("writes from a prompt, as text", async () => {
    await page.fill("#prompt", "<b>Thread");
    await page.keyboard.press("Enter");
    await sampled();
    const sample = await page.textContent("#sample");
    assert.match(sample, /^<b>Thread.{200}$/su);
    assert.ok([...sample].every((character) => TEXT.includes(character)));
    assert.equal(await page.locator("#sample *").count(), 0);
  });

  it("tells of a device that is lost in the midst of training, and goes on on the CPU", async () => {
    await status(/^Training/, () => page.click("#start"));
    await status(/device was lost/, () => loseDevice(page));
    await page.click("#use-cpu");
    await status(/^Finished at step 80/, () => page.click("#start"));
    assert.equal(await page.textContent("#gpu"), "CPU only: WebAssembly");
  });
});
