import { type Device, Run, type RunOptions } from "weft-gpu";
import type { Report } from "../chart.js";
import { characterCount } from "../format.js";
import { toBlobs } from "../storage.js";
import { tar, untar } from "../tar.js";
import type { NamedText } from "../text-box.js";
import { Queue } from "../turns.js";

export const FOLDER = "weft-run";
export const HELD_OUT_FRACTION = 0.1;

const TEXT = "text.txt";
const LOG = "log.jsonl";
const CHECKPOINT = "model.safetensors";

/** How often in a run the held-out loss is measured. */
const VALIDATIONS = 8;
/** A tenth of a long text would take longer to score than the run takes to train. */
const MOST_HELD_OUT_CHARACTERS = 16_000;

/** A run at one step. Visitors' browsers hold these, so its fields must stay readable. */
export interface Checkpoint {
  /** Of its text. */
  name: string;
  preset: string;
  step: number;
  steps: number;
  /** As `Date.now` gives it. */
  savedAt: number;
  /** The run's folder, with the text that `weft train --resume` needs to go on. */
  files: Record<string, Blob>;
}

interface LogLine {
  step: number;
  loss: number;
  val_loss?: number;
  tokens_per_second: number;
}

function lengthOf(steps: number): RunOptions["recipe"] {
  return { steps, validateEvery: Math.ceil(steps / VALIDATIONS) };
}

async function checkpointOf(run: Run, name: string, text: Blob): Promise<Checkpoint> {
  const { preset, steps } = run.recipe;
  const { step } = run.progress;
  const files = { ...toBlobs(await run.save()), [TEXT]: text };
  return { name, preset, step, steps, savedAt: Date.now(), files };
}

/** A run that outlives its device and its page, by way of its latest checkpoint. */
export class Training {
  readonly #queue = new Queue();
  #run?: Run;

  constructor(public checkpoint: Checkpoint) {}

  static async start(
    device: Device,
    { name, text }: NamedText,
    { preset, steps, signal }: { preset: string; steps: number; signal: AbortSignal },
  ): Promise<Training> {
    const most = MOST_HELD_OUT_CHARACTERS / characterCount(text);
    const recipe = { ...lengthOf(steps), validationFraction: Math.min(HELD_OUT_FRACTION, most) };
    const run = await Run.open(device, { data: text, preset, recipe, signal });
    return await Training.#of(run, name, new Blob([text]));
  }

  /** Opens what `archive` gave. */
  static async unpack(device: Device, archive: File, signal: AbortSignal): Promise<Training> {
    const files = await untar(archive, CHECKPOINT);
    const text = files?.[TEXT];
    if (!text) {
      throw new Error(`this is no run of this page: it needs a ${CHECKPOINT} and a ${TEXT}`);
    }
    const run = await Run.open(device, { data: text, resume: files, signal });
    // A slice of the archive could no longer be read once that had moved.
    return await Training.#of(run, archive.name, new Blob([await text.arrayBuffer()]));
  }

  static async #of(run: Run, name: string, text: Blob): Promise<Training> {
    try {
      const training = new Training(await checkpointOf(run, name, text));
      training.#run = run;
      return training;
    } catch (error) {
      run.dispose();
      throw error;
    }
  }

  get #liveRun(): Run | undefined {
    return this.#run?.disposed ? undefined : this.#run;
  }

  get text(): Blob {
    return this.checkpoint.files[TEXT] ?? new Blob();
  }

  /** The step that it would go on from. */
  get step(): number {
    return (this.#liveRun?.progress ?? this.checkpoint).step;
  }

  get steps(): number {
    return (this.#liveRun?.recipe ?? this.checkpoint).steps;
  }

  get isFinished(): boolean {
    return this.step >= this.steps;
  }

  /** What its log has, up to the checkpoint. */
  async reports(): Promise<Report[]> {
    const lines = (await this.checkpoint.files[LOG]?.text())?.match(/.+/g) ?? [];
    return lines.map((line) => {
      const { step, loss, val_loss, tokens_per_second } = JSON.parse(line) as LogLine;
      return { step, loss, validationLoss: val_loss, tokensPerSecond: tokens_per_second };
    });
  }

  /** The run. It is opened from the checkpoint if it is on no device, or is to have other `steps`. */
  runOn(device: Device, steps?: number): Promise<Run> {
    return this.#queue.add(async () => {
      const isSame = steps === undefined || steps === this.steps;
      if (this.#liveRun && isSame) return this.#liveRun;
      await this.#save();
      this.#run?.dispose();
      const recipe = isSame ? {} : lengthOf(steps);
      const options = { data: this.text, resume: this.checkpoint.files, recipe };
      return (this.#run = await Run.open(device, options));
    });
  }

  /** Brings the checkpoint up to date. Call it between two stretches of training. */
  save(): Promise<void> {
    return this.#queue.add(() => this.#save());
  }

  async #save(): Promise<void> {
    const { name, step, steps } = this.checkpoint;
    if (this.#liveRun && (this.step !== step || this.steps !== steps)) {
      this.checkpoint = await checkpointOf(this.#liveRun, name, this.text);
    }
  }

  archive(): Blob {
    return tar(FOLDER, this.checkpoint.files);
  }

  /** Frees what it has on the device. The checkpoint stays. */
  dropRun(): Promise<void> {
    return this.#queue.add(() => this.#run?.dispose());
  }
}
