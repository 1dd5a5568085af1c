// A recognizer's characters. Of an inference.yml only one list of short scalars is needed, and a
// page that imports this package as a plain module can reach no YAML library.
import { WeftError } from "../error.js";

const LIST = /^ *character_dict: *\n((?: *- .*(?:\n|$))+)/m;

const ESCAPES: Record<string, string> = {
  t: "\t",
  _: "\u00a0",
  N: "\u0085",
  L: "\u2028",
  P: "\u2029",
};

function unescape(_: string, escape: string): string {
  return escape.length > 1
    ? String.fromCodePoint(parseInt(escape.slice(1), 16))
    : (ESCAPES[escape] ?? escape);
}

function scalarOf(spelling: string): string {
  const inner = spelling.slice(1, -1);
  if (/^'.*'$/s.test(spelling)) return inner.replaceAll("''", "'");
  if (!/^".*"$/s.test(spelling)) return spelling;
  return inner.replace(/\\(x\w{2}|u\w{4}|U\w{8}|.)/g, unescape);
}

/** @internal Gives one entry a line. */
export function dictionaryOf(name: string, contents: string): string {
  const text = contents.replaceAll("\r\n", "\n");
  if (!/\.ya?ml$/i.test(name) && !/^PostProcess:/m.test(text)) return text;
  const list = LIST.exec(text)?.[1];
  if (!list) throw new WeftError("format", `${name} has no list PostProcess.character_dict`);
  const items = list.split("\n").filter((line) => line !== "");
  return items.map((line) => `${scalarOf(line.replace(/^ *- +| +$/g, ""))}\n`).join("");
}
