// Small buffers that are kept for another use, since making one costs more than filling it. Their
// sizes are powers of two, to which WebGPU's implementations round such buffers anyway.

const LARGEST_BYTES = 2 ** 20;
const MOST_KEPT_BYTES = 32 * 2 ** 20;

export class Spares {
  private readonly bySize = new Map<number, GPUBuffer[]>();
  private keptBytes = 0;

  constructor(
    private readonly device: GPUDevice,
    private readonly usage: number,
  ) {}

  /** One that has been used, if there is one of at least this size. */
  take(size: number): GPUBuffer | undefined {
    const buffer = this.bySize.get(roomFor(size))?.pop();
    this.keptBytes -= buffer?.size ?? 0;
    return buffer;
  }

  create(size: number): GPUBuffer {
    return this.device.createBuffer({ size: roomFor(size), usage: this.usage });
  }

  /** False if it is not kept, and so is the caller's to destroy. */
  keep(buffer: GPUBuffer): boolean {
    const { size } = buffer;
    if (size > LARGEST_BYTES || this.keptBytes + size > MOST_KEPT_BYTES) return false;
    const like = this.bySize.get(size) ?? [];
    this.bySize.set(size, like);
    like.push(buffer);
    this.keptBytes += size;
    return true;
  }

  release(): void {
    for (const buffer of [...this.bySize.values()].flat()) buffer.destroy();
    this.bySize.clear();
    this.keptBytes = 0;
  }
}

function roomFor(size: number): number {
  return size > LARGEST_BYTES ? size : 2 ** Math.ceil(Math.log2(size));
}
