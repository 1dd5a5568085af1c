// Numbers in WebAssembly's memory.
import { WeftError } from "../error.js";
import type { Scalar } from "./c-types.js";

const MOST_U64 = 2n ** 64n - 1n;
const MOST_I64 = 2n ** 63n - 1n;

const RANGES = {
  i8: [-(2 ** 7), 2 ** 7 - 1],
  u8: [0, 2 ** 8 - 1],
  u16: [0, 2 ** 16 - 1],
  i32: [-(2 ** 31), 2 ** 31 - 1],
  u32: [0, 2 ** 32 - 1],
  i64: [Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER],
  u64: [0, Number.MAX_SAFE_INTEGER],
} as const;

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `an array of ${value.length}`;
  return value instanceof Object ? `an instance of ${value.constructor.name}` : String(value);
}

export function wrongValue(name: string, expected: string, value: unknown): WeftError {
  return new WeftError("argument", `${name} must be ${expected}, not ${show(value)}`);
}

/** The greatest u64, which C uses for "no bound", is Infinity. */
export function readScalar(view: DataView, address: number, scalar: Scalar): number {
  switch (scalar) {
    case "i8":
      return view.getInt8(address);
    case "u8":
      return view.getUint8(address);
    case "u16":
      return view.getUint16(address, true);
    case "i32":
      return view.getInt32(address, true);
    case "u32":
      return view.getUint32(address, true);
    case "i64":
      return Number(view.getBigInt64(address, true));
    case "u64": {
      const value = view.getBigUint64(address, true);
      return value === MOST_U64 ? Infinity : Number(value);
    }
    case "f32":
      return view.getFloat32(address, true);
    case "f64":
      return view.getFloat64(address, true);
  }
}

function checkedInteger(scalar: keyof typeof RANGES, value: number, name: string): bigint {
  if (scalar === "i64" && Math.abs(value) === Infinity) return value > 0 ? MOST_I64 : -MOST_I64;
  if (scalar === "u64" && value === Infinity) return MOST_U64;
  const [least, most] = RANGES[scalar];
  if (!Number.isInteger(value)) throw wrongValue(name, "a whole number", value);
  if (value < least || value > most) throw wrongValue(name, `from ${least} to ${most}`, value);
  return BigInt(value);
}

export function writeScalar(
  view: DataView,
  address: number,
  scalar: Scalar,
  value: unknown,
  name: string,
): void {
  if (typeof value !== "number") throw wrongValue(name, "a number", value);
  if (scalar === "f32") view.setFloat32(address, value, true);
  else if (scalar === "f64") view.setFloat64(address, value, true);
  else {
    const integer = checkedInteger(scalar, value, name);
    if (scalar === "i64" || scalar === "u64") view.setBigInt64(address, integer, true);
    else if (scalar === "i32" || scalar === "u32") view.setInt32(address, value, true);
    else if (scalar === "u16") view.setUint16(address, value, true);
    else view.setInt8(address, value);
  }
}
