// The errors of a device. WebGPU reports them late, so they are gathered at the next wait; the
// first one sticks, and so does a loss.
import { WeftError } from "../error.js";

const FILTERS: GPUErrorFilter[] = ["out-of-memory", "internal", "validation"];

export class Watch {
  failure?: WeftError;
  private isOpen = false;
  private readonly verdicts = new Set<Promise<void>>();
  private readonly waiters = new Set<(error: WeftError) => void>();

  constructor(
    private readonly device: GPUDevice,
    onLost: (error: WeftError) => void,
  ) {
    void device.lost.then(({ message }) => {
      const error = new WeftError("device-lost", `the device was lost${message && ": "}${message}`);
      this.failure = error;
      for (const reject of this.waiters) reject(error);
      onLost(error);
    });
  }

  /** Goes before each use of the device. */
  open(): void {
    if (this.failure) throw this.failure;
    if (this.isOpen) return;
    for (const filter of FILTERS) this.device.pushErrorScope(filter);
    this.isOpen = true;
  }

  /** Goes before anybody else can use the device. */
  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    const errors = FILTERS.map(() => this.device.popErrorScope().catch(() => null));
    const verdict = Promise.all(errors).then(([validation, internal, memory]) => {
      this.verdicts.delete(verdict);
      // Running out of memory is the cause of whatever else went wrong after it.
      if (memory) this.failure ??= new WeftError("memory", "the device is out of memory");
      const other = internal ?? validation;
      if (other) this.failure ??= new WeftError("device", `the device failed: ${other.message}`);
    });
    this.verdicts.add(verdict);
  }

  /** Runs `work` in a scope of its own, whose error is the caller's to handle. */
  async catching<T>(filter: GPUErrorFilter, work: () => T): Promise<[T, GPUError | null]> {
    this.open();
    this.device.pushErrorScope(filter);
    const result = work();
    return [result, await this.until(this.device.popErrorScope())];
  }

  /** Waits for `work` and for the verdict on all calls so far. A loss ends the wait. */
  async until<T>(work: Promise<T>): Promise<T> {
    this.close();
    const all = Promise.allSettled([work, ...this.verdicts]);
    if (this.failure) throw this.failure;
    await new Promise((resolve, reject) => {
      this.waiters.add(reject);
      void all.then(() => this.waiters.delete(reject)).then(resolve);
    });
    this.check();
    return work;
  }

  check(): void {
    if (this.failure) throw this.failure;
  }
}
