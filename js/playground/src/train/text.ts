import { lmPresets } from "weft-gpu";
import { MEBIBYTE, characterCount, counted, whole } from "../format.js";
import { type NamedText, TextBox, readText } from "../text-box.js";
import { checkSize, siteFile } from "../transfer.js";
import { HELD_OUT_FRACTION } from "./training.js";

const MANUAL = "Weft's manual";
const TYPED = "the typed text";
const MAX_MEBIBYTES = 8;
const MOST_CHARACTERS = MAX_MEBIBYTES * MEBIBYTE;
/** With fewer, a model learns its text by heart. */
const ADVISED_CHARACTERS = 5000;
const WANTED = `Give plain text of ${whole(ADVISED_CHARACTERS)} to 8 million characters, such as a book`;

function noteOn({ name, text }: NamedText): string {
  const count = characterCount(text);
  const advice = count < ADVISED_CHARACTERS ? `, which is little to learn from. ${WANTED}` : "";
  return `${name}: ${counted(count, "character")}${advice}.`;
}

/** The text to learn from: a file, or else what was typed, or else Weft's manual. */
export class TrainingText extends TextBox {
  constructor() {
    super("text");
  }

  get name(): string {
    return this.#given?.name ?? MANUAL;
  }

  get #given(): NamedText | undefined {
    return this.file ?? (/\S/.test(this.typed) ? { name: TYPED, text: this.typed } : undefined);
  }

  is({ name, text }: NamedText): boolean {
    return this.#given ? this.#given.text === text : name === MANUAL;
  }

  /** Makes a run's text the present one. What was typed stays behind it. */
  show(source: NamedText): void {
    this.hold(undefined);
    if (!this.is(source)) this.hold(source, noteOn(source));
  }

  async take(file: File, signal: AbortSignal): Promise<void> {
    checkSize(file, MAX_MEBIBYTES, WANTED);
    const source = { name: file.name, text: await readText(file) };
    signal.throwIfAborted();
    if (!/\S/.test(source.text)) throw new Error(`the file is blank. ${WANTED}`);
    this.hold(source, noteOn(source));
  }

  /** Fails unless its length suits the preset. */
  async read(preset: string): Promise<NamedText> {
    const source = this.#given ?? {
      name: MANUAL,
      text: await (await siteFile("manual.txt", "the text to practise on")).text(),
    };
    const count = characterCount(source.text);
    const context = (await lmPresets())[preset]?.config.context ?? 0;
    const least = Math.ceil((context + 1) / (1 - HELD_OUT_FRACTION));
    if (count >= least && count <= MOST_CHARACTERS) return source;
    const limit = count < least ? `needs at least ${whole(least)}` : "cannot take so many";
    throw new Error(
      `the text has ${counted(count, "character")}, and this model ${limit}. ${WANTED}`,
    );
  }
}
