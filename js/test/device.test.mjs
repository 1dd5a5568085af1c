import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import { create, globals } from "webgpu";
import { Device, DeviceBuffer, Model, listAdapters } from "weft-gpu";
import { abi } from "../dist/generated/abi.js";
import { listExports } from "./exports.mjs";
import { assertClose, execute, failure } from "./support.mjs";

const gpu = create([]);
globalThis.keptForDawn = gpu;
const { STORAGE, COPY_DST, COPY_SRC, MAP_READ } = globals.GPUBufferUsage;

const ownDevice = async () => (await gpu.requestAdapter()).requestDevice();
const doubling = async (device) =>
  (await Model.create(device)).compile((graph) => ({ y: graph.input("x", "f32", 2).mul(2) }));

describe("the engine", () => {
  const bytes = readFileSync(new URL("../dist/weft.wasm", import.meta.url));

  it("is at most 600 KB gzipped", (test) => {
    const size = gzipSync(bytes).length;
    test.diagnostic(`${size} bytes`);
    assert.ok(size <= 600_000);
  });

  // They follow from what the C names of an enum have in common, which a new value could change.
  it("keeps the names of the enum values that were released", () => {
    const released = readFileSync(new URL("released-enums.txt", import.meta.url), "utf8");
    for (const [name, ...values] of released
      .trim()
      .split("\n")
      .map((line) => line.split(" "))) {
      assert.deepEqual(Object.keys(abi.enums[name]).slice(0, values.length), values);
    }
  });

  it("keeps each export and member that was released", async () => {
    const released = readFileSync(new URL("released-exports.txt", import.meta.url), "utf8");
    const declared = listExports();
    const running = await import("weft-gpu");
    for (const line of released.trim().split("\n")) {
      const [kind, name, ...members] = line.split(" ");
      assert.equal(declared.get(name)?.kind, kind, name);
      assert.equal(name in running, kind === "value", name);
      const lost = members.filter((member) => !declared.get(name).members.includes(member));
      assert.deepEqual(lost, [], `${name} has lost ${lost.join(", ")}`);
    }
  });

  it("imports nothing of Weft's but the backend", () => {
    const imports = WebAssembly.Module.imports(new WebAssembly.Module(bytes));
    const names = imports.filter(({ module, kind }) => module === "env" && kind === "function");
    assert.deepEqual(
      names.filter(({ name }) => !/^wf_(webgpu_|take_turns$)/.test(name)),
      [],
    );
  });
});

describe("a device", () => {
  it("is chosen by name, and keeps to the baseline and the budget", async () => {
    const [{ name }] = await listAdapters();
    const options = { name: name.toUpperCase(), baseline: true, memoryBudget: 1024 };
    const device = await Device.open(options);
    assert.deepEqual([device.info.name, device.info.features], [name, []]);
    await assert.rejects(DeviceBuffer.create(device, 2048), failure("memory", /budget/));
    await assert.rejects(device.gpuDevice(), failure("unsupported", /worker: false/));
    device.dispose();
    await assert.rejects(device.wait(), failure("argument", /disposed of/));
    await assert.rejects(
      Device.open({ name: "abacus" }),
      failure("no-device", /"abacus".*there is/),
    );
  });

  it("tunes a product, and gives its tunings to another", async () => {
    const [first, second] = [await Device.open(), await Device.open()];
    await first.tune();
    const model = await Model.create(first);
    const program = await model.compile((graph) => {
      const x = graph.input("x", "f32", [16, 16]);
      return { y: x.matmul(x) };
    });
    await program.run({ x: new Float32Array(256).fill(2) });
    assert.deepEqual(await program.read("y"), new Float32Array(256).fill(64));
    const tunings = await first.saveTunings();
    assert.equal(await second.loadTunings(tunings), 1);
    await assert.rejects(second.loadTunings(tunings.slice(1)), failure("format", /JSON/));
    for (const device of [first, second]) device.dispose();
  });

  it("moves a large buffer whole", async () => {
    const device = await Device.open();
    const data = new Uint32Array(20 * 2 ** 20).map((_, i) => i);
    const copy = await DeviceBuffer.create(device, data.byteLength);
    await copy.copyFrom(await DeviceBuffer.create(device, data));
    assert.ok((await copy.read(Uint32Array)).every((value, i) => value === i));
    device.dispose();
  });

  it("shares the caller's GPUDevice and its buffers, and leaves its errors alone", async () => {
    const gpuDevice = await ownDevice();
    const device = await Device.open({ gpuDevice });
    const mine = gpuDevice.createBuffer({ size: 8, usage: STORAGE | COPY_DST | COPY_SRC });
    gpuDevice.queue.writeBuffer(mine, 0, Float32Array.of(1, 2));
    const [program, result] = [await doubling(device), await DeviceBuffer.create(device, 8)];
    await program.bind("y", result);
    gpuDevice.pushErrorScope("validation");
    await program.run({ x: await DeviceBuffer.wrap(device, mine) });
    gpuDevice.createBuffer({ size: 8, usage: MAP_READ | STORAGE });
    assert.match((await gpuDevice.popErrorScope()).message, /MapRead/);

    const encoder = gpuDevice.createCommandEncoder();
    encoder.copyBufferToBuffer(await result.gpuBuffer(), 0, mine, 0, 8);
    gpuDevice.queue.submit([encoder.finish()]);
    await device.wait();
    device.dispose();

    const again = await Device.open({ gpuDevice });
    assertClose(await (await DeviceBuffer.wrap(again, mine)).read(Float32Array), [2, 4]);
    const unfit = gpuDevice.createBuffer({ size: 8, usage: COPY_DST });
    await assert.rejects(DeviceBuffer.wrap(again, unfit), failure("argument", /STORAGE/));
    again.dispose();
  });

  it("reports an error of WebGPU's at the next wait", async () => {
    const gpuDevice = await ownDevice();
    const device = await Device.open({ gpuDevice });
    const mine = gpuDevice.createBuffer({ size: 8, usage: STORAGE });
    const [program, x] = [await doubling(device), await DeviceBuffer.wrap(device, mine)];
    mine.destroy();
    await program.run({ x });
    await assert.rejects(device.wait(), failure("device", /destroyed/));
    device.dispose();
  });

  it("rejects what is pending when it is lost", async () => {
    const device = await Device.open({ worker: false });
    const [program, gpuDevice] = [await doubling(device), await device.gpuDevice()];
    const pending = [program.run({ x: [1, 2] }), program.read("y"), device.wait()];
    gpuDevice.destroy();
    const [, ...waits] = await Promise.allSettled(pending);
    assert.deepEqual(
      waits.map(({ reason }) => reason.status),
      ["device-lost", "device-lost"],
    );
    assert.equal((await device.lost).status, "device-lost");
    await assert.rejects(program.run(), failure("device-lost", /lost/));
    device.dispose();
  });

  const script = (text, env) =>
    execute(
      process.execPath,
      ["--input-type=module", "-e", `import { Device } from "weft-gpu"; ${text}`],
      {
        cwd: new URL("..", import.meta.url),
        env: { ...process.env, ...env },
      },
    );

  it("does not keep the process alive", async () => {
    assert.equal(await script('await (await Device.open()).wait(); console.log("end")'), "end\n");
  });

  it("lets the process exit in the middle of its work", async () => {
    const busy = "const device = await Device.open(); for (let i = 0; i < 999; i++) device.wait();";
    assert.equal(await script(`${busy} setTimeout(() => process.exit(), 20)`), "");
  });

  it("takes the CPU with no adapter, or says what to do if WGSL is asked for", async () => {
    const output = await script(
      `console.log((await Device.open()).info.backendId);
      await Device.open({ name: "wgsl" }).catch((error) => console.log(error.message))`,
      {
        VK_DRIVER_FILES: "/nonexistent",
      },
    );
    assert.match(output, /^cpu\n.*found no adapter.*install a Vulkan/);
  });
});
