// The `weft_host` of JavaScript: JSON.parse, RegExp and String.normalize.
import { WeftError, messageOf } from "../error.js";
import { abi } from "../generated/abi.js";
import { named } from "./c-types.js";
import { memberOf, signatureOf } from "./decode.js";
import { enumValue } from "./encode.js";
import type { Heap, RawFunction } from "./heap.js";
import type { Instance } from "./instance.js";

/** As deep as the native parser goes. */
const MOST_JSON_DEPTH = 2048;
const MOST_BYTES_A_UNIT = 3; // of UTF-8, for one of UTF-16

const encoder = new TextEncoder();
const strictDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Shows each value of a document to C, in one block of memory that is used again and again. */
class JsonWalker {
  private readonly structSize = named(abi.structs, "weft_json_value").size;
  private readonly at = Object.fromEntries(
    named(abi.structs, "weft_json_value").members.map(({ name, offset }) => [name, offset]),
  ) as Record<"kind" | "key" | "number" | "string" | "size", number>;
  private block = 0;
  private room = 0;

  constructor(
    private readonly heap: Heap,
    private readonly visit: (value: number) => number,
  ) {}

  release(): void {
    this.heap.free(this.block);
    this.block = 0;
  }

  walk(value: unknown, key: string | undefined, depth: number): number {
    if (depth > MOST_JSON_DEPTH) throw new WeftError("format", "bad JSON: it is nested too deeply");
    const isContainer = typeof value === "object" && value !== null;
    const entries = isContainer ? Object.entries(value) : [];
    let status = this.visit(this.describe(value, key, entries.length));
    for (const [name, inner] of entries) {
      status ||= this.walk(inner, Array.isArray(value) ? undefined : name, depth + 1);
    }
    return status;
  }

  private describe(value: unknown, key: string | undefined, count: number): number {
    const { heap, at } = this;
    const text = typeof value === "string" ? value : "";
    const needed = this.structSize + MOST_BYTES_A_UNIT * (text.length + (key?.length ?? 0)) + 2;
    if (needed > this.room) {
      this.release();
      this.block = heap.allocate((this.room = 2 * needed));
    }
    const { block } = this;
    const put = (string: string, address: number): number => {
      const bytes = heap.bytes(address, block + this.room - address);
      const { written } = encoder.encodeInto(string, bytes);
      bytes[written] = 0;
      return written;
    };
    const textAddress = block + this.structSize;
    const size = put(text, textAddress);
    if (key !== undefined) put(key, textAddress + size + 1);

    const type = typeof value === "boolean" ? "bool" : typeof value;
    const kind = value === null ? "null" : Array.isArray(value) ? "array" : type;
    heap.setWord(block + at.kind, enumValue("weft_json_kind", kind, "kind"));
    heap.setWord(block + at.key, key === undefined ? 0 : textAddress + size + 1);
    heap.view.setFloat64(block + at.number, /bool|number/.test(kind) ? Number(value) : 0, true);
    heap.setWord(block + at.string, kind === "string" ? textAddress : 0);
    heap.setWord(block + at.size, size + count);
    return block;
  }
}

function parseJson(heap: Heap, bytes: Uint8Array, visit: (value: number) => number): number {
  let document: unknown;
  try {
    document = JSON.parse(strictDecoder.decode(bytes));
  } catch (error) {
    throw new WeftError("format", `bad JSON: ${messageOf(error)}`);
  }
  const walker = new JsonWalker(heap, visit);
  try {
    return walker.walk(document, undefined, 0);
  } finally {
    walker.release();
  }
}

/** RegExp has no \X, so a segmenter finds grapheme clusters. */
type Pattern = RegExp | Intl.Segmenter;

function* matchesOf(pattern: Pattern, text: string): Generator<[index: number, match: string]> {
  if (pattern instanceof RegExp)
    for (const { index, 0: match } of text.matchAll(pattern)) yield [index, match];
  else for (const { index, segment } of pattern.segment(text)) yield [index, segment];
}

/** Tokenizers match contractions with (?i:'s|'t), which only the latest engines know. */
function compileRegex(pattern: string): Pattern {
  if (pattern === "\\X") return new Intl.Segmenter();
  const foldings: Record<string, string> = { s: "\u017f", k: "\u212a" };
  const anyCase = (letter: string): string =>
    `[${letter}${letter.toUpperCase()}${foldings[letter] ?? ""}]`;
  const portable = pattern.replace(
    /\(\?i:([a-z'|]*)\)/g,
    (_, words: string) => `(?:${words.replace(/[a-z]/g, anyCase)})`,
  );
  try {
    return new RegExp(portable, "gu");
  } catch (error) {
    throw new WeftError("format", `cannot compile a regular expression: ${messageOf(error)}`);
  }
}

/** Visits each match by its place in UTF-8. */
function matchRegex(regex: Pattern, text: string, visit: RawFunction): number {
  let [unit, byte] = [0, 0];
  const advanceTo = (end: number): number => {
    for (; unit < end; unit++) {
      const code = text.charCodeAt(unit);
      const isSurrogate = code >= 0xd800 && code <= 0xdfff; // half of four bytes
      byte += code < 0x80 ? 1 : code < 0x800 || isSurrogate ? 2 : 3;
    }
    return byte;
  };
  for (const [index, match] of matchesOf(regex, text)) {
    const status = match ? visit(advanceTo(index), advanceTo(index + match.length)) : 0;
    if (status !== 0) return status;
  }
  return 0;
}

/** In the order of weft_text_form. On its own, toLowerCase gives a word's last sigma another form. */
const TEXT_FORMS: readonly ((text: string) => string)[] = [
  ...["NFC", "NFD", "NFKC", "NFKD"].map((form) => (text: string) => text.normalize(form)),
  (text) => text.replaceAll("Σ", "σ").toLowerCase(),
  (text) => text.toUpperCase(),
];

function visitText(heap: Heap, text: string, visit: RawFunction): number {
  const bytes = encoder.encode(text);
  const address = heap.allocate(bytes.length + 1);
  try {
    heap.bytes(address, bytes.length).set(bytes);
    return visit(address, bytes.length);
  } finally {
    heap.free(address);
  }
}

/** Gives the address of a host that lasts as long as the instance. */
export function createHost(instance: Instance): number {
  const { heap } = instance;
  const host = heap.allocate(named(abi.structs, "weft_host").size);
  const add = (field: string, body: RawFunction): void => {
    const guarded: RawFunction = (...args) => {
      try {
        return body(...args);
      } catch (error) {
        return instance.fail(error, "memory");
      }
    };
    const pointer = heap.addFunction(guarded, signatureOf("weft_host", field));
    heap.setWord(host + memberOf("weft_host", field).offset, pointer);
  };

  const regexes = new Map<number, Pattern>();
  let latest = 0;
  add("parseJson", (text, size, visit, state) =>
    parseJson(heap, heap.bytes(text, size), (value) => heap.functionAt(visit)(value, state)),
  );
  add("compileRegex", (pattern, result) => {
    regexes.set(++latest, compileRegex(heap.string(pattern)));
    heap.setWord(result, latest);
    return 0;
  });
  add("matchRegex", (id, text, size, visit, state) => {
    const take = heap.functionAt(visit);
    const regex = regexes.get(id);
    if (!regex) throw new WeftError("argument", "the regular expression has been freed");
    return matchRegex(regex, heap.string(text, size), (start, end) => take(start, end, state));
  });
  add("freeRegex", (id) => Number(regexes.delete(id)));
  add("normalize", (form, text, size, visit, state) => {
    const take = heap.functionAt(visit);
    const change = TEXT_FORMS[form];
    if (!change) throw new WeftError("argument", `there is no form of text ${form}`);
    return visitText(heap, change(heap.string(text, size)), (at, count) => take(at, count, state));
  });
  add("localTime", () => Date.now() / 1000 - new Date().getTimezoneOffset() * 60);
  return host;
}
