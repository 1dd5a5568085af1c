import type { Device, Run } from "weft-gpu";
import { LossChart } from "../chart.js";
import { enable, find, onClick, onSubmit } from "../dom.js";
import { characterCount, counted, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { isTar } from "../tar.js";
import type { NamedText } from "../text-box.js";
import { type FileTaker, checkSize, connectChooser, download } from "../transfer.js";
import { Queue } from "../turns.js";
import { showFigures } from "./figures.js";
import { KeptRuns } from "./kept.js";
import { Sampler } from "./sampler.js";
import { TrainingText } from "./text.js";
import { FOLDER, Training } from "./training.js";

/** Between two checkpoints, each with its sample, it trains at least this long, and this many times
 * as long as one took. */
const GAP_MILLISECONDS = 2000;
const TRAINING_TO_SAMPLING = 5;
const MAX_RUN_MEBIBYTES = 1024;

export class TrainPanel implements FileTaker {
  readonly #text = new TrainingText();
  readonly status = this.#text.status;
  readonly #status = new Status("train-status");
  readonly #chart = new LossChart("chart");
  readonly #sampler: Sampler;
  readonly #kept = new KeptRuns({
    open: (training) => this.#reopen(training),
    close: async (training) => {
      if (training === this.#open?.training) await this.#reopen();
    },
  });
  readonly #preset = find("preset", HTMLSelectElement);
  readonly #steps = find("steps", HTMLInputElement);
  readonly #start = onClick("start", () => (this.#status.isWorking ? this.pause() : this.#goOn()));
  readonly #restart = onClick("restart", () => this.#steps.reportValidity() && this.#train());
  readonly #download = onClick("download", () => this.#offerArchive());
  /** Stretches of training, and changes of the open run, go one after another. */
  readonly #jobs = new Queue();
  #open?: { training: Training; source: NamedText };
  #sampleDue = 0;

  constructor(private readonly gpu: Gpu) {
    this.#sampler = new Sampler(gpu);
    connectChooser("text", this);
    connectChooser("run", this);
    onSubmit("train-form", () => this.#goOn());
    onSubmit("sample-form", () => this.#requestSample());
    this.#chart.onDraw = (...latest) => showFigures(this.#open?.training.step, ...latest);
    this.#status.onChange = this.#text.onChange = () => this.#update();
    this.#preset.addEventListener("change", () => this.#update());
    this.#update();
    void this.#jobs
      .add(async () => {
        const [latest] = await Promise.all([this.#kept.restore(), this.#text.restored]);
        if (latest && !this.#status.isWorking) await this.#show(latest);
      })
      .catch((error: unknown) => this.#status.fail(error));
  }

  /** A text, or a run that was downloaded. */
  async take(file: File): Promise<void> {
    await this.status.attempt(async (signal) => {
      if (await isTar(file)) await this.#unpack(file);
      else await this.#text.take(file, signal);
    }, file.name);
  }

  /** The steps that the device has begun still end, and are kept. */
  pause(): void {
    if (!this.#status.isWorking) return;
    this.#sampler.stop();
    this.#status.stop("Paused.");
  }

  /** The open run, unless the form asks for another text or model, which a run cannot change. */
  get #resumable(): Training | undefined {
    if (!this.#open || !this.#text.is(this.#open.source)) return undefined;
    const { training } = this.#open;
    return training.checkpoint.preset === this.#preset.value ? training : undefined;
  }

  #goOn(): void {
    if (!this.#steps.reportValidity()) return;
    const training = this.#resumable;
    if (training?.isFinished && this.#steps.valueAsNumber === training.steps) {
      this.#steps.valueAsNumber = Math.min(2 * training.steps, Number(this.#steps.max));
    }
    this.#train(training);
  }

  /** Ends the stretch that is under way, and begins one of `resumed` or else of a new run. */
  #train(resumed?: Training): void {
    const steps = this.#steps.valueAsNumber;
    void this.#work(async (device, signal) => {
      if (resumed && steps <= resumed.step) {
        const advice = "Give more steps than that, or choose New run";
        throw new Error(`this run is at step ${whole(resumed.step)} already. ${advice}`);
      }
      const training = resumed ?? (await this.#begin(device, steps, signal));
      await this.#advance(training, await training.runOn(device, steps), signal);
    });
  }

  /** Runs `job` on the device after the one before. Then it says where the open run stands. */
  async #work(
    job: (device: Device, signal: AbortSignal) => Promise<void>,
    file?: string,
  ): Promise<void> {
    const status = this.#status;
    this.#sampler.stop();
    await status.attempt((signal) => {
      status.busy("Getting ready…");
      status.line.parentElement?.scrollIntoView({ block: "nearest" });
      return this.#jobs.add(() =>
        this.gpu.use({ status, signal }, (device) => job(device, signal)),
      );
    }, file);
    if (status.isWorking || status.hasFailed) return;
    this.#showRest();
    if (!this.#sampler.isWriting) this.#requestSample();
  }

  async #begin(device: Device, steps: number, signal: AbortSignal): Promise<Training> {
    const preset = this.#preset.value;
    const source = await this.#text.read(preset);
    await this.#open?.training.dropRun();
    const training = await Training.start(device, source, { preset, steps, signal });
    await this.#kept.keep(training);
    this.#setOpen({ training, source });
    return training;
  }

  async #advance(training: Training, run: Run, signal: AbortSignal): Promise<void> {
    const { steps } = run.recipe;
    const size = counted(characterCount(this.#open?.source.text ?? ""), "character");
    const parameters = counted(run.lm.parameterCount, "parameter");
    signal.throwIfAborted();
    this.#chart.rewind(training.step, steps);
    this.#status.busy(`Training ${parameters} on ${training.checkpoint.name}, ${size}.`);
    this.#status.progress(training.step, steps, `Step ${whole(training.step)} of ${whole(steps)}`);
    try {
      for await (const report of run.train({ signal })) {
        this.#chart.add(report);
        if (signal.aborted || training.isFinished) break;
        this.#status.progress(report.step, steps, `Step ${whole(report.step)} of ${whole(steps)}`);
        if (performance.now() >= this.#sampleDue) await this.#keepAndSample(training, run, signal);
      }
    } catch (error) {
      if (error !== signal.reason) {
        await training.dropRun();
        throw error;
      }
    }
    await this.#keep(training);
  }

  async #keep(training: Training): Promise<void> {
    await training.save();
    await this.#kept.keep(training);
  }

  async #keepAndSample(training: Training, run: Run, signal: AbortSignal): Promise<void> {
    const started = performance.now();
    await this.#keep(training);
    if (!signal.aborted) await this.#sampler.writeBetweenSteps(run);
    const ended = performance.now();
    // The first sample also compiles, so its time says little of the next one's.
    const taken = this.#sampleDue > 0 ? ended - started : 0;
    this.#sampleDue = ended + Math.max(GAP_MILLISECONDS, TRAINING_TO_SAMPLING * taken);
  }

  #requestSample(): void {
    if (this.#open) void this.#sampler.write(this.#open.training);
  }

  async #unpack(file: File): Promise<void> {
    this.status.done();
    await this.#work(async (device, signal) => {
      checkSize(file, MAX_RUN_MEBIBYTES, `Give a ${FOLDER}.tar that this page saved`);
      const training = await Training.unpack(device, file, signal);
      await this.#kept.keep(training);
      await this.#show(training);
    }, file.name);
  }

  async #reopen(training?: Training): Promise<void> {
    this.pause();
    await this.#jobs
      .add(() => this.#show(training))
      .catch((error: unknown) => this.#status.fail(error));
    if (training) this.#start.focus();
  }

  /** Puts a run, or none, in the form and the chart. */
  async #show(training?: Training): Promise<void> {
    if (training) {
      const { name, preset } = training.checkpoint;
      const source = { name, text: await training.text.text() };
      const isListed = Array.from(this.#preset.options).some(({ value }) => value === preset);
      if (!isListed) this.#preset.add(new Option(preset));
      this.#preset.value = preset;
      this.#steps.valueAsNumber = training.steps;
      this.#text.show(source);
      this.#setOpen({ training, source });
      this.#chart.reset(training.steps, await training.reports());
    } else {
      this.#setOpen(undefined);
    }
    if (!this.#status.isWorking) this.#showRest();
  }

  #setOpen(open: { training: Training; source: NamedText } | undefined): void {
    this.#sampler.clear();
    if (open?.training !== this.#open?.training) void this.#open?.training.dropRun();
    this.#open = open;
    this.#sampleDue = 0;
    this.#chart.reset();
    this.#kept.mark(open?.training);
    this.#update();
  }

  /** A run in training gives its latest checkpoint, which is a few seconds old. */
  async #offerArchive(): Promise<void> {
    if (!this.#status.isWorking) await this.#jobs.add(() => undefined);
    if (this.#open) download(`${FOLDER}.tar`, this.#open.training.archive());
  }

  #showRest(): void {
    const training = this.#open?.training;
    const state = training?.isFinished ? "Finished" : "Paused";
    this.#status.done(training ? `${state} at step ${whole(training.step)}.` : "Not started.");
    this.#update();
  }

  #update(): void {
    const resumable = this.#resumable;
    const goOn = resumable?.isFinished ? "Train further" : "Resume";
    const { isWorking } = this.#status;
    this.#start.textContent = isWorking ? "Pause" : resumable ? goOn : "Train";
    for (const button of [this.#restart, this.#download, find("write", HTMLButtonElement)]) {
      enable(button, this.#open !== undefined);
    }
    const change = `A run keeps its text and its model. ${isWorking ? "New run" : "Train"} starts another on ${this.#text.name}, and this one stays in the list of runs.`;
    find("train-plan", HTMLElement).textContent =
      this.#open && !resumable ? change : `It learns from ${this.#text.name}.`;
  }
}
