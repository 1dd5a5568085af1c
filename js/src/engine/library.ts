// libweft's functions, called with JavaScript's values. A status becomes an exception, and the
// outputs become the result: the only one as it is, or several as an object.
import { abi } from "../generated/abi.js";
import type { CFunctions } from "../generated/types.js";
import { type CType, type Signature, named, sizeOf } from "./c-types.js";
import { type Fields, read, readMember } from "./decode.js";
import { Encoder, type Surroundings, joinBytes } from "./encode.js";
import { createHost } from "./host.js";
import { Instance, type RawArgument } from "./instance.js";
import { wrongValue } from "./scalars.js";

interface Call {
  name: string;
  signature: Signature;
  encoder: Encoder;
  /** One for each parameter. */
  values: unknown[];
  /** Where the parameters are laid out, and after them the result. */
  frame: number;
}

const WIDEST_SCALAR = 8;

/** In wasm32's C interface, these travel by their address. */
function isAggregate(type: CType): boolean {
  return type.kind === "struct" || type.kind === "shape" || type.kind === "writer";
}

/** Whether a function ends the life of its first argument. */
export function isDestroyer(name: string): boolean {
  return /_(destroy|close|free_listing)$/.test(name);
}

function resultOffset(signature: Signature): number {
  return Math.ceil(signature.size / WIDEST_SCALAR) * WIDEST_SCALAR;
}

export class Library extends Instance implements Surroundings {
  private hostAddress = 0;
  /** An object may keep pointers into the arguments that made it, so they last as long as it. */
  private readonly kept = new Map<number, Encoder>();

  get host(): number {
    return (this.hostAddress ||= createHost(this));
  }

  statusOf(work: () => unknown): number {
    try {
      work();
      return 0;
    } catch (error) {
      return this.fail(error, "memory");
    }
  }

  /** For a function that never waits for the device. */
  call<Name extends keyof CFunctions>(
    name: Name,
    ...args: Parameters<CFunctions[Name]>
  ): ReturnType<CFunctions[Name]> {
    return this.callByName(name, args) as ReturnType<CFunctions[Name]>;
  }

  callByName(name: string, args: unknown[]): unknown {
    const encoder = new Encoder(this);
    try {
      const call = this.prepare(name, args, encoder);
      return this.finish(call, this.raw(name, ...this.rawArguments(call)));
    } catch (error) {
      encoder.release();
      throw error;
    }
  }

  async callWaiting(name: string, args: unknown[]): Promise<unknown> {
    const encoder = new Encoder(this);
    try {
      const call = this.prepare(name, args, encoder);
      return this.finish(call, await this.rawWaiting(name, ...this.rawArguments(call)));
    } catch (error) {
      encoder.release();
      throw error;
    }
  }

  private prepare(name: string, args: unknown[], encoder: Encoder): Call {
    const signature = named(abi.functions, name);
    let next = 0;
    const values = signature.members.map(({ name, role, type }) => {
      if (role === "implied" || role === "out") return undefined;
      const value = args[next++];
      const isRequired = type.kind === "number" || type.kind === "enum";
      if (value === undefined && isRequired) throw wrongValue(name, "given", value);
      return value;
    });
    const resultSize = Math.max(sizeOf(signature.result, abi.structs), WIDEST_SCALAR);
    const frame = encoder.allocate(resultOffset(signature) + resultSize);
    encoder.writeMembers(signature, frame, values);
    return { name, signature, encoder, values, frame };
  }

  private rawArguments({ signature, frame }: Call): RawArgument[] {
    const { view } = this.heap;
    const raw = signature.members.map(({ type, offset }) => {
      const address = frame + offset;
      if (isAggregate(type)) return address;
      if (type.kind === "bool") return view.getUint8(address);
      if (type.kind !== "number") return view.getUint32(address, true);
      if (/^[iu]64$/.test(type.scalar)) return view.getBigInt64(address, true);
      return read(this.heap, type, address) as number;
    });
    return isAggregate(signature.result) ? [frame + resultOffset(signature), ...raw] : raw;
  }

  private readResult({ signature, frame }: Call, raw: RawArgument, size: unknown): unknown {
    const type = signature.result;
    if (type.kind === "number" && type.scalar.startsWith("f")) return raw;
    const address = frame + resultOffset(signature);
    if (!isAggregate(type)) this.heap.view.setBigInt64(address, BigInt(raw), true);
    return read(this.heap, type, address, size);
  }

  private finish(call: Call, raw: RawArgument | undefined): unknown {
    const { name, signature, encoder, values, frame } = call;
    if (signature.result.kind === "status") this.check(raw);
    const outputs: Fields = {};
    let made: unknown;
    signature.members.forEach((member, i) => {
      const { role, type } = member;
      if (role === "in" || role === "implied") return;
      outputs[member.name] =
        type.kind === "writer"
          ? joinBytes(encoder.written.splice(0))
          : readMember(this.heap, signature, member, frame, values[i]);
      if (type.kind === "pointer" && type.of.kind === "handle") made = outputs[member.name];
    });
    if (signature.result.kind !== "status" && signature.result.kind !== "void") {
      outputs.result = this.readResult(call, raw ?? 0, outputs.size);
    }
    if (typeof made === "number") this.kept.set(made, encoder);
    else encoder.release();
    if (isDestroyer(name)) {
      this.kept.get(values[0] as number)?.release();
      this.kept.delete(values[0] as number);
    }
    const results = Object.values(outputs);
    return results.length > 1 ? outputs : results[0];
  }
}
