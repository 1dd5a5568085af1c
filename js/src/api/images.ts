// Images on their way to and from the engine.
import { bytesOf } from "../engine/encode.js";
import type { Place } from "../engine/engine.js";
import { WeftError, messageOf } from "../error.js";
import type { PixelFormat } from "../generated/types.js";
import type { Picture } from "../gpu/images.js";
import type { Shape } from "./arrays.js";
import type { Device } from "./device.js";

/** Pixels in memory, with the top row first. An ImageData is one. */
export interface RawImage {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
  /** The default is "rgba", and a tensor takes no other. */
  format?: PixelFormat;
  /** The bytes from one row to the next; the default is rows with no gap. */
  stride?: number;
}

/** An image, canvas, video, VideoFrame, ImageBitmap or image file (a Blob), or raw pixels. Node has
 * no decoder, so it takes only the last. */
export type ImageSource = ImageBitmapSource | RawImage;

export type Canvas = HTMLCanvasElement | OffscreenCanvas;

const PIXEL_BYTES: Record<PixelFormat, number> = {
  rgb: 3,
  rgba: 4,
  bgr: 3,
  bgra: 4,
  bgrx: 4,
  grey: 1,
};
const CHANNEL_COUNTS = [1, 3, 4];

function rawPicture({ data, width, height, format = "rgba", stride }: RawImage): Picture {
  const row = width * PIXEL_BYTES[format];
  const needed = (stride ?? row) * (height - 1) + row;
  if (!(width >= 1 && height >= 1) || (stride ?? row) < row || data.byteLength < needed) {
    const problem = `${data.byteLength} bytes are no image of ${width} by ${height} ${format} pixels`;
    throw new WeftError("argument", problem);
  }
  const bytes = bytesOf(data) as Uint8Array<ArrayBuffer>;
  return { data: bytes, width, height, format, stride: stride ?? row };
}

/** @internal */
export async function toPicture(source: ImageSource): Promise<Picture> {
  if ("data" in source && ArrayBuffer.isView(source.data)) return rawPicture(source);
  if (typeof createImageBitmap === "undefined") {
    throw new WeftError("unsupported", "Node decodes no images; pass { data, width, height }");
  }
  try {
    return await createImageBitmap(source as ImageBitmapSource, { premultiplyAlpha: "none" });
  } catch (error) {
    throw new WeftError("format", `cannot decode the image: ${messageOf(error)}`);
  }
}

/** @internal Gives [channels, height, width]. */
export function imageShape(name: string, shape: Shape): Shape {
  const sizes = [1, ...shape].slice(-3);
  const isImage =
    shape.length >= 2 &&
    shape.slice(0, -3).every((size) => size === 1) &&
    sizes.every((size) => Number.isInteger(size) && size > 0) &&
    CHANNEL_COUNTS.includes(sizes[0] ?? 0);
  if (isImage) return sizes;
  const wanted = "an image is f32 [channels, height, width] with 1, 3 or 4 channels";
  throw new WeftError("shape", `${name}: ${wanted}, not [${shape.join(", ")}]`);
}

/** @internal */
export async function toTensorPicture(source: ImageSource): Promise<Picture> {
  const picture = await toPicture(source);
  if (!("format" in picture) || picture.format === "rgba") return picture;
  throw new WeftError("unsupported", `a tensor takes "rgba" pixels, not "${picture.format}"`);
}

/** @internal The picture stays on the GPU all the way. */
export async function draw(
  device: Device,
  place: Place,
  shape: Shape,
  canvas: Canvas,
): Promise<void> {
  const context = (canvas as OffscreenCanvas).getContext("bitmaprenderer");
  if (!context) throw new WeftError("argument", "the canvas already has a context of another kind");
  const bitmap = await device.session.call("render", place, shape);
  if (canvas.width !== bitmap.width) canvas.width = bitmap.width;
  if (canvas.height !== bitmap.height) canvas.height = bitmap.height;
  context.transferFromImageBitmap(bitmap);
}
