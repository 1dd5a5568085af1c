import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { Device, Model, Ocr, Onnx } from "weft-gpu";
import ort, { InferenceSession, Tensor } from "weft-gpu/onnxruntime";
import { assertClose, emptyFolder, failure, serve, toyOcrModels } from "./support.mjs";

/** Protocol buffers, from pairs of a field's number and its value. All are short. */
function message(...fields) {
  const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
  return Buffer.from(
    fields.flatMap(([number, value]) => {
      if (typeof value === "number") return [...varint(number * 8), ...varint(value)];
      return [number * 8 + 2, ...varint(Buffer.byteLength(value)), ...Buffer.from(value)];
    }),
  );
}

/** y = x * w for x [rows, 2], where w is by default [2, 3], in the file w.bin; and where each row is greatest. */
function writeScalingModel(folder) {
  const [FLOAT, INT64, EXTERNAL, INT] = [1, 7, 1, 2];
  const port = (name, type, last) => {
    const shape = message([1, message([2, "rows"])], [1, message([1, last])]);
    return message([1, name], [2, message([1, message([1, type], [2, shape])])]);
  };
  const graph = message(
    [1, message([1, "x"], [1, "w"], [2, "y"], [4, "Mul"])],
    [
      1,
      message([1, "y"], [2, "best"], [4, "ArgMax"], [5, message([1, "axis"], [3, 1], [20, INT])]),
    ],
    [
      5,
      message(
        [1, 2],
        [2, FLOAT],
        [8, "w"],
        [13, message([1, "location"], [2, "w.bin"])],
        [14, EXTERNAL],
      ),
    ],
    [11, port("x", FLOAT, 2)],
    [11, message([1, "w"], [2, message([1, message([1, FLOAT])])])],
    [12, port("y", FLOAT, 2)],
    [12, port("best", INT64, 1)],
  );
  writeFileSync(join(folder, "w.bin"), Float32Array.of(2, 3));
  writeFileSync(join(folder, "model.onnx"), message([1, 7], [7, graph], [8, message([2, 13])]));
  return join(folder, "model.onnx");
}

const device = await Device.open();
after(() => device.dispose());

describe("ONNX", () => {
  const folder = emptyFolder();
  const path = writeScalingModel(folder);

  it("runs a model with external data, from a path or a URL", async (test) => {
    const server = await serve(folder);
    test.after(server.close);
    for (const source of [path, `${server.url}/model.onnx`]) {
      const onnx = await Onnx.load(device, source);
      assert.deepEqual(onnx.inputs, [{ name: "x", dtype: "F32", shape: ["rows", 2] }]);
      const session = await onnx.createSession();
      assert.deepEqual(await session.run({ x: [1, 1, 4, 2] }), {
        y: { data: Float32Array.of(2, 3, 8, 6), shape: [2, 2] },
        best: { data: BigInt64Array.of(1n, 0n), shape: [2, 1] },
      });
      await assert.rejects(session.run({}), failure("argument", /"x" is missing/));
      await assert.rejects(session.run({ x: [1, 2, 3] }), failure("shape", /not 3/));
      onnx.dispose();
    }
    const alone = Onnx.load(device, { "model.onnx": path }, { file: "model.onnx" });
    await assert.rejects(alone, failure("io", /cannot find w.bin/));
  });

  it("keeps outputs on the device, takes them back, and sets an optional input", async () => {
    const before = (await device.usage()).bytes;
    const onnx = await Onnx.load(device, path);
    const session = await onnx.createSession();
    const { y } = await session.run({ x: [1, 1] }, { keep: ["y"] });
    assert.deepEqual([y.shape, y.dtype], [[1, 2], "F32"]);
    assert.deepEqual(await y.buffer.read(Float32Array), Float32Array.of(2, 3));
    assert.deepEqual((await session.run({ x: y })).y.data, Float32Array.of(4, 9));
    const w = { data: [5, 7], shape: [2] };
    assert.deepEqual((await session.run({ x: y, w })).y.data, Float32Array.of(10, 21));
    await assert.rejects(session.run({ x: y }, { keep: ["z"] }), failure("argument", /output "z"/));
    y.buffer.dispose();
    await assert.rejects(session.run({ x: y }), failure("argument", /disposed of/));
    onnx.dispose();
    assert.equal((await device.usage()).bytes, before);
  });

  it("trains a model as a part of a graph", async () => {
    const [onnx, model] = [await Onnx.load(device, path), await Model.create(device)];
    const loss = (graph) =>
      onnx.trace(graph, { x: graph.input("x", "f32", [1, 2]) }, { trainable: true }).y.sum();
    const trainer = await model.createTrainer(loss, { optimizer: "sgd", learningRate: 0.5 });
    await trainer.step({ x: [1, 2] });
    assertClose(await model.read("w"), [1.5, 2]);
    model.dispose();
  });
});

describe("the form of ONNX Runtime", () => {
  const folder = emptyFolder();
  const path = writeScalingModel(folder);
  const x = new Tensor("float32", [1, 1, 4, 2], [2, 2]);

  it("runs a program that was written for it", async () => {
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create(path, { executionProviders: ["webgpu"] });
    assert.deepEqual([session.inputNames, session.outputNames], [["x"], ["y", "best"]]);
    const [{ type, shape }] = session.inputMetadata;
    assert.deepEqual([type, shape], ["float32", ["rows", 2]]);
    const { y, best } = await session.run({ x }, { tag: "first" });
    assert.deepEqual([y.type, y.dims, y.data], ["float32", [2, 2], Float32Array.of(2, 3, 8, 6)]);
    assert.deepEqual([best.type, best.data], ["int64", BigInt64Array.of(1n, 0n)]);
    for (const fetches of [["best"], { best: null }])
      assert.deepEqual(Object.keys(await session.run({ x }, fetches)), ["best"]);
    const halves = new Tensor("float16", Uint16Array.of(0x3c00, 0x4000), [1, 2]);
    assert.deepEqual((await session.run({ x: halves })).y.data, Float32Array.of(2, 6));
    await assert.rejects(session.run({ x }, ["z"]), failure("argument", /no output "z"/));
    await assert.rejects(session.run({ x }, { y }), failure("unsupported", /given tensor/));
    await assert.rejects(session.run({ x: [1, 2] }), failure("argument", /x must be a Tensor/));
    await session.release();
    await assert.rejects(session.run({ x }), failure("argument", /disposed of/));
  });

  it("takes bytes with external data, and keeps outputs on the device", async () => {
    const before = (await device.usage()).bytes;
    const bytes = readFileSync(path);
    await assert.rejects(InferenceSession.create(bytes, { device }), failure("io", /"w.bin"/));
    const externalData = [{ path: "./w.bin", data: join(folder, "w.bin") }];
    const options = { device, externalData, preferredOutputLocation: "gpu-buffer" };
    const session = await InferenceSession.create(bytes, options);
    const first = await session.run({ x }, ["y"]);
    assert.equal(first.y.location, "gpu-buffer");
    assert.throws(() => first.y.data, /getData/);
    const { y, best } = await session.run({ x: first.y });
    first.y.dispose();
    await session.release();
    assert.deepEqual(await y.getData(true), Float32Array.of(4, 9, 16, 18));
    assert.deepEqual(await best.getData(true), BigInt64Array.of(1n, 1n));
    assert.deepEqual([first.y.location, y.location], ["none", "cpu"]);
    assert.equal((await device.usage()).bytes, before);
  });

  it("makes tensors as it does", () => {
    assert.deepEqual(new Tensor("int64", [1, 2n]).data, BigInt64Array.of(1n, 2n));
    const flags = new Tensor([true, false], [2, 1]);
    assert.deepEqual([flags.type, flags.data], ["bool", Uint8Array.of(1, 0)]);
    assert.deepEqual(new Tensor(Uint8ClampedArray.of(7)).data, Uint8Array.of(7));
    assert.deepEqual(x.reshape([4]).dims, [4]);
    assert.throws(() => x.reshape([3]), failure("shape", /takes 3 values, not 4/));
    assert.throws(() => new Tensor("int32", x.data), failure("argument", /Int32Array/));
    assert.throws(() => new Tensor("string", ["a"]), failure("argument", /one of float32/));
  });
});

describe("OCR", async () => {
  const toys = await toyOcrModels();

  /** A line in the toy models' script: a grey band, with blocks of colour in its upper half. */
  function page(inks) {
    const [width, height, side] = [256, 96, 24];
    const data = new Uint8Array(width * height * 3).fill(255);
    for (let y = 0; y < side; y++) {
      for (let x = 0; x < (2 * inks.length + 1) * side; x++) {
        const ink = y < side / 2 && inks[(Math.floor(x / side) - 1) / 2];
        data.set(ink || [200, 200, 200], ((y + 30) * width + x + 40) * 3);
      }
    }
    return { data, width, height, format: "rgb" };
  }
  const image = page([
    [255, 0, 0],
    [255, 255, 0],
    [0, 255, 255],
  ]);

  it("reads raw pixels, and leaves nothing behind", async () => {
    const ocr = await Ocr.load(device, {
      detector: join(toys, "det.onnx"),
      recognizer: join(toys, "rec.onnx"),
    });
    const [line, ...others] = await ocr.read(image, { minSide: 32 });
    assert.deepEqual([line.text, line.angle, line.box.length, others], ['R"布', 0, 4, []]);
    await assert.rejects(
      ocr.read({ ...image, height: 97 }),
      failure("argument", /no image of 256 by 97/),
    );
    await assert.rejects(ocr.read(new Blob([])), failure("unsupported", /Node decodes no images/));
    ocr.dispose();
    assert.equal((await device.usage()).bytes, 2 ** 16); // the device's own uniforms
  });

  it("takes the official models from a hub, and checks those that it knows", async (test) => {
    const hub = emptyFolder();
    const put = (name, toy, revision = "main") => {
      const folder = join(hub, `PaddlePaddle/PP-OCRv6_${name}_onnx/resolve/${revision}`);
      mkdirSync(folder, { recursive: true });
      copyFileSync(join(toys, toy), join(folder, "inference.onnx"));
      return folder;
    };
    put("tiny_det", "published_det.onnx");
    put("small_det", "det.onnx", "28fe5895c24fd108c19eb3e8479f4ab385fbfc62");
    const entries = ["''''", "G", "B", "'\"'", '"\\u5E03"', "\\", "K"].map(
      (entry) => `  - ${entry}\r\n`,
    );
    const settings = `PostProcess:\r\n  character_dict:\r\n${entries.join("")}  name: CTCLabelDecode\r\n`;
    writeFileSync(join(put("tiny_rec", "bare.onnx"), "inference.yml"), settings);
    const server = await serve(hub);
    test.after(server.close);
    process.env.WEFT_CACHE = emptyFolder();

    const ocr = await Ocr.load(device, { model: "tiny", hub: server.url });
    assert.equal((await ocr.read(image, { minSide: 32 }))[0].text, "'\"布");
    await assert.rejects(Ocr.load(device, { hub: server.url }), failure("io", /checksum/));
  });
});
