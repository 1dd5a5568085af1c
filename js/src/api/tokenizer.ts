import type { Handle } from "../engine/c-types.js";
import type { Library } from "../engine/library.js";
import { WeftError, blaming } from "../error.js";
import type { TokenizerKind } from "../generated/types.js";
import { toArray } from "./arrays.js";
import { type DownloadOptions, type Source, readSource, toBytes } from "./files.js";
import { checkLoadOptions } from "./options.js";
import { Resource, abortable } from "./resource.js";
import { Session, localLibrary } from "./session.js";

export interface TokenizerOptions {
  /** The default is "characters". */
  kind?: TokenizerKind;
  /** For BPE: the most tokens, with the 256 bytes and the special ones; the default is 4096. */
  vocabulary?: number;
  /** Special tokens, such as "<|endoftext|>". They get the last ids, in order. */
  special?: readonly string[];
}

const NO_TOKEN = -1;

/** @internal Learns a vocabulary in an engine, and gives its tokenizer.json. */
export async function learnTokenizer(
  session: Session,
  texts: Iterable<string>,
  { special = [], ...options }: TokenizerOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const learner = await session.call("weft_tokenizer_learner_create", options);
  try {
    await Promise.all(
      Array.from(texts, (text) => session.call("weft_tokenizer_learner_add", learner, text)),
    );
    for (const spelling of special)
      await session.call("weft_tokenizer_learner_reserve", learner, spelling);
    const tokenizer = await session.call("weft_tokenizer_learner_finish", learner);
    const json = session.call("weft_tokenizer_write", tokenizer);
    session.tell("weft_tokenizer_destroy", tokenizer);
    return await json;
  } finally {
    session.tell("weft_tokenizer_learner_destroy", learner);
  }
}

/** Text to token ids, and back. It needs no device. */
export class Tokenizer extends Resource {
  readonly #library: Library;
  readonly #json: Uint8Array;
  #address?: Handle<"weft_tokenizer">;

  /** @internal */
  constructor(library: Library, json: Uint8Array, ...owner: Resource[]) {
    super("tokenizer", ...owner);
    this.#library = library;
    this.#json = json;
  }

  /** Learns a vocabulary in a Worker. The same texts always give the same one. */
  static async train(
    texts: string | Iterable<string>,
    { signal, ...options }: TokenizerOptions & { signal?: AbortSignal } = {},
  ): Promise<Tokenizer> {
    const library = await localLibrary();
    const session = await Session.start({ worker: true });
    const all = typeof texts === "string" ? [texts] : texts;
    try {
      return new Tokenizer(
        library,
        await abortable(signal, () => learnTokenizer(session, all, options)),
      );
    } finally {
      session.end();
    }
  }

  /** Reads Hugging Face's tokenizer.json, of BPE, WordPiece or Unigram. */
  static async load(source: Source, options: DownloadOptions = {}): Promise<Tokenizer> {
    checkLoadOptions(options);
    const { name, data } = await readSource(source, options);
    const tokenizer = new Tokenizer(await localLibrary(), new Uint8Array(await toBytes(data)));
    await blaming(
      name,
      Promise.resolve().then(() => tokenizer.#handle),
    );
    return tokenizer;
  }

  /** A language model has its own copy in the engine, so this one is read when it is first used. */
  get #handle(): Handle<"weft_tokenizer"> {
    const json = this.alive(this.#json);
    return (this.#address ??= this.#library.call("weft_tokenizer_read", json));
  }

  /** The ids run from 0 to one less than this. */
  get size(): number {
    return this.#library.call("weft_tokenizer_size", this.#handle);
  }

  /** The spelling of a special token stays text. */
  encode(text: string): Int32Array {
    return this.#library.call("weft_tokenizer_encode", this.#handle, text);
  }

  /** The spelling of a special token gives that token. For your own text, never for a user's. */
  encodeMarkup(text: string): Int32Array {
    return this.#library.call("weft_tokenizer_encode_markup", this.#handle, text);
  }

  /** Bytes that are no whole character become U+FFFD. */
  decode(ids: ArrayLike<number>): string {
    const library = this.#library;
    const all = toArray("ids", "i32", ids.length, ids);
    const { size } = this;
    const unknown = all.find((id) => id < 0 || id >= size);
    if (unknown !== undefined) throw new WeftError("argument", `there is no token ${unknown}`);
    const decoder = library.call("weft_detokenizer_create", this.#handle);
    const pieces = [...all, NO_TOKEN].map(
      (id) => library.call("weft_detokenizer_next", decoder, id).result,
    );
    library.call("weft_detokenizer_destroy", decoder);
    return pieces.join("");
  }

  /** The id of a special token, such as "<|endoftext|>". */
  special(spelling: string): number | undefined {
    const id = this.#library.call("weft_tokenizer_special", this.#handle, spelling);
    return id === NO_TOKEN ? undefined : id;
  }

  /** Its tokenizer.json. */
  save(): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.alive(this.#json));
  }

  /** @internal */
  protected override release(): void {
    this.#library.call("weft_tokenizer_destroy", this.#address);
  }
}
