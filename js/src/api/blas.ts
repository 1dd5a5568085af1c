// The routines come from the C header. Each has the arguments of its namesake in CBLAS, except that
// an array and its increment or leading dimension are one argument.
/* eslint-disable @typescript-eslint/no-unsafe-declaration-merging, @typescript-eslint/no-empty-object-type */
import { type Handle, named } from "../engine/c-types.js";
import { bytesOf } from "../engine/encode.js";
import type { Library } from "../engine/library.js";
import { wrongValue } from "../engine/scalars.js";
import { abi, routines } from "../generated/abi.js";
import type { BlasComplex, BlasOptions, BlasPrecision, Routines } from "../generated/types.js";
import { DeviceBuffer } from "./buffer.js";
import type { Device } from "./device.js";
import { Resource } from "./resource.js";
import { localLibrary } from "./session.js";

/** A buffer is used in place. A typed array is uploaded and, if the routine writes it, read back
 * before the call resolves. A complex element is two numbers of it, the real part first. */
export type BlasArray = DeviceBuffer | Float32Array | Float64Array | Uint32Array;

/** Offsets, increments and strides count elements. */
export type BlasVector = BlasArray | { buffer: BlasArray; offset?: number; increment?: number };
export type BlasMatrix =
  | BlasArray
  | { buffer: BlasArray; offset?: number; leading?: number; batchStride?: number };

/** value * times / over, where the last two are single elements, such as results of `dot`. */
export type BlasRatio = number | { value: number; times?: BlasVector; over?: BlasVector };

type HostArray = Exclude<BlasArray, DeviceBuffer>;
type ArrayType = Float32ArrayConstructor | Float64ArrayConstructor | Uint32ArrayConstructor;

/** The others write their last array alone. */
const WRITING_BOTH = /^(swap|rot|rotm)$/;

const PARAM_LENGTH = 5;

function toParam(value: unknown): number[] {
  const param = Array.from(value as ArrayLike<number>);
  if (param.length !== PARAM_LENGTH) throw wrongValue("param", `${PARAM_LENGTH} numbers`, value);
  return param;
}

function toComplex(value: unknown): unknown {
  return typeof value === "number" ? { real: value, imaginary: 0 } : value;
}

/** The typed arrays of one call, for which the engine makes buffers. */
class Staging {
  readonly arrays: HostArray[] = [];
  /** By their indices. */
  readonly written = new Set<number>();

  constructor(private readonly device: Device) {}

  /** Gives a vector or a matrix as the engine takes it. */
  operand(name: string, given: unknown, type: ArrayType | undefined, isWritten: boolean): object {
    const isBare = given instanceof DeviceBuffer || ArrayBuffer.isView(given);
    const full = (isBare ? { buffer: given } : (given ?? {})) as { buffer?: unknown };
    const { buffer } = full;
    if (buffer instanceof DeviceBuffer) return { ...full, buffer: buffer.handleOn(this.device) };
    if (!type) throw wrongValue(name, "a DeviceBuffer", given);
    if (!(buffer instanceof type))
      throw wrongValue(name, `a DeviceBuffer or a ${type.name}`, given);
    if (!this.arrays.includes(buffer)) this.arrays.push(buffer);
    if (isWritten) this.written.add(this.arrays.indexOf(buffer));
    return { ...full, buffer: { $staged: this.arrays.indexOf(buffer) } };
  }
}

export interface Blas extends Routines {}

/** The BLAS, levels 1 to 3. On buffers, a call resolves once it is queued. A routine that sums
 * gives the sum, or writes it to a last argument with no wait. */
export class Blas extends Resource {
  private constructor(
    readonly device: Device,
    /** @internal */
    private readonly address: Handle<"weft_blas">,
    /** @internal */
    private readonly library: Library,
    /** The arithmetic in use. WebGPU has no f64, so "double" becomes "double-double". */
    readonly precision: BlasPrecision,
    readonly isComplex: boolean,
  ) {
    super("BLAS handle", device);
  }

  static async create(device: Device, options: BlasOptions = {}): Promise<Blas> {
    const library = await localLibrary();
    const address = await device.session.call("weft_blas_create", device.handle, options);
    const precision = await device.session.call("weft_blas_get_precision", device.alive(address));
    return new Blas(device, address, library, precision, options.isComplex ?? false);
  }

  /** The device's `wait`. In double-double it rejects if, since the last, a value was out of range. */
  async wait(): Promise<void> {
    await this.device.session.call("weft_blas_wait", this.alive(this.address));
  }

  /** Finds the rotation (c, s) that zeroes `b`. It comes back with r in `a` and z in `b`. */
  rotg(a: number, b: number): { a: number; b: number; c: number; s: number } {
    return this.library.call("weft_blas_rotg", a, b);
  }

  /** Finds the rotation (c, s) that turns (a, b) into (r, 0). */
  complexRotg(a: BlasComplex, b: BlasComplex): { r: BlasComplex; c: number; s: BlasComplex } {
    return this.library.call("weft_blas_complex_rotg", a, b);
  }

  /** Finds the modified rotation `param`, for `rotm`. */
  rotmg(
    d1: number,
    d2: number,
    x1: number,
    y1: number,
  ): { d1: number; d2: number; x1: number; param: Float64Array } {
    return this.library.call("weft_blas_rotmg", d1, d2, x1, y1, PARAM_LENGTH);
  }

  /** @internal */
  private elementType(routine: string, operand: string): ArrayType {
    if (routine === "iamax" && operand === "result") return Uint32Array;
    const isFloat = routine === "sdsdot" || (routine === "dsdot" && operand !== "result");
    return isFloat || this.precision === "single" ? Float32Array : Float64Array;
  }

  /** @internal */
  async perform(routine: string, given: unknown[]): Promise<number | BlasComplex | undefined> {
    const name = named(routines, routine);
    const members = named(abi.functions, name).members.slice(1);
    const isSumming = members.at(-1)?.name === "result" && given.length < members.length;
    if (isSumming && this.isComplex && routine === "dot")
      throw wrongValue(
        "dot: result",
        "given for complex numbers (dotu and dotc need none)",
        undefined,
      );
    const sum = isSumming ? new (this.elementType(routine, "result"))(2) : undefined;
    const last = members.findLast(({ type }) => type.kind === "struct");
    const staging = new Staging(this.device);
    const args = members.map((member, i) => {
      const value = sum && member === last ? sum : given[i];
      const stage = (operand: unknown, isWritten: boolean): object =>
        staging.operand(
          `${routine}: ${member.name}`,
          operand,
          routine === "gemmHalves" ? undefined : this.elementType(routine, member.name),
          isWritten,
        );
      if (member.type.kind === "list") return toParam(value);
      if (member.type.kind !== "struct") return value;
      if (member.type.name === "weft_blas_complex") return toComplex(value);
      if (member.type.name !== "weft_ratio")
        return stage(value, member === last || WRITING_BOTH.test(routine));
      if (typeof value === "number") return { value };
      const { times, over, ...rest } = value as Exclude<BlasRatio, number>;
      return { ...rest, times: times && stage(times, false), over: over && stage(over, false) };
    });
    const { arrays, written } = staging;
    const routineCall = {
      name,
      blas: this.alive(this.address),
      args,
      arrays,
      written: [...written],
    };
    const results = await this.device.session.call("callBlas", this.device.handle, routineCall);
    for (const [index, array] of arrays.entries()) bytesOf(array).set(results[index] ?? []);
    if (!sum) return undefined;
    const [real = 0, imaginary = 0] = sum;
    return /^dot[uc]$/.test(routine) ? { real, imaginary } : real;
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_blas_destroy", this.address);
  }
}

for (const routine of Object.keys(routines)) {
  Object.defineProperty(Blas.prototype, routine, {
    async value(this: Blas, ...args: unknown[]) {
      return await this.perform(routine, args);
    },
  });
}
