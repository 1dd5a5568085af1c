// What gpu/images.ts does, for a tensor of the CPU backend, which lies in WebAssembly's memory.
import type { WebPlace } from "../generated/types.js";
import { type Picture, readPixels } from "../gpu/images.js";
import type { Heap } from "./heap.js";

const RGBA = 4;
const WHITE = 255;

/** The two pixels that one of a resized axis lies between, and the share of the second. */
function between(index: number, from: number, to: number): [number, number, number] {
  const place = (index + 0.5) * (from / to) - 0.5;
  const first = Math.floor(place);
  return [Math.max(first, 0), Math.min(first + 1, from - 1), place - first];
}

export class CpuImages {
  constructor(private readonly heap: Heap) {}

  private tensorAt({ address }: WebPlace, shape: readonly number[]): Float32Array {
    const count = shape.reduce((all, length) => all * length);
    return new Float32Array(this.heap.view.buffer, address, count);
  }

  write(place: WebPlace, picture: Picture, shape: readonly number[]): void {
    const [channels = 0, height = 0, width = 0] = shape;
    const image = { width: picture.width, height: picture.height };
    const { data, stride = image.width * RGBA } = readPixels(picture);
    const bytes = data as Uint8Array;
    const tensor = this.tensorAt(place, shape);
    const level = (row: number, column: number, channel: number): number =>
      (bytes[row * stride + column * RGBA + channel] ?? 0) / WHITE;
    const grey = (row: number, column: number): number =>
      0.299 * level(row, column, 0) + 0.587 * level(row, column, 1) + 0.114 * level(row, column, 2);
    const sample: typeof level = channels === 1 ? grey : level;
    const columns = Array.from({ length: width }, (_, x) => between(x, image.width, width));
    for (let line = 0; line < channels * height; line++) {
      const channel = Math.floor(line / height);
      const [top, bottom, down] = between(line % height, image.height, height);
      const column = (x: number): number =>
        sample(top, x, channel) * (1 - down) + sample(bottom, x, channel) * down;
      columns.forEach(([left, right, across], x) => {
        tensor[line * width + x] = column(left) * (1 - across) + column(right) * across;
      });
    }
  }

  render(place: WebPlace, shape: readonly number[]): Promise<ImageBitmap> {
    const [channels = 0, height = 0, width = 0] = shape;
    const tensor = this.tensorAt(place, shape);
    const image = new ImageData(width, height);
    for (let at = 0; at < image.data.length; at++) {
      const [pixel, channel] = [Math.floor(at / RGBA), at % RGBA];
      const otherwise = channel === RGBA - 1 ? 1 : tensor[pixel];
      const value = channel < channels ? tensor[channel * height * width + pixel] : otherwise;
      image.data[at] = (value ?? 0) * WHITE;
    }
    return createImageBitmap(image);
  }
}
