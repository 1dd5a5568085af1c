// What the benchmark measures. A figure is given only if the result behind it is right.
import { Blas, type Device, DeviceBuffer, Run } from "weft-gpu";
import { MILLISECONDS_A_SECOND, counted } from "../format.js";

export interface Measurement {
  name: string;
  /** Of one call. */
  seconds: number;
  rate: number;
  unit: "GFLOPS" | "GB/s" | "tokens a second";
}

export const PARTS = 3;

const GIGA = 1e9;
const FLOAT = Float32Array.BYTES_PER_ELEMENT;

/** Calls are timed in batches that last this long or have this many, so that the wait for a batch
 * counts for little. */
const BATCH_SECONDS = 0.3;
const BATCH_CALLS = 2000;
const MOST_GROWTH = 8;

const MATRIX_SIDES = [256, 512, 1024, 2048, 4096];
/** The next side is eight times the work, and systems reset a GPU that is busy for seconds. */
const SLOW_PRODUCT_SECONDS = 0.06;
const TOLERANCE = 1e-4;

/** 64 MiB each, which with two of them is more than most caches hold. */
const VECTOR_LENGTH = 2 ** 24;

/** Inputs repeat these numbers. Their count is a prime, so that no two rows are alike. */
const PATTERN_LENGTH = 262_147;

const TRAINING_TEXT = "The warp runs along the loom, and the weft goes across it.\n".repeat(200);
const TRAINING_STEPS = 100_000;

function valueAt(index: number): number {
  return Math.fround(Math.sin(index % PATTERN_LENGTH));
}

function check(name: string, isRight: boolean): void {
  if (!isRight) throw new Error(`${name} gave a wrong result on this GPU`);
}

export class Workloads {
  readonly #pattern = Float32Array.from({ length: PATTERN_LENGTH }, (_, i) => valueAt(i));

  constructor(
    private readonly device: Device,
    private readonly signal: AbortSignal,
    /** Hears of each measurement as it begins, and of the part of the benchmark that it is in. */
    private readonly onBegin: (what: string, part: number) => void,
  ) {}

  async *measure(): AsyncGenerator<Measurement> {
    using blas = await Blas.create(this.device);
    for (const side of MATRIX_SIDES) {
      this.#begin(`a product of ${side} × ${side} matrices`, 1);
      const product = await this.#product(blas, side);
      yield product;
      if (product.seconds > SLOW_PRODUCT_SECONDS) break;
    }
    this.#begin("a copy in memory", 2);
    yield await this.#copy();
    this.#begin("a training step", PARTS);
    yield await this.#training();
  }

  #begin(what: string, part: number): void {
    this.signal.throwIfAborted();
    this.onBegin(what, part);
  }

  /** The seconds that one call takes. The first compiles, and does not count. */
  async #time(call: () => Promise<void>): Promise<number> {
    await call();
    await this.device.wait();
    for (let count = 1; ; ) {
      this.signal.throwIfAborted();
      const started = performance.now();
      await Promise.all([...Array.from({ length: count }, call), this.device.wait()]);
      const seconds = (performance.now() - started) / MILLISECONDS_A_SECOND;
      if (seconds >= BATCH_SECONDS || count >= BATCH_CALLS) return seconds / count;
      const growth = Math.min(Math.ceil(BATCH_SECONDS / seconds), MOST_GROWTH);
      count = Math.min(count * growth, BATCH_CALLS);
    }
  }

  async #fill(buffer: DeviceBuffer): Promise<void> {
    for (let offset = 0; offset < buffer.size; offset += this.#pattern.byteLength) {
      await buffer.write(this.#pattern.subarray(0, (buffer.size - offset) / FLOAT), offset);
    }
  }

  async #product(blas: Blas, n: number): Promise<Measurement> {
    const name = `Matrix product, ${n}³`;
    using a = await DeviceBuffer.create(this.device, n * n * FLOAT);
    using b = await DeviceBuffer.create(this.device, a.size);
    using c = await DeviceBuffer.create(this.device, a.size);
    await this.#fill(a);
    await this.#fill(b);
    const seconds = await this.#time(() =>
      blas.gemm("row-major", "no-trans", "no-trans", n, n, n, 1, a, b, 0, c),
    );
    for (const i of [0, n / 2, n - 1]) {
      const [found = NaN] = await c.read(Float32Array, (i * n + i) * FLOAT, FLOAT);
      let expected = 0;
      for (let k = 0; k < n; k++) expected += valueAt(i * n + k) * valueAt(k * n + i);
      check(name, Math.abs(found - expected) <= TOLERANCE * Math.sqrt(n));
    }
    return { name, seconds, rate: (2 * n ** 3) / seconds / GIGA, unit: "GFLOPS" };
  }

  async #copy(): Promise<Measurement> {
    const name = "Memory, a copy of 64 MiB";
    using from = await DeviceBuffer.create(this.device, VECTOR_LENGTH * FLOAT);
    using to = await DeviceBuffer.create(this.device, from.size);
    await this.#fill(from);
    const seconds = await this.#time(() => to.copyFrom(from));
    const [last] = await to.read(Float32Array, to.size - FLOAT);
    check(name, last === valueAt(VECTOR_LENGTH - 1));
    return { name, seconds, rate: (from.size + to.size) / seconds / GIGA, unit: "GB/s" };
  }

  async #training(): Promise<Measurement> {
    const { device, signal } = this;
    const preset = device.info.kind === "cpu" ? "char-mini" : "char-small";
    const recipe = { steps: TRAINING_STEPS, warmupSteps: 1 };
    using run = await Run.open(device, { data: TRAINING_TEXT, preset, recipe, signal });
    const name = `Training step, GPT of ${counted(run.lm.parameterCount, "parameter")}`;
    await run.step();
    const before = await run.report();
    const seconds = await this.#time(() => run.step());
    check(name, (await run.report()).loss < before.loss);
    const { sequences, length } = await run.describe();
    return { name, seconds, rate: (sequences * length) / seconds, unit: "tokens a second" };
  }
}
