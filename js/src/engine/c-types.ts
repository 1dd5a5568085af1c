// How C declarations are described to the engine. scripts/generate.ts fills these in from the
// headers, with the layout of wasm32.

export type Scalar = "i8" | "u8" | "u16" | "i32" | "u32" | "i64" | "u64" | "f32" | "f64";

export type CType =
  | { kind: "void" | "bool" | "status" | "string" | "shape" | "tensor" | "tokens" | "writer" }
  /** A pointer that JavaScript never sets, such as `user`. */
  | { kind: "hidden" }
  | { kind: "number"; scalar: Scalar }
  | { kind: "enum" | "struct" | "handle"; name: string }
  /** A struct of an array and how much of it is used, which is a plain list in JavaScript. */
  | { kind: "bounded"; name: string }
  | { kind: "chars"; length: number }
  | { kind: "array"; of: CType; length: number }
  | { kind: "pointer"; of: CType }
  /** A pointer to several elements. With `room`, C fills them and JavaScript gives their number. */
  | { kind: "list"; of: CType; room: boolean }
  | { kind: "callback"; signature: Signature };

/** Who gives a member its value, and whether the value comes back after a call. */
export type Role =
  | "in"
  | "out"
  | "inout"
  /** An output whose length the caller gives. */
  | "sized"
  /** Follows from the others: the length of a list, the host, or nothing. */
  | "implied";

/** A field of a struct, or a parameter. Parameters are laid out as if they were fields. */
export interface Member {
  name: string;
  type: CType;
  offset: number;
  role: Role;
  /** The index of the member that holds the length of this list or string. */
  count?: number;
}

export interface Layout {
  size: number;
  members: Member[];
}

export interface Signature extends Layout {
  result: CType;
}

export interface Abi {
  enums: Record<string, Record<string, number>>;
  structs: Record<string, Layout>;
  functions: Record<string, Signature>;
}

/** The address of an opaque C object, such as a `weft_model`. */
export type Handle<Name extends string = string> = number & { readonly handleOf: Name };

export const POINTER_SIZE = 4;

export function sizeOf(type: CType, structs: Abi["structs"]): number {
  switch (type.kind) {
    case "void":
    case "bool":
      return 1;
    case "number":
      return Number(type.scalar.slice(1)) / 8;
    case "chars":
      return type.length;
    case "array":
      return type.length * sizeOf(type.of, structs);
    case "struct":
    case "bounded":
      return named(structs, type.name).size;
    case "shape":
    case "tokens":
    case "writer":
      return named(structs, `weft_${type.kind}`).size;
    default:
      return POINTER_SIZE;
  }
}

/** An entry that the generated tables must have. */
export function named<T>(table: Record<string, T>, name: string): T {
  const entry = table[name];
  if (entry === undefined) throw new Error(`the bindings have no "${name}"`);
  return entry;
}
