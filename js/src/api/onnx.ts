import { type Handle } from "../engine/c-types.js";
import { openOnnx } from "../engine/engine.js";
import type { Library } from "../engine/library.js";
import { wrongValue } from "../engine/scalars.js";
import { WeftError, blaming } from "../error.js";
import type * as C from "../generated/types.js";
import { type Shape, byteSize, countOf } from "./arrays.js";
import { DeviceBuffer } from "./buffer.js";
import type { Device } from "./device.js";
import {
  type DownloadOptions,
  type Folder,
  FolderReader,
  type OpenFile,
  type Source,
  loadResource,
  readSource,
  toBytes,
} from "./files.js";
import type { Graph, Tensor } from "./graph.js";
import { checkLoadOptions } from "./options.js";
import { Resource, abortable } from "./resource.js";

/** The typed array of each of the file's types. */
const ARRAYS = {
  F32: Float32Array,
  F64: Float64Array,
  I8: Int8Array,
  I16: Int16Array,
  I32: Int32Array,
  I64: BigInt64Array,
  U8: Uint8Array,
  U16: Uint16Array,
  U32: Uint32Array,
  U64: BigUint64Array,
  BOOL: Uint8Array,
};

export type OnnxArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** Values of any type that converts to the model's. They need no shape if the model's has at most
 * one open size. */
export type OnnxInput =
  | OnnxArray
  | readonly number[]
  | { data: OnnxArray | readonly number[]; shape: Shape }
  | OnnxBuffer;

/** A tensor on the device, where a float is an f32, an integer an i32, and a bool a word. */
export interface OnnxBuffer {
  buffer: DeviceBuffer;
  shape: Shape;
  /** The model's type, such as "I64". For an input, that is the default. */
  dtype?: string;
}

export interface OnnxOutput {
  /** Of the model's type; but F16 and BF16 come as a Float32Array, and BOOL as a Uint8Array. */
  data: OnnxArray;
  shape: Shape;
}

/** An input or an output, as the file declares it. */
export interface OnnxPort {
  name: string;
  /** "F32", "I64", "BOOL" ... */
  dtype: string;
  /** A size that is left open is its name, such as "batch", or -1. */
  shape: readonly (number | string)[];
}

function portOf({ name, dtype, shape, sizeNames }: C.OnnxPort): OnnxPort {
  return { name, dtype, shape: shape.map((size, axis) => sizeNames[axis] ?? size) };
}

function storedInput(
  { name, shape: declared }: OnnxPort,
  input: Exclude<OnnxInput, OnnxBuffer>,
): Partial<C.StoredTensor> {
  const values = "data" in input ? input.data : input;
  const data = Array.isArray(values) ? Float64Array.from(values) : (values as OnnxArray);
  const dtype = Object.entries(ARRAYS).find(([, type]) => data instanceof type)?.[0];
  if (!dtype) throw wrongValue(name, "a typed array, an array or { data, shape }", values);
  const fixed = declared.filter((size): size is number => typeof size === "number" && size >= 0);
  if (!("shape" in input) && declared.length - fixed.length > 1) {
    throw new WeftError(
      "shape",
      `${name}: [${declared.join(", ")}] leaves sizes open, so give { data, shape }`,
    );
  }
  const open = Math.floor(data.length / Math.max(countOf(fixed), 1));
  const shape =
    "shape" in input
      ? input.shape
      : declared.map((size) => (fixed.includes(size as number) ? Number(size) : open));
  if (countOf(shape) !== data.length) {
    throw new WeftError(
      "shape",
      `${name}: the shape [${shape.join(", ")}] takes ${countOf(shape)} values, not ${data.length}`,
    );
  }
  return { name, dtype, shape, data: data as Uint8Array<ArrayBuffer> };
}

function isOnDevice(input: OnnxInput): input is OnnxBuffer {
  return "buffer" in input && input.buffer instanceof DeviceBuffer;
}

function valueOf(port: OnnxPort, input: OnnxInput, device: Device): C.Given<C.OnnxValue> {
  if (!isOnDevice(input)) return { tensor: storedInput(port, input) };
  const { buffer, shape, dtype = port.dtype } = input;
  return { tensor: { name: port.name, dtype, shape }, buffer: buffer.handleOn(device) };
}

/** An ONNX file. Run it in a session, or trace it as a part of your own graph. */
export class Onnx extends Resource {
  readonly inputs: readonly OnnxPort[];
  /** Those that have a weight as their value. A session may be given others. */
  readonly optionalInputs: readonly OnnxPort[];
  readonly outputs: readonly OnnxPort[];
  readonly ops: readonly C.OnnxOp[];
  readonly metadata: Readonly<Record<string, string>>;
  readonly producer: string;
  readonly opset: number;
  /** All that keeps Weft from running it, if anything does. */
  readonly unsupported: string | undefined;
  readonly #address: Handle<"weft_onnx">;
  /** To trace it, this thread opens the file too. */
  readonly #files: Contents | undefined;
  #twin?: { library: Library; address: Handle<"weft_onnx"> };

  private constructor(
    readonly device: Device,
    address: Handle<"weft_onnx">,
    info: Omit<C.OnnxInfo, "weights">,
    files: Contents | undefined,
  ) {
    super("ONNX model", device);
    this.#address = address;
    this.#files = files;
    this.inputs = info.inputs.map(portOf);
    this.optionalInputs = info.optionalInputs.map(portOf);
    this.outputs = info.outputs.map(portOf);
    this.ops = info.ops;
    this.metadata = Object.fromEntries(info.metadata.map(({ key, value }) => [key, value]));
    this.producer = info.producer;
    this.opset = info.opset;
    this.unsupported = info.unsupported;
  }

  /** Opens a file. Its external data is looked for beside its URL or path. */
  static load(device: Device, source: Source, options?: DownloadOptions): Promise<Onnx>;
  /** Opens one file of a folder, such as "onnx/model.onnx" of "owner/name" on the hub. */
  static load(
    device: Device,
    folder: Folder,
    options: DownloadOptions & { file: string },
  ): Promise<Onnx>;
  static async load(
    device: Device,
    from: Source | Folder,
    options: DownloadOptions & { file?: string } = {},
  ): Promise<Onnx> {
    checkLoadOptions(options, "file");
    const load = async (options: DownloadOptions & { file?: string }): Promise<Onnx> => {
      const { file } = options;
      if (file !== undefined) {
        const folder = await FolderReader.open(from as Folder, options);
        const beside = (name: string): Promise<OpenFile> =>
          folder.read(file.replace(/[^/]*$/, "") + name);
        return await Onnx.open(device, await folder.read(file), beside, true);
      }
      const beside = async (name: string): Promise<OpenFile> => {
        const folder =
          from instanceof URL
            ? new URL(".", from)
            : typeof from === "string"
              ? from.replace(/[^/]*$/, ".")
              : {};
        return await (await FolderReader.open(folder, options)).read(name);
      };
      return await Onnx.open(device, await readSource(from as Source, options), beside, true);
    };
    return await loadResource(options, load);
  }

  /** @internal */
  static async open(
    device: Device,
    file: OpenFile,
    beside: (name: string) => Promise<OpenFile>,
    canBeTraced: boolean,
  ): Promise<Onnx> {
    const { session } = device;
    const files: Contents = { model: await toBytes(file.data), externals: [] };
    for (;;) {
      const opened = await blaming(
        file.name,
        session.call("openOnnx", files.model, files.externals),
      );
      if (typeof opened !== "string") {
        const info = await session.call("describeOnnx", opened);
        return new Onnx(device, opened, info, canBeTraced ? files : undefined);
      }
      files.externals.push([opened, await toBytes((await beside(opened)).data)]);
    }
  }

  /** @internal */
  get handle(): Handle<"weft_onnx"> {
    return this.alive(this.#address);
  }

  /** The weights go to the device at the session's first run. */
  async createSession(options: C.OnnxSessionOptions = {}): Promise<OnnxSession> {
    const { device } = this;
    return new OnnxSession(
      this,
      await device.session.call("weft_onnx_session_create", this.handle, device.handle, options),
    );
  }

  /** Adds the model's ops to a graph, and gives its outputs by name. Its weights become variables of
   * the graph's model. Every float type is f32 here, and every integer type i32. */
  trace(
    graph: Graph,
    inputs: Readonly<Record<string, Tensor>>,
    options: C.OnnxTraceOptions = {},
  ): Record<string, Tensor> {
    const { library, device, checks } = graph.tracing;
    if (device !== this.device || !this.#files)
      throw new WeftError("argument", "the ONNX model belongs to another device");
    const tensors = this.inOrder(inputs).map(([, tensor]) => tensor);
    const engine = this.handle;
    const { model, externals } = this.#files;
    this.#twin ??= { library, address: openOnnx(library, model, externals) as Handle<"weft_onnx"> };
    checks.push(() => this.handle);
    const onnx = { $handle: { caller: this.#twin.address, engine } };
    const outputs = graph.add("weft_onnx_trace", [
      onnx,
      { $graph: true },
      tensors,
      options,
      this.outputs.length,
    ]);
    return Object.fromEntries(outputs.map((tensor, i) => [this.outputs[i]?.name ?? "", tensor]));
  }

  /** @internal Pairs each of the model's inputs with its value, and each optional one that has one. */
  inOrder<T>(
    inputs: Readonly<Record<string, T>>,
    optional: readonly OnnxPort[] = [],
  ): [OnnxPort, T][] {
    const ports = [...this.inputs, ...optional.filter(({ name }) => Object.hasOwn(inputs, name))];
    const names = ports.map(({ name }) => name);
    const stranger = Object.keys(inputs).find((name) => !names.includes(name));
    if (stranger !== undefined) {
      throw new WeftError(
        "argument",
        `the model has no input named "${stranger}"; it has ${names.join(", ")}`,
      );
    }
    return ports.map((port) => {
      const value = inputs[port.name];
      if (value === undefined)
        throw new WeftError("argument", `the input "${port.name}" is missing`);
      return [port, value];
    });
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_onnx_close", this.#address);
    this.#twin?.library.call("weft_onnx_close", this.#twin.address);
  }
}

interface Contents {
  model: Uint8Array;
  externals: [string, Uint8Array][];
}

/** Runs an ONNX model on arrays. New shapes get a new plan, but for a decoder's growing past. */
export class OnnxSession extends Resource {
  readonly #address: Handle<"weft_onnx_session">;

  /** @internal */
  constructor(
    readonly onnx: Onnx,
    address: Handle<"weft_onnx_session">,
  ) {
    super("session", onnx);
    this.#address = address;
  }

  /** Runs the model, waits, and gives its outputs by name. */
  run(
    inputs: Readonly<Record<string, OnnxInput>>,
    options?: { signal?: AbortSignal; keep?: undefined },
  ): Promise<Record<string, OnnxOutput>>;
  /** The outputs that `keep` names stay on the device, in buffers that are yours to dispose of. */
  run(
    inputs: Readonly<Record<string, OnnxInput>>,
    options: { signal?: AbortSignal; keep: readonly string[] },
  ): Promise<Record<string, OnnxOutput | OnnxBuffer>>;
  async run(
    inputs: Readonly<Record<string, OnnxInput>>,
    { signal, keep = [] }: { signal?: AbortSignal; keep?: readonly string[] } = {},
  ): Promise<Record<string, OnnxOutput | OnnxBuffer>> {
    const { onnx } = this;
    const values = onnx
      .inOrder(inputs, onnx.optionalInputs)
      .map(([port, input]) => valueOf(port, input, onnx.device));
    const outputs = await abortable(
      signal,
      () => this.runValues(values, keep),
      (unwanted) => {
        for (const { buffer } of unwanted) buffer?.dispose();
      },
    );
    const results: Record<string, OnnxOutput | OnnxBuffer> = {};
    for (const { tensor, buffer } of outputs) {
      const { name, shape, dtype } = tensor;
      results[name] = buffer
        ? { buffer, shape, dtype }
        : { data: await this.#arrayOf(tensor), shape };
    }
    return results;
  }

  /** @internal */
  async runValues(
    inputs: C.Given<C.OnnxValue>[],
    keep: readonly string[],
  ): Promise<{ tensor: C.StoredTensor; buffer?: DeviceBuffer }[]> {
    const { device, outputs } = this.onnx;
    const address = this.alive(this.#address);
    const values = await device.session.call(
      "weft_onnx_session_run_values",
      address,
      inputs,
      [...keep],
      outputs.length,
    );
    return values.map(({ tensor, buffer }) => {
      const size = byteSize({ dtype: "f32", shape: tensor.shape });
      return { tensor, buffer: buffer ? new DeviceBuffer(device, buffer, size) : undefined };
    });
  }

  async #arrayOf(output: C.StoredTensor): Promise<OnnxArray> {
    const isKnown = Object.hasOwn(ARRAYS, output.dtype);
    const type = isKnown ? ARRAYS[output.dtype as keyof typeof ARRAYS] : Float32Array;
    const size = countOf(output.shape) * type.BYTES_PER_ELEMENT;
    const bytes = isKnown
      ? output.data
      : await this.onnx.device.session.call("weft_stored_convert", output, "F32", size);
    return new (type as Float32ArrayConstructor)(bytes.buffer);
  }

  /** @internal */
  protected override release(): void {
    this.onnx.device.session.tell("weft_onnx_session_destroy", this.#address);
  }
}
