// The engine: libweft with a device. It does what the caller's thread asks, one request at a time.
import { WeftError } from "../error.js";
import type * as C from "../generated/types.js";
import { Backend, type GpuSource } from "../gpu/backend.js";
import { ImageKernels, type Picture, readPixels } from "../gpu/images.js";
import type { Handle } from "./c-types.js";
import { CpuImages } from "./cpu-images.js";
import { readStruct } from "./decode.js";
import { Scope } from "./heap.js";
import { Library } from "./library.js";
import { type News, Sequences } from "./sequences.js";
import { type Step, Tracer } from "./tracer.js";
import { isMarker, mapDeep } from "./values.js";

export interface Output {
  name: string;
  bytes: number;
  dtype: C.Dtype;
}

/** In `args`, `{$staged}` is the buffer of one of `arrays`. */
export interface BlasCall {
  name: string;
  blas: Handle<"weft_blas">;
  args: unknown[];
  arrays: ArrayBufferView[];
  written: number[];
}

/** A buffer, or a program's input or output. */
export type Place =
  | { buffer: Handle<"weft_buffer"> }
  | { program: Handle<"weft_program">; name: string };

/** The requests that are more than one C function. */
export class Procedures {
  private readonly sequences: Sequences;
  private images?: ImageKernels | CpuImages;

  constructor(
    private readonly library: Library,
    private readonly backend: Backend,
  ) {
    this.sequences = new Sequences(library);
  }

  private async traced<T>(
    model: Handle<"weft_model">,
    steps: Step[],
    use: (tracer: Tracer) => Promise<unknown>,
  ): Promise<T> {
    const tracer = Tracer.create(this.library, model, "engine");
    try {
      for (const step of steps) tracer.perform(step);
      return (await use(tracer)) as T;
    } finally {
      tracer.release();
    }
  }

  compile(
    model: Handle<"weft_model">,
    steps: Step[],
    options: C.CompileOptions,
  ): Promise<Handle<"weft_program">> {
    return this.traced(model, steps, ({ graph }) =>
      this.library.callWaiting("weft_program_create", [graph, options]),
    );
  }

  createTrainer(
    model: Handle<"weft_model">,
    steps: Step[],
    loss: number,
    options: C.TrainOptions,
    rules: Map<string, Partial<C.ParameterRule> | undefined>,
  ): Promise<Handle<"weft_trainer">> {
    const adjust: C.TrainOptions["adjust"] = ({ name }, rule) =>
      Object.assign(rule, rules.get(name));
    return this.traced(model, steps, ({ nodes }) =>
      this.library.callWaiting("weft_trainer_create", [nodes[loss], { ...options, adjust }]),
    );
  }

  /** Waits once for all of them, but for bool outputs, which cannot be queued. */
  async readOutputs(
    device: Handle<"weft_device">,
    program: Handle<"weft_program">,
    outputs: Output[],
  ): Promise<Uint8Array<ArrayBuffer>[]> {
    const { library } = this;
    const scope = new Scope(library.heap);
    const places = outputs.map((output) => ({ ...output, address: scope.allocate(output.bytes) }));
    try {
      for (const { name, bytes, dtype, address } of places) {
        const reader = dtype === "bool" ? "weft_program_read" : "weft_program_fetch";
        const text = scope.copy(new TextEncoder().encode(name));
        library.check(await library.rawWaiting(reader, program, text, address, bytes));
      }
      await library.callWaiting("weft_device_wait", [device]);
      return places.map(({ address, bytes }) => library.heap.bytes(address, bytes).slice());
    } catch (error) {
      await library.rawWaiting("weft_device_wait", device); // no read may arrive in freed memory
      throw error;
    } finally {
      scope.release();
    }
  }

  /** Gives the new contents of the arrays that were written, by their indices. */
  async callBlas(
    device: Handle<"weft_device">,
    { name, blas, args, arrays, written }: BlasCall,
  ): Promise<(Uint8Array | undefined)[]> {
    const call = this.library.callWaiting.bind(this.library);
    const buffers: Handle<"weft_buffer">[] = [];
    try {
      for (const array of arrays) {
        buffers.push(
          (await call("weft_buffer_create", [device, array.byteLength])) as Handle<"weft_buffer">,
        );
        await call("weft_buffer_write", [buffers.at(-1), 0, array]);
      }
      const place = (value: unknown): unknown =>
        isMarker(value, "$staged") ? buffers[value.$staged as number] : undefined;
      await call(name, [blas, ...(mapDeep(args, place) as unknown[])]);
      const results: Uint8Array[] = [];
      for (const i of written) {
        results[i] = (await call("weft_buffer_read", [
          buffers[i],
          0,
          arrays[i]?.byteLength,
        ])) as Uint8Array;
      }
      if (written.length > 0) await call("weft_blas_wait", [blas]);
      return results;
    } finally {
      for (const buffer of buffers) this.library.call("weft_buffer_destroy", buffer);
    }
  }

  startSequence(
    sequence: Handle<"weft_lm_sequence">,
    ticket: number,
    options: C.GenerateOptions,
    mask: Uint32Array | undefined,
  ): void {
    this.sequences.start(sequence, ticket, options, mask);
  }

  stepContext(context: Handle<"weft_lm_context">, tickets: number[]): Promise<News[]> {
    return this.sequences.step(context, tickets);
  }

  stopSequence(ticket: number): void {
    this.sequences.stop(ticket);
  }

  describePlan(program: Handle<"weft_program">): { steps: C.PlanStep[]; bytes: number } {
    const { library } = this;
    const plan = library.call("weft_program_plan", program);
    const length = library.call("weft_plan_step_count", plan);
    const steps = Array.from({ length }, (_, i) => library.call("weft_plan_get_step", plan, i));
    return { steps, bytes: library.call("weft_plan_memory", plan) };
  }

  listVariables(model: Handle<"weft_model">): C.Variable[] {
    return variablesOf(this.library, model);
  }

  listMetadata(file: Handle<"weft_safetensors">): [string, string][] {
    const contents = Number(this.library.raw("weft_safetensors_list", file)) >>> 0;
    const struct = "weft_safetensors_contents";
    const { metadata } = readStruct<C.SafetensorsContents>(this.library.heap, struct, contents, [
      "tensors",
    ]);
    return metadata.map(({ key, value }) => [key, value]);
  }

  describeOnnx(onnx: Handle<"weft_onnx">): OnnxInfo {
    const info = Number(this.library.raw("weft_onnx_describe", onnx)) >>> 0;
    return readStruct(this.library.heap, "weft_onnx_info", info, ["weights"]);
  }

  /** Gives the model, or else the name of a file of external data that it lacks. */
  openOnnx(data: Uint8Array, externals: [string, Uint8Array][]): Handle<"weft_onnx"> | string {
    return openOnnx(this.library, data, externals);
  }

  async readText(
    ocr: Handle<"weft_ocr">,
    picture: Picture,
    options: C.OcrReadOptions,
  ): Promise<C.OcrResult> {
    const pixels = readPixels(picture);
    return (await this.library.callWaiting("weft_ocr_read", [ocr, pixels, options])) as C.OcrResult;
  }

  private find(place: Place): C.WebPlace {
    return "buffer" in place
      ? this.library.call("wf_web_place_of", place.buffer)
      : this.library.call("wf_web_find_port", place.program, place.name);
  }

  private imagesAt({ address }: C.WebPlace): ImageKernels | CpuImages {
    this.images ??= address ? new CpuImages(this.library.heap) : new ImageKernels(this.backend);
    return this.images;
  }

  async writeImage(place: Place, picture: Picture, shape: readonly number[]): Promise<void> {
    const found = this.find(place);
    await this.imagesAt(found).write(found, picture, shape);
  }

  async render(place: Place, shape: readonly number[]): Promise<ImageBitmap> {
    const found = this.find(place);
    return this.imagesAt(found).render(found, shape);
  }

  /** The rest is for an engine on the caller's thread, since WebGPU's objects stay on theirs. */
  gpuDevice(): GPUDevice {
    return this.backend.share();
  }

  gpuBuffer(buffer: Handle<"weft_buffer">): GPUBuffer {
    return this.backend.buffers.get(this.find({ buffer }).id);
  }

  wrapBuffer(device: Handle<"weft_device">, buffer: GPUBuffer): Handle<"weft_buffer"> {
    const { id, readable, writable } = this.backend.adopt(buffer);
    const handle = id as Handle<"wf_backend_buffer">;
    return this.library.call("wf_web_wrap_buffer", device, handle, buffer.size, readable, writable);
  }
}

export function variablesOf(library: Library, model: Handle<"weft_model">): C.Variable[] {
  const length = library.call("weft_model_variable_count", model);
  return Array.from({ length }, (_, i) => library.call("weft_model_variable", model, i));
}

export type OnnxInfo = Omit<C.OnnxInfo, "weights">;

export function openOnnx(
  library: Library,
  data: Uint8Array,
  externals: [string, Uint8Array][],
): Handle<"weft_onnx"> | string {
  const files = new Map(externals);
  let missing: string | undefined;
  const openExternal = (name: string, bytes: { data?: Uint8Array }): void => {
    bytes.data = files.get(name);
    if (bytes.data) return;
    missing = name;
    throw new WeftError("io", `cannot find ${name}`);
  };
  try {
    return library.callByName("weft_onnx_open", [
      { data },
      { openExternal },
    ]) as Handle<"weft_onnx">;
  } catch (error) {
    if (missing === undefined) throw error;
    return missing;
  }
}

export interface Engine {
  library: Library;
  backend: Backend;
  procedures: Procedures;
}

export async function startEngine(
  module: WebAssembly.Module,
  source: GpuSource,
  environment: Record<string, string>,
): Promise<Engine> {
  const library = new Library();
  const backend = new Backend(library, source);
  await library.start(module, backend.imports(), environment);
  return { library, backend, procedures: new Procedures(library, backend) };
}
