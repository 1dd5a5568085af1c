// JavaScript values, checked and written as C's. What is undefined stays zero, the default.
import { WeftError } from "../error.js";
import { abi } from "../generated/abi.js";
import {
  type CType,
  type Layout,
  type Member,
  type Signature,
  POINTER_SIZE,
  named,
  sizeOf,
} from "./c-types.js";
import { type Fields, boundedParts, memberOf, read, signatureOf } from "./decode.js";
import { type Heap, Scope } from "./heap.js";
import { writeScalar, wrongValue } from "./scalars.js";

/** What the encoder needs of the library around it. */
export interface Surroundings {
  heap: Heap;
  /** The address of the `weft_host`. */
  host: number;
  /** Runs `work`, and gives the status of what it throws. */
  statusOf(work: () => unknown): number;
}

const utf8 = new TextEncoder();

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function joinBytes(chunks: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let filled = 0;
  for (const chunk of chunks) {
    whole.set(chunk, filled);
    filled += chunk.length;
  }
  return whole;
}

/** Writes the arguments of one call, and owns the memory that they point to. */
export class Encoder extends Scope {
  /** What C has given to the call's `weft_writer`. */
  readonly written: Uint8Array[] = [];

  constructor(private readonly around: Surroundings) {
    super(around.heap);
  }

  /** `values` has one for each member; `path` goes before their names in messages. */
  writeMembers(layout: Layout, base: number, values: unknown[], path = ""): void {
    layout.members.forEach((member, i) => {
      const length = this.writeMember(member, base + member.offset, values[i], path + member.name);
      const count = layout.members[member.count ?? -1];
      if (count)
        this.write(count.type, base + count.offset, length, `the length of ${member.name}`);
    });
  }

  private writeMember(member: Member, address: number, value: unknown, name: string): number {
    const { type, role } = member;
    if (role === "implied") {
      if (type.kind === "handle") this.around.heap.setWord(address, this.around.host);
      return 0;
    }
    if (type.kind === "writer") return this.write(type, address, this.written, name);
    const isOutput = role === "out" || (role === "sized" && typeof value === "number");
    if (isOutput && type.kind === "pointer") {
      this.around.heap.setWord(address, this.allocate(sizeOf(type.of, abi.structs)));
      return 0;
    }
    if (type.kind === "string" && member.count === undefined) {
      if (typeof value === "string" && value.includes("\0")) {
        throw new WeftError("argument", `${name} cannot hold the character U+0000`);
      }
    }
    return this.write(type, address, value, name);
  }

  /** Gives the length of a list or a string. */
  write(type: CType, address: number, value: unknown, name: string): number {
    if (value === undefined || value === null) return 0;
    const { heap } = this.around;
    switch (type.kind) {
      case "string":
        return this.writeString(address, value, name);
      case "list":
        return this.writeList(type, address, value, name);
      case "bool":
        if (typeof value !== "boolean") throw wrongValue(name, "true or false", value);
        heap.view.setUint8(address, Number(value));
        break;
      case "number":
        writeScalar(heap.view, address, type.scalar, value, name);
        break;
      case "enum":
        heap.setWord(address, enumValue(type.name, value, name));
        break;
      case "chars":
        if (typeof value !== "string" || utf8.encode(value).length >= type.length) {
          throw wrongValue(name, `a string of at most ${type.length - 1} bytes`, value);
        }
        utf8.encodeInto(value, heap.bytes(address, type.length - 1));
        break;
      case "array":
        if (!Array.isArray(value) || value.length > type.length) {
          throw wrongValue(name, `an array of at most ${type.length}`, value);
        }
        this.writeElements(type.of, address, value, name);
        break;
      case "shape":
      case "bounded":
        this.writeBounded(type, address, typeof value === "number" ? [value] : value, name);
        break;
      case "struct":
        this.writeStruct(type.name, address, value, name);
        break;
      case "pointer": {
        const target = this.allocate(sizeOf(type.of, abi.structs));
        this.write(type.of, target, value, name);
        heap.setWord(address, target);
        break;
      }
      case "writer":
        heap.setWord(address + memberOf("weft_writer", "write").offset, this.addWriter());
        break;
      case "callback":
        heap.setWord(address, this.addCallback(type.signature, value, name));
        break;
      default:
        if (typeof value !== "number") throw wrongValue(name, `a ${type.kind}`, value);
        heap.setWord(address, value);
    }
    return 0;
  }

  private writeString(address: number, value: unknown, name: string): number {
    const bytes = typeof value === "string" ? utf8.encode(value) : value;
    if (!(bytes instanceof Uint8Array)) throw wrongValue(name, "a string", value);
    this.around.heap.setWord(address, this.copy(bytes));
    return bytes.length;
  }

  private writeBounded(type: CType, address: number, values: unknown, name: string): void {
    const { list, count } = boundedParts(type);
    this.write(list.type, address + list.offset, values, name);
    this.write(count.type, address + count.offset, (values as unknown[]).length, name);
  }

  private writeElements(of: CType, address: number, values: unknown[], name: string): void {
    const size = sizeOf(of, abi.structs);
    for (const [i, value] of values.entries()) {
      if (value === undefined) throw wrongValue(`${name}[${i}]`, "given", value);
      this.write(of, address + i * size, value, `${name}[${i}]`);
    }
  }

  private writeList(
    type: CType & { kind: "list" },
    at: number,
    value: unknown,
    name: string,
  ): number {
    const { heap } = this.around;
    const size = sizeOf(type.of, abi.structs);
    if (type.room && typeof value === "number") {
      if (value > 0 || type.of.kind === "void") heap.setWord(at, this.allocate(value * size));
      return value;
    }
    if (ArrayBuffer.isView(value)) {
      heap.setWord(at, this.copy(bytesOf(value)));
      return value.byteLength / size;
    }
    if (!Array.isArray(value)) throw wrongValue(name, "an array", value);
    const first = this.allocate(value.length * size);
    this.writeElements(type.of, first, value, name);
    heap.setWord(at, first);
    return value.length;
  }

  writeStruct(struct: string, address: number, value: unknown, name: string): void {
    if (typeof value !== "object" || Array.isArray(value))
      throw wrongValue(name, "an object", value);
    const layout = named(abi.structs, struct);
    const known = layout.members.filter(({ role }) => role !== "implied").map((m) => m.name);
    const stranger = Object.keys(value ?? {}).find((key) => !known.includes(key));
    if (stranger !== undefined) {
      throw new WeftError("argument", `${name} has no "${stranger}"; it has ${known.join(", ")}`);
    }
    const values = layout.members.map((member) => (value as Fields)[member.name]);
    this.writeMembers(layout, address, values, `${name}.`);
  }

  private addWriter(): number {
    const keep = (bytes: number, size: number): number =>
      this.around.statusOf(() => this.written.push(this.around.heap.bytes(bytes, size).slice()));
    return this.addFunction(keep, signatureOf("weft_writer", "write"));
  }

  /** A callback gets JavaScript's values, and may change those that C lets it. A number is a
   * function pointer already. */
  private addCallback(signature: Signature, callback: unknown, name: string): number {
    const { members, result } = signature;
    if (typeof callback === "number") return callback;
    if (typeof callback !== "function") throw wrongValue(name, "a function", callback);
    const { heap } = this.around;
    const cell = this.allocate(POINTER_SIZE);
    const given = members.flatMap((member, i) =>
      member.role === "implied" ? [] : [{ member, i }],
    );
    const invoke = (raw: number[]): unknown => {
      const values = given.map(({ member, i }) => {
        if (member.type.kind === "number") return raw[i];
        heap.setWord(cell, raw[i] ?? 0);
        return read(heap, member.type, cell);
      });
      const answer = (callback as (...args: unknown[]) => unknown)(...values);
      given.forEach(({ member: { role, type }, i }, n) => {
        if (role === "out" && type.kind === "pointer")
          this.write(type.of, raw[i] ?? 0, values[n], name);
      });
      return answer;
    };
    const body = (...raw: number[]): number =>
      result.kind === "status" ? this.around.statusOf(() => invoke(raw)) : Number(invoke(raw));
    return this.addFunction(body, signature);
  }
}

export function enumValue(type: string, value: unknown, name: string): number {
  const values = named(abi.enums, type);
  if (typeof value === "string" && Object.hasOwn(values, value)) return named(values, value);
  const choices = Object.keys(values).map((choice) => `"${choice}"`);
  throw wrongValue(name, `one of ${choices.join(", ")}`, value);
}
