import type { DeviceBuffer } from "../api/buffer.js";
import type { Device } from "../api/device.js";
import { bytesOf } from "../engine/encode.js";
import { countOf } from "../api/arrays.js";
import { wrongValue } from "../engine/scalars.js";
import { WeftError } from "../error.js";
import type * as C from "../generated/types.js";

/** As in ONNX Runtime, float16 is bits in a Uint16Array where the engine has no array for it. */
const Halves =
  (globalThis as { Float16Array?: Uint16ArrayConstructor }).Float16Array ?? Uint16Array;

/** Weft's name of each type, and its array. An array alone has the first type that it suits. */
const TYPES = {
  float32: ["F32", Float32Array],
  float64: ["F64", Float64Array],
  int8: ["I8", Int8Array],
  int16: ["I16", Int16Array],
  int32: ["I32", Int32Array],
  int64: ["I64", BigInt64Array],
  uint8: ["U8", Uint8Array],
  uint16: ["U16", Uint16Array],
  uint32: ["U32", Uint32Array],
  uint64: ["U64", BigUint64Array],
  float16: ["F16", Halves],
  bool: ["BOOL", Uint8Array],
} as const;

export type TensorType = keyof typeof TYPES;
export type TensorData<T extends TensorType = TensorType> = (typeof TYPES)[T][1]["prototype"];
type Elements = TensorData | Uint8ClampedArray | readonly (number | bigint | boolean)[];

const NAMES = Object.keys(TYPES) as TensorType[];

/** @internal */
export function typeNamed(dtype: string): TensorType | undefined {
  return NAMES.find((name) => TYPES[name][0] === dtype);
}

function typeOf(data: Elements): TensorType {
  if (data instanceof Uint8ClampedArray) return "uint8";
  if (Array.isArray(data) && typeof data[0] === "boolean") return "bool";
  const type = NAMES.find((name) => data instanceof TYPES[name][1]);
  if (!type) throw wrongValue("data with no type", "a typed array or booleans", data);
  return type;
}

function toArray(type: TensorType, data: Elements): TensorData {
  if (!Object.hasOwn(TYPES, type)) throw wrongValue("type", `one of ${NAMES.join(", ")}`, type);
  const array = TYPES[type][1];
  if (data instanceof array) return data;
  const isAlike =
    (type === "uint8" && data instanceof Uint8ClampedArray) ||
    (type === "float16" && data instanceof Uint16Array);
  if (isAlike) {
    const { buffer, byteOffset, length } = data;
    return new (array as Uint8ArrayConstructor)(buffer, byteOffset, length);
  }
  if (!Array.isArray(data) || (type === "float16" && array === Uint16Array)) {
    throw wrongValue(`the data of ${type}`, `a ${array.name}`, data);
  }
  const convert = type.endsWith("int64") ? BigInt : Number;
  return (array as Float32ArrayConstructor).from(data, convert as NumberConstructor);
}

/** The form of ONNX Runtime's Tensor. */
export class Tensor<T extends TensorType = TensorType> {
  readonly type: T;
  #dims: readonly number[];
  #data?: TensorData;
  #buffer?: DeviceBuffer;

  constructor(type: T, data: Elements, dims?: readonly number[]);
  constructor(data: Elements, dims?: readonly number[]);
  constructor(first: T | Elements, second?: Elements, third?: readonly number[]) {
    const hasType = typeof first === "string";
    this.type = hasType ? first : (typeOf(first) as T);
    this.#data = toArray(this.type, (hasType ? second : first) as Elements);
    const { length } = this.#data;
    this.#dims = (hasType ? third : (second as readonly number[] | undefined)) ?? [length];
    if (this.size !== length) {
      const shape = this.#dims.join(", ");
      throw new WeftError("shape", `the shape [${shape}] takes ${this.size} values, not ${length}`);
    }
  }

  /** @internal An output, whose `buffer` it takes over. */
  static of(type: TensorType, { shape, data }: C.StoredTensor, buffer?: DeviceBuffer): Tensor {
    const array = new (TYPES[type][1] as Uint8ArrayConstructor)(data.buffer);
    const tensor = new Tensor(type, array);
    tensor.#dims = shape;
    if (buffer) [tensor.#data, tensor.#buffer] = [undefined, buffer];
    return tensor;
  }

  /** @internal As an input. It may be one of ONNX Runtime's own, in host memory. */
  static toValue(tensor: Tensor, name: string, device: Device): C.Given<C.OnnxValue> {
    if (!Object.hasOwn(TYPES, tensor.type)) throw wrongValue(name, "a Tensor of numbers", tensor);
    const described = { name, dtype: TYPES[tensor.type][0], shape: tensor.dims };
    const buffer = #buffer in tensor ? tensor.#buffer : undefined;
    return buffer
      ? { tensor: described, buffer: buffer.handleOn(device) }
      : { tensor: { ...described, data: bytesOf(tensor.data) as Uint8Array<ArrayBuffer> } };
  }

  get dims(): readonly number[] {
    return this.#dims;
  }

  get size(): number {
    return countOf(this.#dims);
  }

  /** It is "none" once the tensor is disposed of. */
  get location(): "cpu" | "gpu-buffer" | "none" {
    return this.#data ? "cpu" : this.#buffer ? "gpu-buffer" : "none";
  }

  get data(): TensorData<T> {
    if (this.#data) return this.#data;
    const problem = this.#buffer ? "is on the device; use getData()" : "has been disposed of";
    throw new WeftError("argument", `the tensor ${problem}`);
  }

  /** Reads a tensor that is on the device. `releaseData` then frees its buffer. */
  async getData(releaseData = false): Promise<TensorData<T>> {
    const buffer = this.#buffer;
    if (buffer && !this.#data) {
      const [dtype, array] = TYPES[this.type];
      const stored = {
        dtype: this.type.startsWith("float") ? "F32" : "I32",
        shape: this.#dims,
        data: await buffer.read(Uint8Array),
      };
      const size = this.size * array.BYTES_PER_ELEMENT;
      const bytes =
        dtype === stored.dtype && size === buffer.size
          ? stored.data
          : await buffer.device.session.call("weft_stored_convert", stored, dtype, size);
      this.#data = new (array as Uint8ArrayConstructor)(bytes.buffer);
    }
    if (releaseData) this.#freeBuffer();
    return this.data;
  }

  /** The same data, which must be in host memory, with other sizes. */
  reshape(dims: readonly number[]): Tensor<T> {
    return new Tensor(this.type, this.data, dims);
  }

  dispose(): void {
    this.#freeBuffer();
    this.#data = undefined;
  }

  #freeBuffer(): void {
    this.#buffer?.dispose();
    this.#buffer = undefined;
  }
}
