// ONNX Runtime Web on WebGPU, checked against its own WebAssembly kernels.
import { readFile } from "node:fs/promises";

import { env, InferenceSession, Tensor } from "onnxruntime-web/webgpu";

import { expectClose, timeRuns, type Settings, type Workload } from "./measure.ts";

const TOLERANCE = 0.01; // of probabilities
const WASM = "onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm";

env.wasm.wasmBinary = await readFile(new URL(import.meta.resolve(WASM)));
env.wasm.numThreads = 1;
env.logLevel = "error";

// It uploads from shared memory, which Dawn's binding for Node takes only as a view.
const writeBuffer = GPUQueue.prototype.writeBuffer;
GPUQueue.prototype.writeBuffer = function (buffer, offset, data, start, size) {
  const view = data instanceof SharedArrayBuffer ? new Uint8Array(data) : data;
  return writeBuffer.call(this, buffer, offset, view as BufferSource, start, size);
};

/** Rows of dark specks on a light ground, which the models take for text. */
function specks([count, channels, height, width]: number[]): Float32Array {
  const [pitch, speck] = [48, 3];
  return Float32Array.from({ length: count * channels * height * width }, (_, i) => {
    const [x, y] = [i % width, Math.floor(i / width) % height];
    const inRow = Math.abs((y % pitch) - pitch / 2) < pitch / 4;
    return inRow && Math.sin(Math.floor(x / speck) ** 2 * Math.floor(y / speck)) > 0.3 ? -1 : 1;
  });
}

async function open(
  model: Uint8Array,
  provider: "webgpu" | "wasm",
  shape: number[],
): Promise<() => Promise<Tensor>> {
  const session = await InferenceSession.create(model, {
    executionProviders: [provider],
    preferredOutputLocation: provider === "webgpu" ? "gpu-buffer" : "cpu",
  });
  const inputs = { [session.inputNames[0]]: new Tensor(specks(shape), shape) };
  return async () => (await session.run(inputs))[session.outputNames[0]];
}

/** As in Weft, a run uploads the images and waits, and the output stays on the device. */
function inference(flag: "det" | "rec", shape: number[], smallShape: number[]): Workload {
  return async (settings: Settings) => {
    const path = settings[flag];
    if (!path) throw new Error(`it needs --${flag}`);
    const model = await readFile(path);
    const sizes = settings.small ? smallShape : shape;
    const run = await open(model, "webgpu", sizes);
    const { queue } = await env.webgpu.device;
    const time = await timeRuns(async (runs) => {
      for (let i = 0; i < runs; i++) {
        const output = await run();
        await queue.onSubmittedWorkDone();
        output.dispose();
      }
    }, settings.seconds);
    const found = (await (await run()).getData()) as Float32Array;
    const runFirstImage = await open(model, "wasm", sizes.with(0, 1));
    const expected = (await runFirstImage()).data as Float32Array;
    expected.forEach((value, i) => expectClose(found[i], value, TOLERANCE));
    return time;
  };
}

export const workloads = {
  "ocr-det": inference("det", [1, 3, 960, 960], [1, 3, 96, 96]),
  "ocr-rec": inference("rec", [16, 3, 48, 320], [2, 3, 48, 64]),
};
