import { type Device, type Files, Run } from "weft-gpu";
import { tar } from "./tar.js";

export const FOLDER = "weft-run";

/** How often in a run the held-out loss is measured. */
const VALIDATIONS = 8;
/** A tenth of a long text would take longer to score than the run takes to train. */
const HELD_OUT = { fraction: 0.1, mostCharacters: 16_000 };

export interface Settings {
  text: string;
  preset: string;
  steps: number;
}

/** A run that outlives its device, by keeping a checkpoint in the page. */
export class Training {
  #run: Run;
  #checkpoint: { step: number; files: Files };

  private constructor(
    private readonly text: string,
    run: Run,
    files: Files,
  ) {
    this.#run = run;
    this.#checkpoint = { step: 0, files };
  }

  static async start(device: Device, { text, preset, steps }: Settings): Promise<Training> {
    const recipe = {
      steps,
      validationFraction: Math.min(HELD_OUT.fraction, HELD_OUT.mostCharacters / text.length),
      validateEvery: Math.ceil(steps / VALIDATIONS),
    };
    const run = await Run.open(device, { data: text, preset, recipe });
    try {
      return new Training(text, run, await run.save());
    } catch (error) {
      run.dispose();
      throw error;
    }
  }

  /** The step that it would go on from. */
  get step(): number {
    return this.#run.disposed ? this.#checkpoint.step : this.#run.progress.step;
  }

  get isFinished(): boolean {
    return this.step >= this.#run.recipe.steps;
  }

  /** The run, brought back from the checkpoint if it was dropped or its device was lost. */
  async runOn(device: Device): Promise<Run> {
    if (this.#run.disposed) {
      this.#run = await Run.open(device, { data: this.text, resume: this.#checkpoint.files });
    }
    return this.#run;
  }

  async save(): Promise<void> {
    const { step } = this;
    if (step !== this.#checkpoint.step) this.#checkpoint = { step, files: await this.#run.save() };
  }

  /** The run's folder, with the text that `weft train --resume` needs to go on. */
  async archive(): Promise<Blob> {
    await this.save();
    return tar(FOLDER, { ...this.#checkpoint.files, "text.txt": this.text });
  }

  /** Frees what it has on the device. The checkpoint stays. */
  dropRun(): void {
    this.#run.dispose();
  }
}
