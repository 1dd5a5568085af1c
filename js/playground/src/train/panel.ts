import type { Device, Run } from "weft-gpu";
import { find } from "../dom.js";
import { counted, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { download } from "../transfer.js";
import { LossChart } from "./chart.js";
import { Sampler } from "./sampler.js";
import { TrainingText } from "./text.js";
import { FOLDER, Training } from "./training.js";

/** Between two samples, it trains at least this long, and this many times as long as one took. */
const SAMPLE_GAP_MILLISECONDS = 2000;
const TRAINING_TO_SAMPLING = 5;

export class TrainPanel {
  readonly text = new TrainingText();
  readonly #status = new Status("train-status");
  readonly #chart = new LossChart();
  readonly #sampler = new Sampler();
  readonly #preset = find("preset", HTMLSelectElement);
  readonly #pause = find("pause", HTMLButtonElement);
  readonly #download = find("download", HTMLButtonElement);
  readonly #write = find("write", HTMLButtonElement);
  #training?: Training;
  /** The jobs that use the run go one after another. This ends with the last. */
  #jobs = Promise.resolve();
  /** Stands for the stretch of training that is wanted now. With none, it is paused. */
  #stretch?: object;
  #sampleDue = 0;

  constructor(private readonly gpu: Gpu) {
    onSubmit("train-form", () => this.#train((device) => this.#start(device)));
    onSubmit("sample-form", () => this.#requestSample());
    this.#pause.addEventListener("click", () => {
      if (this.#stretch) void this.pause();
      else this.#train();
    });
    this.#download.addEventListener("click", () => {
      this.#offerArchive().catch((error: unknown) => this.#status.fail(error));
    });
  }

  /** Resolves when the run leaves the GPU alone. */
  async pause(): Promise<void> {
    if (this.#stretch) this.#status.busy("Pausing…");
    this.#stretch = undefined;
    this.#updateButtons();
    await this.#jobs;
  }

  #enqueue(job: (device: Device) => Promise<void>): Promise<void> {
    return (this.#jobs = this.#jobs.then(() => this.#status.attempt(() => this.gpu.use(job))));
  }

  /** Ends the stretch of training that is under way, and begins another after `prepare`. */
  #train(prepare?: (device: Device) => Promise<void>): void {
    const stretch = (this.#stretch = {});
    const isWanted = (): boolean => this.#stretch === stretch;
    this.#updateButtons();
    void this.#enqueue(async (device) => {
      this.#status.busy("Compiling…");
      await prepare?.(device);
      try {
        if (this.#training) await this.#advance(this.#training, device, isWanted);
      } catch (error) {
        this.#training?.dropRun();
        throw error;
      }
    }).then(() => {
      if (isWanted()) this.#stretch = undefined;
      this.#updateButtons();
    });
  }

  /** The last run is kept until the new one has opened. */
  async #start(device: Device): Promise<void> {
    const training = await Training.start(device, {
      preset: this.#preset.value,
      steps: find("steps", HTMLInputElement).valueAsNumber,
      text: await this.text.read(),
    });
    this.#sampler.clear();
    this.#sampleDue = 0;
    this.#training?.dropRun();
    this.#training = training;
    this.#updateButtons();
  }

  async #advance(training: Training, device: Device, isWanted: () => boolean): Promise<void> {
    const run = await training.runOn(device);
    const parameters = counted(run.lm.parameterCount, "parameter");
    this.#chart.rewind(training.step, run.recipe.steps);
    for await (const report of run.train()) {
      this.#chart.add(report);
      if (!isWanted() || training.isFinished) break;
      this.#status.busy(`Training ${parameters} on ${counted(run.tokenCount, "token")}.`);
      if (performance.now() >= this.#sampleDue) await this.#saveAndSample(training, run);
    }
    await this.#saveAndSample(training, run);
    const state = training.isFinished ? "Finished" : "Paused";
    this.#status.done(`${state} at step ${whole(training.step)}.`);
  }

  async #saveAndSample(training: Training, run: Run): Promise<void> {
    const started = performance.now();
    await training.save();
    await this.#sampler.write(run);
    const ended = performance.now();
    // The first sample also compiles, so its time says little of the next one's.
    const taken = run.progress.step > 1 ? ended - started : 0;
    this.#sampleDue = ended + Math.max(SAMPLE_GAP_MILLISECONDS, TRAINING_TO_SAMPLING * taken);
  }

  #requestSample(): void {
    this.#sampleDue = 0;
    if (this.#stretch) return;
    void this.#enqueue(async (device) => {
      if (this.#training) await this.#sampler.write(await this.#training.runOn(device));
    });
  }

  async #offerArchive(): Promise<void> {
    if (this.#training) download(`${FOLDER}.tar`, await this.#training.archive());
  }

  #updateButtons(): void {
    const canResume = this.#training?.isFinished === false;
    this.#pause.disabled = !this.#stretch && !canResume;
    this.#pause.textContent = !this.#stretch && canResume ? "Resume" : "Pause";
    this.#download.disabled = this.#write.disabled = !this.#training;
    find("start", HTMLButtonElement).textContent = this.#training ? "Restart" : "Train";
  }
}

function onSubmit(form: string, listener: () => void): void {
  find(form, HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    listener();
  });
}
