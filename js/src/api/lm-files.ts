// Making a decoder and its tokenizer in the engine, from settings or from the files of a folder.
import type { Handle } from "../engine/c-types.js";
import { wrongValue } from "../engine/scalars.js";
import { WeftError, blaming, messageOf } from "../error.js";
import type * as C from "../generated/types.js";
import type { Device } from "./device.js";
import {
  type FolderReader,
  type OpenFile,
  openSafetensors,
  toBytes,
  toText,
  withSafetensors,
} from "./files.js";
import type { Session } from "./session.js";

export interface LmParts {
  lm: Handle<"weft_lm">;
  tokenizer: Handle<"weft_tokenizer">;
  tokenizerJson: Uint8Array;
  config: C.LmConfig;
  parameterCount: number;
}

export const CHECKPOINT = "model.safetensors";
export const BEST = "best.safetensors";
export const CONFIG = "config.json";
export const TOKENIZER = "tokenizer.json";
export const LOG = "log.jsonl";

export function releaseParts(session: Session, { lm, tokenizer }: Partial<LmParts>): void {
  session.tell("weft_lm_destroy", lm);
  session.tell("weft_tokenizer_destroy", tokenizer);
}

/** Reads the tokenizer, and makes the decoder for it. A failure leaves neither behind. */
export async function createParts(
  device: Device,
  tokenizerFile: OpenFile,
  create: (vocabulary: number) => Promise<Handle<"weft_lm">>,
  fill?: (lm: Handle<"weft_lm">) => Promise<void>,
): Promise<LmParts> {
  const { session } = device;
  const tokenizerJson = new Uint8Array(await toBytes(tokenizerFile.data));
  const tokenizer = await blaming(
    tokenizerFile.name,
    session.call("weft_tokenizer_read", tokenizerJson),
  );
  let lm: Handle<"weft_lm"> | undefined;
  try {
    lm = await create(await session.call("weft_tokenizer_size", tokenizer));
    await fill?.(device.alive(lm));
    const [config, parameterCount] = await Promise.all([
      session.call("weft_lm_get_config", device.alive(lm)),
      session.call("weft_lm_parameter_count", lm),
    ]);
    return { lm, tokenizer, tokenizerJson, config, parameterCount };
  } catch (error) {
    if (!device.disposed) releaseParts(session, { lm, tokenizer });
    throw error;
  }
}

async function readObject(file: OpenFile): Promise<Record<string, unknown>> {
  const text = await toText(file);
  try {
    return Object(JSON.parse(text)) as Record<string, unknown>;
  } catch (error) {
    throw new WeftError("format", `${file.name}: bad JSON: ${messageOf(error)}`);
  }
}

async function* weightFiles(folder: FolderReader): AsyncGenerator<OpenFile> {
  const whole = await folder.find(CHECKPOINT);
  if (whole) {
    yield whole;
    return;
  }
  const index = await folder.find(`${CHECKPOINT}.index.json`);
  if (!index)
    throw new WeftError("io", `cannot find ${CHECKPOINT} or its shards in ${folder.name}`);
  const names = new Set(Object.values(Object((await readObject(index)).weight_map) as object));
  if (names.size === 0) throw new WeftError("format", `${index.name} has no "weight_map"`);
  for (const name of names) yield await folder.read(String(name));
}

/** Opens a published model's weights in the engine while `use` runs. */
export async function withWeights<T>(
  session: Session,
  folder: FolderReader,
  use: (files: Handle<"weft_safetensors">[]) => Promise<T>,
): Promise<T> {
  const files: Handle<"weft_safetensors">[] = [];
  try {
    for await (const file of weightFiles(folder)) files.push(await openSafetensors(session, file));
    return await blaming(folder.name, use(files));
  } finally {
    for (const file of files) session.tell("weft_safetensors_close", file);
  }
}

/** Weights that another tool has saved again may have lost their notes. */
async function gotWorse(session: Session, file: Handle<"weft_safetensors">): Promise<boolean> {
  const notes = await session.call("weft_lm_describe_checkpoint", file).catch(() => undefined);
  return notes !== undefined && notes.progress.bestStep < notes.progress.validatedStep;
}

export async function loadParts(
  device: Device,
  folder: FolderReader,
  weights?: "latest" | "best",
): Promise<LmParts> {
  const { session } = device;
  if (![undefined, "latest", "best"].includes(weights))
    throw wrongValue("weights", '"latest" or "best"', weights);
  const configFile = await folder.read(CONFIG);
  const tokenizerFile = await folder.read(TOKENIZER);
  if ("model_type" in (await readObject(configFile))) {
    return await createParts(device, tokenizerFile, () =>
      withWeights(session, folder, (files) =>
        session.call("weft_lm_import", device.handle, configFile.data, files),
      ),
    );
  }
  const config = await blaming(CONFIG, session.call("weft_lm_config_read", configFile.data));
  const create = (): Promise<Handle<"weft_lm">> =>
    blaming(CONFIG, session.call("weft_lm_create", device.handle, config, undefined));
  return await createParts(device, tokenizerFile, create, async (lm) => {
    const set = (file: Handle<"weft_safetensors">): Promise<void> =>
      session.call("weft_lm_set_weights", device.alive(lm), file);
    const first = await folder.read(weights === "best" ? BEST : CHECKPOINT);
    const best = await withSafetensors(session, first, async (file) => {
      const better =
        !weights && (await gotWorse(session, file)) ? await folder.find(BEST) : undefined;
      if (!better) await set(file);
      return better;
    });
    if (best) await withSafetensors(session, best, set);
  });
}
