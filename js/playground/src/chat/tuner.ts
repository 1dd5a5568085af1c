import type { RunReport } from "weft-gpu";
import { LossChart } from "../chart.js";
import { enable, find, onClick, onSubmit } from "../dom.js";
import { MILLISECONDS_A_SECOND, counted, megabytes, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { NOT_KEPT } from "../storage.js";
import { tar, untar } from "../tar.js";
import { TextBox, readText } from "../text-box.js";
import { checkSize, download } from "../transfer.js";
import type { Assistant } from "./assistant.js";
import { WANTED, parseExamples } from "./examples.js";

const FOLDER = "weft-adapter";
const ADAPTER_WEIGHTS = "adapter_model.safetensors";
const MAX_EXAMPLES_MEBIBYTES = 4;
const MAX_ADAPTER_MEBIBYTES = 512;
const LOSS_DIGITS = 2;
const SECONDS_A_MINUTE = 60;

function timeLeft(seconds: number): string {
  const isLong = seconds > 2 * SECONDS_A_MINUTE;
  return `about ${isLong ? `${whole(seconds / SECONDS_A_MINUTE)} min` : `${whole(seconds)} s`} left`;
}

/** The examples, the tuning on them, and its downloads. */
export class Tuner {
  readonly status = new Status("tune-status");
  readonly examples = new TextBox("examples");
  /** Hears that a tuning has run to its end, with the first question of its examples. */
  onTuned: (question: string) => unknown = () => undefined;
  readonly #chart = new LossChart("tune-chart");
  readonly #steps = find("tune-steps", HTMLInputElement);
  readonly #tune = onClick("tune", () =>
    this.status.isWorking ? this.status.stop("Stopped.") : this.#start(),
  );
  readonly #buttons = [
    onClick("adapter-download", () => this.#offerAdapter()),
    onClick("gguf-download", () => this.#offerGguf()),
    onClick("tune-forget", () => this.#forget()),
  ];
  #assistant?: Assistant;
  /** Why nothing can be done with the model now. */
  #obstacle = "";

  constructor(private readonly gpu: Gpu) {
    onSubmit("tune-form", () => this.status.isWorking || this.#start());
    this.#chart.reset(this.#steps.valueAsNumber);
    this.#showRest();
  }

  update(assistant: Assistant | undefined, obstacle: string): void {
    const isOther = assistant !== this.#assistant;
    const isTuned = assistant?.tuning !== undefined;
    this.#assistant = assistant;
    this.#obstacle = obstacle;
    if (isOther && !this.status.isWorking) {
      this.#chart.reset(this.#steps.valueAsNumber);
      this.#showRest();
    }
    this.#tune.textContent = this.status.isWorking ? "Stop" : isTuned ? "Tune further" : "Tune";
    for (const button of this.#buttons)
      enable(button, isTuned && !obstacle && !this.status.isWorking);
  }

  async takeExamples(file: File, signal: AbortSignal): Promise<void> {
    checkSize(file, MAX_EXAMPLES_MEBIBYTES, WANTED);
    const text = await readText(file);
    signal.throwIfAborted();
    const count = counted(parseExamples(text).length, "conversation");
    this.examples.hold({ name: file.name, text }, `${file.name}: ${count}.`);
  }

  async takeAdapter(file: File): Promise<void> {
    if (this.status.isWorking) throw new Error("stop the tuning first");
    await this.#work(async (assistant) => {
      checkSize(file, MAX_ADAPTER_MEBIBYTES, `Give a ${FOLDER}.tar that this page saved`);
      const files = await untar(file, ADAPTER_WEIGHTS);
      if (!files) throw new Error("this holds no adapter. A run of the Train panel opens there");
      if (assistant.tuning && !confirm(`Replace the present tuning by ${file.name}?`)) return;
      await assistant.replaceTuning(files);
    }, file.name);
  }

  /** Runs `job` with the model, then says how far that is tuned. True means that it ran to its end. */
  async #work(
    job: (assistant: Assistant, signal: AbortSignal) => Promise<void>,
    file?: string,
  ): Promise<boolean> {
    const { status } = this;
    const [assistant, obstacle] = [this.#assistant, this.#obstacle];
    let isWhole = false;
    await status.attempt(async (signal) => {
      if (!assistant || obstacle) throw new Error(obstacle);
      status.busy("Getting ready…");
      await this.gpu.use({ status, signal }, () => job(assistant, signal));
      isWhole = !signal.aborted;
    }, file);
    if (!status.isWorking && !status.hasFailed) this.#showRest();
    status.onChange();
    return isWhole;
  }

  async #start(): Promise<void> {
    if (!this.#steps.reportValidity()) return;
    const steps = this.#steps.valueAsNumber;
    const { name, text } = this.examples.file ?? { name: "the box", text: this.examples.typed };
    let question = "";
    const isWhole = await this.#work(async (assistant, signal) => {
      const data = parseExamples(text);
      question = data[0]?.find(({ role }) => role === "user")?.content ?? "";
      this.status.busy(`Tuning on the ${counted(data.length, "conversation")} in ${name}…`);
      this.status.progress(0, steps, `Step 0 of ${whole(steps)}`);
      this.status.line.parentElement?.scrollIntoView({ block: "nearest" });
      this.#chart.reset(steps);
      await assistant.tune(data, { steps, signal, onReport: this.#reporter(steps, signal) });
    });
    if (isWhole) this.onTuned(question);
  }

  /** The first step also compiles, so the time that is left goes by those after it. */
  #reporter(steps: number, signal: AbortSignal): (report: RunReport) => void {
    let first: { step: number; time: number } | undefined;
    return (report) => {
      const { step, loss } = report;
      const parts = [`Step ${whole(step)} of ${whole(steps)}`, `loss ${loss.toFixed(LOSS_DIGITS)}`];
      const time = performance.now() / MILLISECONDS_A_SECOND;
      if (first) parts.push(timeLeft(((time - first.time) / (step - first.step)) * (steps - step)));
      first ??= { step, time };
      this.#chart.add(report);
      if (!signal.aborted) this.status.progress(step, steps, parts.join(", "));
    };
  }

  #offerAdapter(): void {
    const files = this.#assistant?.tuning?.files;
    if (files) download(`${FOLDER}.tar`, tar(FOLDER, files));
  }

  async #offerGguf(): Promise<void> {
    let saved = "";
    await this.#work(async (assistant, signal) => {
      this.status.busy("Writing the model with its tuning…");
      const file = new Blob([await assistant.exportGguf()]);
      const name = `${assistant.model.name.replace(/\.gguf$/i, "")}-tuned.gguf`;
      signal.throwIfAborted();
      download(name, file);
      saved = `Saved ${name}, ${megabytes(file.size)}.`;
    });
    if (saved) this.status.done(saved);
  }

  async #forget(): Promise<void> {
    if (!confirm("Forget all that this model has learned here? It cannot be brought back.")) return;
    this.#chart.reset(this.#steps.valueAsNumber);
    await this.#work((assistant) => assistant.replaceTuning());
  }

  #showRest(): void {
    const { tuning, isKept } = this.#assistant ?? {};
    const length = tuning?.steps
      ? `for ${counted(tuning.steps, "step")}`
      : "by the adapter that you gave";
    if (!this.#assistant) this.status.done("A kept tuning comes back when its model is loaded.");
    else if (!tuning) this.status.done("Not tuned yet.");
    else if (isKept) this.status.done(`Tuned ${length}, and kept in this browser.`);
    else this.status.fail(`tuned ${length}, but ${NOT_KEPT} that. Download the adapter`);
  }
}
