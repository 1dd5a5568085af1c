import type { Run } from "weft-gpu";
import { find } from "../dom.js";
import { whole } from "../format.js";
import { Status } from "../status.js";
import { AttentionMap } from "./attention.js";

const TOKENS = 200;
const TEMPERATURE = 0.8;

/** What the model writes, and what it attends to there. */
export class Sampler {
  readonly #status = new Status("sample-status");
  readonly #output = find("sample", HTMLElement);
  readonly #step = find("sample-step", HTMLElement);
  readonly #prompt = find("prompt", HTMLInputElement);
  readonly #attention = new AttentionMap();
  #seed = 0;

  clear(): void {
    this.#status.abort();
    this.#status.done();
    this.#output.textContent = this.#step.textContent = "";
    this.#attention.clear();
  }

  /** It tells of its own failures, so that a bad prompt does not stop the training. */
  async write(run: Run): Promise<void> {
    await this.#status.attempt(async (signal) => {
      const prompt = this.#prompt.value;
      const options = { tokens: TOKENS, temperature: TEMPERATURE, seed: ++this.#seed, signal };
      const step = `at step ${whole(run.progress.step)}`;
      const ids: number[] = [];
      let text = prompt;
      for await (const token of run.lm.generate(prompt, options)) {
        ids.push(token.id);
        this.#output.textContent = text += token.text;
        this.#step.textContent = step;
      }
      await this.#attention.show(run.lm, ids, signal);
      this.#status.done();
    });
  }
}
