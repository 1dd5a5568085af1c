// The package's host has its own regular expressions and normal forms, so each shape is tried again.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { Device, LanguageModel, Run, Tokenizer } from "weft-gpu";
import { ROOT, STORED_RUNS, collect, emptyFolder, execute, failure, weft } from "./support.mjs";

const shapes = emptyFolder();
await execute(join(ROOT, ".deps/test/bin/python"), [
  join(ROOT, "tests/tokenizer/shapes.py"),
  shapes,
  process.env.WEFT_TEXTS ?? "1000",
]);

describe("published tokenizers", () => {
  for (const name of readdirSync(shapes).filter((file) => file.endsWith(".cases"))) {
    it(`give the ids and the text of Hugging Face's: ${name}`, async () => {
      const tokenizer = await Tokenizer.load(join(shapes, name.replace(".cases", ".json")));
      for (const [text, ids, decoded] of JSON.parse(readFileSync(join(shapes, name), "utf8"))) {
        assert.deepEqual([...tokenizer.encodeMarkup(text)], ids, JSON.stringify(text));
        assert.equal(tokenizer.decode(ids), decoded);
      }
      tokenizer.dispose();
    });
  }
});

describe("chat templates", async () => {
  const device = await Device.open();
  after(() => device.dispose());
  const question = { role: "user", content: "é" };
  const answer = { role: "assistant", content: "b" };

  async function withTemplate(template) {
    const folder = emptyFolder();
    cpSync(join(STORED_RUNS, "bpe"), folder, { recursive: true });
    const config = { eos_token: "<|end|>", chat_template: template };
    writeFileSync(join(folder, "tokenizer_config.json"), JSON.stringify(config));
    return { folder, lm: await LanguageModel.load(device, folder) };
  }

  it("get the tools, the variables, the named tokens and the date", async () => {
    const { lm } = await withTemplate(
      "{{ messages[0].content | upper }}{{ tools | tojson }}{{ think }}{{ eos_token }}" +
        "{{ add_generation_prompt }} {{ strftime_now('%Y') }}{{ raise_exception('no') if fail }}",
    );
    const options = { tools: [{ a: 0.5 }], variables: { think: false }, addGenerationPrompt: true };
    assert.equal(
      await lm.renderChat([question], options),
      `É[{"a": 0.5}]False<|end|>True ${new Date().getFullYear()}`,
    );
    const refused = lm.renderChat([question], { variables: { fail: true } });
    await assert.rejects(refused, failure("argument", /refuses the conversation: no/));
  });

  it("are bounded in depth within the engine's stack", async () => {
    const { lm } = await withTemplate("{% macro f() %}{{ f() | trim }}{% endmacro %}{{ f() }}");
    await assert.rejects(lm.renderChat([question]), failure("limit", /nested deeper/));
  });

  const TEMPLATE = "{% for m in messages %}{{ m.role[0] + m.content + eos_token }}{% endfor %}";

  it("leave out the oldest turns of a long chat, and say so", async () => {
    const { lm } = await withTemplate(TEMPLATE);
    const reply = async (messages, onDrop) =>
      await collect(lm.chat(messages, { tokens: 1, temperature: 0, onDrop }));
    const system = { role: "system", content: "" };
    const long = [system, ...Array(40).fill([question, answer]).flat(), question];
    let dropped = 0;
    const found = await reply(long, (count) => (dropped = count));
    assert.ok(dropped > 0 && dropped % 2 === 0);
    assert.deepEqual(found, await reply([system, ...long.slice(1 + dropped)], assert.fail));
  });

  it("give training the replies that the command finds, and stay with the run", async () => {
    const { folder, lm } = await withTemplate(TEMPLATE);
    const call = { function: { name: "f", arguments: { x: 1 } } };
    const data = Array(5).fill([question, { ...answer, tool_calls: [call] }, question, answer]);
    const file = join(folder, "chat.jsonl");
    writeFileSync(file, data.map((messages) => JSON.stringify({ messages })).join("\n"));
    const native = JSON.parse(await weft("eval", folder, file, "--chat", "--json"));
    assert.equal((await lm.evaluate(data, { repliesOnly: true })).targets, native.tokens);
    const run = await Run.open(device, { lm, data, recipe: { steps: 1, repliesOnly: true } });
    const saved = await LanguageModel.load(device, await run.save());
    assert.equal(await saved.renderChat([question]), "ué<|end|>");
  });
});
