// The settings of a run, settled as `weft train` settles them.
import { WeftError } from "../../error.js";
import type * as C from "../../generated/types.js";
import type { RunData } from "./corpus.js";
import type { Device } from "../device.js";
import type { DownloadOptions, Folder } from "../files.js";
import type { GgufSource } from "./gguf.js";
import type { LanguageModel } from "./lm.js";
import { localLibrary } from "../session.js";
import type { Tokenizer, TokenizerOptions } from "../tokenizer.js";

export interface Preset {
  config: C.LmConfig;
  recipe: C.LmRecipe;
}

export interface RunOptions extends DownloadOptions {
  data: RunData;
  /** One of `lmPresets()`. The default is "char-small". */
  preset?: string;
  /** These two replace parts of the preset. The tokenizer decides the vocabulary. The warm-up is
   * by default at most a tenth of the steps. */
  config?: Partial<Omit<C.LmConfig, "vocabulary">>;
  recipe?: C.Given<Omit<C.LmRecipe, "preset" | "ranks" | "saveEvery" | "sampleEvery">>;
  /** A model to go on from, in place of a new one; it is trained in place, and outlives the run. The
   * recipe then starts from one for tuning. Give it an `adapter` with a rank for LoRA. What
   * it leaves out follows the data, as on the command line. */
  lm?: LanguageModel;
  /** One to use, or how to learn one from the data. By default it learns characters. */
  tokenizer?: Tokenizer | TokenizerOptions;
  /** A saved run to go on from, with its settings and its tokenizer. The data must be the same, and
   * of the recipe only `steps` and the intervals can change. */
  resume?: Folder;
  /** Where the base model of that run is, if it has moved. */
  base?: Folder | GgufSource;
  /** The times that the run reads its data, in place of the recipe's `steps`. */
  epochs?: number;
}

const DEFAULT_PRESET = "char-small";

/** The presets by name. Their vocabulary is 0. */
export async function lmPresets(): Promise<Record<string, Preset>> {
  const library = await localLibrary();
  const presets: Record<string, Preset> = {};
  for (let i = 0, name; (name = library.call("weft_lm_preset_name", i)); i++) {
    presets[name] = library.call("weft_lm_preset", name);
  }
  return presets;
}

function withoutUndefined<T extends object>(options: T | undefined): Partial<T> {
  return Object.fromEntries(
    Object.entries(options ?? {}).filter(([, value]) => value !== undefined),
  ) as Partial<T>;
}

/** @internal */
export function changed(
  { config, recipe }: Preset,
  options: Pick<RunOptions, "config" | "recipe">,
): Preset {
  const adapter = { ...recipe.adapter, ...withoutUndefined(options.recipe?.adapter) };
  return {
    config: { ...config, ...withoutUndefined(options.config) },
    recipe: { ...recipe, ...withoutUndefined(options.recipe), adapter },
  };
}

async function tuningStart(
  device: Device,
  lm: LanguageModel,
  options: RunOptions,
): Promise<Preset> {
  if (lm.device !== device) throw new WeftError("argument", "`lm` belongs to another device");
  if (options.preset ?? options.config ?? options.tokenizer) {
    throw new WeftError("argument", "`lm` has its own config and tokenizer, and takes no preset");
  }
  const attached = await lm.adapters.attached();
  const isLora = Boolean(attached ?? options.recipe?.adapter);
  const recipe = await device.session.call("weft_lm_tuning_recipe", lm.config, isLora);
  return { config: lm.config, recipe: { ...recipe, adapter: attached ?? recipe.adapter } };
}

/** @internal */
export async function newSettings(device: Device, options: RunOptions): Promise<Preset> {
  const { lm, preset = DEFAULT_PRESET, recipe: wanted } = options;
  if (wanted?.adapter && !lm)
    throw new WeftError("argument", "LoRA adapts trained weights; give `lm`");
  const start = await (lm
    ? tuningStart(device, lm, options)
    : device.session.call("weft_lm_preset", preset));
  return changed(start, options);
}

/** @internal What the options leave to the trainer. */
export function choicesOf({ lm, resume, recipe = {}, epochs }: RunOptions): C.Given<C.LmChoices> {
  if (epochs !== undefined && recipe.steps !== undefined)
    throw new WeftError("argument", "choose one of `epochs` and the recipe's `steps`");
  const memory = recipe.batch === undefined && recipe.accumulate === undefined;
  const tunes = lm !== undefined;
  return {
    repliesOnly: tunes && recipe.repliesOnly === undefined,
    sequence: tunes && recipe.sequence === undefined,
    batch: tunes && memory && recipe.pack !== false,
    steps: tunes && recipe.steps === undefined,
    epochs,
    warmupSteps: resume === undefined && recipe.warmupSteps === undefined,
    validateEvery: tunes && recipe.validateEvery === undefined,
    memory,
  };
}

/** @internal */
export function resumedSettings(saved: Preset, options: RunOptions): Preset {
  const { lm, preset = saved.recipe.preset } = options;
  if (lm) throw new WeftError("argument", "a resumed run has its own model; leave out `lm`");
  if (preset === saved.recipe.preset) return changed(saved, options);
  throw new WeftError(
    "argument",
    `the run has the preset "${saved.recipe.preset}", not "${preset}"`,
  );
}
