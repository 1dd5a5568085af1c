// Tensors in host memory.
import { wrongValue } from "../engine/scalars.js";
import { WeftError } from "../error.js";
import type { Dtype } from "../generated/types.js";

export type Shape = readonly number[];

/** A shape or a list of axes. A number stands for a list of one. */
export type Sizes = Shape | number;

/** A tensor's elements in row-major order. A bool is one byte. */
export type TensorData =
  | Float32Array<ArrayBuffer>
  | Int32Array<ArrayBuffer>
  | Uint8Array<ArrayBuffer>;

/** The same, as it may be given: any typed array, a flat array, or one number. */
export type Values = ArrayLike<number> | readonly boolean[] | number | boolean;

const ARRAYS = { f32: Float32Array, i32: Int32Array, bool: Uint8Array };

function arrayOf(dtype: Dtype): (typeof ARRAYS)[keyof typeof ARRAYS] {
  if (!Object.hasOwn(ARRAYS, dtype)) throw wrongValue("dtype", '"f32", "i32" or "bool"', dtype);
  return ARRAYS[dtype];
}

/** @internal */
export function countOf(shape: Sizes): number {
  return [shape].flat().reduce((count, size) => count * size, 1);
}

/** @internal */
export function byteSize({ dtype, shape }: { dtype: Dtype; shape: Shape }): number {
  return countOf(shape) * arrayOf(dtype).BYTES_PER_ELEMENT;
}

/** @internal */
export function fromBytes(dtype: Dtype, bytes: Uint8Array<ArrayBuffer>): TensorData {
  return new (arrayOf(dtype) as Float32ArrayConstructor)(bytes.buffer);
}

/** @internal Converts values that fill a tensor. None is changed but by rounding to f32. */
export function toArray(name: string, dtype: Dtype, shape: Sizes, values: Values): TensorData {
  const isOne = typeof values === "number" || typeof values === "boolean";
  const list = (isOne ? [values] : values) as ArrayLike<unknown>;
  if (!Array.isArray(list) && !ArrayBuffer.isView(list)) {
    throw wrongValue(name, "a typed array, an array or a number", values);
  }
  if (list.length !== countOf(shape)) {
    const wanted = `the shape [${[shape].flat().join(", ")}] takes ${countOf(shape)} values`;
    throw new WeftError("shape", `${name}: ${wanted}, not ${list.length}`);
  }
  const Elements = arrayOf(dtype);
  if (list instanceof Elements) return list as TensorData;
  const array = new Elements(list.length);
  for (let i = 0; i < list.length; i++) {
    const value: unknown = list[i];
    if (typeof value !== "number" && typeof value !== "boolean" && typeof value !== "bigint") {
      throw wrongValue(`${name}[${i}]`, "a number", value);
    }
    array[i] = Number(dtype === "bool" ? Boolean(value) : value);
    if (dtype === "i32" && array[i] !== Number(value))
      throw wrongValue(`${name}[${i}]`, "an i32", value);
  }
  return array;
}
