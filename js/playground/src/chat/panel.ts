import { enable } from "../dom.js";
import type { Gpu } from "../gpu.js";
import type { Status } from "../status.js";
import { isTar } from "../tar.js";
import { type FileTaker, connectChooser } from "../transfer.js";
import { Loader, isGguf } from "./loader.js";
import { Talk } from "./talk.js";
import { Tuner } from "./tuner.js";

/** Joins the panel's three cards, which have one model between them. */
export class ChatPanel implements FileTaker {
  readonly status: Status;
  readonly #loader: Loader;
  readonly #talk: Talk;
  readonly #tuner: Tuner;

  constructor(gpu: Gpu) {
    const loader = (this.#loader = new Loader(gpu));
    this.#talk = new Talk(gpu);
    this.#tuner = new Tuner(gpu);
    this.status = this.#tuner.examples.status;
    connectChooser("model", { status: loader.status, take: (file) => this.#takeModel(file) });
    connectChooser("examples", this);
    for (const { status } of [loader, this.#talk, this.#tuner])
      status.onChange = () => this.#update();
    loader.onSwap = () => this.#update();
    this.#tuner.onTuned = (question) => this.#talk.compare(question);
    this.#update();
  }

  /** A model, an adapter that was downloaded, or examples. */
  async take(file: File): Promise<void> {
    await this.status.attempt(async (signal) => {
      if (await isGguf(file)) await this.#takeModel(file);
      else if (await isTar(file)) await this.#tuner.takeAdapter(file);
      else await this.#tuner.takeExamples(file, signal);
    }, file.name);
  }

  get #isInUse(): boolean {
    return this.#talk.status.isWorking || this.#tuner.status.isWorking;
  }

  async #takeModel(file: File): Promise<void> {
    if (this.#isInUse) this.#loader.status.fail("stop the reply or the tuning first", file.name);
    else await this.#loader.take(file);
  }

  #update(): void {
    const { assistant, status, button } = this.#loader;
    const absent = status.isWorking
      ? "wait for the model to load"
      : assistant
        ? ""
        : "load a model first";
    const unless = (other: Status, obstacle: string): string =>
      absent || (other.isWorking ? obstacle : "");
    this.#talk.update(assistant, unless(this.#tuner.status, "wait for the tuning, or stop it"));
    this.#tuner.update(assistant, unless(this.#talk.status, "wait for the reply, or stop it"));
    enable(button, !status.isWorking && !this.#isInUse);
  }
}
