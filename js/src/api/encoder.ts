import type { Handle } from "../engine/c-types.js";
import { wrongValue } from "../engine/scalars.js";
import { blaming } from "../error.js";
import type * as C from "../generated/types.js";
import type { Device } from "./device.js";
import { type DownloadOptions, type Folder, FolderReader, loadResource, toText } from "./files.js";
import { TOKENIZER, withWeights } from "./lm/parts.js";
import { checkLoadOptions } from "./options.js";
import { Resource, abortable } from "./resource.js";
import type { Session } from "./session.js";

export type EncoderLoadOptions = DownloadOptions;

export interface EmbedOptions {
  /** The most texts at once. The default is 4096 tokens' worth. */
  batch?: number;
  /** In texts. */
  onProgress?: (done: number, total: number) => void;
  /** Gets the index of each text that is longer than the context, and so loses its end. */
  onTruncated?: (index: number) => void;
  signal?: AbortSignal;
}

interface Parts {
  encoder: Handle<"weft_encoder">;
  tokenizer: Handle<"weft_tokenizer">;
  config: C.EncoderConfig;
}

async function readConfig(session: Session, folder: FolderReader): Promise<C.EncoderConfig> {
  const files = [];
  for (let i = 0, name; (name = await session.call("weft_encoder_file_name", i)); i++) {
    const file = await (i === 0 ? folder.read(name) : folder.find(name));
    if (file) files.push({ name, json: await toText(file) });
  }
  return await blaming(folder.name, session.call("weft_encoder_import_config", files));
}

/** The small files come first, so that a model is refused before its weights are downloaded. */
async function loadParts(device: Device, folder: FolderReader): Promise<Parts> {
  const { session } = device;
  const config = await readConfig(session, folder);
  const { data } = await folder.read(TOKENIZER);
  const tokenizer = await blaming(TOKENIZER, session.call("weft_tokenizer_read", data));
  try {
    const encoder = await withWeights(session, folder, (files) =>
      session.call("weft_encoder_import", device.handle, config, files),
    );
    return { encoder, tokenizer, config };
  } catch (error) {
    session.tell("weft_tokenizer_destroy", tokenizer);
    throw error;
  }
}

/** A BERT-like model that turns texts into sentence embeddings. */
export class Encoder extends Resource {
  readonly config: C.EncoderConfig;
  readonly #parts: Parts;

  private constructor(
    readonly device: Device,
    parts: Parts,
  ) {
    super("encoder", device);
    this.#parts = parts;
    this.config = parts.config;
  }

  /** Loads a folder that Sentence Transformers or Transformers saved, or "owner/name" from the
   * Hugging Face hub, whose files are downloaded once. */
  static async load(
    device: Device,
    model: Folder,
    options: EncoderLoadOptions = {},
  ): Promise<Encoder> {
    checkLoadOptions(options);
    return await loadResource(options, async (watched) => {
      const folder = await FolderReader.open(model, watched);
      return new Encoder(device, await loadParts(device, folder));
    });
  }

  /** One embedding of `config.width` numbers for each text. */
  async embed(texts: readonly string[], options: EmbedOptions = {}): Promise<Float32Array[]> {
    const given: unknown = texts;
    const isText = (text: unknown): boolean => typeof text === "string" && !text.includes("\0");
    if (!Array.isArray(given) || !given.every(isText))
      throw wrongValue("texts", "an array of strings with no U+0000", texts);
    const { signal, ...rest } = options;
    const { encoder, tokenizer, config } = this.alive(this.#parts);
    const { session } = this.device;
    const all = await abortable(signal, () =>
      session.call(
        "weft_encoder_embed",
        encoder,
        tokenizer,
        texts,
        rest,
        texts.length * config.width,
      ),
    );
    return texts.map((_, i) => all.slice(i * config.width, (i + 1) * config.width));
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_encoder_destroy", this.#parts.encoder);
    this.device.session.tell("weft_tokenizer_destroy", this.#parts.tokenizer);
  }
}
