// The CPU backend as WebAssembly. The op table holds it against WebGPU; see tests/web.
import assert from "node:assert/strict";
import { after, it } from "node:test";
import { Device, DeviceBuffer, Model } from "weft-gpu";
import { assertClose, failure } from "./support.mjs";

const cpu = await Device.open({ backend: "cpu", worker: false });
after(() => cpu.dispose());

it("runs and times a program", async () => {
  const model = await Model.create(cpu);
  const program = await model.compile((graph) => ({ y: graph.input("x", "f32", [3]).exp() }));
  await program.run({ x: Float32Array.of(0, 1, -2) });
  assertClose(await program.read("y"), [1, Math.E, Math.exp(-2)]);
  const [step] = await program.profile();
  assert.ok(step.seconds >= 0 && step.seconds < 60);
});

it("resizes an image as a GPU does", async () => {
  const data = Uint8Array.from({ length: 5 * 3 * 4 }, (_, i) => (i * 37) % 256);
  const gpu = await Device.open({ name: "wgsl" });
  for (const channels of [1, 4]) {
    const resized = async (device) => {
      const buffer = await DeviceBuffer.create(device, channels * 7 * 2 * 4);
      await buffer.writeImage({ data, width: 5, height: 3 }, [channels, 7, 2]);
      return await buffer.read(Float32Array);
    };
    assertClose(await resized(cpu), await resized(gpu));
  }
  gpu.dispose();
});

it("has no objects of WebGPU", async () => {
  await assert.rejects(cpu.gpuDevice(), failure("unsupported", /backend "cpu"/));
});
