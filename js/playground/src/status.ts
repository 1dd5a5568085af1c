import { find } from "./dom.js";
import { messageOf, sentence } from "./format.js";

/** A line that says what a panel is doing. Screen readers announce its changes. */
export class Status {
  readonly #element: HTMLElement;
  #attempt = new AbortController();

  constructor(id: string) {
    this.#element = find(id, HTMLElement);
  }

  busy(text: string): void {
    this.#show("busy", text);
  }

  done(text = ""): void {
    this.#show("done", text);
  }

  /** `file` is the name of the one that is to blame. */
  fail(error: unknown, file?: string): void {
    const message = messageOf(error);
    this.#show("failed", file === undefined ? sentence(message) : `${file}: ${message}`);
  }

  /** Runs `work` and shows its failure. The next attempt aborts this one, which then says nothing. */
  async attempt(work: (signal: AbortSignal) => Promise<void>, file?: string): Promise<void> {
    this.abort();
    const { signal } = (this.#attempt = new AbortController());
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) this.fail(error, file);
    }
  }

  abort(): void {
    this.#attempt.abort();
  }

  #show(state: string, text: string): void {
    this.#element.dataset.state = state;
    if (this.#element.textContent !== text) this.#element.textContent = text;
  }
}
