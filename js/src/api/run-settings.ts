// The settings of a run, settled as `weft train` settles them.
import { WeftError } from "../error.js";
import type * as C from "../generated/types.js";
import type { RunData } from "./corpus.js";
import type { Device } from "./device.js";
import type { DownloadOptions, Folder } from "./files.js";
import type { LanguageModel } from "./lm.js";
import { localLibrary } from "./session.js";
import type { Tokenizer, TokenizerOptions } from "./tokenizer.js";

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
   * recipe then starts from one for tuning. Give it an `adapter` with a rank for LoRA, and
   * `repliesOnly` for conversations. */
  lm?: LanguageModel;
  /** One to use, or how to learn one from the data. By default it learns characters. */
  tokenizer?: Tokenizer | TokenizerOptions;
  /** A saved run to go on from, with its settings and its tokenizer. The data must be the same, and
   * of the recipe only `steps` and the intervals can change. */
  resume?: Folder;
}

const DEFAULT_PRESET = "char-small";
const STEPS_PER_WARMUP_STEP = 10;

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

function changed({ config, recipe }: Preset, options: RunOptions): Preset {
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
  const { config, recipe } = changed(start, options);
  const longest = Math.floor(recipe.steps / STEPS_PER_WARMUP_STEP);
  recipe.warmupSteps = wanted?.warmupSteps ?? Math.min(recipe.warmupSteps, longest);
  return { config, recipe };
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
