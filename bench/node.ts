// Times the package under Node, as `weft bench` times the library, and TensorFlow.js beside it.
// Usage: node bench/node.ts [NAME...] [--seconds S] [--size N] [--mixed] [--unchecked]
//        [--no-worker]
// It needs `make js`, `npm install` in this folder, and Node 22.18 or later.
import { parseArgs } from "node:util";
import { Blas, Device, DeviceBuffer, Run, Tokenizer } from "../js/dist/node/index.js";

interface Result {
  milliseconds: number;
  /** Floating-point operations or tokens in one run. */
  work: number;
  unit: "TFLOPS" | "tokens/s";
}

const ROUNDS = 5;
const LEAST_WARMUP_SHARE = 0.5; // of a round's time, for the clocks to come up
const TOKEN_COUNT = 2 ** 20;
const CHANCE_OF_NOISE = 0.25;
const FIRST_LOSS_TOLERANCE = 0.5;
const PRODUCT_TOLERANCE = 1e-3;
const CHECKED_ELEMENTS = 64;
const FIRST_CHARACTER = 0x10000; // from here on, no code point is a surrogate

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: "string", default: "2" },
    size: { type: "string", default: "4096" },
    mixed: { type: "boolean", default: false },
    unchecked: { type: "boolean", default: false },
    "no-worker": { type: "boolean", default: false },
  },
});
const side = Number(flags.size);

/** The median of five rounds, each of which queues many runs and waits once. */
async function time(queue: () => unknown, wait: () => Promise<unknown>): Promise<number> {
  const round = async (runs: number): Promise<number> => {
    const started = performance.now();
    await Promise.all([...Array.from({ length: runs }, queue), wait()]);
    return performance.now() - started;
  };
  const budget = Number(flags.seconds) * 1000;
  await round(1); // drivers finish compiling in the first run
  let runs = 1;
  let elapsed = await round(runs);
  while (elapsed < (budget / ROUNDS) * LEAST_WARMUP_SHARE) elapsed = await round((runs *= 2));
  if (elapsed > budget) return elapsed / runs; // too slow to repeat
  runs = Math.ceil((budget / ROUNDS / elapsed) * runs);
  const rounds: number[] = [];
  while (rounds.length < ROUNDS) rounds.push((await round(runs)) / runs);
  return rounds.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? NaN;
}

function randomMatrix(): Float32Array {
  return new Float32Array(side * side).map(() => 2 * Math.random() - 1);
}

function checkProduct(a: Float32Array, b: Float32Array, c: ArrayLike<number>): void {
  for (let i = 0; i < CHECKED_ELEMENTS; i++) {
    const [row = 0, column = 0] = [0, 0].map(() => Math.floor(Math.random() * side));
    const sum = a
      .subarray(row * side, (row + 1) * side)
      .reduce((total, value, k) => total + value * (b[k * side + column] ?? NaN), 0);
    const found = c[row * side + column] ?? NaN;
    if (!(Math.abs(found - sum) < PRODUCT_TOLERANCE)) throw new Error(`${found} should be ${sum}`);
  }
}

async function sgemm(device: Device): Promise<Result> {
  const [left, right] = [randomMatrix(), randomMatrix()];
  const blas = await Blas.create(device);
  const a = await DeviceBuffer.create(device, left);
  const b = await DeviceBuffer.create(device, right);
  const c = await DeviceBuffer.create(device, left.byteLength);
  const milliseconds = await time(
    () => blas.gemm("row-major", "no-trans", "no-trans", side, side, side, 1, a, b, 0, c),
    () => device.wait(),
  );
  checkProduct(left, right, await c.read(Float32Array));
  for (const resource of [a, b, c, blas]) resource.dispose();
  return { milliseconds, work: 2 * side ** 3, unit: "TFLOPS" };
}

/** A step with no dropout, on mostly a count with random jumps. The loss must start at that of a
 * blind guess, and fall. */
async function train(device: Device, preset: string, vocabulary: number): Promise<Result> {
  const characters = Array.from({ length: vocabulary }, (_, i) =>
    String.fromCodePoint(FIRST_CHARACTER + i),
  );
  const tokenizer = await Tokenizer.train(characters.join(""));
  let last = 0;
  const data = new Int32Array(TOKEN_COUNT).map(() => {
    const isNoise = Math.random() < CHANCE_OF_NOISE;
    return (last = isNoise ? Math.floor(Math.random() * vocabulary) : (last + 1) % vocabulary);
  });
  const precision = flags.mixed ? "mixed" : "f32";
  const recipe = { dropout: 0, validationFraction: 0, precision } as const;
  const run = await Run.open(device, { data, tokenizer, preset, recipe });
  await run.step();
  const { loss: first } = await run.report();
  const milliseconds = await time(
    () => run.step(),
    () => device.wait(),
  );
  const { loss } = await run.report();
  if (!(Math.abs(first - Math.log(vocabulary)) < FIRST_LOSS_TOLERANCE && loss < first)) {
    throw new Error(`the loss went from ${first} to ${loss}`);
  }
  run.dispose();
  return { milliseconds, work: run.recipe.batch * run.lm.config.context, unit: "tokens/s" };
}

interface TfTensor {
  data(): Promise<Float32Array>;
  dispose(): void;
}

/** As much of TensorFlow.js as is used, so that checking this file does not need it installed. */
interface Tf {
  setBackend(name: string): Promise<boolean>;
  backend(): {
    device: GPUDevice;
    endComputePassEncoder(): void;
    submitQueue(): void;
    ensureCommandEncoderReady(): void;
  };
  tensor(data: Float32Array, shape: number[]): TfTensor;
  matMul(a: TfTensor, b: TfTensor): TfTensor;
}

const load = (name: string): Promise<unknown> => import(name);

/** Dawn stops working if this is collected. */
let peerGpu: GPU | undefined;

async function tensorflowSgemm(): Promise<Result> {
  const dawn = (await load("webgpu")) as { create(flags: string[]): GPU; globals: object };
  peerGpu = dawn.create(
    flags.unchecked ? ["enable-dawn-features=disable_robustness,disable_workgroup_init"] : [],
  );
  Object.assign(globalThis, dawn.globals);
  Object.defineProperty(globalThis, "navigator", { value: { gpu: peerGpu, userAgent: "" } });
  const tf = (await load("@tensorflow/tfjs-core")) as Tf;
  await load("@tensorflow/tfjs-backend-webgpu");
  if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js found no WebGPU");

  const [left, right] = [randomMatrix(), randomMatrix()];
  const [a, b] = [tf.tensor(left, [side, side]), tf.tensor(right, [side, side])];
  const backend = tf.backend();
  const milliseconds = await time(
    () => tf.matMul(a, b).dispose(),
    () => {
      backend.ensureCommandEncoderReady();
      backend.endComputePassEncoder();
      backend.submitQueue();
      return backend.device.queue.onSubmittedWorkDone();
    },
  );
  checkProduct(left, right, await tf.matMul(a, b).data());
  return { milliseconds, work: 2 * side ** 3, unit: "TFLOPS" };
}

const WORKLOADS: Record<string, (device: Device) => Promise<Result>> = {
  sgemm,
  "tfjs-sgemm": tensorflowSgemm,
  "train-tiny": (device) => train(device, "tiny", 12),
  "train-char": (device) => train(device, "char", 65),
  "train-gpt2": (device) => train(device, "gpt2", 50257),
};

const device = await Device.open({ unchecked: flags.unchecked, worker: !flags["no-worker"] });
console.log(`${device.info.name}, Node ${process.versions.node}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(WORKLOADS)) {
  const workload = WORKLOADS[name];
  if (!workload) throw new Error(`no workload is "${name}": ${Object.keys(WORKLOADS).join(", ")}`);
  const { milliseconds, work, unit } = await workload(device);
  const rate = (work / milliseconds) * (unit === "TFLOPS" ? 1e-9 : 1e3);
  console.log(
    `${name.padEnd(12)}${milliseconds.toFixed(3).padStart(10)} ms${rate.toFixed(1).padStart(12)} ${unit}`,
  );
}
device.dispose();
process.exit(); // TensorFlow.js keeps its device open
