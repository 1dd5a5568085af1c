import type { Handle } from "../../engine/c-types.js";
import type { News } from "../../engine/sequences.js";
import { WeftError } from "../../error.js";
import type * as C from "../../generated/types.js";
import type { ChatMessage } from "./chat.js";
import {
  type ChatOptions,
  type GenerateOptions,
  type Prompt,
  askForReply,
  toIds,
  withGenerateOptions,
} from "./generation.js";
import type { LanguageModel } from "./lm.js";
import { Resource } from "../resource.js";
import type { Session } from "../session.js";
import { stream } from "./stream.js";

export type ContextOptions = Omit<C.LmContextOptions, "onRun">;

interface Constraint {
  /** Gives the tokens that may come next, or undefined for all: id `i` is allowed if word `i >> 5`
   * has bit `i & 31`. It is called before each draw, with the token before, if that was drawn. */
  allow?: (latest?: C.LmToken) => Uint32Array | undefined;
}

type OfTheContext = "precision" | "cacheType" | "beams";

export type SequenceGenerateOptions = Omit<GenerateOptions, OfTheContext> & Constraint;
export type SequenceChatOptions = Omit<ChatOptions, OfTheContext> & Constraint;

/** A text that a sequence is generating. */
interface Live extends Constraint {
  sequence: Handle<"weft_lm_sequence">;
  emit: (token: C.LmToken) => boolean;
  isJson: boolean;
  resolve: () => void;
  reject: (error: unknown) => void;
}

let latestTicket = 0;

/** Sequences that share a KV cache. All that are generating are decoded as one batch. */
export class Context extends Resource {
  readonly #handle: Handle<"weft_lm_context">;
  readonly #session: Session;
  readonly #live = new Map<number, Live>();
  #isStepping = false;

  /** @internal */
  constructor(
    readonly lm: LanguageModel,
    handle: Handle<"weft_lm_context">,
  ) {
    super("context", lm);
    this.#handle = handle;
    this.#session = lm.device.session;
  }

  /** An empty sequence. `adapter` names one of the model's, or is "" for none; the default is the
   * attached one. */
  async createSequence(options: C.LmSequenceOptions = {}): Promise<Sequence> {
    const handle = this.alive(this.#handle);
    return new Sequence(this, await this.#session.call("weft_lm_sequence_create", handle, options));
  }

  async describe(): Promise<C.LmContextInfo> {
    return await this.#session.call("weft_lm_context_describe", this.alive(this.#handle));
  }

  /** @internal Resolves when the text has ended, or has been stopped. */
  generate(
    ticket: number,
    text: Omit<Live, "resolve" | "reject">,
    options: C.GenerateOptions,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      const mask = text.allow?.();
      this.#live.set(ticket, { ...text, resolve, reject });
      const started = this.#session.call("startSequence", text.sequence, ticket, options, mask);
      this.#watch(ticket, started);
      if (!this.#isStepping) void this.#stepWhileLive();
    });
  }

  /** @internal */
  stop(ticket: number, error?: unknown): void {
    const live = this.#live.get(ticket);
    if (!live) return;
    this.#live.delete(ticket);
    this.#session.tell("stopSequence", ticket);
    if (error === undefined) live.resolve();
    else live.reject(error);
  }

  #watch(ticket: number, call: Promise<unknown>): void {
    call.catch((error: unknown) => {
      this.stop(ticket, error);
    });
  }

  /** Other calls take their turns between the steps. */
  async #stepWhileLive(): Promise<void> {
    this.#isStepping = true;
    while (this.#live.size > 0) {
      const tickets = [...this.#live.keys()];
      try {
        const news = await this.#session.call("stepContext", this.#handle, tickets);
        for (const each of news) this.#watch(each.ticket, this.#pass(each));
      } catch (error) {
        for (const ticket of tickets) this.stop(ticket, error);
      }
    }
    this.#isStepping = false;
  }

  async #pass({ ticket, tokens, state }: News): Promise<void> {
    const live = this.#live.get(ticket);
    if (!live) return;
    const isWanted = tokens.every((token) => live.emit(token));
    if (state === "ended-not-finite")
      throw new WeftError("limit", "the model's logits are not finite");
    if (live.isJson && ["ended-by-count", "ended-full", "ended-stuck"].includes(state))
      throw new WeftError("limit", `the JSON is not finished: the sequence has ${state}`);
    if (state !== "live" || !isWanted) {
      this.stop(ticket);
    } else if (live.allow && tokens.length > 0) {
      const mask = live.allow(tokens.at(-1));
      await this.#session.callByName("weft_lm_sequence_allow", [live.sequence, mask]);
    }
  }

  /** @internal */
  protected override release(): void {
    this.#session.tell("weft_lm_context_destroy", this.#handle);
  }
}

/** Tokens in a context. It reads none that the cache already holds after the same beginning. */
export class Sequence extends Resource {
  readonly #handle: Handle<"weft_lm_sequence">;
  readonly #session: Session;
  readonly #tickets = new Set<number>();

  /** @internal */
  constructor(
    readonly context: Context,
    handle: Handle<"weft_lm_sequence">,
  ) {
    super("sequence", context);
    this.#handle = handle;
    this.#session = context.lm.device.session;
  }

  async append(ids: ArrayLike<number>): Promise<void> {
    await this.#session.call("weft_lm_sequence_append", this.alive(this.#handle), toIds(ids));
  }

  /** Stops it, and keeps its first `length` tokens, or all if they are fewer. */
  async truncate(length: number): Promise<void> {
    this.#stop();
    await this.#session.call("weft_lm_sequence_truncate", this.alive(this.#handle), length);
  }

  /** Another with the same tokens and adapter, which shares this one's part of the cache. */
  async fork(): Promise<Sequence> {
    const fork = await this.#session.call("weft_lm_sequence_fork", this.alive(this.#handle));
    return new Sequence(this.context, fork);
  }

  /** Those of the next token. */
  async logits(): Promise<Float32Array> {
    const { vocabulary } = this.context.lm.config;
    return await this.#session.call(
      "weft_lm_sequence_logits",
      this.alive(this.#handle),
      vocabulary,
    );
  }

  /** Its tokens, why its latest text ended, and how much of that one's prompt had to be read. */
  async describe(): Promise<C.LmSequenceInfo> {
    return await this.#session.call("weft_lm_sequence_describe", this.alive(this.#handle));
  }

  /** Appends the prompt and goes on from there. Leaving the loop stops it; the sequence may by then
   * have more tokens than the loop has seen. */
  generate(
    prompt: Prompt = "",
    { signal, allow, ...options }: SequenceGenerateOptions = {},
  ): AsyncGenerator<C.LmToken, void, undefined> {
    return this.#run(() => Promise.resolve([prompt, options]), { signal, allow });
  }

  /** Replaces its tokens by a conversation, and generates the reply, as the model's `chat` does. */
  chat(
    messages: readonly ChatMessage[],
    { signal, allow, ...options }: SequenceChatOptions = {},
  ): AsyncGenerator<C.LmToken, void, undefined> {
    const prepare = async (): ReturnType<typeof askForReply> => {
      const request = await askForReply(this.context.lm, messages, options);
      await this.truncate(0);
      return request;
    };
    return this.#run(prepare, { signal, allow });
  }

  async *#run(
    prepare: () => ReturnType<typeof askForReply>,
    { signal, allow }: Pick<SequenceGenerateOptions, "signal" | "allow">,
  ): AsyncGenerator<C.LmToken, void, undefined> {
    const ticket = ++latestTicket;
    try {
      yield* stream<C.LmToken>(signal, async (emit) => {
        const [prompt, options] = await prepare();
        await withGenerateOptions(this.#session, prompt, options, async (settings) => {
          if (options.tokens === 0 || signal?.aborted) return;
          const isJson = options.schema !== undefined;
          const text = { sequence: this.alive(this.#handle), emit, allow, isJson };
          this.#tickets.add(ticket);
          await this.context.generate(ticket, text, { ...settings, ...(allow && { burst: 1 }) });
        });
      });
    } finally {
      this.#tickets.delete(ticket);
      this.context.stop(ticket);
    }
  }

  #stop(): void {
    for (const ticket of this.#tickets) this.context.stop(ticket);
  }

  /** @internal */
  protected override release(): void {
    this.#stop();
    this.#session.tell("weft_lm_sequence_destroy", this.#handle);
  }
}
