import { find, html } from "./dom.js";
import { messageOf, sentence } from "./format.js";

/** A line that says what a panel is doing, and a bar for how far it is. Screen readers announce the
 * line's changes, and not the bar's. */
export class Status {
  /** Hears when an attempt begins or ends. */
  onChange = (): void => undefined;
  readonly line: HTMLElement;
  readonly #bar: HTMLElement;
  readonly #detail = html("span", { class: "quiet" });
  readonly #progress: HTMLElement;
  #attempt?: AbortController;

  constructor(id: string) {
    this.line = find(id, HTMLElement);
    this.line.tabIndex = -1;
    this.#bar = html("progress", { "aria-labelledby": id });
    this.#progress = html("div", { id: `${id}-progress`, class: "progress", hidden: "" });
    this.#progress.append(this.#bar, this.#detail);
    this.line.after(this.#progress);
  }

  get isWorking(): boolean {
    return this.#attempt !== undefined;
  }

  get hasFailed(): boolean {
    return this.line.dataset.state === "failed";
  }

  busy(text: string): void {
    this.#show("busy", text);
  }

  /** The bar stays until the line changes. A `total` of 0 is not known. */
  progress(done: number, total: number, detail: string): void {
    if (total > 0) this.#bar.setAttribute("value", String(done / total));
    else this.#bar.removeAttribute("value");
    this.#detail.textContent = detail;
    this.#progress.hidden = false;
  }

  done(text = ""): void {
    this.#show("done", text);
  }

  /** `file` is the name of the one that is to blame. */
  fail(error: unknown, file?: string): void {
    const message = messageOf(error);
    const blame = message.startsWith(`${file}: `) ? "" : `${file}: `;
    this.#show("failed", file === undefined ? sentence(message) : `${blame}${message}.`);
  }

  /** Runs `work` and shows its failure. The next attempt aborts this one, which then says nothing. */
  async attempt(work: (signal: AbortSignal) => Promise<void>, file?: string): Promise<void> {
    this.#attempt?.abort();
    const attempt = new AbortController();
    this.#setAttempt(attempt);
    try {
      await work(attempt.signal);
    } catch (error) {
      if (!attempt.signal.aborted) this.fail(error, file);
    }
    if (this.#attempt === attempt) this.#setAttempt(undefined);
  }

  /** Aborts the attempt that is under way, and shows `text` in its place. */
  stop(text = ""): void {
    this.#attempt?.abort();
    this.done(text);
    this.#setAttempt(undefined);
  }

  protected changed(): void {
    this.onChange();
  }

  #setAttempt(attempt: AbortController | undefined): void {
    this.#attempt = attempt;
    this.changed();
  }

  #show(state: string, text: string): void {
    if (this.line.dataset.state === state && this.line.textContent === text) return;
    this.line.dataset.state = state;
    this.line.textContent = text;
    this.#progress.hidden = true;
  }
}
