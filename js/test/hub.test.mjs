// Published models: the hub, their generation config and their export.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, beforeEach, describe, it } from "node:test";
import { Device, LanguageModel, Run, writeFolder } from "weft-gpu";
import { LISTING, NEW, OLD, WEIGHTS, startHub } from "./hub.mjs";
import { STORED_RUNS, collect, emptyFolder, failure, weft } from "./support.mjs";

const NAME = "owner/model";
const bytesOf = (value) => new TextEncoder().encode(JSON.stringify(value));
const jsonOf = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

describe("published models", () => {
  const files = {};
  const embeddings = {};
  let device, hub;

  before(async () => {
    device = await Device.open();
    const lm = await LanguageModel.load(device, join(STORED_RUNS, "bpe"));
    for (const commit of [OLD, NEW]) {
      await lm.write(
        "tokens.weight",
        (await lm.read("tokens.weight")).map((x) => 2 * x),
      );
      files[commit] = await lm.export();
      embeddings[commit] = await lm.read("tokens.weight");
    }
  });
  after(() => device.dispose());

  beforeEach(async (test) => {
    hub = await startHub({ [OLD]: { ...files[OLD] }, [NEW]: { ...files[NEW] } });
    test.after(hub.close);
    for (const name of Object.keys(process.env))
      if (/^(HF_|HUGGING|TRANSFORMERS_)/.test(name)) process.env[name] = "";
    const folders = { WEFT_CACHE: emptyFolder(), HF_HOME: emptyFolder() };
    Object.assign(process.env, folders, { HF_ENDPOINT: hub.url, no_proxy: "127.0.0.1" });
  });

  async function assertLoads(commit, name = NAME, options = {}) {
    const lm = await LanguageModel.load(device, name, options);
    assert.deepEqual(await lm.read("tokens.weight"), embeddings[commit]);
    lm.dispose();
  }
  const assertFails = (words, status = "io") =>
    assert.rejects(LanguageModel.load(device, NAME), failure(status, words));
  const askedFor = (file) => hub.asked.filter(({ name }) => name === file);

  it("are downloaded once, from one commit, into the command's cache", async () => {
    hub.faults["tokenizer.json"] = ["moved"];
    const seen = new Set();
    await assertLoads(OLD, NAME, { onDownload: ({ file }) => seen.add(file) });
    assert.deepEqual([...seen].sort(), Object.keys(files[OLD]).sort());
    hub.asked = [];
    await assertLoads(OLD);
    await weft("generate", NAME, "-n1");
    assert.deepEqual(hub.asked, []);
    await assertLoads(NEW, `${NAME}@v2`);
  });

  it("are retried and resumed", async () => {
    hub.faults[WEIGHTS] = [429, 503, "cut"];
    await assertLoads(OLD, NAME, {
      onDownload: ({ file, done }) => file === WEIGHTS && done === 100 && hub.cut(),
    });
    assert.deepEqual(
      askedFor(WEIGHTS).map(({ start }) => start),
      [0, 0, 0, 100],
    );
  });

  it("enter the cache only whole", async () => {
    hub.faults = { "config.json": ["page"], [WEIGHTS]: ["wrong", "short", ...Array(6).fill(500)] };
    for (const words of [/web page/, /checksum/, /damaged/, /HTTP status 500/])
      await assertFails(words);
    await assertLoads(OLD);
  });

  it("leave the cache if they turn out to be junk", async () => {
    hub.faults = { "tokenizer.json": ["junk"] };
    await assertFails(/tokenizer.json/, "format");
    await assertLoads(OLD);
    assert.equal(askedFor("tokenizer.json").length, 2);
  });

  it("refuse JSON that holds no settings, and take a vocabulary with the word error", async () => {
    hub.commits[OLD]["vocab.json"] = bytesOf({ error: 7, message: 8 });
    const answers = [{ error: 1 }, { code: 7, message: "Blocked" }, [], "Busy", null];
    for (const file of ["config.json", "tokenizer_config.json", "generation_config.json"]) {
      for (const json of answers) {
        hub.faults[file] = [{ json }];
        await assertFails(new RegExp(`^${file} of ${NAME} arrived damaged: it is`));
      }
    }
    hub.faults["vocab.json"] = [{ json: { error: "Busy" } }];
    await assertFails(/vocab.json .* a server's message/);
    await assertLoads(OLD);
  });

  it("are given up when the hub is silent", async () => {
    hub.faults = { "config.json": ["silent", "silent"] };
    const stalled = failure("io", /stalled: the server sent nothing for 0.05 s/);
    await assert.rejects(LanguageModel.load(device, NAME, { timeout: 0.05 }), stalled);
    process.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.05";
    await assert.rejects(LanguageModel.load(device, NAME), stalled);
  });

  it("are checked against the device's memory before their weights come", async () => {
    const small = await Device.open({ backend: "cpu", memoryBudget: 2 ** 20 });
    const recipe = { adapter: { rank: 2 } };
    await Run.checkMemory(small, NAME, { recipe });
    const config = { ...jsonOf(files[OLD]["config.json"]), vocab_size: 1e6 };
    hub.commits[NEW]["config.json"] = bytesOf(config);
    const checked = Run.checkMemory(small, `${NAME}@v2`, { recipe });
    await assert.rejects(checked, failure("memory", /has room for 1.0/));
    assert.deepEqual(hub.asked, askedFor("config.json"));
    small.dispose();
  });

  it("are chosen among GGUF files by a word of their name, as the command chooses", async () => {
    const bytes = await (await LanguageModel.load(device, files[OLD])).exportGguf();
    const split = ["00001", "00002"].map((part) => `m-Q8_0-${part}-of-00002.gguf`);
    const names = [
      "m.Q4_K_M.gguf",
      "m.Q4_K_M_L.gguf",
      "mmproj-Q4_K_M.gguf",
      "a-f16.gguf",
      "b-F16.gguf",
    ];
    hub.commits[OLD] = Object.fromEntries([...names, ...split].map((name) => [name, bytes]));
    const load = (choice) => LanguageModel.load(device, `${NAME}:${choice}`);
    hub.faults[LISTING] = ["junk"];
    await assert.rejects(load("q4_k_m"), failure("io", /list of the files .* arrived damaged/));
    await assertLoads(OLD, `${NAME}:q4_k_m`);
    assert.deepEqual(
      hub.asked.map(({ name }) => name),
      [LISTING, LISTING, names[0]],
    );
    for (const choice of ["f16", "Q4_K", "(", ""]) {
      const { message } = await load(choice).then(assert.fail, (error) => error);
      assert.match(message, /has (several files|no GGUF file) for/);
      await assert.rejects(weft("generate", `${NAME}:${choice}`), (error) =>
        error.message.includes(message),
      );
    }
    await assert.rejects(load("Q8_0"), failure("format", /part/));
    assert.deepEqual(
      hub.asked.slice(-2).map(({ name }) => name),
      split,
    );
    hub.isDown = true;
    await assertLoads(OLD, `${NAME}:Q4_K_M`);
  });

  it("are refused from their config", async () => {
    hub.commits[OLD]["config.json"] = bytesOf({ model_type: "loom" });
    await assertFails(/"loom"/, "unsupported");
    assert.equal(hub.asked.length, 1);
  });

  it("send a token to the hub alone", async (test) => {
    const storage = await startHub(hub.commits, { isStorage: true });
    test.after(storage.close);
    Object.assign(hub, { token: "hf_right", storage: storage.url });
    await assertFails(/gated.*HF_TOKEN/);
    await writeFolder(process.env.HF_HOME, { token: new TextEncoder().encode("hf_right\n") });
    const mirrored = LanguageModel.load(device, NAME, { hub: hub.url });
    await assert.rejects(mirrored, failure("io", /gated/));
    await assertLoads(OLD);
    await assertLoads(NEW, `${NAME}@v2`, { hub: hub.url, token: hub.token });
    assert.deepEqual(
      storage.asked.map(({ token }) => token),
      [undefined, undefined],
    );
  });

  it("are found in the caches of Hugging Face and of the first release", async () => {
    const shared = join(process.env.HF_HOME, "hub/models--owner--model");
    await writeFolder(join(shared, "refs"), { v2: new TextEncoder().encode(NEW) });
    await writeFolder(join(shared, "snapshots", NEW), files[NEW]);
    await writeFolder(join(process.env.WEFT_CACHE, "hub", NAME), files[OLD]);
    for (const offline of ["Yes", "off"]) {
      assert.deepEqual(hub.asked, []);
      process.env.HF_HUB_OFFLINE = offline;
      await assertLoads(OLD);
      await assertLoads(NEW, `${NAME}@v2`);
    }
    assert.deepEqual([askedFor(WEIGHTS).length, askedFor("generation_config.json").length], [0, 2]);
  });

  it("are not saved while it is unknown whether they have a template", async () => {
    await writeFolder(join(process.env.WEFT_CACHE, "hub", NAME), files[OLD]);
    process.env.HF_HUB_OFFLINE = "1";
    const lm = await LanguageModel.load(device, NAME);
    const unknown = failure("io", /in no cache.*HF_HUB_OFFLINE/);
    await assert.rejects(lm.export(), unknown);
    await assert.rejects(lm.save(), unknown);
    await assert.rejects(Run.open(device, { lm, data: "warp weft" }), unknown);
  });

  it("draw as their generation config says, unless told otherwise", async () => {
    const draw = async (lm, options) =>
      (await collect(lm.generate("warp", { tokens: 6, ...options }))).map(({ id }) => id);
    const plain = await LanguageModel.load(device, files[OLD]);
    const settings = { topK: 5, minP: 0.2, repetitionPenalty: 3 };
    const drawn = await draw(plain, settings);
    const defaults = { top_k: 5, min_p: 0.2, repetition_penalty: 3, eos_token_id: [drawn[3]] };
    const lm = await LanguageModel.load(device, {
      ...files[OLD],
      "generation_config.json": bytesOf(defaults),
    });
    assert.deepEqual(await draw(lm), drawn.slice(0, drawn.indexOf(drawn[3]) + 1));
    const neutral = { topK: 0, minP: 0, repetitionPenalty: 1, ignoreEnd: true };
    assert.deepEqual(await draw(lm, neutral), await draw(plain));
    await assert.rejects(collect(lm.generate(Array(99).fill(1))), failure("limit", /99 tokens/));
  });

  it("keep their origin through tuning, and have an adapter beside them attached", async () => {
    const narrow = await (await LanguageModel.load(device, files[OLD])).export({ dtype: "bf16" });
    const published = { ...narrow, LICENSE: bytesOf("free") };
    const lm = await LanguageModel.load(device, published);
    assert.deepEqual(await lm.export(), published);
    const data = Array(10).fill([
      { role: "user", content: "a" },
      { role: "assistant", content: "b" },
    ]);
    const recipe = { steps: 2, batch: 2, repliesOnly: true, adapter: { rank: 2 } };
    const first = await Run.open(device, { lm, data, recipe });
    const run = await Run.open(device, { resume: await first.save(), data });
    await run.step();
    const [folder, out] = [emptyFolder(), emptyFolder()];
    await writeFolder(folder, await run.save());
    await weft("export", folder, "--out", out);
    const exported = await (await LanguageModel.load(device, out)).export();
    assert.deepEqual(exported.LICENSE, published.LICENSE);
    assert.equal(exported[WEIGHTS].length, narrow[WEIGHTS].length);
    const { eos_token, chat_template } = jsonOf(exported["tokenizer_config.json"]);
    assert.deepEqual([eos_token, typeof chat_template], ["<|end|>", "string"]);
    const both = await LanguageModel.load(device, {
      ...published,
      ...(await run.lm.adapters.save()),
    });
    assert.equal((await both.adapters.attached()).rank, 2);
  });
});
