// C values in memory, read as JavaScript's.
import { abi } from "../generated/abi.js";
import { type CType, type Layout, type Member, type Signature, named, sizeOf } from "./c-types.js";
import type { Heap } from "./heap.js";
import { readScalar } from "./scalars.js";

export type Fields = Record<string, unknown>;

const TYPED_ARRAYS = { i32: Int32Array, f32: Float32Array, f64: Float64Array };

/** A layout's member, by its name in JavaScript. */
export function memberOf(struct: string, name: string): Member {
  const member = named(abi.structs, struct).members.find((other) => other.name === name);
  if (!member) throw new Error(`${struct} has no field "${name}"`);
  return member;
}

/** That of a field that holds a function. */
export function signatureOf(struct: string, name: string): Signature {
  const { type } = memberOf(struct, name);
  if (type.kind !== "callback") throw new Error(`${struct}.${name} is not a function`);
  return type.signature;
}

/** The members of a shape, or of a struct like it. */
export function boundedParts(type: CType): { list: Member; count: Member } {
  const { members } = named(abi.structs, "name" in type ? type.name : "weft_shape");
  const [first, second] = members as [Member, Member];
  return first.type.kind === "array"
    ? { list: first, count: second }
    : { list: second, count: first };
}

function readElements(heap: Heap, of: CType, address: number, length: number): unknown[] {
  const size = sizeOf(of, abi.structs);
  const elements = [];
  for (let i = 0; i < length; i++) elements.push(read(heap, of, address + i * size));
  return elements;
}

function readList(heap: Heap, of: CType, address: number, length: number): unknown {
  const bytes = heap.bytes(address, length * sizeOf(of, abi.structs));
  if (of.kind === "void") return bytes.slice();
  if (of.kind === "number" && of.scalar in TYPED_ARRAYS) {
    return new TYPED_ARRAYS[of.scalar as keyof typeof TYPED_ARRAYS](bytes.slice().buffer);
  }
  return readElements(heap, of, address, length);
}

/** `lengths` is the length of a list that has none in C, or those of a struct's lists. */
export function read(heap: Heap, type: CType, address: number, lengths?: unknown): unknown {
  switch (type.kind) {
    case "bool":
      return heap.view.getUint8(address) !== 0;
    case "number":
      return readScalar(heap.view, address, type.scalar);
    case "enum": {
      const values = named(abi.enums, type.name);
      return Object.keys(values).find((name) => values[name] === heap.word(address));
    }
    case "chars":
      return heap.string(address);
    case "array":
      return readElements(heap, type.of, address, type.length);
    case "struct":
      return readFields(heap, named(abi.structs, type.name), address, lengths as Fields);
    case "shape":
    case "bounded": {
      const { list, count } = boundedParts(type);
      const length = Math.max(read(heap, count.type, address + count.offset) as number, 0);
      return (read(heap, list.type, address + list.offset) as number[]).slice(0, length);
    }
    case "tokens": {
      // Whoever reads the list owns it.
      const { ids } = readStruct<{ ids: Int32Array }>(heap, "weft_tokens", address);
      heap.free(heap.word(address + memberOf("weft_tokens", "ids").offset));
      return ids;
    }
    case "list":
      return readList(heap, type.of, heap.word(address), Number(lengths ?? 0));
    case "pointer":
      return heap.word(address) ? read(heap, type.of, heap.word(address), lengths) : undefined;
    case "string":
      return heap.word(address) ? heap.string(heap.word(address), lengths as number) : undefined;
    case "handle":
    case "tensor":
      return heap.word(address) || undefined;
    default:
      return undefined;
  }
}

export function readMember(
  heap: Heap,
  layout: Layout,
  member: Member,
  base: number,
  lengths?: unknown,
): unknown {
  const count = layout.members[member.count ?? -1];
  if (count) lengths = read(heap, count.type, base + count.offset);
  return read(heap, member.type, base + member.offset, lengths);
}

function readFields(heap: Heap, layout: Layout, base: number, lengths?: Fields): Fields {
  const fields: Fields = {};
  for (const member of layout.members) {
    if (member.role === "implied") continue;
    const value = readMember(heap, layout, member, base, lengths?.[member.name]);
    if (value !== undefined) fields[member.name] = value;
  }
  return fields;
}

/** `leftOut` names fields that would be costly to copy. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters
export function readStruct<T>(
  heap: Heap,
  name: string,
  address: number,
  leftOut: string[] = [],
): T {
  const { size, members } = named(abi.structs, name);
  const hide = (member: Member): Member =>
    leftOut.includes(member.name) ? { ...member, role: "implied" } : member;
  return readFields(heap, { size, members: members.map(hide) }, address) as T;
}
