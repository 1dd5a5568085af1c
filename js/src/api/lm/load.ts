// Loading a model of any kind. A run of LoRA takes its weights from its base.
import type { Handle } from "../../engine/c-types.js";
import { wrongValue } from "../../engine/scalars.js";
import { WeftError, blaming, messageOf } from "../../error.js";
import type { LmBase } from "../../generated/types.js";
import type { Device } from "../device.js";
import { type DownloadOptions, type Folder, FolderReader, withSafetensors } from "../files.js";
import {
  BEST,
  CHECKPOINT,
  CONFIG,
  type LmParts,
  TOKENIZER,
  createParts,
  loadOrigin,
  loadPublished,
  readObject,
} from "./parts.js";
import { type GgufSource, isGguf, loadGguf } from "./gguf.js";
import type { Session } from "../session.js";

export interface LmLoadOptions extends DownloadOptions {
  /** Of a run. The default is the latest, unless validation has become worse: then the best. */
  weights?: "latest" | "best";
  /** Converts each weight on its way: a storage type such as "q8_0", or a mix such as "q4_k_m". */
  quantize?: string;
  /** Where the base model of a LoRA run is, if it has moved. */
  base?: Folder | GgufSource;
}

async function importBase(
  device: Device,
  source: Folder | GgufSource,
  quantize: string | undefined,
  options: DownloadOptions,
): Promise<LmParts> {
  if (isGguf(source)) return await loadGguf(device, source, { ...options, quantize });
  const folder = await FolderReader.open(source, options, CHECKPOINT);
  return await loadPublished(device, folder, await folder.read(CONFIG), options, quantize);
}

/** @internal Whether it has changed shows when a checkpoint is applied. */
export async function loadBase(
  device: Device,
  { name, commit, quantize }: LmBase,
  options: Pick<LmLoadOptions, "base" | keyof DownloadOptions>,
): Promise<Handle<"weft_lm">> {
  const { session } = device;
  const source = options.base ?? (commit ? name.replace(/:|$/, `@${commit}$&`) : name);
  const { lm, tokenizer } = await importBase(device, source, quantize || undefined, options).catch(
    (error: unknown) => {
      if (options.base || !(error instanceof WeftError) || error.status !== "io") throw error;
      const advice = "if that has moved, give its place as `base`";
      const cause = messageOf(error);
      throw new WeftError("io", `the run holds an adapter for ${name}; ${advice}: ${cause}`);
    },
  );
  session.tell("weft_tokenizer_destroy", tokenizer);
  const beside = await session.call("weft_lm_adapter_attached", lm);
  if (beside as unknown) await session.call("weft_lm_adapter_remove", lm, beside.name);
  return lm;
}

/** Weights that another tool has saved again may have lost their notes. */
async function gotWorse(session: Session, file: Handle<"weft_safetensors">): Promise<boolean> {
  const notes = await session.call("weft_lm_describe_checkpoint", file).catch(() => undefined);
  return notes !== undefined && notes.progress.bestStep < notes.progress.validatedStep;
}

/** @internal */
export async function loadParts(
  device: Device,
  model: Folder | GgufSource,
  options: LmLoadOptions,
): Promise<LmParts> {
  if (isGguf(model)) return await loadGguf(device, model, options);
  const { session } = device;
  const { weights, quantize } = options;
  if (![undefined, "latest", "best"].includes(weights))
    throw wrongValue("weights", '"latest" or "best"', weights);
  const folder = await FolderReader.open(model, options, CHECKPOINT);
  const configFile = await folder.read(CONFIG);
  if ("model_type" in (await readObject(configFile)))
    return await loadPublished(device, folder, configFile, options, quantize);
  const tokenizerFile = await folder.read(TOKENIZER);
  const config = await blaming(CONFIG, session.call("weft_lm_config_read", configFile.data));
  const first = await folder.read(weights === "best" ? BEST : CHECKPOINT);
  const [base, isWorse] = await withSafetensors(session, first, (file) =>
    Promise.all([session.call("weft_lm_checkpoint_base", file), gotWorse(session, file)]),
  );
  const chosen = (!weights && isWorse ? await folder.find(BEST) : undefined) ?? first;
  const create = (): Promise<Handle<"weft_lm">> =>
    base.name
      ? loadBase(device, base, options)
      : blaming(CONFIG, session.call("weft_lm_create", device.handle, config, undefined));
  return await createParts(device, tokenizerFile, create, async (lm, tokenizer) => {
    await loadOrigin(session, { lm, tokenizer }, folder);
    await withSafetensors(session, chosen, (file) =>
      session.call("weft_lm_set_weights", device.alive(lm), file),
    );
    await session.call("weft_lm_quantize", device.alive(lm), quantize);
    await folder.hub?.remember();
  });
}
