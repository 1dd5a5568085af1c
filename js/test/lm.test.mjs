import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { Device, LanguageModel, Run, Tokenizer, lmPresets, writeFolder } from "weft-gpu";
import {
  STORED_RUNS,
  assertClose,
  collect,
  emptyFolder,
  failure,
  readLog,
  weft,
} from "./support.mjs";

const CHARACTERS = join(STORED_RUNS, "format-1");
const BPE = join(STORED_RUNS, "bpe");
const text = readFileSync(join(CHARACTERS, "text.txt"), "utf8");
const rows = readLog(readFileSync(join(BPE, "data.jsonl"), "utf8")).map(
  (row) => row.text ?? row.messages,
);

/** The settings of the first of those runs, so that few kernels are new. */
const SMALL = {
  preset: "tiny",
  config: { layers: 1, heads: 2, width: 16 },
  recipe: { steps: 20, batch: 4, learningRate: 0.01, warmupSteps: 2 },
};

const textOf = async (tokens) => (await collect(tokens)).map((token) => token.text).join("");

describe("tokenizers", () => {
  const sample = "\ufeffIt'S 2024,  the  loom's 🧵\r\n\n 布  café\u0085 I'LL go ";

  it("learn what the command learns, and give any text back", async () => {
    const special = ["<|endoftext|>", "<|system|>", "<|user|>", "<|assistant|>", "<|end|>"];
    const texts = rows.flat().map((row) => row.content ?? row);
    const tokenizer = await Tokenizer.train(texts, { kind: "bpe", vocabulary: 280, special });
    assert.deepEqual(Buffer.from(tokenizer.save()), readFileSync(join(BPE, "tokenizer.json")));
    assert.equal(tokenizer.decode(tokenizer.encode(sample)), sample);
    assert.deepEqual([...tokenizer.encodeMarkup("<|end|>")], [tokenizer.special("<|end|>")]);
    assert.equal(tokenizer.decode(tokenizer.encode("<|end|>")), "<|end|>");
    assert.throws(() => tokenizer.decode([280]), failure("argument", /no token 280/));
  });

  it("cut words as the command does, by Llama 3's pattern too", async () => {
    const folder = emptyFolder();
    const prose = sample.slice(1).replace("\r", "").repeat(3);
    const learned = await Tokenizer.train(prose, { kind: "bpe", vocabulary: 400 });
    const json = JSON.parse(Buffer.from(learned.save()));
    const Regex = String.raw`(?i:'s|'t|'ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
    const split = { type: "Split", pattern: { Regex }, behavior: "Isolated", invert: false };
    const pretokenizers = [split, { ...json.pre_tokenizer, use_regex: false }];
    const [file, textFile] = [join(folder, "tokenizer.json"), join(folder, "a.txt")];
    writeFileSync(textFile, prose);
    for (const stages of [json.pre_tokenizer, { type: "Sequence", pretokenizers }]) {
      writeFileSync(file, JSON.stringify({ ...json, pre_tokenizer: stages }));
      const native = await weft("tokenize", textFile, "--tokenizer", file, "--ids");
      assert.deepEqual(
        [...(await Tokenizer.load(file)).encode(prose)],
        native.match(/\d+/g).map(Number),
      );
    }
  });

  it("refuse a broken file, and stop when the signal fires", async () => {
    await assert.rejects(Tokenizer.load(new Blob(["{"])), failure("format", /bad JSON/));
    await assert.rejects(Tokenizer.load("absent.json"), failure("io", /cannot find absent.json/));
    await assert.rejects(Tokenizer.train("a", { signal: AbortSignal.abort() }), {
      name: "AbortError",
    });
  });
});

describe("language models", async () => {
  const device = await Device.open();
  after(() => device.dispose());

  it("go on from the command's runs as the command does", async () => {
    const messy = new Blob(["\ufeff", text.replaceAll("\n", "\r\n")]);
    for (const [resume, data, expected] of [
      [CHARACTERS, messy, 2.692126],
      [CHARACTERS, new Blob([Buffer.from(`\ufeff${text}`, "utf16le")]), 2.692126],
      [BPE, rows, 4.484207],
    ]) {
      const untouched = await Run.open(device, { resume, data });
      const run = await Run.open(device, { resume: await untouched.save(), data });
      untouched.dispose();
      const reports = await collect(run.train());
      assert.deepEqual([reports[0].step, reports.at(-1).step], [11, 20]);
      assertClose(reports.at(-1).validationLoss, expected, 1e-4);
      const log = readLog(Buffer.from((await run.save())["log.jsonl"]).toString());
      assert.deepEqual(
        log.map(({ step }) => step),
        [1, 10, 20],
      );
      run.dispose();
    }
    const other = Run.open(device, { resume: CHARACTERS, data: text.slice(1) });
    await assert.rejects(other, failure("argument", /another text/));
  });

  it("pause, and save what the command goes on from", async () => {
    assert.equal((await lmPresets()).tiny.config.context, 8);
    const run = await Run.open(device, { ...SMALL, data: text });
    const controller = new AbortController();
    const training = async () => {
      for await (const { step } of run.train({ signal: controller.signal })) {
        if (step === 1) controller.abort();
      }
    };
    await assert.rejects(training(), { name: "AbortError" });
    assert.equal((await collect(run.train({ until: 10 }))).at(-1).step, 10);
    const folder = emptyFolder();
    await writeFolder(folder, await run.save());
    await weft("train", join(CHARACTERS, "text.txt"), "--out", folder, "--resume");
    const last = readLog(readFileSync(join(folder, "log.jsonl"), "utf8")).at(-1);
    assertClose(last.val_loss, (await collect(run.train())).at(-1).validationLoss, 1e-4);
    run.dispose();
  });

  it("replace no file of a folder unless all can be written", async () => {
    const folder = emptyFolder();
    await writeFolder(folder, { a: Uint8Array.of(1) });
    const files = { a: Uint8Array.of(2), ["b".repeat(300)]: Uint8Array.of(2) };
    await assert.rejects(writeFolder(folder, files), failure("io", /cannot write/));
    assert.deepEqual([readdirSync(folder), [...readFileSync(join(folder, "a"))]], [["a"], [1]]);
  });

  it("leave a folder's old files or its new ones, wherever a crash comes", async () => {
    const crashing = `
      import fs from "node:fs/promises";
      import { syncBuiltinESMExports } from "node:module";
      let [folder, left] = process.argv.slice(1);
      const { rename } = fs;
      fs.rename = (...paths) => (left-- > 0 ? rename(...paths) : process.exit(3));
      syncBuiltinESMExports();
      const { writeFolder } = await import("weft-gpu");
      await writeFolder(folder, { a: Uint8Array.of(2), b: Uint8Array.of(2) });`;
    const outcomes = [];
    for (let renames = 0, status = 3; status === 3; renames++) {
      const folder = emptyFolder();
      await writeFolder(folder, { a: Uint8Array.of(1), b: Uint8Array.of(1) });
      const words = ["--input-type=module", "-e", crashing, folder, renames];
      ({ status } = spawnSync(process.execPath, words));
      await writeFolder(folder, {});
      outcomes.push(
        readdirSync(folder)
          .map((name) => readFileSync(join(folder, name))[0])
          .join(""),
      );
    }
    assert.deepEqual(outcomes, ["11", "11", "11", "22", "22", "22"]);
  });

  it("learn BPE from the part that is trained on, as the command does", async () => {
    const data = "warp weft ".repeat(90) + "zqzq ".repeat(20);
    const run = await Run.open(device, { ...SMALL, data, tokenizer: { kind: "bpe" } });
    const learned = Buffer.from((await run.save())["tokenizer.json"]);
    run.dispose();
    assert.doesNotMatch(learned.toString(), /zq/);
    const [file, folder] = [join(emptyFolder(), "a.txt"), emptyFolder()];
    writeFileSync(file, data);
    await weft("train", file, "--out", folder, "--preset=tiny", "--tokenizer=bpe", "--until=0");
    assert.deepEqual(learned, readFileSync(join(folder, "tokenizer.json")));
  });

  it("estimate the memory that a run then takes", async () => {
    const before = await device.usage();
    const estimate = await Run.estimateMemory(device, { ...SMALL, data: text });
    const after = await device.usage();
    assert.deepEqual([after.bytes, after.pipelines], [before.bytes, before.pipelines]);
    const run = await Run.open(device, { ...SMALL, data: text });
    assert.deepEqual(estimate, (await run.describe()).memory);
    assert.ok(estimate.weights >= 4 * run.lm.parameterCount);
    run.dispose();
  });

  it("refuse what cannot be trained, by its cause", async () => {
    const refusals = [
      [{ steps: 5 }, "argument", /no "steps"; it has data, preset/],
      [{ recipe: { lr: 1 } }, "argument", /no "lr"/],
      [{ preset: "huge" }, "argument", /there are tiny/],
      [{ recipe: { adapter: { rank: 2 } } }, "argument", /give `lm`/],
      [{ data: "" }, "format", /no text/],
      [{ data: new Blob([Buffer.from("café", "latin1")]) }, "format", /not UTF-8/],
      [{ data: [{ text }] }, "argument", /a string or a list of messages/],
      [{ data: "abc" }, "argument", /tokens/],
    ];
    for (const [options, status, message] of refusals) {
      await assert.rejects(
        Run.open(device, { ...SMALL, data: text, ...options }),
        failure(status, message),
      );
    }
  });

  it("never save a run that has diverged", async () => {
    const run = await Run.open(device, { ...SMALL, data: text });
    await run.lm.write("norm.weight", Array(16).fill(NaN));
    await assert.rejects(collect(run.train()), failure("limit", /not finite at step 1/));
    await assert.rejects(run.save(), failure("argument", /has failed/));
    run.dispose();
  });

  it("generate the command's text, with probabilities that the logits give", async () => {
    const lm = await LanguageModel.load(device, CHARACTERS);
    const prompt = text.slice(0, 3);
    const tokens = await collect(lm.generate(prompt, { tokens: 12, seed: 5 }));
    const native = await weft(
      "generate",
      CHARACTERS,
      "--prompt",
      prompt,
      "--tokens=12",
      "--seed=5",
    );
    assert.ok(native.includes(tokens.map((token) => token.text).join("")), native);

    const { logits, attention } = await lm.inspect(lm.tokenizer.encode(prompt), [
      "logits",
      "attention",
    ]);
    const last = logits.subarray(-lm.config.vocabulary);
    const total = last.reduce((sum, logit) => sum + Math.exp(logit), 0);
    assertClose(tokens[0].logProbability, last[tokens[0].id] - Math.log(total));
    assertClose(attention.subarray(0, 3), [1, 0, 0]);
    const [greedy] = await collect(lm.generate(prompt, { tokens: 1, temperature: 0 }));
    assert.equal(greedy.id, last.indexOf(Math.max(...last)));

    // Neither of these would ever end by itself.
    for await (const token of lm.generate("", { tokens: 1e12 })) if (token) break;
    const signal = AbortSignal.timeout(50);
    await assert.rejects(collect(lm.generate("", { tokens: 1e12, signal })), {
      name: "TimeoutError",
    });
    await assert.rejects(collect(lm.generate("Ω")), failure("argument", /in the prompt/));
    lm.dispose();
  });

  it("generate as a batch in a context what they generate alone", async () => {
    const lm = await LanguageModel.load(device, CHARACTERS);
    const context = await lm.createContext({ capacity: 256 });
    const prompt = lm.tokenizer.encode(text.slice(0, 3));
    const first = await context.createSequence();
    await first.append(prompt);
    const { logits } = await lm.inspect(prompt, ["logits"]);
    assertClose(await first.logits(), logits.subarray(-lm.config.vocabulary));
    const sequences = [first, await first.fork()];
    const options = (seed) => ({ tokens: 4, seed, likeliest: 2 });
    const texts = await Promise.all(
      sequences.map((sequence, seed) => collect(sequence.generate("", options(seed)))),
    );
    const idsOf = (tokens) => tokens.map(({ id }) => id);
    for (const [seed, tokens] of texts.entries()) {
      assert.deepEqual(idsOf(tokens), idsOf(await collect(lm.generate(prompt, options(seed)))));
      assert.equal(tokens[0].likeliest.length, 2);
      const info = await sequences[seed].describe();
      assert.deepEqual([...info.tokens], [...prompt, ...idsOf(tokens)]);
      assert.deepEqual([info.state, info.reused, info.read], ["ended-by-count", 2, 1]);
    }

    await first.truncate(1);
    const allow = (latest) => Uint32Array.of(1 << (latest ? latest.id + 1 : 2));
    assert.deepEqual(idsOf(await collect(first.generate("", { tokens: 3, allow }))), [2, 3, 4]);
    for await (const token of first.generate("", { tokens: 1e12, slide: 4 })) if (token) break;
    assert.equal((await context.describe()).live, 0);
    await assert.rejects(collect(first.generate("Ω")), failure("argument", /in the prompt/));
    const endless = collect(first.generate("", { tokens: 1e12, slide: 4 }));
    await context.describe();
    lm.dispose();
    await endless;
  });

  it("write JSON that follows a schema, or say why not", async () => {
    const lm = await LanguageModel.load(device, BPE);
    const sequence = await (await lm.createContext()).createSequence();
    const items = { type: "string", pattern: "^[0-9]é$" };
    const schema = { type: "array", items, minItems: 1, maxItems: 1 };
    for (const writer of [lm, sequence]) {
      const tokens = writer.generate("A", { schema, slide: 4 });
      assert.match(JSON.stringify(JSON.parse(await textOf(tokens))), /^\["\dé"\]$/);
      if (writer === sequence) await sequence.truncate(0);
      const cut = collect(writer.generate("A", { schema, tokens: 2 }));
      await assert.rejects(cut, failure("limit", /JSON is not finished/));
      const loose = collect(writer.generate("A", { schema: { not: {} } }));
      await assert.rejects(loose, failure("unsupported", /"not" cannot be enforced/));
    }
    lm.dispose();
  });

  it("learn to chat with LoRA, whose adapter is saved, loaded and merged", async () => {
    const question = [{ role: "user", content: "a" }];
    const data = Array(10).fill([...question, { role: "assistant", content: "b" }]);
    const lm = await LanguageModel.load(device, BPE);
    const embedding = await lm.read("tokens.weight");
    const before = await lm.evaluate(data, { repliesOnly: true });
    const recipe = {
      steps: 20,
      batch: 4,
      learningRate: 0.01,
      repliesOnly: true,
      adapter: { rank: 4 },
    };
    const run = await Run.open(device, { lm, data, recipe });
    const { loss } = (await collect(run.train())).at(-1);
    const [file, folder] = [join(emptyFolder(), "chat.jsonl"), emptyFolder()];
    writeFileSync(file, data.map((messages) => JSON.stringify({ messages })).join("\n"));
    const flags = ["--steps=20", "--batch=4", "--lr=0.01", "--chat", "--lora=4"];
    await weft("train", file, "--from", BPE, "--out", folder, ...flags);
    assertClose(loss, readLog(readFileSync(join(folder, "log.jsonl"), "utf8")).at(-1).loss, 1e-4);
    run.dispose();
    assert.deepEqual(await lm.read("tokens.weight"), embedding);
    const tuned = await lm.evaluate(data, { repliesOnly: true });
    assert.ok(tuned.loss < before.loss, `from ${before.loss} to ${tuned.loss}`);
    await assert.rejects(lm.save(), failure("argument", /merge or detach/));

    const other = await LanguageModel.load(device, BPE);
    await other.adapters.load(await lm.adapters.save(), { name: "chat" });
    assert.deepEqual(
      (await other.adapters.list()).map(({ name, rank }) => [name, rank]),
      [["chat", 4]],
    );
    await other.adapters.merge("chat");
    const merged = await LanguageModel.load(device, await other.save());
    assertClose((await merged.evaluate(data, { repliesOnly: true })).loss, tuned.loss, 1e-4);
    const reply = (model) => textOf(model.chat(question, { tokens: 3, temperature: 0 }));
    assert.equal(await reply(merged), await reply(lm));
  });

  it("open and resume a run of LoRA, which names its base", async () => {
    const [base, stored] = ["base", "run"].map((name) => join(STORED_RUNS, "format-2", name));
    const chats = readFileSync(join(STORED_RUNS, "format-2/data.jsonl"), "utf8");
    const data = readLog(chats).map((row) => row.messages);
    await assert.rejects(LanguageModel.load(device, stored), failure("io", /as `base`/));
    const run = await Run.open(device, { resume: stored, data, base });
    const { validationLoss } = (await collect(run.train())).at(-1);
    assertClose(validationLoss, 4.623192, 1e-4);
    const lm = await LanguageModel.load(device, await run.save(), { weights: "latest" });
    const score = await lm.evaluate(data.slice(-2), { repliesOnly: true });
    assertClose(score.loss, validationLoss, 1e-4);
    for (const resource of [run, lm]) resource.dispose();
  });
});
