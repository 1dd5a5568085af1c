import { Device } from "../api/device.js";
import { type OpenFile, type Source, readSource } from "../api/files.js";
import { Onnx, type OnnxPort, type OnnxSession } from "../api/onnx.js";
import { completing } from "../api/resource.js";
import { wrongValue } from "../engine/scalars.js";
import { WeftError } from "../error.js";
import { Tensor, type TensorType, typeNamed } from "./tensor.js";

export interface SessionOptions {
  /** "gpu-buffer" keeps all outputs on the device, or those of these names. */
  preferredOutputLocation?: string | Readonly<Record<string, string>>;
  /** The model's files of external data. By default they are beside its URL or path. */
  externalData?: readonly (string | { path: string; data: Source })[];
  /** Weft's own option. By default all sessions share one device, which opens with the first. */
  device?: Device;
  /** The others tune ONNX Runtime, and change nothing. */
  [option: string]: unknown;
}

export type RunOptions = Readonly<Record<string, unknown>>;
export type Feeds = Readonly<Record<string, Tensor>>;
export type Fetches = readonly string[] | Readonly<Record<string, null>>;

export interface ValueMetadata {
  name: string;
  isTensor: true;
  /** Undefined if the file does not tell. */
  type: TensorType | undefined;
  shape: readonly (number | string)[];
}

let shared: Promise<Device> | undefined;

async function sharedDevice(): Promise<Device> {
  if (!shared) {
    shared = Device.open();
    const forget = (): void => {
      shared = undefined;
    };
    shared.then((device) => device.lost).then(forget, forget);
  }
  return await shared;
}

async function openModel(source: Source, options: SessionOptions): Promise<Onnx> {
  const { externalData, device = await sharedDevice() } = options;
  if (!externalData && typeof source === "string") return await Onnx.load(device, source);
  const plain = (path: string): string => path.replace(/^\.\//, "");
  const beside = async (name: string): Promise<OpenFile> => {
    const file = externalData
      ?.map((given) => (typeof given === "string" ? { path: given, data: given } : given))
      .find(({ path }) => plain(path) === plain(name));
    if (!file) throw new WeftError("io", `externalData has no file with the path "${name}"`);
    return await readSource(file.data, {});
  };
  return await Onnx.open(device, await readSource(source, {}), beside, false);
}

function keptOutputs(onnx: Onnx, { preferredOutputLocation = {} }: SessionOptions): string[] {
  const places =
    typeof preferredOutputLocation === "string"
      ? onnx.outputs.map(({ name }) => [name, preferredOutputLocation] as const)
      : Object.entries(preferredOutputLocation);
  for (const [name, place] of places) {
    checkOutput(onnx, name);
    if (!["cpu", "cpu-pinned", "gpu-buffer"].includes(place))
      throw wrongValue("preferredOutputLocation", '"cpu" or "gpu-buffer"', place);
  }
  return places.flatMap(([name, place]) => (place === "gpu-buffer" ? [name] : []));
}

function checkOutput(onnx: Onnx, name: string): void {
  if (!onnx.outputs.some((port) => port.name === name))
    throw new WeftError("argument", `the model has no output "${name}"`);
}

function metadataOf({ name, dtype, shape }: OnnxPort): ValueMetadata {
  return { name, isTensor: true, type: typeNamed(dtype), shape };
}

/** The form of ONNX Runtime's InferenceSession. */
export class InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  readonly #session: OnnxSession;
  readonly #kept: readonly string[];

  private constructor(session: OnnxSession, kept: readonly string[]) {
    this.#session = session;
    this.#kept = kept;
    this.inputMetadata = session.onnx.inputs.map(metadataOf);
    this.outputMetadata = session.onnx.outputs.map(metadataOf);
    this.inputNames = this.inputMetadata.map(({ name }) => name);
    this.outputNames = this.outputMetadata.map(({ name }) => name);
  }

  /** Opens a model from its URL, its path under Node, or its bytes. */
  static create(
    model: string | ArrayBuffer | Uint8Array,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static create(
    model: ArrayBuffer,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    model: string | ArrayBuffer | Uint8Array,
    second: SessionOptions | number = {},
    byteLength?: number,
    last: SessionOptions = {},
  ): Promise<InferenceSession> {
    const isPart = typeof second === "number";
    const options = isPart ? last : second;
    const source = isPart ? new Uint8Array(model as ArrayBuffer, second, byteLength) : model;
    const onnx = await openModel(source, options);
    return await completing(onnx, async () => {
      // ONNX Runtime's random ops need no seed, and differ from session to session.
      const seed = 1 + Math.floor(Math.random() * 2 ** 32);
      return new InferenceSession(await onnx.createSession({ seed }), keptOutputs(onnx, options));
    });
  }

  /** Gives all outputs by name, or those of `fetches`. */
  run(feeds: Feeds, options?: RunOptions): Promise<Record<string, Tensor>>;
  run(feeds: Feeds, fetches: Fetches, options?: RunOptions): Promise<Record<string, Tensor>>;
  async run(
    feeds: Feeds,
    second: Fetches | RunOptions = {},
    last?: RunOptions,
  ): Promise<Record<string, Tensor>> {
    const fetched = this.#namesIn(second);
    const options = (fetched ? last : (second as RunOptions)) ?? {};
    const refused = ["terminate", "activeLoraAdapters"].find((option) => options[option]);
    if (refused) throw new WeftError("unsupported", `Weft has no option "${refused}"`);
    const wanted = fetched ?? this.outputNames;
    const { device } = this.#session.onnx;
    const outputs = await this.#session.runValues(
      Object.entries(feeds).map(([name, tensor]) => Tensor.toValue(tensor, name, device)),
      this.#kept.filter((name) => wanted.includes(name)),
    );
    const results: [string, Tensor][] = [];
    for (const { tensor, buffer } of outputs.filter(({ tensor }) => wanted.includes(tensor.name))) {
      const type = typeNamed(tensor.dtype);
      if (!type) {
        for (const output of outputs) output.buffer?.dispose();
        throw new WeftError(
          "unsupported",
          `no Tensor holds "${tensor.name}", which is ${tensor.dtype}`,
        );
      }
      results.push([tensor.name, Tensor.of(type, tensor, buffer)]);
    }
    return Object.fromEntries(results);
  }

  /** Frees the model. Tensors on the device stay until each is disposed of. */
  release(): Promise<void> {
    this.#session.onnx.dispose();
    return Promise.resolve();
  }

  /** Undefined if `second` names no output, and so is the options. */
  #namesIn(second: Fetches | RunOptions): readonly string[] | undefined {
    if (Array.isArray(second)) {
      for (const name of second as string[]) checkOutput(this.#session.onnx, name);
      return second as string[];
    }
    const named = Object.entries(second).filter(
      ([name, value]) => this.outputNames.includes(name) && typeof value === "object",
    );
    if (named.some(([, value]) => value !== null))
      throw new WeftError(
        "unsupported",
        "an output cannot go into a given tensor; fetch it by name",
      );
    return named.length > 0 ? named.map(([name]) => name) : undefined;
  }
}
