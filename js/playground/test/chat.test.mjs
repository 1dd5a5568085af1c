// One visitor, from loading a model to downloading its tuning. Each test goes on from the one before.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { OLD, WEIGHTS } from "../../test/hub.mjs";
import { emptyFolder, weft } from "../../test/support.mjs";
import {
  CHAT_MODEL,
  commandReply,
  conversation,
  filesOf,
  jsonLines,
  toyChatModel,
} from "./fixtures.mjs";
import { assertFitsPhone } from "./layout.mjs";
import {
  MARKUP,
  assertNoMarkup,
  assertRefused,
  awaitStatus,
  choose,
  downloaded,
  drop,
  focused,
  loseDevice,
  replies,
  startPlayground,
  unpacked,
} from "./page.mjs";

const QUESTION = "Where is the loom?";
const [PLAIN, TAUGHT] = ["Upstairs.", "Arr, a weaver."];
const READY = /is ready, with [\d,]+ parameters/;

const model = await toyChatModel();
const files = filesOf(model, `${CHAT_MODEL}/`);

describe("the chat panel", () => {
  let playground, page, adapter, gguf;

  const modelStatus = (pattern, action) => awaitStatus(page, "model-status", pattern, action);
  const tuneStatus = (pattern, action) => awaitStatus(page, "tune-status", pattern, action);
  const load = (pattern) => modelStatus(pattern, () => page.click("#model-load"));
  const retry = (pattern) =>
    modelStatus(pattern, () => page.getByRole("button", { name: "Retry" }).click());
  const askedForWeights = () => playground.hub.asked.filter(({ name }) => name === WEIGHTS).length;

  async function ask(question) {
    await page.click("#talk-clear", { force: true });
    await page.fill("#message", question);
    await page.keyboard.press("Enter");
    return await replies(page);
  }

  before(async () => {
    playground = await startPlayground({ files });
    page = await playground.open("chat");
  });
  afterEach(() => playground.assertNoFaults());
  after(() => playground.close());

  it("downloads nothing unasked, and says that a model comes first", async () => {
    await page.fill("#message", QUESTION);
    await awaitStatus(page, "talk-status", /^Load a model first/, () => page.click("#send"));
    await tuneStatus(/^Load a model first/, () => page.click("#tune"));
    assert.equal(await page.inputValue("#message"), QUESTION);
    assert.deepEqual(playground.hub.asked, []);
  });

  it("refuses a model that is too large for the device, before its weights", async () => {
    const config = JSON.parse(files[`${CHAT_MODEL}/config.json`]);
    const large = { ...config, hidden_size: 1024, intermediate_size: 4096, num_hidden_layers: 24 };
    const name = CHAT_MODEL.replace("135", "360");
    playground.hub.commits[OLD][`${name}/config.json`] = Buffer.from(JSON.stringify(large));
    const prepare = () => Object.defineProperty(navigator, "deviceMemory", { value: 1 });
    const phone = await playground.open("chat", { prepare });
    await phone.selectOption("#model", name);
    const refusal = /too large for this device, where this page may use 537 MB/;
    await awaitStatus(phone, "model-status", refusal, () => phone.click("#model-load"));
    assert.deepEqual(
      playground.hub.asked.map(({ name }) => name),
      ["config.json"],
    );
    await phone.close();
  });

  it("advises and offers Retry when the hub is down, busy or silent", async () => {
    const { hub } = playground;
    hub.isDown = true;
    const advice = await load(/cannot be reached\. Check your connection/);
    assert.doesNotMatch(advice, /http:|fetch/);
    hub.isDown = false;
    hub.faults["config.json"] = [...Array(6).fill(503), "page"];
    await retry(/is down or too busy/);
    await retry(/may want you to sign in/);

    const other = await playground.open("chat");
    await other.clock.install();
    hub.faults["config.json"] = ["silent"];
    await Promise.all([other.waitForRequest(/config.json/), other.click("#model-load")]);
    await other.clock.fastForward(21_000);
    await other.getByText("sent nothing for 20 seconds").waitFor();
    assert.equal(await other.textContent("#model-status-action"), "Retry");
    await other.close();
  });

  it("downloads again after junk", async () => {
    playground.hub.faults = { "config.json": ["junk"], "tokenizer.json": ["junk"] };
    await retry(/sent a file that is damaged/);
    await retry(/sent a file that is damaged/);
    playground.hub.faults["tokenizer_config.json"] = [{ json: { error: "Try later" } }];
    await retry(/sent a file that is damaged/);
    assert.deepEqual(Object.values(playground.hub.faults).flat(), []);
  });

  it("shows a download in megabytes, and cancels it with the focus kept", async () => {
    playground.storage.faults[WEIGHTS] = ["cut"];
    await retry(/^Loading/);
    await page.getByText(/^model.safetensors: 0.0001 MB of 0.\d+ MB$/).waitFor();
    await modelStatus(/^Cancelled/, () => page.getByRole("button", { name: "Cancel" }).click());
    assert.equal(await focused(page), "model-status");
  });

  it("loads through the hub's redirect, and streams a reply with its rate", async () => {
    await load(READY);
    assert.deepEqual(await ask(QUESTION), [PLAIN]);
    assert.equal(commandReply(QUESTION, model), PLAIN);
    assert.match(await page.textContent(".reply small"), /^\d+ tokens, [\d,.]+ a second$/);
    assert.equal(await focused(page), "message");
  });

  it("shows what the model and the visitor write as text", async () => {
    assert.deepEqual(await ask("Where is the wool?"), [MARKUP]);
    await ask(MARKUP);
    assert.equal(await page.textContent(".question"), MARKUP);
    await assertNoMarkup(page);
  });

  it("names what is wrong with examples", async () => {
    const refused = (files, pattern) => assertRefused(page, "examples-note", files, pattern);
    const line = jsonLines([conversation("a", "b")]);
    await refused({ "empty.jsonl": "" }, /^empty.jsonl: the file is empty\. Give lines/);
    await refused({ "cut.jsonl": line + line.slice(0, 30) }, /line 2 is not whole JSON/);
    await refused({ "texts.jsonl": `${line}{"text": "a"}` }, /record 2 does not have the form/);
    await refused({ "prose.txt": "\nOnce upon a time" }, /line 2 does not say who speaks/);
    await page.fill("#examples", "User: a\nAssistant: b\n\nUser: c");
    await tuneStatus(/^In conversation 2 the assistant says nothing/, () => page.click("#tune"));
  });

  it("reads examples however they are saved", async () => {
    const chats = [conversation("a", "b"), conversation("c", "d\n\ne")];
    const saved = {
      "windows.jsonl": `\ufeff${jsonLines(chats).replaceAll("\n", "\r\n\r\n")}`,
      "list.json": JSON.stringify(chats, null, 2),
      "wide.txt": Buffer.from(
        "\ufeffUSER: a\r\nassistant: b\r\n\r\nUser:c\nAssistant: d\n\ne",
        "utf16le",
      ),
    };
    for (const [name, contents] of Object.entries(saved)) {
      const note = new RegExp(`^${name}: 2 conversations`);
      await awaitStatus(page, "examples-note", note, () => drop(page, { [name]: contents }));
    }
    await page.click("#examples-remove");
    assert.equal(await focused(page), "examples");
  });

  it("stops a tuning, keeps what it has learned, and forgets that only if told twice", async () => {
    await page.fill("#examples", `User: ${QUESTION}\nAssistant: ${TAUGHT}`);
    await page.fill("#tune-steps", "10000");
    await tuneStatus(/^Tuning on the 1 conversation/, () => page.keyboard.press("Enter"));
    await page.getByText(/^Step [\d,]+ of 10,000, loss .* left$/).waitFor();
    await page.fill("#message", QUESTION);
    await awaitStatus(page, "talk-status", /^Wait for the tuning/, () => page.click("#send"));
    await tuneStatus(/^Tuned for [\d,]+ steps, and kept/, () => page.click("#tune"));
    page.once("dialog", (dialog) => dialog.dismiss());
    await page.click("#tune-forget");
    assert.equal(await page.textContent("#tune"), "Tune further");
    page.once("dialog", (dialog) => dialog.accept());
    await tuneStatus(/^Not tuned/, () => page.click("#tune-forget"));
    assert.deepEqual(await ask(QUESTION), [PLAIN]);
  });

  it("tunes further, and then answers the last question again", async () => {
    await page.fill("#tune-steps", "60");
    for (const steps of [60, 120]) {
      await tuneStatus(new RegExp(`^Tuned for ${steps} steps`), () => page.click("#tune"));
      await replies(page);
    }
    assert.deepEqual(await replies(page), [PLAIN, TAUGHT]);
    assert.deepEqual(await page.locator(".reply h4").allTextContents(), [
      "Before tuning",
      "After tuning",
    ]);
    await assertFitsPhone(page);
  });

  it("saves an adapter and a GGUF file that give the same reply in the command", async () => {
    adapter = await downloaded(page, "#adapter-download", "weft-adapter.tar");
    const folder = await unpacked(adapter);
    assert.equal(commandReply(QUESTION, model, "--adapter", folder), TAUGHT);
    const config = JSON.parse(readFileSync(join(folder, "adapter_config.json")));
    assert.equal(config.base_model_name_or_path, CHAT_MODEL);
    gguf = await downloaded(page, "#gguf-download", "SmolLM2-135M-Instruct-tuned.gguf");
    assert.equal(commandReply(QUESTION, gguf), TAUGHT);
  });

  it("has the model, the examples and the tuning after a reload, with the hub down", async () => {
    const downloads = askedForWeights();
    playground.hub.isDown = true;
    await page.reload();
    await tuneStatus(/^A kept tuning comes back/);
    await load(READY);
    playground.hub.isDown = false;
    assert.equal(askedForWeights(), downloads);
    assert.match(await page.textContent("#tune-status"), /^Tuned for 120 steps/);
    assert.match(await page.inputValue("#examples"), /Arr, a weaver/);
    assert.deepEqual(await ask(QUESTION), [PLAIN, TAUGHT]);
  });

  it("opens a GGUF file from the disk, and refuses one that is cut off", async () => {
    const bytes = readFileSync(gguf);
    await modelStatus(/^cut.gguf: the file is cut short/, () =>
      choose(page, "model", "cut.gguf", bytes.subarray(0, -99)),
    );
    await modelStatus(/^mine.gguf is ready/, () => drop(page, { "mine.gguf": bytes }));
    assert.equal(await page.textContent("#tune-status"), "Not tuned yet.");
    assert.deepEqual(await ask(QUESTION), [TAUGHT]);
  });

  it("tunes a quantized file, and tells it from another of the same name and size", async () => {
    const [plain, tuned] = await Promise.all(
      [model, gguf].map(async (source) => {
        const path = join(emptyFolder(), "mine.gguf");
        await weft("export", source, "--out", path, "--quantize=q8_0", "--backend=cpu");
        return readFileSync(path);
      }),
    );
    const size = Math.max(plain.length, tuned.length);
    const open = async (name, bytes) => {
      await modelStatus(/^empty.gguf/, () => choose(page, "model", "empty.gguf", ""));
      await modelStatus(READY, () => choose(page, "model", name, Buffer.concat([bytes], size)));
      return await page.textContent("#tune-status");
    };
    await open("mine.gguf", plain);
    await page.fill("#tune-steps", "120");
    await tuneStatus(/^Tuned for 120 steps/, () => page.click("#tune"));
    assert.deepEqual(await replies(page), [PLAIN, TAUGHT]);
    const merged = await downloaded(page, "#gguf-download", "mine-tuned.gguf");
    assert.equal(commandReply(QUESTION, merged), TAUGHT);
    assert.equal(await open("mine.gguf", tuned), "Not tuned yet.");
    assert.match(await open("renamed.gguf", plain), /^Tuned for 120 steps/);
  });

  it("takes a downloaded adapter in another browser", async () => {
    page = await playground.open("chat");
    await load(READY);
    const bytes = readFileSync(adapter);
    await assertRefused(
      page,
      "tune-status",
      { "cut.tar": bytes.subarray(0, 3000) },
      /damaged or cut off/,
    );
    await tuneStatus(/^Tuned by the adapter/, () => drop(page, { "weft-adapter.tar": bytes }));
    assert.deepEqual(await ask(QUESTION), [PLAIN, TAUGHT]);
  });

  for (const hasLocks of [true, false]) {
    it(`lets no tab overwrite another's tuning, ${hasLocks ? "with" : "without"} locks`, async () => {
      const prepare = `Object.defineProperty(globalThis, "isSecureContext", { value: ${hasLocks} })`;
      const first = await playground.open("chat", { prepare });
      const second = await playground.open("chat", { prepare, beside: first });
      const click = (tab, button, id, pattern) =>
        awaitStatus(tab, `${id}-status`, pattern, () => tab.click(button));
      for (const tab of [first, second]) await click(tab, "#model-load", "model", READY);
      const changed = /^Another tab has tuned this model\. Load it again/;

      await first.fill("#tune-steps", "10000");
      await first.click("#tune");
      await first.getByText(/^Step [\d,]+ of 10,000, loss .* left$/).waitFor();
      await click(second, "#tune", "tune", hasLocks ? /^Another tab is tuning/ : changed);
      await first.click("#tune");
      const kept = await awaitStatus(first, "tune-status", /^Tuned for .* and kept/);
      const files = { "weft-adapter.tar": readFileSync(adapter) };
      await assertRefused(second, "tune-status", files, /another tab has tuned this model/);
      await click(second, "#model-load", "tune", /^Tuned for/);
      assert.equal(await second.textContent("#tune-status"), kept);

      await second.fill("#tune-steps", "1");
      await second.click("#tune");
      await replies(second);
      first.once("dialog", (dialog) => dialog.accept());
      await click(first, "#tune-forget", "tune", changed);
      await first.context().close();
    });
  }
});

describe("the chat panel on WebGPU", () => {
  it("tunes as the command reads it, and has its tuning back after a lost device", async (t) => {
    const playground = await startPlayground({ files, webGpu: true });
    t.after(() => playground.close());
    const page = await playground.open("chat");
    const click = (button, id, pattern) =>
      awaitStatus(page, `${id}-status`, pattern, () => page.click(button));
    assert.doesNotMatch(await page.textContent("#gpu"), /WebAssembly/);
    await click("#model-load", "model", READY);
    await page.fill("#examples", `User: ${QUESTION}\nAssistant: ${TAUGHT}`);
    await page.fill("#tune-steps", "120");
    await click("#tune", "tune", /^Tuned for 120 steps/);
    assert.deepEqual(await replies(page), [PLAIN, TAUGHT]);
    const adapter = await unpacked(await downloaded(page, "#adapter-download", "weft-adapter.tar"));
    assert.equal(commandReply(QUESTION, model, "--adapter", adapter), TAUGHT);

    await loseDevice(page);
    await click("#tune", "model", /^The model went with the GPU/);
    await page.click("#use-cpu");
    await click("#model-load", "model", READY);
    assert.match(await page.textContent("#tune-status"), /^Tuned for 120 steps/);
    playground.assertNoFaults();
  });
});
