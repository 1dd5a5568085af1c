// Training a language model, as `weft train` does. The files of a run are the command's too.
import type { Handle } from "../../engine/c-types.js";
import { WeftError } from "../../error.js";
import type * as C from "../../generated/types.js";
import type { Device } from "../device.js";
import {
  type Files,
  type Folder,
  FolderReader,
  loadResource,
  toBytes,
  toText,
  withSafetensors,
} from "../files.js";
import { BEST, CHECKPOINT, CONFIG, LOG, TOKENIZER, saveOrigin } from "./parts.js";
import type { LanguageModel } from "./lm.js";
import { checkLoadOptions, checkOptions } from "../options.js";
import { Resource, abortable, completing } from "../resource.js";
import {
  type Preset,
  type RunOptions,
  choicesOf,
  newSettings,
  resumedSettings,
} from "./run-settings.js";
import { forgettingJunk } from "../hub.js";
import {
  type MemoryCheckOptions,
  type SavedRun,
  checkMemory,
  estimateMemory,
  prepare,
} from "./run-start.js";

export interface RunReport extends C.TrainReport {
  /** Where it was measured at this step. */
  validationLoss?: number;
  /** Over the steps since the last report. */
  tokensPerSecond: number;
}

/** The most work that is queued between two waits, so that the GPU soon has time for the page. */
const STRETCH_SECONDS = 0.25;

const OPTIONS = ["data", "preset", "config", "recipe", "lm", "tokenizer", "epochs"] as const;

/** What a saved run has beside its checkpoint. */
interface History {
  log: string[];
  best?: Uint8Array<ArrayBuffer>;
}

async function readHistory(folder: FolderReader, step: number): Promise<History> {
  const [log, best] = [await folder.find(LOG), await folder.find(BEST)];
  const lines = (log ? await toText(log) : "").match(/.*\n/g) ?? [];
  return {
    log: lines.filter((line) => Number(/"step": *(\d+)/.exec(line)?.[1]) <= step),
    best: best && new Uint8Array(await toBytes(best.data)),
  };
}

interface Made {
  trainer: Handle<"weft_lm_trainer">;
  base: Handle<"weft_trainer">;
  progress: C.LmProgress;
  ownsModel: boolean;
}

/** A language model in training. */
export class Run extends Resource {
  readonly device: Device;
  readonly #trainer: Handle<"weft_lm_trainer">;
  readonly #base: Handle<"weft_trainer">;
  readonly #ownsModel: boolean;
  #history: History = { log: [] };
  #progress: C.LmProgress;
  /** There is nothing to report on until it has gone past this step. */
  #firstStep = 0;
  #hasDiverged = false;

  private constructor(
    /** The model as it stands. Unless it was given to the run, it goes with the run. */
    readonly lm: LanguageModel,
    /** With all that the run has chosen by itself. */
    readonly recipe: C.LmRecipe,
    /** The tokens in the data, the held-out ones included. */
    readonly tokenCount: number,
    made: Made,
  ) {
    super("run", lm);
    this.device = lm.device;
    this.#trainer = made.trainer;
    this.#base = made.base;
    this.#progress = made.progress;
    this.#ownsModel = made.ownsModel;
  }

  /** Reads the data and compiles the step. */
  static async open(device: Device, options: RunOptions): Promise<Run> {
    checkLoadOptions(options, ...OPTIONS, "resume", "base");
    return await loadResource(options, (watched) => Run.#open(device, watched));
  }

  /** The device memory that a new run with these options would take. It compiles nothing. */
  static async estimateMemory(
    device: Device,
    options: Omit<RunOptions, "resume" | "base">,
  ): Promise<C.LmMemory> {
    checkLoadOptions(options, ...OPTIONS);
    return await abortable(options.signal, () => estimateMemory(device, options));
  }

  /** Fails with the status "memory" if a published model could not be tuned within the device's
   * `memoryBudget`, even one sequence at a time. It reads the model's config.json alone, so it can
   * come before the download of the weights. */
  static async checkMemory(
    device: Device,
    model: Folder,
    options: MemoryCheckOptions = {},
  ): Promise<void> {
    checkLoadOptions(options, "recipe", "quantize");
    await abortable(options.signal, () =>
      forgettingJunk(options, (watched) => checkMemory(device, model, watched)),
    );
  }

  static async #open(device: Device, options: RunOptions): Promise<Run> {
    const { session } = device;
    // Before any work, since the run could not be saved.
    if (options.lm) await session.call("weft_tokenizer_check_chats", options.lm.parts.tokenizer);
    if (options.resume === undefined) {
      return await Run.#create(device, options, await newSettings(device, options));
    }
    const folder = await FolderReader.open(options.resume, options);
    const checkpoint = await folder.read(CHECKPOINT);
    const saved = await withSafetensors(session, checkpoint, async (file) => {
      await session.call("weft_checkpoint_verify", file);
      const base = await session.call("weft_lm_checkpoint_base", file);
      return { ...(await session.call("weft_lm_describe_checkpoint", file)), base };
    });
    const tokenizer = options.tokenizer ? undefined : await folder.read(TOKENIZER);
    const run = await Run.#create(device, options, resumedSettings(saved, options), {
      folder,
      tokenizer,
      base: saved.base,
    });
    return await completing(run, async () => {
      await withSafetensors(session, checkpoint, (file) =>
        session.call("weft_lm_trainer_resume", run.#handle, file),
      );
      run.#progress = saved.progress;
      run.#firstStep = saved.progress.step;
      run.#history = await readHistory(folder, saved.progress.step);
      return run;
    });
  }

  static async #create(
    device: Device,
    options: RunOptions,
    settings: Preset,
    saved?: SavedRun,
  ): Promise<Run> {
    const { session } = device;
    const { lm, corpus } = await prepare(device, options, settings, saved);
    const { recipe: given } = settings;
    const create = async (): Promise<Run> => {
      const data = await corpus.encode(session, lm);
      const { lm: decoder, tokenizer } = lm.parts;
      const trainer = await session.call("weft_lm_trainer_create_with", decoder, given, data, {
        tokenizer,
        choose: choicesOf(options),
      });
      const [base, progress, recipe] = await Promise.all([
        session.call("weft_lm_trainer_base", lm.alive(trainer)),
        session.call("weft_lm_trainer_progress", trainer),
        session.call("weft_lm_trainer_recipe", trainer),
      ]);
      return new Run(lm, recipe, data.tokens.length, {
        trainer,
        base,
        progress,
        ownsModel: !options.lm,
      });
    };
    return await (options.lm ? create() : completing(lm, create));
  }

  get #handle(): Handle<"weft_lm_trainer"> {
    if (this.#hasDiverged)
      throw new WeftError("argument", "the run has failed; resume it from its checkpoint");
    return this.alive(this.#trainer);
  }

  /** The steps that have been queued, and the latest and best validations. */
  get progress(): Pick<
    C.LmProgress,
    "step" | "validatedStep" | "validationLoss" | "bestStep" | "bestLoss"
  > {
    const { step, validatedStep, validationLoss, bestStep, bestLoss } = this.#progress;
    return { step, validatedStep, validationLoss, bestStep, bestLoss };
  }

  /** Trains up to step `until`, by default the recipe's last, and reports a few times a second. It
   * logs and validates as the recipe asks. Leaving the loop pauses, and a new loop goes on. */
  async *train(
    options: { until?: number; signal?: AbortSignal } = {},
  ): AsyncGenerator<RunReport, void, undefined> {
    checkOptions(options, ["until", "signal"]);
    const until = Math.min(options.until ?? Infinity, this.recipe.steps);
    while (this.#progress.step < until) {
      options.signal?.throwIfAborted();
      yield await this.#advance(until);
    }
  }

  /** Queues one step, with no wait, log or validation. */
  async step(): Promise<void> {
    const queued = this.device.session.call("weft_lm_trainer_step", this.#handle);
    this.#progress.step++;
    await queued;
  }

  /** Waits, then describes the latest step. */
  async report(): Promise<C.TrainReport> {
    const report = await this.device.session.call("weft_trainer_report", this.alive(this.#base));
    if (Number.isFinite(report.loss) && Number.isFinite(report.gradientNorm)) return report;
    this.#hasDiverged = true;
    const problem = `the loss or its gradient is not finite at step ${report.step}`;
    throw new WeftError("limit", `${problem} (try a lower learning rate)`);
  }

  /** What is trained, the size of a step, and the memory that it takes. */
  async describe(): Promise<C.LmTrainerInfo> {
    return await this.device.session.call("weft_lm_trainer_describe", this.alive(this.#trainer));
  }

  /** Measures the mean loss over the held-out tokens, or over `validationTokens` of them. */
  async validate(): Promise<number> {
    const { session } = this.device;
    const [, progress] = await Promise.all([
      session.call("weft_lm_trainer_validate", this.#handle),
      session.call("weft_lm_trainer_progress", this.#handle),
    ]);
    this.#progress = { ...progress, step: this.#progress.step };
    if (progress.bestStep === progress.step) await this.#keepBest();
    return progress.validationLoss;
  }

  /** The files of the run's folder, which `resume`, `LanguageModel.load` and the command take. */
  async save(): Promise<Files> {
    const { session } = this.device;
    const { log, best } = this.#history;
    const logged = new TextEncoder().encode(log.join(""));
    const [config, checkpoint] = await Promise.all([
      session.call("weft_lm_config_write", this.lm.config),
      session.call("weft_lm_trainer_save", this.#handle, "all"),
      this.#progress.step > this.#firstStep && this.report(), // a run that has diverged is never saved
    ]);
    return {
      [CONFIG]: config,
      [TOKENIZER]: new Uint8Array(this.lm.parts.tokenizerJson),
      ...(await saveOrigin(session, this.lm.parts)),
      [LOG]: logged,
      ...(best && { [BEST]: best.slice() }),
      [CHECKPOINT]: checkpoint,
    };
  }

  async #keepBest(): Promise<void> {
    const { session } = this.device;
    this.#history.best = await session.call("weft_lm_trainer_save", this.#handle, "weights");
  }

  async #advance(until: number): Promise<RunReport> {
    const { session } = this.device;
    const advancing = session.call("weft_lm_trainer_advance", this.#handle, until, STRETCH_SECONDS);
    const [, progress] = await Promise.all([
      advancing.catch(() => undefined),
      session.call("weft_lm_trainer_progress", this.#handle),
    ]);
    this.#progress = progress;
    const stretch = await advancing.catch(async (error: unknown) => {
      await this.report(); // which tells if the run has diverged
      throw error;
    });
    if (stretch.logLine) this.#history.log.push(stretch.logLine);
    if (stretch.isBest) await this.#keepBest();
    return {
      ...stretch.report,
      tokensPerSecond: stretch.tokensPerSecond,
      ...(stretch.validated && { validationLoss: progress.validationLoss }),
    };
  }

  override dispose(): void {
    super.dispose();
    if (this.#ownsModel) this.lm.dispose();
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_lm_trainer_destroy", this.#trainer);
  }
}
