// What the declarations mean, by the conventions of Weft's headers: `xs` with `x_count`, or a
// pointer before `size` or `count`, is a list; a parameter that points to something writable is an
// output; `user` and the host are no business of the caller's.
import type { Abi, CType, Layout, Member, Role, Scalar, Signature } from "../src/engine/c-types.js";
import { POINTER_SIZE, named, sizeOf } from "../src/engine/c-types.js";
import type { Headers, Variable } from "./headers.js";

const SCALARS: Record<string, Scalar> = {
  char: "i8",
  int8_t: "i8",
  uint8_t: "u8",
  uint16_t: "u16",
  int: "i32",
  int32_t: "i32",
  "unsigned int": "u32",
  uint32_t: "u32",
  size_t: "u32",
  int64_t: "i64",
  uint64_t: "u64",
  float: "f32",
  double: "f64",
};

const SPECIAL: Record<string, CType> = {
  void: { kind: "void" },
  _Bool: { kind: "bool" },
  weft_status: { kind: "status" },
  weft_shape: { kind: "shape" },
  weft_axes: { kind: "shape" },
  weft_tensor: { kind: "tensor" },
  weft_tokens: { kind: "tokens" },
  weft_writer: { kind: "writer" },
};

/** A string that the caller must give back. */
const OWNED_TEXT: CType = { kind: "handle", name: "text" };

/** Where the conventions do not tell. Each of these lists has a length that is no parameter. */
const UNCOUNTED_LISTS = new Set([
  "weft_blas_rotm.param",
  "weft_blas_rotmg.param",
  "weft_gradients.gradients",
  "weft_lm_inspection.attention",
  "weft_lm_inspection.hidden",
  "weft_lm_inspection.logits",
  "weft_onnx_trace.inputs",
  "weft_onnx_trace.outputs",
  "weft_split.parts",
  "weft_split.sizes",
]);
const ROLES: Record<string, Role> = {
  "weft_blas_rotg.a": "inout",
  "weft_blas_rotg.b": "inout",
  "weft_blas_rotmg.d1": "inout",
  "weft_blas_rotmg.d2": "inout",
  "weft_blas_rotmg.x1": "inout",
  "weft_lm_inspect.results": "sized",
  "weft_onnx_session_run_values.outputs": "sized",
};

/** Words of enum values that the command and config.json leave out too. */
const UNSPOKEN = /^error-|-(positions|norm)$/;

export function camelCase(name: string): string {
  return name.replace(/_([a-z0-9])/g, (_, letter: string) => letter.toUpperCase());
}

/** WEFT_PAD_EDGE is "edge": the words that all values start with are dropped. */
function valueNames(values: Map<string, number>): Record<string, number> {
  const names = [...values.keys()].map((name) => name.toLowerCase().split("_"));
  const [first = []] = names;
  let shared = 0;
  while (names.every((words) => words.length > shared + 1 && words[shared] === first[shared])) {
    shared++;
  }
  const numbers = [...values.values()];
  const spell = (words: string[]): string => words.slice(shared).join("-").replace(UNSPOKEN, "");
  return Object.fromEntries(names.map((words, i) => [spell(words), numbers[i] ?? 0]));
}

function countIndex(variables: Variable[], index: number): number {
  const name = variables[index]?.name ?? "";
  const spellings = [`${name.replace(/s$/, "")}_count`, `${name}_size`];
  const own = variables.findIndex((other) => spellings.includes(other.name));
  if (own >= 0) return own;
  const next = variables[index + 1];
  const counters =
    variables[index]?.type === "const char *" ? /^size$/ : /^(size|length|(file_)?count)$/;
  return next && counters.test(next.name) && next.type in SCALARS ? index + 1 : -1;
}

/** Describes functions, and gathers the structs and enums that they use. */
export class Describer {
  readonly abi: Abi = { enums: {}, structs: {}, functions: {} };

  constructor(private readonly headers: Headers) {}

  addFunction(name: string): void {
    const declared = this.headers.functions.get(name);
    if (!declared) throw new Error(`no header declares ${name}`);
    this.abi.functions[name] = {
      ...this.layOut(name, declared.parameters, true),
      result: this.parse(declared.result),
    };
  }

  /** The type that C spells as `spelling`. */
  parse(spelling: string): CType {
    const text = spelling.replace(/\b(const|struct|enum)\b/g, "").trim();
    const callback = /^(.+?)\(\*\)\((.*)\)$/.exec(text);
    if (callback) return { kind: "callback", signature: this.parseCallback(spelling) };
    const [, element, length] = /^(.+)\[(\d+)\]$/.exec(text) ?? [];
    if (element === "char") return { kind: "chars", length: Number(length) };
    if (element) return { kind: "array", of: this.parse(element), length: Number(length) };
    return text.endsWith("*") ? this.parsePointer(text.slice(0, -1).trim()) : this.parseName(text);
  }

  private parsePointer(target: string): CType {
    if (target === "char") return { kind: "string" };
    const { structs, enums } = this.headers;
    const isOpaque = /^(weft|wf)_\w+$/.test(target) && !structs.has(target) && !enums.has(target);
    if (target === "weft_host" || (isOpaque && !(target in SPECIAL))) {
      return { kind: "handle", name: target };
    }
    return { kind: "pointer", of: this.parse(target) };
  }

  private parseName(name: string): CType {
    const scalar = SCALARS[name];
    if (scalar) return { kind: "number", scalar };
    const values = this.headers.enums.get(name)?.values;
    if (values) this.abi.enums[name] ??= valueNames(values);
    const fields = this.headers.structs.get(name)?.fields;
    if (fields && !(name in this.abi.structs)) {
      this.abi.structs[name] = { size: 0, members: [] }; // a struct may point to its own kind
      this.abi.structs[name] = this.layOut(name, fields, false);
    }
    const alias = this.headers.aliases.get(name);
    if (name === "weft_axes" && alias) return this.parse(alias);
    if (SPECIAL[name]) return SPECIAL[name];
    if (fields?.length === 2 && fields[0]?.type.endsWith("]") && fields[1]?.name === "count") {
      return { kind: "bounded", name };
    }
    if (values ?? fields) return { kind: values ? "enum" : "struct", name };
    if (alias) return this.parse(alias);
    throw new Error(`the bindings do not know the type ${name}`);
  }

  private parseCallback(spelling: string): Signature {
    const [, result = "", list = ""] = /^(.+?)\(\*\)\((.*)\)$/.exec(spelling) ?? [];
    const parameters = list.split(", ").map((type, i) => ({
      name: type === "void *" ? "user" : `argument_${i}`,
      type,
      comment: "",
    }));
    return { ...this.layOut("", parameters, true), result: this.parse(result) };
  }

  private describe(owner: string, variables: Variable[], index: number, isCall: boolean): Member {
    const { name = "", type: spelling = "" } = variables[index] ?? {};
    const member: Member = {
      name: camelCase(name),
      type: this.parse(spelling),
      offset: 0,
      role: "in",
    };
    const { type } = member;
    if (name === "user") return { ...member, type: { kind: "hidden" }, role: "implied" };
    if (type.kind === "handle" && type.name === "weft_host") return { ...member, role: "implied" };
    if (spelling === "char *") return { ...member, type: OWNED_TEXT };
    if (spelling === "char **")
      return { ...member, type: { kind: "pointer", of: OWNED_TEXT }, role: "out" };
    if (type.kind === "writer" && isCall) return { ...member, role: "out" };
    if (type.kind !== "pointer" && type.kind !== "string") return member;

    const count = countIndex(variables, index);
    const isWritable = !/const( [\w ]+)? ?\*$/.test(spelling);
    const place = `${owner}.${name}`;
    if (UNCOUNTED_LISTS.has(place) || (type.kind === "pointer" && type.of.kind === "void")) {
      member.type = {
        kind: "list",
        of: type.kind === "pointer" ? type.of : type,
        room: isWritable,
      };
    }
    if (count >= 0 && !UNCOUNTED_LISTS.has(place)) {
      member.count = count;
      if (type.kind === "pointer") member.type = { kind: "list", of: type.of, room: isWritable };
    }
    if (isCall && isWritable) member.role = member.type.kind === "list" ? "sized" : "out";
    member.role = ROLES[place] ?? member.role;
    if (member.role === "sized" && type.kind === "pointer" && type.of.kind === "pointer") {
      member.type = { kind: "pointer", of: { kind: "list", of: type.of.of, room: false } };
    }
    return member;
  }

  private alignmentOf(type: CType): number {
    switch (type.kind) {
      case "array":
        return this.alignmentOf(type.of);
      case "chars":
        return 1;
      case "shape":
        return this.alignmentOf({ kind: "struct", name: "weft_shape" });
      case "struct":
      case "bounded":
        return this.alignmentOfAll(named(this.abi.structs, type.name).members);
      case "tokens":
      case "writer":
        return POINTER_SIZE;
      default:
        return sizeOf(type, this.abi.structs);
    }
  }

  private alignmentOfAll(members: Member[]): number {
    return Math.max(1, ...members.map((member) => this.alignmentOf(member.type)));
  }

  private layOut(owner: string, variables: Variable[], isCall: boolean): Layout {
    const roundUp = (size: number, unit: number): number => Math.ceil(size / unit) * unit;
    const members = variables.map((_, i) => this.describe(owner, variables, i, isCall));
    let size = 0;
    for (const member of members) {
      member.offset = roundUp(size, this.alignmentOf(member.type));
      size = member.offset + sizeOf(member.type, this.abi.structs);
      const count = members[member.count ?? -1];
      if (count) count.role = "implied";
    }
    return { size: roundUp(size, this.alignmentOfAll(members)), members };
  }
}
