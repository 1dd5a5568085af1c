import {
  type ChatMessage,
  type Context,
  type LanguageModel,
  type LmToken,
  Run,
  type RunOptions,
  type RunReport,
  type Sequence,
} from "weft-gpu";
import { Shelf, toBlobs } from "../storage.js";
import { Queue } from "../turns.js";
import type { Conversation } from "./examples.js";

/** The model as it came, or with what it has learned here. */
export type Side = "before" | "after";

/** What a model has learned. Visitors' browsers hold these, so its fields must stay readable. */
export interface Tuning {
  /** Those taken on this page. */
  steps: number;
  /** The adapter, as PEFT saves one. */
  files: Record<string, Blob>;
  /** Tells it from the one that another tab has stored in its place. */
  stamp?: number;
}

export interface Model {
  name: string;
  /** Tells it from others in the browser's storage. */
  key: string;
  /** Its name on the hub, if it is from there. */
  repository?: string;
}

export const LORA = { rank: 8 };
export const MOST_REPLY_TOKENS = 256;

/** Twice the usual rate for LoRA, since a visitor has time for few steps. */
const LEARNING_RATE = 1e-3;
const KEEP_GAP_MILLISECONDS = 5000;

const tunings = new Shelf<Tuning>("tunings");

/** A chat model and its one adapter. Its jobs go one after another, so one that was cancelled ends
 * before the next begins. */
export class Assistant {
  tuning?: Tuning;
  /** Whether the browser's storage has that. */
  isKept = true;
  readonly #jobs = new Queue();
  /** Of the stored tuning, when this tab last read or wrote it. */
  #stamp: number | undefined;
  /** It has read the conversation so far, so a reply reads only what is new. */
  #context?: Context;
  #sequences: Partial<Record<Side, Sequence>> = {};

  private constructor(
    private readonly lm: LanguageModel,
    readonly model: Model,
  ) {}

  /** Takes over `lm`, and brings back the tuning that was kept for it. */
  static async open(lm: LanguageModel, model: Model, signal: AbortSignal): Promise<Assistant> {
    const assistant = new Assistant(lm, model);
    try {
      // This compiles, and shows whether the model can chat at all.
      const greeting: Conversation = [{ role: "user", content: "Hello" }];
      const sequence = await assistant.#sequence("before");
      const reply = sequence.chat(greeting, { tokens: 1, signal });
      while (!(await reply.next()).done);
      const tuning = await tunings.get(model.key);
      if (tuning) await assistant.#attach(tuning);
      assistant.#stamp = tuning?.stamp;
      signal.throwIfAborted();
      return assistant;
    } catch (error) {
      lm.dispose();
      throw error;
    }
  }

  /** True once its device is lost. */
  get disposed(): boolean {
    return this.lm.disposed;
  }

  get parameterCount(): number {
    return this.lm.parameterCount;
  }

  /** Always takes the likeliest token, so that the two sides differ by the tuning alone. */
  reply(
    side: Side,
    messages: ChatMessage[],
    {
      onToken,
      ...options
    }: { signal: AbortSignal; onDrop(): void; onToken: (token: LmToken) => void },
  ): Promise<void> {
    return this.#jobs.add(async () => {
      const sequence = await this.#sequence(side);
      const settings = { ...options, tokens: MOST_REPLY_TOKENS, temperature: 0 };
      for await (const token of sequence.chat(messages, settings)) onToken(token);
    });
  }

  /** Goes on from what it has learned before. What it learns until `signal` fires stays. */
  tune(
    data: Conversation[],
    {
      steps,
      signal,
      onReport,
    }: { steps: number; signal: AbortSignal; onReport: (report: RunReport) => void },
  ): Promise<void> {
    return this.#changeTuning(async () => {
      signal.throwIfAborted();
      this.#forgetContext();
      try {
        using run = await Run.open(this.lm.device, {
          lm: this.lm,
          data,
          recipe: this.#recipe(steps),
        });
        const earlier = this.tuning?.steps ?? 0;
        let due = 0;
        for await (const report of run.train({ signal })) {
          onReport(report);
          if (!signal.aborted && report.step < steps && performance.now() < due) continue;
          await this.#keep(earlier + report.step);
          due = performance.now() + KEEP_GAP_MILLISECONDS;
        }
      } catch (error) {
        // The adapter may be new and untrained, or have diverged.
        if (!this.disposed) await this.#attach(this.tuning);
        throw error;
      }
    });
  }

  /** Replaces what it has learned by an adapter's files, or by nothing. */
  replaceTuning(files?: Record<string, Blob>): Promise<void> {
    return this.#changeTuning(async () => {
      const earlier = this.tuning;
      try {
        await this.#attach(files && { steps: 0, files });
      } catch (error) {
        await this.#attach(earlier);
        throw error;
      }
      await (files ? this.#keep(0) : tunings.delete(this.model.key).catch(() => undefined));
    });
  }

  /** The whole model, with its adapter merged in. */
  exportGguf(): Promise<Uint8Array<ArrayBuffer>> {
    return this.#jobs.add(() => this.lm.exportGguf({ merge: true }));
  }

  close(): Promise<void> {
    return this.#jobs.add(() => this.lm.dispose());
  }

  /** All tabs share the one stored tuning, so one at a time may change it. A page on plain http has
   * no locks; there the tab that stores first goes on, and `#keep` stops the other. */
  #changeTuning(job: () => Promise<void>): Promise<void> {
    const change = async (isFree: boolean): Promise<void> => {
      if (!isFree) throw new Error("another tab is tuning this model. Wait for it, or stop it");
      await this.#checkUnchanged();
      await job();
    };
    const name = `weft tuning ${this.model.key}`;
    return this.#jobs.add(() =>
      isSecureContext
        ? navigator.locks.request(name, { ifAvailable: true }, (lock) => change(lock !== null))
        : change(true),
    );
  }

  async #checkUnchanged(): Promise<void> {
    const stored = await tunings.get(this.model.key);
    if (!stored || stored.stamp === this.#stamp) return;
    throw new Error("another tab has tuned this model. Load it again, to go on from that tuning");
  }

  /** There are too few examples to hold any out. On a CPU a step takes one sequence, so that it ends
   * in seconds. */
  #recipe(steps: number): RunOptions["recipe"] {
    return {
      steps,
      repliesOnly: true,
      learningRate: LEARNING_RATE,
      validationFraction: 0,
      adapter: this.tuning ? undefined : LORA,
      ...(this.lm.device.info.kind === "cpu" && { batch: 1, pack: true }),
    };
  }

  async #sequence(side: Side): Promise<Sequence> {
    this.#context ??= await this.lm.createContext();
    const options = side === "before" ? { adapter: "" } : {};
    return (this.#sequences[side] ??= await this.#context.createSequence(options));
  }

  /** What it has read holds only for the adapter as that was. */
  #forgetContext(): void {
    this.#context?.dispose();
    this.#context = undefined;
    this.#sequences = {};
  }

  async #attach(tuning: Tuning | undefined): Promise<void> {
    const { adapters } = this.lm;
    this.#forgetContext();
    if (await adapters.attached()) await adapters.remove();
    if (tuning) await adapters.load(tuning.files);
    this.tuning = tuning;
  }

  async #keep(steps: number): Promise<void> {
    const { key, repository: baseModel } = this.model;
    const files = toBlobs(await this.lm.adapters.save(undefined, { baseModel }));
    this.tuning = { steps, files, stamp: Math.random() };
    this.isKept = false;
    await this.#checkUnchanged();
    this.isKept = await tunings.put(key, this.tuning).then(
      () => true,
      () => false,
    );
    if (this.isKept) this.#stamp = this.tuning.stamp;
  }
}
