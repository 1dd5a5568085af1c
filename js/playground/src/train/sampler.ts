import type { Device, LanguageModel, Run } from "weft-gpu";
import { find } from "../dom.js";
import { whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { AttentionMap } from "./attention.js";
import type { Training } from "./training.js";

const TOKENS = 200;
const TEMPERATURE = 0.8;

function knows({ tokenizer }: LanguageModel, character: string): boolean {
  try {
    return tokenizer.encode(character).length > 0;
  } catch {
    return false;
  }
}

/** What the model writes, and what it attends to there. It tells of its own failures, so that they
 * do not stop the training. */
export class Sampler {
  readonly #status = new Status("sample-status");
  readonly #output = find("sample", HTMLElement);
  readonly #step = find("sample-step", HTMLElement);
  readonly #prompt = find("prompt", HTMLInputElement);
  readonly #attention = new AttentionMap();
  #seed = 0;

  constructor(private readonly gpu: Gpu) {}

  get isWriting(): boolean {
    return this.#status.isWorking;
  }

  stop(): void {
    if (this.isWriting) this.#status.stop();
  }

  clear(): void {
    this.#status.stop();
    this.#output.textContent = this.#step.textContent = "";
    this.#attention.clear();
  }

  /** A sample in the midst of training, which has the device already. It is not announced. */
  async writeBetweenSteps(run: Run): Promise<void> {
    if (!this.isWriting) await this.#status.attempt((signal) => this.#write(run, signal));
  }

  /** A sample that is wanted now. It takes the place of one that is being written. */
  async write(training: Training): Promise<void> {
    const status = this.#status;
    await status.attempt(async (signal) => {
      const write = async (device: Device): Promise<void> => {
        status.busy("Writing…");
        await this.#write(await training.runOn(device), signal);
      };
      status.busy("Writing…");
      await this.gpu.use({ status, signal }, write);
    });
  }

  async #write(run: Run, signal: AbortSignal): Promise<void> {
    const { lm } = run;
    const typed = Array.from(this.#prompt.value);
    const strangers = [...new Set(typed)].filter((character) => !knows(lm, character));
    let text = typed.filter((character) => !strangers.includes(character)).join("");
    // The model sees no further back than its context.
    const prompt = text && lm.tokenizer.encode(text).slice(1 - lm.config.context);
    const options = { tokens: TOKENS, temperature: TEMPERATURE, seed: ++this.#seed, signal };
    const ids: number[] = [];
    for await (const token of lm.generate(prompt, options)) {
      if (ids.push(token.id) === 1) this.#step.textContent = `at step ${whole(run.progress.step)}`;
      this.#output.textContent = text += token.text;
    }
    await this.#attention.show(lm, ids, signal);
    const list = strangers.map((character) => `“${character}”`).join(", ");
    this.#status.done(list && `The run's text has no ${list}, so the prompt goes without.`);
  }
}
