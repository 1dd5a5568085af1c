import { onClick, show } from "./dom.js";
import { Status } from "./status.js";

/** A failure that may not happen again. */
export class PassingTrouble extends Error {}

/** A status with the button "ID-action", which cancels its work or tries it again. */
export class Job extends Status {
  readonly #button: HTMLButtonElement;
  #repeat?: () => Promise<void>;
  #mayPass = false;

  constructor(id: string) {
    super(id);
    this.#button = onClick(`${id}-action`, () =>
      this.isWorking ? this.stop("Cancelled.") : this.#repeat?.(),
    );
  }

  override attempt(work: (signal: AbortSignal) => Promise<void>, file?: string): Promise<void> {
    this.#repeat = () => this.attempt(work, file);
    this.#mayPass = false;
    return super.attempt(work, file);
  }

  override fail(error: unknown, file?: string): void {
    this.#mayPass = error instanceof PassingTrouble;
    super.fail(error, this.#mayPass ? undefined : file);
  }

  protected override changed(): void {
    this.#button.textContent = this.isWorking ? "Cancel" : "Retry";
    show(this.#button, this.isWorking || this.#mayPass, this.line);
    super.changed();
  }
}
