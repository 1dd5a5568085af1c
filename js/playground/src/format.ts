// Numbers and errors in words.
import { WeftError } from "weft-gpu";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const LAST_SINGLE_UNIT = 0xffff;

export const MEGABYTE = 1e6;
export const MEBIBYTE = 2 ** 20;
export const MILLISECONDS_A_SECOND = 1000;

export function whole(value: number): string {
  return WHOLE.format(value);
}

export function rounded(value: number): string {
  return ROUNDED.format(value);
}

export function megabytes(bytes: number): string {
  return `${rounded(bytes / MEGABYTE)} MB`;
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A string's length counts an emoji twice. */
export function characterCount(text: string): number {
  let count = 0;
  for (let i = 0; i < text.length; count++)
    i += (text.codePointAt(i) ?? 0) > LAST_SINGLE_UNIT ? 2 : 1;
  return count;
}

/** The name of the WebAssembly file whose absence is the cause, if one is. */
export function missingModule(error: unknown): string | undefined {
  if (!(error instanceof WeftError)) return undefined;
  return /^cannot load \S*?(\w+\.wasm)/.exec(error.message)?.[1];
}

export function messageOf(error: unknown): string {
  const file = missingModule(error);
  if (file) {
    const advice = "Check your connection; if that works, the site lacks the file";
    return `a part of Weft, the file ${file}, did not arrive from this site. ${advice}`;
  }
  return error instanceof Error ? error.message : String(error);
}

/** Weft's messages are clauses, in lower case and often with no full stop. */
export function sentence(clause: string): string {
  return clause.charAt(0).toUpperCase() + clause.slice(1).replace(/\.?$/, ".");
}
