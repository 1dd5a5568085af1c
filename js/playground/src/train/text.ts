import { find } from "../dom.js";
import { counted } from "../format.js";
import { Status } from "../status.js";
import { type FileTaker, connectChooser } from "../transfer.js";

/** A text area lays out all that it holds, so it gets only the start of a file. */
const PREVIEW_CHARACTERS = 2000;

function decode(bytes: ArrayBuffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("this is not UTF-8 text; save it as plain text in UTF-8");
  }
}

/** The text to learn from: a file, or else what was typed, or else Weft's manual. */
export class TrainingText implements FileTaker {
  readonly status = new Status("text-note");
  readonly maxMebibytes = 8;
  readonly #area = find("text", HTMLTextAreaElement);
  readonly #remove = find("text-remove", HTMLButtonElement);
  /** `typed` is what its preview took the place of. */
  #file?: { text: string; typed: string };

  constructor() {
    connectChooser("text", this);
    this.#remove.addEventListener("click", () => this.#removeFile());
    this.#area.addEventListener("input", () => this.status.done());
  }

  async take(file: File, signal: AbortSignal): Promise<void> {
    const text = decode(await file.arrayBuffer()).replace(/\r\n?/g, "\n");
    signal.throwIfAborted();
    if (text.includes("\0")) throw new Error("this is binary, not text");
    if (!/\S/.test(text)) throw new Error("the file holds no text");
    this.#file = { text, typed: this.#file?.typed ?? this.#area.value };
    this.#fill(text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS)}…` : text);
    this.status.done(`${file.name}: ${counted(text.length, "character")}`);
  }

  async read(): Promise<string> {
    const given = this.#file?.text ?? this.#area.value;
    if (/\S/.test(given)) return given;
    const response = await fetch("manual.txt");
    if (!response.ok) throw new Error(`cannot load the manual: HTTP status ${response.status}`);
    return await response.text();
  }

  #removeFile(): void {
    const typed = this.#file?.typed ?? "";
    this.#file = undefined;
    this.#fill(typed);
    this.status.done();
    this.#area.focus();
  }

  #fill(text: string): void {
    this.#area.value = text;
    this.#area.readOnly = this.#file !== undefined;
    this.#remove.hidden = this.#file === undefined;
  }
}
