// Reads of buffers that are under way.
import type { Heap } from "../engine/heap.js";
import { WeftError } from "../error.js";
import type { Commands } from "./commands.js";
import { BufferUsage, MAP_MODE_READ } from "./constants.js";
import { Spares } from "./spares.js";

interface Read {
  staging: GPUBuffer;
  destination: number;
  size: number;
  answer: Promise<unknown>;
  state: "waiting" | "mapped" | "failed";
}

export class Reads {
  private readonly pending: Read[] = [];
  private readonly spares: Spares;

  constructor(
    device: GPUDevice,
    private readonly commands: Commands,
    private readonly heap: Heap,
  ) {
    this.spares = new Spares(device, BufferUsage.MAP_READ | BufferUsage.COPY_DST);
  }

  request(from: GPUBuffer, offset: number, size: number, destination: number): void {
    const staging = this.spares.take(size) ?? this.spares.create(size);
    this.commands.encoder().copyBufferToBuffer(from, offset, staging, 0, size);
    this.commands.submit();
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
      if (!this.spares.keep(staging)) staging.destroy();
    }
  }

  overlaps(address: number, size: number): boolean {
    return this.pending.some(
      (read) => read.destination < address + size && address < read.destination + read.size,
    );
  }

  release(): void {
    for (const { staging } of this.pending.splice(0)) staging.destroy();
    this.spares.release();
  }
}
