// Reads of buffers that are under way.
import type { Heap } from "../engine/heap.js";
import { WeftError } from "../error.js";
import { BufferUsage, MAP_MODE_READ } from "./constants.js";

/** Reads up to this size share staging buffers, since making one costs more than the read. */
const SMALL_READ = 16 * 1024;

interface Read {
  staging: GPUBuffer;
  destination: number;
  size: number;
  answer: Promise<unknown>;
  state: "waiting" | "mapped" | "failed";
}

export class Reads {
  private readonly pending: Read[] = [];
  private readonly spare: GPUBuffer[] = [];

  constructor(
    private readonly device: GPUDevice,
    private readonly heap: Heap,
  ) {}

  request(from: GPUBuffer, offset: number, size: number, destination: number): void {
    const { device } = this;
    const usage = BufferUsage.MAP_READ | BufferUsage.COPY_DST;
    const staging =
      (size <= SMALL_READ ? this.spare.pop() : undefined) ??
      device.createBuffer({ size: Math.max(size, SMALL_READ), usage });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(from, offset, staging, 0, size);
    device.queue.submit([encoder.finish()]);
    const answer = staging.mapAsync(MAP_MODE_READ, 0, size).then(
      () => (read.state = "mapped"),
      () => (read.state = "failed"),
    );
    const read: Read = { staging, destination, size, answer, state: "waiting" };
    this.pending.push(read);
  }

  answers(): Promise<unknown> {
    return Promise.all(this.pending.map((read) => read.answer));
  }

  /** In the order of asking, so that of two reads with one destination the later stands. */
  deliver(): void {
    const waiting = this.pending.findIndex((read) => read.state === "waiting");
    const answered = this.pending.splice(0, waiting < 0 ? Infinity : waiting);
    for (const { staging, destination, size, state } of answered) {
      if (state === "failed")
        throw new WeftError("device-lost", "the device was lost during a read");
      this.heap.bytes(destination, size).set(new Uint8Array(staging.getMappedRange(0, size)));
      staging.unmap();
      if (size <= SMALL_READ) this.spare.push(staging);
      else staging.destroy();
    }
  }

  overlaps(address: number, size: number): boolean {
    return this.pending.some(
      (read) => read.destination < address + size && address < read.destination + read.size,
    );
  }

  release(): void {
    for (const { staging } of this.pending.splice(0)) staging.destroy();
    for (const staging of this.spare.splice(0)) staging.destroy();
  }
}
