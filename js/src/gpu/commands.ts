// The commands that have not been submitted. A submit costs far more than a small copy, so copies
// wait here for the next kernels.
import type { Watch } from "./watch.js";

export type Range = Required<GPUBufferBinding>;

export class Commands {
  private held?: GPUCommandEncoder;
  /** What is to be cleared first, unless the next command overwrites it. */
  private stale?: { buffer: GPUBuffer; size: number };

  constructor(
    private readonly device: GPUDevice,
    private readonly watch: Watch,
  ) {}

  /** For commands that follow those so far. */
  encoder(): GPUCommandEncoder {
    this.held ??= this.device.createCommandEncoder();
    if (this.stale) this.held.clearBuffer(this.stale.buffer, 0, this.stale.size);
    this.stale = undefined;
    return this.held;
  }

  clear(buffer: GPUBuffer, size: number): void {
    if (this.stale) this.encoder();
    this.stale = { buffer, size };
  }

  copy(to: Range, from: Range): void {
    if (this.stale?.buffer === to.buffer && this.stale.size === from.size) this.stale = undefined;
    this.encoder().copyBufferToBuffer(from.buffer, from.offset, to.buffer, to.offset, from.size);
  }

  /** Goes before anything else is queued or destroyed, and before C code is left. */
  submit(): void {
    if ((!this.held && !this.stale) || this.watch.failure) return;
    this.watch.open();
    const encoder = this.encoder();
    this.held = undefined;
    this.device.queue.submit([encoder.finish()]);
  }
}
