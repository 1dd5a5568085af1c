import type { Handle } from "../../engine/c-types.js";
import type { Library } from "../../engine/library.js";
import { WeftError } from "../../error.js";
import type * as C from "../../generated/types.js";
import type { TensorData, Values } from "../arrays.js";
import { Adapters } from "./adapters.js";
import { type ChatMessage, type TemplateOptions, toChat } from "./chat.js";
import { Context, type ContextOptions } from "./context.js";
import { Corpus, type RunData } from "./corpus.js";
import type { Device } from "../device.js";
import { type Files, type Folder, loadResource } from "../files.js";
import {
  type ChatOptions,
  type GenerateOptions,
  type Prompt,
  askForReply,
  toIds,
  withGenerateOptions,
} from "./generation.js";
import {
  CHECKPOINT,
  CONFIG,
  type LmParts,
  TOKENIZER,
  listNames,
  releaseParts,
  saveOrigin,
} from "./parts.js";
import type { GgufSource } from "./gguf.js";
import { type LmLoadOptions, loadParts } from "./load.js";
import { checkLoadOptions } from "../options.js";
import { Resource, abortable } from "../resource.js";
import { localLibrary } from "../session.js";
import { stream } from "./stream.js";
import { Tokenizer } from "../tokenizer.js";
import { findVariable, readVariable, writeVariable } from "../variables.js";

export interface EvaluateOptions extends Omit<C.LmEvaluateOptions, "tokenizer" | "onProgress"> {
  /** In batches. */
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

/** What the decoder computes for `count` tokens. */
export interface Inspection {
  /** [count, vocabulary] */
  logits: Float32Array;
  /** [layers + 1, count, width]: each block's input, and the last norm's output. */
  hidden: Float32Array;
  /** [layers, heads, count, count]: each query's weights over the keys. */
  attention: Float32Array;
}

/** A GPT-style decoder with its tokenizer. Load one, or train one with a `Run`. */
export class LanguageModel extends Resource {
  readonly config: C.LmConfig;
  readonly parameterCount: number;
  /** It lasts as long as the model. */
  readonly tokenizer: Tokenizer;
  /** Its LoRA adapters. */
  readonly adapters: Adapters = new Adapters(this);
  readonly #parts: LmParts;
  readonly #tokenizerJson: Uint8Array;

  /** @internal */
  constructor(
    readonly device: Device,
    library: Library,
    parts: LmParts,
  ) {
    super("language model", device);
    this.#parts = parts;
    this.#tokenizerJson = parts.tokenizerJson;
    this.config = parts.config;
    this.parameterCount = parts.parameterCount;
    this.tokenizer = new Tokenizer(library, parts.tokenizerJson, this);
  }

  /** Loads the folder of a run, one that Transformers saved, "owner/name" from the Hugging Face
   * hub, whose files are downloaded once, or a GGUF file. */
  static async load(
    device: Device,
    model: Folder | GgufSource,
    options: LmLoadOptions = {},
  ): Promise<LanguageModel> {
    checkLoadOptions(options, "weights", "quantize", "base");
    return await loadResource(options, async (watched) => {
      const library = await localLibrary();
      return new LanguageModel(device, library, await loadParts(device, model, watched));
    });
  }

  /** @internal */
  get parts(): LmParts {
    return this.alive(this.#parts);
  }

  /** Goes on from a text or from ids, a token at a time. With no prompt it starts after a line
   * break. Leaving the loop stops it. The device does nothing else until it has ended. */
  generate(
    prompt: Prompt = "",
    options: GenerateOptions = {},
  ): AsyncGenerator<C.LmToken, void, undefined> {
    const { signal, ...rest } = options;
    return stream(signal, (emit) => this.#generate(prompt, rest, emit));
  }

  /** The assistant's reply to a conversation, by the model's chat template. No message's text can
   * open or close a message. The oldest turns are left out where the reply would have no room. */
  chat(
    messages: readonly ChatMessage[],
    options: ChatOptions = {},
  ): AsyncGenerator<C.LmToken, void, undefined> {
    const { signal, ...rest } = options;
    return stream(signal, async (emit) => {
      await this.#generate(...(await askForReply(this, messages, rest)), emit);
    });
  }

  /** A KV cache that lasts, for sequences that are decoded as one batch. */
  async createContext(options: ContextOptions = {}): Promise<Context> {
    const { lm, tokenizer } = this.parts;
    const { session } = this.device;
    return new Context(this, await session.call("weft_lm_context_create", lm, tokenizer, options));
  }

  /** The text that the chat template makes of a conversation, as Transformers renders it. */
  async renderChat(
    messages: readonly ChatMessage[],
    {
      addGenerationPrompt = false,
      ...options
    }: TemplateOptions & { addGenerationPrompt?: boolean } = {},
  ): Promise<string> {
    const chat = toChat(messages, options);
    const { session } = this.device;
    const text = await session.call(
      "weft_chat_render",
      this.parts.tokenizer,
      chat,
      addGenerationPrompt,
    );
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(text);
  }

  async #generate(
    prompt: Prompt,
    options: Omit<GenerateOptions, "signal">,
    emit: (token: C.LmToken) => boolean,
  ): Promise<void> {
    // In C a zero asks for the default.
    if (options.tokens === 0) return;
    const { session } = this.device;
    await withGenerateOptions(session, prompt, options, (settings) =>
      session.call("weft_lm_generate", this.parts.lm, this.parts.tokenizer, {
        ...settings,
        onToken: (token) => emit(token) && !this.disposed,
      }),
    );
  }

  /** Runs the decoder once on at most a context of ids, and gives the results that you name. */
  async inspect<const Name extends keyof Inspection>(
    ids: ArrayLike<number>,
    names: readonly Name[],
  ): Promise<Pick<Inspection, Name>> {
    const { layers, heads, width, vocabulary, context } = this.config;
    const count = ids.length <= context ? ids.length : 0; // the engine refuses more
    const sizes = {
      logits: count * vocabulary,
      hidden: (layers + 1) * count * width,
      attention: layers * heads * count * count,
    };
    const unknown = names.find((name) => !Object.hasOwn(sizes, name));
    if (unknown) throw new WeftError("argument", `an inspection has no "${unknown}"`);
    const wanted = Object.fromEntries(names.map((name) => [name, sizes[name]])) as typeof sizes;
    const all = await this.device.session.call(
      "weft_lm_inspect",
      this.parts.lm,
      toIds(ids),
      wanted,
    );
    return Object.fromEntries(names.map((name) => [name, all[name]])) as Pick<Inspection, Name>;
  }

  /** Scores each token of the data but the first once, in windows that do not overlap. */
  async evaluate(data: RunData, options: EvaluateOptions = {}): Promise<C.LmScore> {
    const { session } = this.device;
    const { signal, onProgress, ...rest } = options;
    return await abortable(signal, async () => {
      const encoded = await (await Corpus.read(data)).encode(session, this);
      const { lm, tokenizer } = this.parts;
      return await session.call("weft_lm_evaluate", lm, encoded, {
        ...rest,
        tokenizer,
        onProgress,
      });
    });
  }

  /** The weights and, in a run, the optimizer's variables. */
  async variables(): Promise<C.Variable[]> {
    return await this.device.session.call("listVariables", await this.#model());
  }

  /** It changes with the attached adapter. */
  async #model(): Promise<Handle<"weft_model">> {
    return this.alive(await this.device.session.call("weft_lm_model", this.parts.lm));
  }

  async read(name: string): Promise<TensorData> {
    const variable = findVariable(await this.variables(), name);
    return await readVariable(this.device.session, await this.#model(), variable);
  }

  async write(name: string, values: Values): Promise<void> {
    const variable = findVariable(await this.variables(), name);
    await writeVariable(this.device.session, await this.#model(), variable, values);
  }

  /** The files of a folder that `load` and `weft generate` take. To go on training, save the run. */
  async save(): Promise<Files> {
    const { session } = this.device;
    const adapter = await this.adapters.attached();
    if (adapter)
      throw new WeftError("argument", `merge or detach the adapter "${adapter.name}" first`);
    const [config, weights] = await Promise.all([
      session.call("weft_lm_config_write", this.config),
      session.call("weft_checkpoint_save", await this.#model(), {}),
    ]);
    const tokenizer = new Uint8Array(this.#tokenizerJson);
    const origin = await saveOrigin(session, this.parts);
    return { [CONFIG]: config, [TOKENIZER]: tokenizer, ...origin, [CHECKPOINT]: weights };
  }

  /** The files of a folder that Hugging Face's Transformers loads. */
  async export(options: C.LmExportOptions = {}): Promise<Files> {
    const { session } = this.device;
    const files: Files = {};
    for (const name of await listNames(session, "weft_lm_export_file_name")) {
      const { lm, tokenizer } = this.parts;
      const data = await session.call("weft_lm_export_file", lm, tokenizer, name, options);
      if (data.length > 0) files[name] = data;
    }
    return files;
  }

  /** A GGUF file that llama.cpp loads. */
  async exportGguf(options: C.GgufExportOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    const { lm, tokenizer } = this.parts;
    return await this.device.session.call("weft_lm_export_gguf", lm, tokenizer, options);
  }

  /** @internal */
  protected override release(): void {
    releaseParts(this.device.session, this.#parts);
  }
}
