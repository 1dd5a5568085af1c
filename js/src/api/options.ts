import { WeftError } from "../error.js";
import type { DownloadOptions } from "./files.js";

/** @internal Refuses a misspelt option where no C struct would. */
export function checkOptions<T extends object>(options: T, known: readonly (keyof T)[]): void {
  const stranger = Object.keys(options).find((key) => !known.includes(key as keyof T));
  if (stranger === undefined) return;
  throw new WeftError("argument", `options has no "${stranger}"; it has ${known.join(", ")}`);
}

/** @internal The same for a call that may download. */
export function checkLoadOptions<T extends DownloadOptions>(
  options: T,
  ...known: (keyof T)[]
): void {
  checkOptions(options, [...known, "signal", "onDownload", "hub", "token", "timeout"]);
}
