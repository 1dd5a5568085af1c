// What the package's declarations export. As a program, this writes released-exports.txt anew.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const ENTRY = fileURLToPath(new URL("../dist/index.d.ts", import.meta.url));

/** Those of an object that the package declares, or the strings of a union. */
function membersOf(type) {
  if (type.isUnion()) return type.types.filter((t) => t.isStringLiteral()).map((t) => t.value);
  const isPublic = (declaration) =>
    !declaration.getSourceFile().fileName.includes("/typescript/lib/") &&
    !(ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier);
  return type
    .getProperties()
    .filter(({ name, declarations }) => /^[a-z]\w*$/i.test(name) && declarations?.every(isPublic))
    .map(({ name }) => name);
}

/** By name: whether it is a "value" or a "type" alone, and its members. A static one starts with ".". */
export function listExports() {
  const program = ts.createProgram([ENTRY], {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2022,
    types: [],
  });
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(
    checker.getSymbolAtLocation(program.getSourceFile(ENTRY)),
  );
  const describe = (alias) => {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    const isClass = symbol.flags & ts.SymbolFlags.Class;
    const isValue =
      symbol.flags & ts.SymbolFlags.Value && !ts.isTypeOnlyExportDeclaration(alias.declarations[0]);
    const statics = isClass ? membersOf(checker.getTypeOfSymbol(symbol)) : [];
    const members = [
      ...statics.map((name) => `.${name}`),
      ...membersOf(checker.getDeclaredTypeOfSymbol(symbol)),
    ];
    return [alias.name, { kind: isValue ? "value" : "type", members: members.sort() }];
  };
  return new Map(exported.map(describe).sort(([a], [b]) => (a < b ? -1 : 1)));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const lines = [...listExports()].map(
    ([name, { kind, members }]) => `${[kind, name, ...members].join(" ")}\n`,
  );
  writeFileSync(new URL("released-exports.txt", import.meta.url), lines.join(""));
}
