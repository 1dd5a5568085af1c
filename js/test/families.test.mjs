// Models that Transformers wrote, against the command, which tests/command holds against that.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, describe, it } from "node:test";
import { Device, Encoder, LanguageModel, Run } from "weft-gpu";
import {
  ROOT,
  assertClose,
  collect,
  emptyFolder,
  execute,
  failure,
  readLog,
  weft,
} from "./support.mjs";

const KINDS = ["gemma2", "phi3", "qwen3_moe"];
const PROMPT = "warp 布 and a loom";

const models = emptyFolder();
await execute(join(ROOT, ".deps/test/bin/python"), [
  join(ROOT, "tests/command/save_models.py"),
  models,
  ...KINDS,
]);
const device = await Device.open();
after(() => device.dispose());

describe("families of models", () => {
  for (const kind of KINDS) {
    it(`${kind} generates as the command does, before and after an export`, async () => {
      const folder = join(models, kind);
      const flags = [`--prompt=${PROMPT}`, "--json", "-t0", "-n8", "--ignore-end"];
      const native = readLog(await weft("generate", folder, ...flags));
      const lm = await LanguageModel.load(device, folder);
      for (const model of [lm, await LanguageModel.load(device, await lm.export())]) {
        assert.equal(model.config.family, kind);
        const tokens = await collect(
          model.generate(PROMPT, { tokens: 8, temperature: 0, ignoreEnd: true }),
        );
        assert.deepEqual(
          tokens.map(({ id }) => id),
          native.map(({ id }) => id),
        );
        assertClose(
          tokens.map((token) => token.logProbability),
          native.map((token) => token.log_probability),
          1e-4,
        );
      }
    });
  }

  it("a GGUF file is the command's, and loads from its bytes", async () => {
    const [folder, path] = [join(models, "phi3"), join(emptyFolder(), "phi3.gguf")];
    await weft("export", folder, "--out", path, "--quantize=q4_0");
    const lm = await LanguageModel.load(device, folder, { quantize: "q4_0" });
    const bytes = await lm.exportGguf();
    assert.deepEqual(Buffer.from(bytes), readFileSync(path));
    const logitsOf = async (model) =>
      (await model.inspect(model.tokenizer.encode(PROMPT), ["logits"])).logits;
    for (const source of [bytes, [new Blob([bytes])], path])
      assertClose(
        await logitsOf(await LanguageModel.load(device, source)),
        await logitsOf(lm),
        1e-5,
      );
    await assert.rejects(
      LanguageModel.load(device, bytes.subarray(0, -100)),
      failure("format", /cut short/),
    );
  });

  it("routed experts train as in the command", async () => {
    const [folder, scratch] = [join(models, "qwen3_moe"), emptyFolder()];
    const data = PROMPT.repeat(8);
    writeFileSync(join(scratch, "text.txt"), data);
    const flags = ["--steps=3", "--batch=2", "--context=16", "--lr=0.01", "--val-fraction=0"];
    await weft(
      "train",
      join(scratch, "text.txt"),
      "--from",
      folder,
      "--out",
      join(scratch, "run"),
      ...flags,
    );
    const lm = await LanguageModel.load(device, folder);
    const recipe = { steps: 3, batch: 2, sequence: 16, learningRate: 0.01, validationFraction: 0 };
    const run = await Run.open(device, { lm, data, recipe });
    const native = readLog(readFileSync(join(scratch, "run/log.jsonl"), "utf8"));
    assertClose((await collect(run.train())).at(-1).loss, native.at(-1).loss, 1e-4);
  });
});

describe("encoders", () => {
  it("embed as the command does, and tell which texts were cut", async () => {
    const folder = join(models, "encoder");
    const texts = ["Warp", PROMPT.repeat(9), "a loom"];
    const native = readLog(await weft("embed", folder, ...texts.map((text) => `--text=${text}`)));
    const encoder = await Encoder.load(device, folder);
    assert.deepEqual([encoder.config.pooling, encoder.config.normalize], ["cls", true]);
    const cut = [];
    const found = await encoder.embed(texts, { onTruncated: (index) => void cut.push(index) });
    native.forEach(({ embedding }, i) => assertClose(found[i], embedding));
    assert.deepEqual(cut, [1]);
    assert.deepEqual(await encoder.embed([]), []);
    const picked = readdirSync(folder, { recursive: true })
      .filter((path) => path.includes("."))
      .map((path) =>
        Object.assign(new File([readFileSync(join(folder, path))], basename(path)), {
          webkitRelativePath: `encoder/${path}`,
        }),
      );
    assert.deepEqual((await Encoder.load(device, picked)).config, encoder.config);
    await assert.rejects(encoder.embed("warp"), failure("argument", /array of strings/));
    await assert.rejects(
      Encoder.load(device, join(models, "phi3")),
      failure("unsupported", /phi3/),
    );
    encoder.dispose();
    await assert.rejects(encoder.embed(texts), failure("argument", /disposed/));
  });
});
