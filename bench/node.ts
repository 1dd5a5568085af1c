// Times the package under Node, as `weft bench` times the library.
// Usage: node bench/node.ts [NAME...] [--seconds S] [--size N] [--mixed] [--unchecked]
//        [--no-worker]
// It needs `make js` and Node 22.18 or later; tfjs-sgemm needs `npm install` in bench/peers too.
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { Blas, Device, DeviceBuffer, Run, Tokenizer } from "../js/dist/node/index.js";
import { checkProduct, F32_EPSILON, randomMatrix, timeRuns } from "./peers/measure.ts";

interface Result {
  milliseconds: number;
  /** Floating-point operations or tokens in one run. */
  work: number;
  unit: "TFLOPS" | "tokens/s";
}

const TOKEN_COUNT = 2 ** 20;
const CHANCE_OF_NOISE = 0.25;
const FIRST_LOSS_TOLERANCE = 0.5;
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

/** The milliseconds of one run. */
async function time(device: Device, queue: () => unknown): Promise<number> {
  const round = (runs: number): Promise<unknown> =>
    Promise.all([...Array.from({ length: runs }, queue), device.wait()]);
  return (await timeRuns(round, Number(flags.seconds))) * 1e3;
}

async function sgemm(device: Device): Promise<Result> {
  const [left, right] = [randomMatrix(side), randomMatrix(side)];
  const blas = await Blas.create(device);
  const a = await DeviceBuffer.create(device, left);
  const b = await DeviceBuffer.create(device, right);
  const c = await DeviceBuffer.create(device, left.byteLength);
  const milliseconds = await time(device, () =>
    blas.gemm("row-major", "no-trans", "no-trans", side, side, side, 1, a, b, 0, c),
  );
  checkProduct(left, right, await c.read(Float32Array), F32_EPSILON);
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
  const milliseconds = await time(device, () => run.step());
  const { loss } = await run.report();
  if (!(Math.abs(first - Math.log(vocabulary)) < FIRST_LOSS_TOLERANCE && loss < first)) {
    throw new Error(`the loss went from ${first} to ${loss}`);
  }
  run.dispose();
  return { milliseconds, work: run.recipe.batch * run.lm.config.context, unit: "tokens/s" };
}

function tensorflowSgemm(): Result {
  const peer = [`${import.meta.dirname}/peers/run.ts`, "tfjs", "sgemm"];
  const settings = [`--size=${flags.size}`, `--seconds=${flags.seconds}`];
  const output = execFileSync(process.execPath, [...peer, ...settings], { encoding: "utf8" });
  const { ms } = JSON.parse(output) as { ms: number };
  return { milliseconds: ms, work: 2 * side ** 3, unit: "TFLOPS" };
}

const WORKLOADS: Record<string, (device: Device) => Result | Promise<Result>> = {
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
