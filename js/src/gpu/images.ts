// Between images and tensors, on the device. A tensor is [channels, height, width] from 0 to 1,
// with one channel for grey, three for RGB or four for RGBA.
import { WeftError } from "../error.js";
import type { Pixels, WebPlace } from "../generated/types.js";
import type { Backend } from "./backend.js";
import { BufferUsage, TextureUsage } from "./constants.js";

/** An image as it can travel to a Worker. */
export type Picture = ImageBitmap | (Required<Pixels> & { data: Uint8Array<ArrayBuffer> });

const WORKGROUP_SIDE = 8;

const SIZES = /* wgsl */ `
struct Sizes { channels: u32, height: u32, width: u32 }
@group(0) @binding(0) var<uniform> sizes: Sizes;

fn index(channel: u32, pixel: vec2u) -> u32 {
  return (channel * sizes.height + pixel.y) * sizes.width + pixel.x;
}`;

// The filter is written out, because a sampler's own has only eight bits.
const TO_TENSOR = /* wgsl */ `${SIZES}
@group(0) @binding(1) var<storage, read_write> tensor: array<f32>;
@group(0) @binding(2) var image: texture_2d<f32>;

fn texel(place: vec2f) -> vec4f {
  return textureLoad(image, vec2u(clamp(place, vec2f(0), vec2f(textureDimensions(image) - 1))), 0);
}

@compute @workgroup_size(${WORKGROUP_SIDE}, ${WORKGROUP_SIDE})
fn main(@builtin(global_invocation_id) id: vec3u) {
  let size = vec2u(sizes.width, sizes.height);
  if any(id.xy >= size) { return; }
  let place = (vec2f(id.xy) + 0.5) * (vec2f(textureDimensions(image)) / vec2f(size)) - 0.5;
  let corner = floor(place);
  let share = place - corner;
  let top = mix(texel(corner), texel(corner + vec2f(1, 0)), share.x);
  let bottom = mix(texel(corner + vec2f(0, 1)), texel(corner + vec2f(1, 1)), share.x);
  var colour = mix(top, bottom, share.y);
  if sizes.channels == 1 { colour.r = dot(colour.rgb, vec3f(0.299, 0.587, 0.114)); }
  for (var channel = 0u; channel < sizes.channels; channel++) {
    tensor[index(channel, id.xy)] = colour[channel];
  }
}`;

const TO_CANVAS = /* wgsl */ `${SIZES}
@group(0) @binding(1) var<storage, read> tensor: array<f32>;

@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

@fragment fn paint(@builtin(position) position: vec4f) -> @location(0) vec4f {
  let pixel = vec2u(position.xy);
  var colour = vec4f(vec3f(tensor[index(0, pixel)]), 1);
  for (var channel = 1u; channel < sizes.channels; channel++) {
    colour[channel] = tensor[index(channel, pixel)];
  }
  colour = saturate(colour);
  return vec4f(colour.rgb * colour.a, colour.a);
}`;

/** A picture's bytes, for C. */
export function readPixels(picture: Picture): Pixels {
  if ("data" in picture) return picture;
  const { width, height } = picture;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new WeftError("limit", `no canvas can hold ${width} by ${height} pixels`);
  context.drawImage(picture, 0, 0);
  picture.close();
  return { data: context.getImageData(0, 0, width, height).data, width, height, format: "rgba" };
}

export class ImageKernels {
  private toTensor?: GPUComputePipeline;
  private toCanvas?: GPURenderPipeline;
  private canvas?: { surface: OffscreenCanvas; context: GPUCanvasContext };
  private sizes?: GPUBuffer;

  constructor(private readonly backend: Backend) {}

  /** `shape` is [channels, height, width] in both. */
  async write(place: WebPlace, picture: Picture, shape: readonly number[]): Promise<void> {
    const { device, watch } = this.backend;
    const [, height = 0, width = 0] = shape;
    this.checkSize(picture.width, picture.height);
    this.toTensor ??= await watch.until(
      device.createComputePipelineAsync({
        layout: "auto",
        compute: { module: device.createShaderModule({ code: TO_TENSOR }) },
      }),
    );
    watch.open();
    const texture = this.upload(picture);
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(this.toTensor);
    pass.setBindGroup(0, this.bind(this.toTensor, place, shape, texture.createView()));
    pass.dispatchWorkgroups(Math.ceil(width / WORKGROUP_SIDE), Math.ceil(height / WORKGROUP_SIDE));
    pass.end();
    device.queue.submit([encoder.finish()]);
    texture.destroy();
    watch.close();
  }

  async render(place: WebPlace, shape: readonly number[]): Promise<ImageBitmap> {
    const { device, watch } = this.backend;
    const [, height = 0, width = 0] = shape;
    this.checkSize(width, height);
    const format = navigator.gpu.getPreferredCanvasFormat();
    this.toCanvas ??= await watch.until(this.createPainter(format));
    watch.open();
    const { surface, context } = (this.canvas ??= this.createCanvas(format));
    if (surface.width !== width || surface.height !== height)
      Object.assign(surface, { width, height });
    const encoder = device.createCommandEncoder();
    const view = context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({
      colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }],
    });
    pass.setPipeline(this.toCanvas);
    pass.setBindGroup(0, this.bind(this.toCanvas, place, shape));
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
    watch.close();
    return surface.transferToImageBitmap();
  }

  private checkSize(width: number, height: number): void {
    const most = this.backend.device.limits.maxTextureDimension2D;
    if (Math.max(width, height) <= most) return;
    const problem = `${width} by ${height} pixels are past the device's limit`;
    throw new WeftError("limit", `${problem} maxTextureDimension2D, ${most}`);
  }

  private createPainter(format: GPUTextureFormat): Promise<GPURenderPipeline> {
    const { device } = this.backend;
    const module = device.createShaderModule({ code: TO_CANVAS });
    const fragment = { module, targets: [{ format }] };
    return device.createRenderPipelineAsync({ layout: "auto", vertex: { module }, fragment });
  }

  private createCanvas(format: GPUTextureFormat): NonNullable<ImageKernels["canvas"]> {
    const surface = new OffscreenCanvas(1, 1);
    const context = surface.getContext("webgpu") as GPUCanvasContext;
    context.configure({ device: this.backend.device, format, alphaMode: "premultiplied" });
    return { surface, context };
  }

  private upload(picture: Picture): GPUTexture {
    const { device } = this.backend;
    const size = [picture.width, picture.height];
    const usage =
      TextureUsage.COPY_DST | TextureUsage.TEXTURE_BINDING | TextureUsage.RENDER_ATTACHMENT;
    const texture = device.createTexture({ size, format: "rgba8unorm", usage });
    if ("data" in picture) {
      device.queue.writeTexture({ texture }, picture.data, { bytesPerRow: picture.stride }, size);
    } else {
      device.queue.copyExternalImageToTexture({ source: picture }, { texture }, size);
      picture.close();
    }
    return texture;
  }

  private bind(
    pipeline: GPUPipelineBase,
    { id, offset }: WebPlace,
    shape: readonly number[],
    ...more: GPUTextureView[]
  ): GPUBindGroup {
    const { device, buffers } = this.backend;
    const sizes = new Uint32Array([...shape, 0]);
    const usage = BufferUsage.UNIFORM | BufferUsage.COPY_DST;
    this.sizes ??= device.createBuffer({ size: sizes.byteLength, usage });
    device.queue.writeBuffer(this.sizes, 0, sizes);
    const size = shape.reduce((bytes, length) => bytes * length, Float32Array.BYTES_PER_ELEMENT);
    const resources = [{ buffer: this.sizes }, { buffer: buffers.get(id), offset, size }, ...more];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  }
}
