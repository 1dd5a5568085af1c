import type { Handle } from "../engine/c-types.js";
import { WeftError } from "../error.js";
import type { Picture } from "../gpu/images.js";
import { type Shape, byteSize } from "./arrays.js";
import type { Device } from "./device.js";
import { type Canvas, type ImageSource, draw, imageShape, toTensorPicture } from "./images.js";
import { checkOptions } from "./options.js";
import { Resource, completing } from "./resource.js";

interface ArrayType<T> {
  new (buffer: ArrayBuffer): T;
  BYTES_PER_ELEMENT: number;
}

/** Memory on the device. Offsets and sizes are in bytes, and multiples of 4. */
export class DeviceBuffer extends Resource {
  /** @internal */
  constructor(
    readonly device: Device,
    /** @internal */
    private readonly address: Handle<"weft_buffer">,
    readonly size: number,
  ) {
    super("buffer", device);
  }

  /** A buffer of so many zero bytes, or with a copy of an array. */
  static async create(device: Device, contents: number | ArrayBufferView): Promise<DeviceBuffer> {
    const size = typeof contents === "number" ? contents : contents.byteLength;
    const address = await device.session.call("weft_buffer_create", device.handle, size);
    const buffer = new DeviceBuffer(device, address, size);
    if (typeof contents !== "number") await completing(buffer, () => buffer.write(contents));
    return buffer;
  }

  /** Lets Weft use your buffer, which it never destroys. It needs the usage STORAGE, and COPY_SRC
   * or COPY_DST for Weft to read or write it. */
  static async wrap(device: Device, buffer: GPUBuffer): Promise<DeviceBuffer> {
    const address = await device.sameThread().call("wrapBuffer", device.handle, buffer);
    return new DeviceBuffer(device, address, buffer.size);
  }

  /** @internal */
  get handle(): Handle<"weft_buffer"> {
    return this.alive(this.address);
  }

  /** @internal Each device has its own addresses. */
  handleOn(device: Device): Handle<"weft_buffer"> {
    if (device !== this.device)
      throw new WeftError("argument", "a buffer belongs to another device");
    return this.handle;
  }

  /** WebGPU's own buffer, which lasts until this is disposed of. Not for a device in a Worker. */
  async gpuBuffer(): Promise<GPUBuffer> {
    return await this.device.sameThread().call("gpuBuffer", this.handle);
  }

  async write(data: ArrayBufferView, offset = 0): Promise<void> {
    await this.device.session.call("weft_buffer_write", this.handle, offset, data);
  }

  /** Waits for the queued work, then reads: `buffer.read(Float32Array)`. */
  async read<T>(type: ArrayType<T>, offset = 0, size = this.size - offset): Promise<T> {
    if (!(size >= 0 && size <= this.size) || size % type.BYTES_PER_ELEMENT !== 0) {
      const problem = `${size} bytes at offset ${offset} are no array in a buffer of ${this.size}`;
      throw new WeftError("argument", problem);
    }
    const bytes = await this.device.session.call("weft_buffer_read", this.handle, offset, size);
    return new type(bytes.buffer);
  }

  /** Queues a copy from another buffer of the device. */
  async copyFrom(from: DeviceBuffer, options: CopyOptions = {}): Promise<void> {
    checkOptions(options, ["offset", "fromOffset", "size"]);
    const { offset = 0, fromOffset = 0, size = from.size - fromOffset } = options;
    const source = from.handleOn(this.device);
    await this.device.session.call(
      "weft_buffer_copy",
      this.handle,
      offset,
      source,
      fromOffset,
      size,
    );
  }

  /** Fills the buffer with f32 [channels, height, width] from 0 to 1, resized bilinearly. One
   * channel is grey, three are RGB and four are RGBA. */
  async writeImage(image: ImageSource, shape: Shape): Promise<void> {
    const sizes = this.checkImage(shape);
    await this.writePicture(await toTensorPicture(image), sizes);
  }

  /** @internal */
  async writePicture(picture: Picture, sizes: Shape): Promise<void> {
    await this.device.session.call("writeImage", { buffer: this.handle }, picture, sizes);
  }

  /** Shows such an image in a canvas, with no readback. The canvas takes the image's size, and must
   * have no context but "bitmaprenderer". */
  async draw(canvas: Canvas, shape: Shape): Promise<void> {
    await draw(this.device, { buffer: this.handle }, this.checkImage(shape), canvas);
  }

  /** @internal */
  private checkImage(shape: Shape): Shape {
    const sizes = imageShape("the buffer", shape);
    if (byteSize({ dtype: "f32", shape }) <= this.size) return sizes;
    throw new WeftError("shape", `f32 [${shape.join(", ")}] does not fit ${this.size} bytes`);
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_buffer_destroy", this.address);
  }
}

interface CopyOptions {
  offset?: number;
  fromOffset?: number;
  size?: number;
}
