// Published models: the hub, their generation config and their export.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, beforeEach, describe, it } from "node:test";
import { Device, LanguageModel, Run, writeFolder } from "weft-gpu";
import { STORED_RUNS, collect, emptyFolder, failure, weft } from "./support.mjs";

const NAME = "owner/model";
const WEIGHTS = "model.safetensors";
const [OLD, NEW] = ["1", "2"].map((digit) => digit.repeat(40));
const bytesOf = (value) => new TextEncoder().encode(JSON.stringify(value));
const jsonOf = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/** A hub on loopback. Its `faults` list, by file, what goes wrong in the next requests. */
async function startHub(commits) {
  const hub = { commits, refs: { main: OLD, v2: NEW }, faults: {}, asked: [] };
  const server = createServer((request, response) => {
    const [revision, name] = request.url.split("/").slice(-2);
    const start = Number(/\d+/.exec(request.headers.range ?? "0"));
    const token = request.headers.authorization;
    hub.asked.push({ name, revision, start, token });
    const fault = hub.faults[name]?.shift();
    const commit = hub.refs[revision] ?? revision;
    const data = hub.commits[commit][name];
    const headers = { "x-repo-commit": commit, "retry-after": 0 };
    const answer = (status, more, body) =>
      response.writeHead(status, { ...headers, ...more }).end(body);
    if (fault === "moved") hub.refs.main = NEW;
    if (typeof fault === "number") return answer(fault);
    if (fault === "page") return answer(200, { "content-type": "text/html" }, "<p>Log in");
    if (hub.token && token !== `Bearer ${hub.token}`)
      return answer(401, { "x-error-code": "GatedRepo" });
    if (!data) return answer(404);
    if (name === WEIGHTS && fault !== "short")
      headers["x-linked-etag"] = createHash("sha256").update(data).digest("hex");
    if (name === WEIGHTS && hub.storage)
      return answer(302, { location: hub.storage + request.url });
    if (fault === "short" || fault === "wrong") return answer(200, {}, data.subarray(0, -1));
    if (start) headers["content-range"] = `bytes ${start}-${data.length - 1}/${data.length}`;
    response.writeHead(start ? 206 : 200, { ...headers, "content-length": data.length - start });
    if (fault !== "cut") return response.end(data.subarray(start));
    hub.cut = () => response.destroy();
    return response.write(data.subarray(0, 100));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  hub.url = `http://127.0.0.1:${server.address().port}`;
  hub.close = () => server.close().closeAllConnections();
  return hub;
}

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

  it("are refused from their config", async () => {
    hub.commits[OLD]["config.json"] = bytesOf({ model_type: "loom" });
    await assertFails(/"loom"/, "unsupported");
    assert.equal(hub.asked.length, 1);
  });

  it("send a token to the hub alone", async (test) => {
    const storage = await startHub(hub.commits);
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
