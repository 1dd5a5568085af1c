// The training panel's texts and runs, in a Chromium whose WebGPU is turned off.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { assertClose, emptyFolder, execute, readLog, weft } from "../../test/support.mjs";
import { TEXT } from "./fixtures.mjs";
import { assertFitsPhone, assertInView } from "./layout.mjs";
import {
  assertRefused,
  awaitStatus,
  choose,
  downloaded,
  drop,
  focused,
  startPlayground,
  unpacked,
} from "./page.mjs";

const OTHER_TEXT = "A line with no break, ".repeat(40);
const ENDLESS = "100000";
const CHARACTERS = [...TEXT].length.toLocaleString("en");

let playground, page;
before(async () => (playground = await startPlayground()));
afterEach(() => playground.assertNoFaults());
after(() => playground.close());

const status = (pattern, action) => awaitStatus(page, "train-status", pattern, action);
const click = (button, pattern) => status(pattern, () => page.click(button));
const listed = () => page.locator("#runs p").allInnerTexts();
const logOf = (run) => readLog(readFileSync(join(run, "log.jsonl"), "utf8"));
const download = () => downloaded(page, "#download", "weft-run.tar");

async function visit(options) {
  await page?.close();
  page = await playground.open("train", options);
}

async function enterSteps(steps, pattern) {
  await page.fill("#steps", String(steps));
  return await status(pattern, () => page.keyboard.press("Enter"));
}

describe("the text", () => {
  before(() => visit({ viewport: { width: 375, height: 667 } }));

  it("is counted in characters when it is too short, and the count that it asks for is enough", async () => {
    await page.fill("#text", "Too little 🧵");
    await click(
      "#start",
      /^The text has 12 characters, and this model needs at least 37\. Give plain text of/,
    );
    await page.fill("#text", TEXT.slice(0, 38));
    await enterSteps(1, /^Finished at step 1\./);
  });

  it("is refused with what to give instead, and what was typed stays", async () => {
    const refused = (files, pattern) => assertRefused(page, "text-note", files, pattern);
    const advice = "Give plain text of 5,000 to 8 million characters";
    await page.fill("#text", "Typed");
    await refused({ "empty.txt": "" }, new RegExp(`^empty.txt: the file is empty. ${advice}`));
    await refused({ "blank.txt": "\ufeff\r\n" }, new RegExp(`^blank.txt: .*blank. ${advice}`));
    await refused({ "huge.txt": Buffer.alloc(2 ** 23 + 1) }, new RegExp(`8 MiB. ${advice}`));
    for (const encoding of ["utf16le", "latin1"]) {
      const files = { [encoding]: Buffer.from("café", encoding) };
      await refused(files, new RegExp(`^${encoding}: .*not plain text in UTF-8. Save it again`));
    }
    await refused({ "a.txt": TEXT, "b.txt": TEXT }, /one at a time/);
    const note = (files, pattern) =>
      awaitStatus(page, "text-note", pattern, () => drop(page, files));
    await note(
      { "tiny.txt": "🧵" },
      new RegExp(`^tiny.txt: 1 character, which is little.*${advice}`),
    );
    await note(
      { "wide.txt": Buffer.from(`\ufeff${TEXT}`, "utf16le") },
      new RegExp(`^wide.txt: ${CHARACTERS} characters`),
    );
    await page.click("#text-remove");
    assert.equal(await page.inputValue("#text"), "Typed");
  });

  it("is named when it is the manual, with the progress in view on a phone", async () => {
    await page.fill("#text", "");
    await assertRefused(page, "text-note", { "empty.txt": "" }, /empty/);
    assert.match(await page.textContent("#train-plan"), /Weft's manual/);
    const manual = [...readFileSync(join(playground.folder, "manual.txt"), "utf8")].length;
    await page.fill("#steps", ENDLESS);
    await page.evaluate(() => scrollTo(0, 0));
    await click(
      "#start",
      new RegExp(`^Training .* on Weft's manual, ${manual.toLocaleString("en")} characters`),
    );
    for (const part of ["#start", "#train-status-progress", "#loss"])
      await assertInView(page, part);
    await assertFitsPhone(page);
    await click("#start", /^Paused at/);
  });
});

describe("a run", () => {
  let archive;
  before(() => visit());

  it("trains on the CPU, says so, and reaches the loss that the command has", async () => {
    assert.equal(await page.textContent("#gpu"), "CPU only: WebAssembly");
    const notice = await page.innerText("#notice");
    assert.match(notice, /^This page runs slowly, on the CPU\. The browser found no GPU/);
    assert.doesNotMatch(notice, /Node|Mesa/);
    await page.fill("#text", TEXT);
    await enterSteps(20, /^Finished at step 20/);

    const [text, run] = ["text.txt", "run"].map((name) => join(emptyFolder(), name));
    writeFileSync(text, TEXT);
    await weft("train", text, "--out", run, "--preset", "char-mini", "--steps", "20");
    const log = logOf(run);
    assert.ok(log.at(-1).loss < 0.8 * log[0].loss);
    archive = await download();
    assertClose(logOf(await unpacked(archive)).at(-1).loss, log.at(-1).loss, 2e-3);
  });

  it("goes further on Enter in Steps, as the command does, and never starts again", async () => {
    await enterSteps(10, /^This run is at step 20 already\. Give more steps/);
    await enterSteps(25, /^Finished at step 25/);
    const run = await unpacked(archive);
    await weft("train", join(run, "text.txt"), "--out", run, "--resume", "--steps=25");
    assertClose(logOf(await unpacked(await download())).at(-1).loss, logOf(run).at(-1).loss, 2e-3);
    assert.equal(await page.textContent("#start"), "Train further");
    await click("#start", /^Finished at step 50/);
    assert.equal(await focused(page), "start");
    assert.equal((await listed()).length, 1);
  });

  it("pauses at once, and comes back after a reload in the midst of training", async () => {
    await enterSteps(ENDLESS, /^Training/);
    const said = await page.evaluate(() => {
      document.getElementById("start").click();
      return ["start", "train-status"].map((id) => document.getElementById(id).textContent);
    });
    assert.deepEqual(said, ["Resume", "Paused."]);
    const stepOf = (text) => Number(/step (\d+)/.exec(text)[1]);
    const paused = stepOf(await status(/^Paused at/));
    await click("#start", /^Training/);
    // A checkpoint is listed just before it is stored, so this waits for the one after it.
    for (let step = paused, i = 0; i < 2; i++, step = stepOf((await listed())[0]))
      await page.locator("#runs p", { hasNotText: `step ${step} of` }).waitFor();
    await page.reload();
    assert.ok(stepOf(await status(/^Paused at/)) > paused);
    assert.equal(await page.inputValue("#text"), TEXT);
    assert.equal(await page.inputValue("#steps"), ENDLESS);
    await page.waitForSelector("#chart circle", { state: "attached" });
  });

  it("is still there after another tab and Back", async () => {
    await page.click("#shader-tab");
    await page.focus("#shader-choose");
    await page.goBack();
    await page.waitForSelector("#train");
    assert.equal(await focused(page), "train-tab");
    assert.match(await page.textContent("#train-status"), /^Paused at/);
  });

  it("keeps its text when another is chosen, and says that Train starts another run", async () => {
    await awaitStatus(page, "text-note", /^other.txt/, () =>
      choose(page, "text", "other.txt", OTHER_TEXT),
    );
    assert.match(
      await page.textContent("#train-plan"),
      /keeps its text.*starts another on other.txt/,
    );
    assert.equal(await page.textContent("#start"), "Train");
    await enterSteps(3, /^Finished at step 3/);
    assert.equal(
      readFileSync(join(await unpacked(await download()), "text.txt"), "utf8"),
      OTHER_TEXT,
    );
    await status(/^Finished at step 2/, async () => {
      await page.fill("#steps", "2");
      await page.click("#restart");
    });
    const names = (await listed()).map((row) => row.replace(/\n.*step (\d+).*/s, " $1"));
    assert.deepEqual(names.slice(0, 2), ["other.txt 2", "other.txt 3"]);
    await status(/^Paused at/, () =>
      page.getByRole("button", { name: "Open the run on the typed" }).click(),
    );
    assert.equal(await page.inputValue("#text"), TEXT);
    await assertFitsPhone(page);
  });

  it("writes the latest prompt next, whatever its characters and its length", async () => {
    const write = async (prompt) => {
      await page.fill("#prompt", prompt);
      await page.keyboard.press("Enter");
    };
    await click("#start", /^Training/);
    await write("<b>");
    await awaitStatus(page, "sample-status", /no “Z”, “🐑”, so the prompt goes without/, () =>
      write("Z🐑is 🧵"),
    );
    assert.match(await page.textContent("#sample"), /^is 🧵/u);
    const step = await page.textContent("#sample-step");
    await page.locator("#sample-step", { hasNotText: new RegExp(`^${step}$`) }).waitFor();
    await click("#start", /^Paused at/);
    const long = "is naïve. ".repeat(9);
    await awaitStatus(page, "sample-status", /^$/, () => write(long));
    const sample = await page.textContent("#sample");
    assert.ok(sample.startsWith(long));
    assert.equal([...sample].length, 290);
    assert.equal(await page.locator("#attention g").count(), 24);
  });

  it("is deleted only after a question, and for good", async () => {
    const remove = () => page.getByRole("button", { name: "Delete the run on the typed" }).click();
    page.once("dialog", (dialog) => dialog.dismiss());
    await remove();
    assert.equal((await listed()).length, 3);
    page.once("dialog", (dialog) => dialog.accept());
    await awaitStatus(page, "runs-status", /^Deleted/, remove);
    assert.equal(await focused(page), "runs-status");
    await page.reload();
    await status(/^Finished at step 2/);
    assert.equal((await listed()).length, 2);
  });

  it("that two tabs go on from is kept twice", async () => {
    const first = page;
    page = await playground.open("train", { beside: first });
    await status(/^Finished at step 2/);
    await enterSteps(6, /^Finished at step 6/);
    await page.close();
    page = first;
    await enterSteps(4, /^Finished at step 4/);
    await page.reload();
    await status(/^Finished at step 4/);
    assert.deepEqual(
      (await listed()).map((row) => /step (\d+)/.exec(row)[1]),
      ["4", "6", "3"],
    );
  });

  it("opens from its download at its step, also if that was renamed or packed again", async () => {
    await visit();
    const bytes = readFileSync(archive);
    await status(/^Finished at step 20/, () => choose(page, "text", "weft-run (1)", bytes));
    assert.equal(await page.getAttribute("#text", "readonly"), "");
    const [folder, packed] = [join(archive, "../weft-run"), join(emptyFolder(), "mine.tar")];
    await execute("tar", ["--format=pax", "-cf", packed, "-C", folder, "."]);
    await status(/^Finished at step 25/, () =>
      choose(page, "run", "mine.tar", readFileSync(packed)),
    );
    const refused = (files, pattern) => assertRefused(page, "train-status", files, pattern);
    await refused({ "cut.tar": bytes.subarray(0, 99_999) }, /^cut.tar: the archive is damaged/);
    await refused({ "none.tar": Buffer.alloc(1024) }, /^none.tar: this is no run/);
    await enterSteps(26, /^Finished at step 26/);
  });

  it("trains and is downloaded where nothing can be stored, and says so", async () => {
    const prepare = () => {
      IDBFactory.prototype.open = () => {
        throw new DOMException("barred", "SecurityError");
      };
    };
    await visit({ prepare });
    await page.fill("#text", TEXT);
    await enterSteps(2, /^Finished at step 2/);
    assert.match(await page.textContent("#runs-status"), /a reload would lose.*Download it/);
    assert.equal(logOf(await unpacked(await download())).at(-1).step, 2);
  });
});
