import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { Device, DeviceBuffer, Graph, Model, Tensor } from "weft-gpu";
import { ROOT, assertClose, failure } from "./support.mjs";

const x = Float32Array.from({ length: 32 }, (_, i) => i / 16 - 1);
const y = x.map((value) => value * value);

const network = (graph) =>
  graph.input("x", "f32", [32, 1]).linear("hidden", 16).tanh().output("hidden").linear("out", 1);
const loss = (graph) => network(graph).mse(graph.input("y", "f32", [32, 1]));

for (const worker of [true, false]) {
  describe(worker ? "in a Worker" : "on the caller's thread", async () => {
    const device = await Device.open({ worker });
    after(() => device.dispose());

    it("trains with queued steps, and a sibling program shares the parameters", async () => {
      const model = await Model.create(device, { seed: 1 });
      const trainer = await model.createTrainer(loss, { learningRate: 0.03 });
      await Promise.all(Array.from({ length: 150 }, () => trainer.step({ x, y })));
      const report = await trainer.report();
      assert.equal(report.step, 150);
      assert.ok(report.loss < 2e-3, `the loss is ${report.loss}`);

      const program = await model.compile((graph) => ({ guess: network(graph) }));
      await program.run({ x });
      const { guess, hidden } = await program.read(["guess", "hidden"]);
      assertClose(guess, y, 0.1);
      const [weight, bias] = [await model.read("hidden.weight"), await model.read("hidden.bias")];
      assertClose(
        hidden.subarray(0, 16),
        weight.map((w, i) => Math.tanh(w * x[0] + bias[i])),
      );
    });

    it("takes each input as it was at the call", async () => {
      const model = await Model.create(device);
      const program = await model.compile((graph) => {
        const total = graph.state("total", "f32", 2);
        total.assign(total.add(graph.input("x", "f32", 2)));
      });
      const reused = new Float32Array(4).subarray(1, 3);
      await Promise.all([1, 2, 3].map((value) => program.run({ x: reused.fill(value) })));
      assertClose(await model.read("total"), [6, 6]);
    });
  });
}

describe("tensors", async () => {
  const device = await Device.open();
  after(() => device.dispose());

  async function evaluate(build, inputs) {
    const program = await (await Model.create(device)).compile(build);
    await program.run(inputs);
    const results = await program.read([...program.outputs.keys()]);
    return Object.fromEntries(Object.entries(results).map(([name, data]) => [name, [...data]]));
  }

  it("have every op of the headers", () => {
    const folder = join(ROOT, "include/weft");
    const headers = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".h"));
    const text = headers.map((name) => readFileSync(join(folder, name), "utf8")).join("");
    const ops = text.match(/(?<=WEFT_API weft_tensor\s+weft_)\w+/g);
    const missing = ops
      .map((op) => op.replace(/_(.)/g, (_, letter) => letter.toUpperCase()))
      .filter((name) => !(name in Tensor.prototype || name in Graph.prototype));
    // These are exceptions, a list of outputs and a LanguageModel here.
    assert.deepEqual(missing.sort(), ["calledFrom", "customResult", "graphFail", "lmLogits"]);
  });

  it("take each kind of argument", async () => {
    const results = await evaluate(
      (graph) => {
        const a = graph.input("a", "f32", [2, 3]);
        const [left, right] = a.split(1, [1, 2]);
        const { values, indices } = a.topK(-1, 1);
        const [slope] = a.square().sum().gradients([a]);
        return {
          joined: graph.concat([right, left], 1),
          values,
          indices,
          slope,
          sums: a.sum(-1, true),
          tail: a.slice(1, 1, Infinity, 1),
          padded: a.slice(0, 0, 1, 1).pad(1, 0, { mode: "constant", value: 9 }),
          chosen: a.greater(2).where(a.cast("i32"), -1),
          flags: graph.constant("bool", 3, [true, false, true]).logicalNot(),
          scaled: graph.scope("block", () => graph.parameter("gain", 3, [1, 2, 3])).mul(0.5),
        };
      },
      { a: [1, 5, 3, 6, 2, 4] },
    );
    assert.deepEqual(results, {
      joined: [5, 3, 1, 2, 4, 6],
      values: [5, 6],
      indices: [1, 0],
      slope: [2, 10, 6, 12, 4, 8],
      sums: [9, 12],
      tail: [5, 3, 2, 4],
      padded: [9, 1, 5, 3],
      chosen: [-1, 5, 3, 6, -1, 4],
      flags: [0, 1, 0],
      scaled: [0.5, 1, 1.5],
    });
  });

  it("take tensors among their options, and capture attention's weights", async () => {
    const { weights } = await evaluate((graph) => {
      const mask = graph.constant("bool", [2, 2], [1, 0, 0, 1]);
      const options = { mask, capture: "weights", names: { query: "wq" }, rope: { base: 100 } };
      graph.randomNormal([2, 4]).multiHeadAttention("attention", 1, options);
    });
    assert.deepEqual(weights, [1, 0, 0, 1]);
  });

  const cube = (input) => ({
    name: "cube",
    wgsl: `@group(0) @binding(0) var<storage, read> x: array<f32>;
      @group(0) @binding(1) var<storage, read_write> y: array<f32>;
      @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
        y[id.x] = x[id.x] * x[id.x] * x[id.x];
      }`,
    workgroups: [input.dim(0)],
    inputs: [input],
    outputs: [{ dtype: "f32", shape: input.shape }],
    gradient: ([value], _, upstream) => value.square().mul(3).mul(upstream),
  });

  it("train through a custom kernel, with a rule for each parameter", async () => {
    const model = await Model.create(device);
    const build = (graph) =>
      graph
        .custom(cube(graph.parameter("w", 2, [1, 2])))[0]
        .mul(graph.parameter("k", [], 1))
        .sum();
    const adjust = ({ name }) => ({ frozen: name === "k" });
    const trainer = await model.createTrainer(build, {
      optimizer: "sgd",
      learningRate: 0.1,
      adjust,
    });
    await trainer.step();
    assertClose(await model.read("w"), [1 - 0.3, 2 - 1.2]);
    assertClose(await model.read("k"), [1]);
  });

  it("refuse a broken kernel with its line, and go on", async () => {
    const model = await Model.create(device);
    const build = (wgsl) => (graph) => {
      const kernel = cube(graph.input("x", "f32", 1));
      return { y: graph.custom({ ...kernel, wgsl: wgsl ?? kernel.wgsl })[0] };
    };
    await assert.rejects(model.compile(build("\n\nfn (")), failure("shader", /:3:/));
    assert.deepEqual(await evaluate(build(), { x: 2 }), { y: [8] });

    for (const options of [{ unchecked: true }, { dawnToggles: { disable_robustness: true } }]) {
      const unchecked = await Device.open(options);
      const compiled = (await Model.create(unchecked)).compile(build());
      await assert.rejects(compiled, failure("unsupported", /only Weft's own/));
      unchecked.dispose();
    }
  });

  it("multiply in mixed precision", async () => {
    const build = (graph) => {
      const a = graph.input("a", "f32", [64, 64]);
      return { square: a.matmul(a) };
    };
    const program = await (await Model.create(device)).compile(build, { precision: "mixed" });
    await program.run({ a: new Float32Array(64 * 64).fill(0.5) });
    assertClose(await program.read("square"), Array(64 * 64).fill(16));
  });

  it("go on exactly from a checkpoint", async () => {
    const train = async (steps, checkpoint) => {
      const model = await Model.create(device, { seed: 1 });
      const trainer = await model.createTrainer(loss, { learningRate: 0.03 });
      if (checkpoint) assert.equal((await trainer.load(checkpoint)).note, "布");
      for (let i = 0; i < steps; i++) await trainer.step({ x, y });
      return trainer;
    };
    const resumed = await train(3, await (await train(2)).save({ metadata: { note: "布" } }));
    const weights = await resumed.model.save();
    assert.deepEqual(weights, await (await train(5)).model.save());

    const { model } = await train(0);
    await model.load(new Blob([weights]));
    assert.deepEqual(await model.save(), weights);
    await assert.rejects(model.load(weights.subarray(0, 100)), failure("format", /^the file: /));
  });

  it("use buffers in place, and raw pixels as an input", async () => {
    const model = await Model.create(device);
    const program = await model.compile((graph) => ({
      y: graph.input("x", "f32", [3, 1, 2]).neg(),
    }));
    const input = await DeviceBuffer.create(device, Float32Array.of(1, 2, 3, 4, 5, 6));
    const output = await DeviceBuffer.create(device, 24);
    await program.bind("y", output);
    await program.run({ x: input });
    assertClose(await output.read(Float32Array, 8), [-3, -4, -5, -6]);
    input.dispose();
    await assert.rejects(program.run(), failure("argument", /buffer of "x" has been disposed of/));

    const data = Uint8Array.of(255, 0, 51, 255, 0, 255, 102, 255);
    const ran = program.run({ x: { data, width: 2, height: 1 } });
    assertClose(await program.read("y"), [-1, 0, 0, -1, -0.2, -0.4]);
    await ran;
    const [step] = await program.profile();
    assert.ok(step.wgsl.includes("@compute") && step.seconds > 0);
  });

  it("blame the user's line, while tracing and after", async () => {
    const model = await Model.create(device);
    const lineOf = (error) => {
      const [, line] = /tensors\.test\.mjs:(\d+)/.exec(error.stack);
      return readFileSync(new URL(import.meta.url), "utf8").split("\n")[line - 1];
    };
    const mismatch = (graph) => {
      graph.input("a", "f32", [2, 3]).matmul(graph.input("b", "f32", [4, 5]));
    };
    await assert.rejects(model.compile(mismatch), (error) => {
      assert.match(error.message, /matmul.*\[2, 3\].*\[4, 5\]/);
      return lineOf(error).includes(".matmul(");
    });
    const program = await model.compile((graph) => ({ y: graph.input("x", "f32", 2).neg() }));
    const forgetful = async () => {
      await program.run({});
    };
    await assert.rejects(forgetful(), (error) => {
      assert.match(error.message, /"x" has not been set/);
      return lineOf(error).includes("await program.run({})");
    });
  });

  it("name what is wrong with an argument", async () => {
    const model = await Model.create(device);
    let stale;
    const program = await model.compile((graph) => ({
      y: (stale = graph.input("n", "i32", 2)).neg(),
    }));
    const mistakes = [
      [(a) => a.linear("l", 2, { nobias: true }), /has no "nobias"; it has noBias/],
      [(a) => a.linear("l", 2.5), /width must be a whole number, not 2.5/],
      [(a) => a.linear("l"), /width must be given/],
      [(a) => a.cast("f64"), /one of "f32", "i32", "bool"/],
      [(a) => a.add("1"), /must be a tensor, not "1"/],
      [(a) => a.add(stale), /from another graph/],
      [(a) => a.graph.concat([a, 1], 0), /must be a tensor, not 1/],
      [(a) => a.reshape([1, 1, 1, 1, 1, 1, 1, 1, 2]), /an array of at most 8/],
      [() => stale.neg(), /compiled already/],
      [(a) => a, /by name/],
    ];
    for (const [mistake, message] of mistakes) {
      const compiled = model.compile((graph) => mistake(graph.input("a", "f32", 2)));
      await assert.rejects(compiled, failure("argument", message));
    }
    await assert.rejects(program.run({ m: [1, 2] }), failure("argument", /it has "n"/));
    await assert.rejects(program.run({ n: [1] }), failure("shape", /takes 2 values, not 1/));
    await assert.rejects(program.run({ n: [1, 0.5] }), failure("argument", /must be an i32/));
  });

  it("give their memory back, children first", async () => {
    const before = (await device.usage()).bytes;
    const model = await Model.create(device);
    const trainer = await model.createTrainer(loss);
    assert.ok((await device.usage()).bytes > before);
    const queued = trainer.step({ x, y });
    model[Symbol.dispose]();
    await queued;
    assert.equal((await device.usage()).bytes, before);
    await assert.rejects(trainer.step(), failure("argument", /disposed of/));
  });

  it("give up a compilation when the signal fires", async () => {
    const before = (await device.usage()).bytes;
    const model = await Model.create(device);
    const controller = new AbortController();
    const trainer = model.createTrainer(loss, { signal: controller.signal });
    controller.abort();
    await assert.rejects(trainer, { name: "AbortError" });
    model.dispose();
    assert.equal((await device.usage()).bytes, before);
  });
});
