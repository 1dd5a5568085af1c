// Usage: generate.js HEADERS.i BUILD_FOLDER
// Writes src/generated/ from the preprocessed headers, and for the linker the list of exports and a
// file that checks each layout. It binds every op, every BLAS routine, and whatever else src/ names.
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Abi } from "../src/engine/c-types.js";
import { Describer, camelCase } from "./conventions.js";
import { type Headers, readHeaders } from "./headers.js";
import { Typings, typeName } from "./typings.js";

const NOTICE = "// Written by scripts/generate.ts from the C headers.\n";

/** A file that would not change keeps its time, so that nothing is built again. */
function update(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
}

/** The C names that the package's own source has in quotes. */
function namesInSource(): Set<string> {
  const files = readdirSync("src", { recursive: true, encoding: "utf8" });
  const source = files
    .filter((file) => file.endsWith(".ts") && !file.startsWith("generated"))
    .map((file) => readFileSync(join("src", file), "utf8"));
  return new Set(source.join("").match(/(?<=")(weft|wf)_\w+(?=")/g));
}

/** The ops that need no wrapper of their own: they give one tensor, and take no object or data. */
function plainOps(headers: Headers, wrapped: Set<string>): string[] {
  const isPlain = (type: string): boolean =>
    !type.endsWith("*") ||
    /^(weft_graph|const (char|weft_(tensor|init|\w+_options))) \*$/.test(type);
  return [...headers.functions.values()]
    .filter(
      ({ result, parameters }) =>
        result === "weft_tensor" && parameters.every((p) => isPlain(p.type)),
    )
    .map(({ name }) => name)
    .filter((name) => !wrapped.has(name) && !/^weft_(called_from|graph_fail)$/.test(name));
}

function routines(headers: Headers): string[] {
  return [...headers.functions.values()]
    .filter(({ parameters }) => parameters.some(({ type }) => /^weft_(vector|matrix)$/.test(type)))
    .map(({ name }) => name);
}

function layoutChecks(abi: Abi, headers: Headers): string {
  const checks = Object.entries(abi.structs).flatMap(([name, { size, members }]) => {
    const fields = headers.structs.get(name)?.fields ?? [];
    const isNested = [...headers.structs.values()].some((outer) =>
      outer.fields.some((field) => `${outer.name}_${field.name}` === name && field.type === name),
    );
    const offsets = members.map(
      (m, i) => `offsetof(${name}, ${fields[i]?.name ?? ""}) == ${m.offset}`,
    );
    return isNested ? [] : [`sizeof(${name}) == ${size}`, ...offsets];
  });
  return checks.map((check) => `_Static_assert(${check}, "${check}");\n`).join("");
}

function table(name: string, names: string[], prefix: string): string {
  const entries = names.map((full) => [camelCase(full.slice(prefix.length)), full]);
  const json = JSON.stringify(Object.fromEntries(entries));
  return `export const ${name}: Record<string, string> = ${json};\n`;
}

function main(input: string, build: string): void {
  const headers = readHeaders(input);
  const mentioned = namesInSource();
  const ops = plainOps(headers, mentioned);
  const blas = routines(headers);
  const describer = new Describer(headers);
  for (const name of [...mentioned, ...ops, ...blas].sort()) {
    if (headers.functions.has(name)) describer.addFunction(name);
    else if (headers.structs.has(name) || headers.enums.has(name)) describer.parse(name);
  }
  const { abi } = describer;
  const typings = new Typings(abi, headers);
  const isMethod = (op: string): boolean => abi.functions[op]?.members[0]?.type.kind === "tensor";
  const tensorOps = ops.filter(isMethod);
  const graphOps = ops.filter((op) => !isMethod(op));

  update(
    "src/generated/abi.ts",
    `${NOTICE}import type { Abi } from "../engine/c-types.js";\n\n` +
      `export const abi = JSON.parse(${JSON.stringify(JSON.stringify(abi))}) as Abi;\n` +
      table("tensorOps", tensorOps, "weft_") +
      table("graphOps", graphOps, "weft_") +
      table("routines", blas, "weft_blas_"),
  );
  update(
    "src/generated/types.ts",
    `${NOTICE}import type { BlasMatrix, BlasRatio, BlasVector } from "../api/blas.js";
import type { Shape, Sizes } from "../api/arrays.js";
import type { Operand, Tensor } from "../api/graph.js";
import type { Handle } from "../engine/c-types.js";

/** A struct of which any field, at any depth, may be left out. */
export type Given<T> = {
  [K in keyof T]?: T[K] extends ArrayLike<unknown> | number | boolean | undefined ? T[K] : Given<T[K]>;
};

${typings.types()}
export interface CFunctions {\n${typings.functions()}}\n
export interface TensorOps {\n${tensorOps.map((op) => typings.op(op)).join("")}}\n
export interface GraphOps {\n${graphOps.map((op) => typings.op(op)).join("")}}\n
export interface Routines {\n${blas.map((name) => typings.routine(name)).join("")}}\n`,
  );

  // The options and enums of ops are public, whichever there are.
  const used = ops.map((op) => typings.op(op)).join("");
  const opTypes = [...Object.keys(abi.enums), ...Object.keys(abi.structs)]
    .map(typeName)
    .filter((name) => name !== "Shape" && new RegExp(`: ${name}\\b`).test(used));
  update(
    "src/generated/op-types.ts",
    `${NOTICE}export type { ${opTypes.join(", ")} } from "./types.js";\n`,
  );

  const exports = Object.keys(abi.functions).map((name) => `-Wl,--export=${name}\n`);
  update(join(build, "exports.txt"), exports.join(""));
  update(join(build, "layouts.c"), `#include "headers.h"\n${layoutChecks(abi, headers)}`);
}

const [input = "", build = ""] = process.argv.slice(2);
main(input, build);
