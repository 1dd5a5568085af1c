// What comes before a run's trainer: its data, its tokenizer and its model.
import type { Handle } from "../../engine/c-types.js";
import { blaming } from "../../error.js";
import type { LmBase, LmMemory } from "../../generated/types.js";
import { Corpus } from "./corpus.js";
import type { Device } from "../device.js";
import { type DownloadOptions, type Folder, FolderReader, type OpenFile } from "../files.js";
import { CHECKPOINT, CONFIG, TOKENIZER, createParts, loadOrigin } from "./parts.js";
import { loadBase } from "./load.js";
import { LanguageModel } from "./lm.js";
import { type Preset, type RunOptions, changed, choicesOf, newSettings } from "./run-settings.js";
import { localLibrary } from "../session.js";
import { Tokenizer } from "../tokenizer.js";

/** @internal The folder of a run that is resumed, and its tokenizer unless the options give one. */
export interface SavedRun {
  folder: FolderReader;
  tokenizer: OpenFile | undefined;
  base: LmBase;
}

/** A published model may have more rows than its tokenizer has tokens, so the greater counts. */
async function newModel(
  device: Device,
  { config, recipe: { seed } }: Preset,
  tokenizerFile: OpenFile,
  options: RunOptions,
  saved?: SavedRun,
): Promise<LanguageModel> {
  const { session } = device;
  const library = await localLibrary();
  const create = (size: number): Promise<Handle<"weft_lm">> => {
    if (saved?.base.name) return loadBase(device, saved.base, options);
    const sized = { ...config, vocabulary: Math.max(size, config.vocabulary) };
    return session.call("weft_lm_create", device.handle, sized, { seed });
  };
  const parts = await createParts(device, tokenizerFile, create, async (lm, tokenizer) => {
    if (saved) await loadOrigin(session, { lm, tokenizer }, saved.folder);
  });
  return new LanguageModel(device, library, parts);
}

/** @internal The model is new unless the options give one. */
export async function prepare(
  device: Device,
  options: RunOptions,
  settings: Preset,
  saved?: SavedRun,
): Promise<{ lm: LanguageModel; corpus: Corpus }> {
  const { data, lm, tokenizer = {} } = options;
  const corpus = await Corpus.read(data);
  if (lm) return { lm, corpus };
  const file = saved?.tokenizer ?? {
    name: TOKENIZER,
    data:
      tokenizer instanceof Tokenizer
        ? tokenizer.save()
        : await corpus.learn(device.session, tokenizer, settings.recipe.validationFraction),
  };
  return { lm: await newModel(device, settings, file, options, saved), corpus };
}

/** @internal */
export async function estimateMemory(device: Device, options: RunOptions): Promise<LmMemory> {
  const { session } = device;
  const settings = await newSettings(device, options);
  const { lm, corpus } = await prepare(device, options, settings);
  try {
    const data = await corpus.encode(session, lm);
    const { lm: decoder, tokenizer } = lm.parts;
    return await session.call("weft_lm_estimate_memory", decoder, settings.recipe, data, {
      tokenizer,
      choose: choicesOf(options),
    });
  } finally {
    if (!options.lm) lm.dispose();
  }
}

export interface MemoryCheckOptions extends DownloadOptions, Pick<RunOptions, "recipe"> {
  /** The type that the weights will be loaded in. By default they are taken to have 16 bits. */
  quantize?: string;
}

/** @internal */
export async function checkMemory(
  device: Device,
  model: Folder,
  options: MemoryCheckOptions,
): Promise<void> {
  const { session } = device;
  const folder = await FolderReader.open(model, options, CHECKPOINT);
  const { data } = await folder.read(CONFIG);
  const config = await blaming(folder.name, session.call("weft_lm_import_config", data));
  const isLora = options.recipe?.adapter !== undefined;
  const usual = await session.call("weft_lm_tuning_recipe", config, isLora);
  const { recipe } = changed({ config, recipe: usual }, options);
  await session.call("weft_lm_check_memory", device.handle, config, options.quantize, recipe);
}
