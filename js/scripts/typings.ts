// Writes the TypeScript declarations of what the bindings hold.
import type { Abi, CType, Member, Signature } from "../src/engine/c-types.js";
import { named } from "../src/engine/c-types.js";
import { camelCase } from "./conventions.js";
import type { Headers } from "./headers.js";

/** How a type is used: by JavaScript to give a value, or to get one. */
type Use = "give" | "get";

const TYPED_ARRAYS: Record<string, string> = {
  i32: "Int32Array",
  f32: "Float32Array",
  f64: "Float64Array",
};

/** Operands that may be left out. */
const OPTIONAL_TENSORS = new Set(["bias", "weights"]);

/** Initial values have no length in C, so JavaScript gives them where it can check them. */
const PRIVATE_FIELDS = new Set(["weft_init.data"]);

export function typeName(name: string): string {
  return camelCase(name.replace(/^(weft|wf)/, ""));
}

function documentation(comment: string, indent: string): string {
  const text = comment
    .replace(/\bweft_(?:blas_)?(\w+)/g, (_, name: string) => `\`${camelCase(name)}\``)
    .replace(/`\w+`/g, camelCase)
    .replace(/\bNULL\b/g, "null");
  return text ? `${indent}/** ${text} */\n` : "";
}

function isGiven(member: Member): boolean {
  return member.role !== "implied" && member.role !== "out";
}

export class Typings {
  /** The structs that C gives to JavaScript; all their fields are there. */
  private readonly results = new Set<string>();

  constructor(
    private readonly abi: Abi,
    private readonly headers: Headers,
  ) {
    for (const { members, result } of Object.values(abi.functions)) {
      this.noteResult(result);
      for (const member of members) if (member.role !== "in") this.noteResult(member.type);
    }
    for (const [name, { members }] of Object.entries(abi.structs)) {
      if (name.startsWith("wf_")) this.noteResult({ kind: "struct", name });
      for (const { type } of members) if (type.kind === "callback") this.noteResult(type);
    }
  }

  private noteResult(type: CType): void {
    if ("of" in type) this.noteResult(type.of);
    if (type.kind === "callback") type.signature.members.forEach((m) => this.noteResult(m.type));
    if (type.kind !== "struct" || this.results.has(type.name)) return;
    this.results.add(type.name);
    for (const member of named(this.abi.structs, type.name).members) this.noteResult(member.type);
  }

  private spell(type: CType, use: Use, tensor: string): string {
    const giving = use === "give";
    switch (type.kind) {
      case "void":
      case "status":
      case "hidden":
        return "void";
      case "bool":
        return "boolean";
      case "number":
        return "number";
      case "string":
      case "chars":
        return "string";
      case "shape":
        return giving ? "Sizes" : "Shape";
      case "bounded":
        return "readonly number[]";
      case "tensor":
        return tensor;
      case "tokens":
        return "Int32Array";
      case "writer":
        return "Uint8Array<ArrayBuffer>";
      case "enum":
        return typeName(type.name);
      case "handle":
        return `Handle<"${type.name}">`;
      case "struct":
        return giving && this.results.has(type.name)
          ? `Given<${typeName(type.name)}>`
          : typeName(type.name);
      case "pointer":
        return this.spell(type.of, use, tensor);
      case "array":
      case "list":
        return this.spellList(type, use, tensor);
      case "callback":
        return this.spellCallback(type.signature);
    }
  }

  private spellList(type: CType & { of: CType }, use: Use, tensor: string): string {
    const { of } = type;
    if (of.kind === "void") return use === "give" ? "ArrayBufferView" : "Uint8Array<ArrayBuffer>";
    const typed = type.kind === "list" && of.kind === "number" && TYPED_ARRAYS[of.scalar];
    if (typed) return use === "give" ? `${typed} | readonly number[]` : typed;
    return `readonly ${this.spell(of, use, tensor)}[]`;
  }

  private spellCallback({ members, result }: Signature): string {
    const parameters = members
      .filter((member) => member.role !== "implied")
      .map((member) => `${member.name}: ${this.spell(member.type, "get", "number")}`);
    return `(${parameters.join(", ")}) => ${this.spell(result, "give", "number")}`;
  }

  private field(struct: string, member: Member, index: number): string {
    if (member.role === "implied" || PRIVATE_FIELDS.has(`${struct}.${member.name}`)) return "";
    const comment = this.headers.structs.get(struct)?.fields[index]?.comment ?? "";
    const isResult = this.results.has(struct);
    const mayBeNull = member.type.kind === "string" && comment.includes("NULL");
    const type = isResult
      ? this.spell(member.type, "get", "number")
      : this.spell(member.type, "give", "Operand");
    const mark = isResult && !mayBeNull && member.type.kind !== "callback" ? "" : "?";
    return `${documentation(comment, "  ")}  ${member.name}${mark}: ${type};\n`;
  }

  /** Enums as unions of strings, and structs as interfaces. */
  types(): string {
    const enums = Object.entries(this.abi.enums).map(([name, values]) => {
      const union = Object.keys(values).map((value) => `"${value}"`);
      const comment = documentation(this.headers.enums.get(name)?.comment ?? "", "");
      return `${comment}export type ${typeName(name)} = ${union.join(" | ")};\n`;
    });
    const structs = Object.entries(this.abi.structs)
      .filter(([name]) => !/^weft_(shape|tokens|writer)$/.test(name))
      .map(([name, { members }]) => {
        const comment = documentation(this.headers.structs.get(name)?.comment ?? "", "");
        const fields = members.map((member, i) => this.field(name, member, i));
        return `${comment}export interface ${typeName(name)} {\n${fields.join("")}}\n`;
      });
    return [...enums, ...structs].join("\n");
  }

  private parameter(member: Member): string {
    const { type, role } = member;
    if (role === "sized") {
      const isStruct = type.kind === "pointer" && type.of.kind === "struct";
      return isStruct ? `Record<keyof ${this.spell(type, "get", "")}, number>` : "number";
    }
    const spelling = this.spell(type, "give", "number");
    if (type.kind === "string" && member.count !== undefined) return "string | Uint8Array | Blob";
    if (type.kind === "callback") return `(${spelling}) | undefined`;
    return /pointer|handle|list|string/.test(type.kind) ? `${spelling} | undefined` : spelling;
  }

  private result({ members, result }: Signature): string {
    const outputs = members
      .filter(({ role }) => role !== "in" && role !== "implied")
      .map(({ name, type }) => ({ name, type }));
    if (result.kind !== "void" && result.kind !== "status") {
      outputs.unshift({ name: "result", type: result });
    }
    const fields = outputs.map(({ name, type }) => `${name}: ${this.spell(type, "get", "number")}`);
    if (outputs.length > 1) return `{ ${fields.join("; ")} }`;
    return outputs[0] ? this.spell(outputs[0].type, "get", "number") : "void";
  }

  /** The members of an interface with the C functions, as the engine calls them. */
  functions(): string {
    const lines = Object.entries(this.abi.functions).map(([name, signature]) => {
      const given = signature.members.filter(isGiven);
      const parameters = given.map((member) => `${member.name}: ${this.parameter(member)}`);
      return `  ${name}(${parameters.join(", ")}): ${this.result(signature)};\n`;
    });
    return lines.join("");
  }

  private method(name: string, prefix: string, parameters: string[], result: string): string {
    const comment = documentation(this.headers.functions.get(name)?.comment ?? "", "  ");
    const method = camelCase(name.slice(prefix.length));
    return `${comment}  ${method}(${parameters.join(", ")}): ${result};\n`;
  }

  /** An op as a method of its first parameter, or of the graph if that is no tensor. Flags, options
   * and lists of axes may be left off its end. */
  op(name: string): string {
    const members = named(this.abi.functions, name).members.filter(isGiven);
    const given = /tensor|handle/.test(members[0]?.type.kind ?? "") ? members.slice(1) : members;
    const mayBeLeftOut = ({ type, name }: Member): boolean =>
      /bool|pointer/.test(type.kind) || name === "axes" || OPTIONAL_TENSORS.has(name);
    const parameters = given.map((member, i) => {
      const mark = given.slice(i).every(mayBeLeftOut) ? "?" : "";
      const tensor = member.type.kind === "list" ? "Tensor" : "Operand";
      const orNull = OPTIONAL_TENSORS.has(member.name) ? " | null" : "";
      return `${member.name}${mark}: ${this.spell(member.type, "give", tensor)}${orNull}`;
    });
    return this.method(name, "weft_", parameters, "Tensor");
  }

  /** A routine that sums has a second form, which gives the sum. */
  routine(name: string): string {
    const given = named(this.abi.functions, name).members.filter(isGiven).slice(1);
    const parameters = given.map(({ name, type }) => {
      if (type.kind !== "struct") return `${name}: ${this.spell(type, "give", "")}`;
      if (type.name === "weft_blas_complex") return `${name}: number | BlasComplex`;
      return `${name}: Blas${typeName(type.name)}`;
    });
    const sum = /_dot[uc]$/.test(name) ? "BlasComplex" : "number";
    const summing =
      given.at(-1)?.name === "result"
        ? this.method(name, "weft_blas_", parameters.slice(0, -1), `Promise<${sum}>`)
        : "";
    return summing + this.method(name, "weft_blas_", parameters, "Promise<void>");
  }
}
