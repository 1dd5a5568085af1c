import { find, onClick, show } from "./dom.js";
import { Status } from "./status.js";
import { Shelf } from "./storage.js";

/** A text area lays out all that it holds, so it gets only the start of a file. */
const PREVIEW = /^.{0,2000}/su;
const UTF_16_MARKS: Partial<Record<string, string>> = {
  "255,254": "utf-16le",
  "254,255": "utf-16be",
};
const MARK_BYTES = 2;

const drafts = new Shelf<string>("drafts");

export interface NamedText {
  name: string;
  text: string;
}

/** Reads a file as the command does: as UTF-8, or as UTF-16 if it starts with that mark. */
export async function readText(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = UTF_16_MARKS[String(bytes.subarray(0, MARK_BYTES))] ?? "utf-8";
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text.replace(/\r\n?/g, "\n");
  } catch {
    // It gets the same advice as a binary file.
  }
  throw new Error(
    "this is not plain text in UTF-8. Save it again as a .txt file with that encoding",
  );
}

/** The text area "ID", which shows what was typed or else the start of a file. What was typed
 * outlasts a reload. */
export class TextBox {
  /** For notes on the text, and the troubles of files. */
  readonly status: Status;
  /** Resolves when what was typed on an earlier visit is back. */
  readonly restored: Promise<void>;
  onChange = (): void => undefined;
  readonly #area: HTMLTextAreaElement;
  readonly #remove: HTMLButtonElement;
  #typed: string;
  #file?: NamedText;

  constructor(id: string) {
    this.status = new Status(`${id}-note`);
    this.#area = find(id, HTMLTextAreaElement);
    this.#remove = onClick(`${id}-remove`, () => this.hold(undefined));
    this.#typed = this.#area.value = this.#area.defaultValue;
    this.#area.addEventListener("input", () => {
      this.#typed = this.#area.value;
      drafts.put(id, this.#typed).catch(() => undefined); // it is still in the page
      this.status.done();
      this.onChange();
    });
    this.restored = drafts.get(id).then((draft) => {
      if (draft === undefined || this.#typed !== this.#area.defaultValue) return;
      this.#typed = draft;
      if (!this.#file) this.hold(undefined);
    });
  }

  get typed(): string {
    return this.#typed;
  }

  get file(): NamedText | undefined {
    return this.#file;
  }

  /** Shows a file in place of what was typed, or with none brings that back. */
  hold(file: NamedText | undefined, note = ""): void {
    const start = PREVIEW.exec(file?.text ?? "")?.[0] ?? "";
    this.#file = file;
    this.#area.value = file ? start + (start.length < file.text.length ? "…" : "") : this.#typed;
    this.#area.readOnly = file !== undefined;
    show(this.#remove, file !== undefined, this.#area);
    this.status.done(note);
    this.onChange();
  }
}
