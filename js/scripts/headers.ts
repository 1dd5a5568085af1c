// Reads the declarations of C headers from clang's syntax tree.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export interface Variable {
  name: string;
  type: string;
  comment: string;
}

export interface Declaration {
  name: string;
  comment: string;
}

export interface Headers {
  enums: Map<string, Declaration & { values: Map<string, number> }>;
  structs: Map<string, Declaration & { fields: Variable[] }>;
  functions: Map<string, Declaration & { result: string; parameters: Variable[] }>;
  /** What each other typedef stands for. */
  aliases: Map<string, string>;
}

interface Place {
  offset: number;
}

interface Node {
  id: string;
  kind: string;
  name?: string;
  value?: string;
  type?: { qualType: string };
  completeDefinition?: boolean;
  range: { begin: Place; end: Place };
  inner?: Node[];
}

function children(node: Node, kind: string): Node[] {
  return (node.inner ?? []).filter((child) => child.kind === kind);
}

function typeOf(node: Node): string {
  return node.type?.qualType ?? "";
}

/** The comment that ends a declaration's line, or else the one above it. With `shared`, that may
 * stand above several declarations with no blank line between them. */
function commentOf(source: string, node: Node, shared: boolean): string {
  const rest = source.slice(node.range.end.offset, node.range.end.offset + 400);
  let text = /^[^\n/]*\/\*([^]*?)\*\//.exec(rest)?.[1];
  if (text === undefined) {
    const lineStart = source.lastIndexOf("\n", node.range.begin.offset);
    const above = source.slice(source.lastIndexOf("\n\n", lineStart - 1), lineStart + 1);
    const comments = [...above.matchAll(/^ *\/\*((?:(?!\*\/)[^])*)\*\/\n/gm)];
    const last = comments.at(-1);
    if (last && (shared || last.index + last[0].length === above.length)) text = last[1];
  }
  return (text ?? "").replace(/\s*\n\s*\*?\s*/g, " ").trim();
}

function enumerators(node: Node): Map<string, number> {
  const values = new Map<string, number>();
  let next = 0;
  for (const constant of children(node, "EnumConstantDecl")) {
    const given = children(constant, "ConstantExpr")[0]?.value;
    if (given !== undefined) next = Number(given);
    values.set(constant.name ?? "", next++);
  }
  return values;
}

/** A struct with no name of its own is named after its field. */
function addStruct(headers: Headers, source: string, node: Node, name: string): void {
  const fields: Variable[] = [];
  let unnamed: Node | undefined;
  for (const child of node.inner ?? []) {
    if (child.kind === "RecordDecl" && child.completeDefinition) unnamed = child;
    if (child.kind !== "FieldDecl" || !child.name) continue;
    let type = typeOf(child);
    if (unnamed && type.includes("(unnamed")) {
      type = `${name}_${child.name}`;
      addStruct(headers, source, unnamed, type);
    }
    fields.push({ name: child.name, type, comment: commentOf(source, child, false) });
  }
  headers.structs.set(name, { name, fields, comment: commentOf(source, node, false) });
}

/** `path` is preprocessed, with its comments kept. */
export function readHeaders(path: string): Headers {
  const flags = ["--target=wasm32-wasi", "-fsyntax-only", "-Xclang", "-ast-dump=json"];
  const tree = execFileSync("zig", ["clang", ...flags, path], { maxBuffer: Infinity });
  const source = readFileSync(path, "latin1");
  const headers: Headers = {
    enums: new Map(),
    structs: new Map(),
    functions: new Map(),
    aliases: new Map(),
  };
  for (const node of (JSON.parse(tree.toString()) as Node).inner ?? []) {
    const name = node.name ?? "";
    if (!/^(weft|wf)_/.test(name)) continue;
    const comment = commentOf(source, node, node.kind === "FunctionDecl");
    if (node.kind === "EnumDecl") {
      headers.enums.set(name, { name, comment, values: enumerators(node) });
    } else if (node.kind === "RecordDecl" && node.completeDefinition) {
      addStruct(headers, source, node, name);
    } else if (node.kind === "TypedefDecl" && !typeOf(node).endsWith(` ${name}`)) {
      headers.aliases.set(name, typeOf(node));
    } else if (node.kind === "FunctionDecl") {
      const parameters = children(node, "ParmVarDecl").map((parameter) => ({
        name: parameter.name ?? "",
        type: typeOf(parameter),
        comment: "",
      }));
      const result = typeOf(node).slice(0, typeOf(node).indexOf("(")).trim();
      headers.functions.set(name, { name, comment, result, parameters });
    }
  }
  return headers;
}
