// Making a decoder and its tokenizer in the engine, from settings or from the files of a folder.
import type { Handle } from "../../engine/c-types.js";
import { WeftError, blaming, messageOf } from "../../error.js";
import type * as C from "../../generated/types.js";
import type { Device } from "../device.js";
import {
  type DownloadOptions,
  type Files,
  FolderReader,
  type OpenFile,
  openSafetensors,
  toBytes,
  toText,
  withSafetensors,
} from "../files.js";
import { isHubName } from "../hub.js";
import type { Session } from "../session.js";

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
export const ADAPTER_CONFIG = "adapter_config.json";
export const ADAPTER_WEIGHTS = "adapter_model.safetensors";
const ORIGIN = "origin.safetensors";
const GENERATION_CONFIG = "generation_config.json";
const TOKENIZER_CONFIG = "tokenizer_config.json";
const CHAT_TEMPLATE = "chat_template.jinja";

export function releaseParts(session: Session, { lm, tokenizer }: Partial<LmParts>): void {
  session.tell("weft_lm_destroy", lm);
  session.tell("weft_tokenizer_destroy", tokenizer);
}

/** Adds the decoder's config and its count of parameters. */
export async function describeParts(
  device: Device,
  parts: Pick<LmParts, "lm" | "tokenizer" | "tokenizerJson">,
): Promise<LmParts> {
  const [config, parameterCount] = await Promise.all([
    device.session.call("weft_lm_get_config", device.alive(parts.lm)),
    device.session.call("weft_lm_parameter_count", parts.lm),
  ]);
  return { ...parts, config, parameterCount };
}

/** Reads the tokenizer, and makes the decoder for it. A failure leaves neither behind. */
export async function createParts(
  device: Device,
  tokenizerFile: OpenFile,
  create: (vocabulary: number) => Promise<Handle<"weft_lm">>,
  fill?: (lm: Handle<"weft_lm">, tokenizer: Handle<"weft_tokenizer">) => Promise<void>,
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
    await fill?.(device.alive(lm), tokenizer);
    return await describeParts(device, { lm, tokenizer, tokenizerJson });
  } catch (error) {
    if (!device.disposed) releaseParts(session, { lm, tokenizer });
    throw error;
  }
}

export async function readObject(file: OpenFile): Promise<Record<string, unknown>> {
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
    throw (
      folder.hub?.trouble ??
      new WeftError("io", `cannot find ${CHECKPOINT} or its shards in ${folder.name}`)
    );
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

/** The names that one of the engine's lists gives, from 0 until there is none. */
export async function listNames(
  session: Session,
  list: "weft_lm_origin_file_name" | "weft_lm_export_file_name",
): Promise<string[]> {
  const names: string[] = [];
  for (let name; (name = await session.call(list, names.length)); ) names.push(name);
  return names;
}

/** Where two of these files say the same thing, the later one counts. */
async function configureTokenizer(
  session: Session,
  { tokenizer }: Pick<LmParts, "tokenizer">,
  files: readonly (OpenFile | undefined)[],
): Promise<void> {
  for (const name of ["special_tokens_map.json", TOKENIZER_CONFIG, CHAT_TEMPLATE]) {
    const data = files.find((file) => file?.name === name)?.data;
    if (!data) continue;
    await blaming(
      name,
      name === CHAT_TEMPLATE
        ? session.call("weft_tokenizer_set_chat_template", tokenizer, data)
        : session.call("weft_tokenizer_configure", tokenizer, data),
    );
  }
}

/** What a model that Weft has saved keeps of the published one that it started from. */
export async function saveOrigin(session: Session, { lm, tokenizer }: LmParts): Promise<Files> {
  await session.call("weft_tokenizer_check_chats", tokenizer);
  const origin = await session.call("weft_lm_origin_write", lm);
  const hasTemplate = await session.call("weft_tokenizer_has_own_template", tokenizer);
  if (origin.length === 0 && !hasTemplate) return {};
  const config = await session.call("weft_tokenizer_write_config", tokenizer, false);
  return { ...(origin.length > 0 && { [ORIGIN]: origin }), [TOKENIZER_CONFIG]: config };
}

export async function loadOrigin(
  session: Session,
  parts: Pick<LmParts, "lm" | "tokenizer">,
  folder: FolderReader,
): Promise<void> {
  await configureTokenizer(session, parts, [await folder.find(TOKENIZER_CONFIG)]);
  const origin = await folder.find(ORIGIN);
  if (!origin) return;
  await withSafetensors(session, origin, (file) =>
    session.call("weft_lm_origin_read", parts.lm, file),
  );
}

export async function attachAdapter(
  session: Session,
  lm: Handle<"weft_lm">,
  folder: FolderReader,
  config: OpenFile,
  name?: string,
): Promise<void> {
  const weights = { ...(await folder.read(ADAPTER_WEIGHTS)), name: folder.name };
  await withSafetensors(session, weights, (file) =>
    session.call("weft_lm_adapter_import", lm, name, config.data, file),
  );
}

/** An adapter in a folder belongs to the weights beside it. One on the hub belongs to the model that
 * it names, since the weights beside it may have it merged in. Transformers has the same rule. */
async function findBase(
  folder: FolderReader,
  adapter: OpenFile | undefined,
  options: DownloadOptions,
): Promise<FolderReader> {
  if (!adapter || !folder.hub) return folder;
  const name = String((await readObject(adapter)).base_model_name_or_path);
  if (name === folder.hub.name) return folder;
  if (isHubName(name)) return await FolderReader.open(name, options, CHECKPOINT);
  throw new WeftError(
    "format",
    `${folder.name} holds an adapter for "${name}", which is not on the hub`,
  );
}

/** A model in a cache serves for plain text without the hub, but how it chats is never guessed. */
async function guardChats(
  session: Session,
  tokenizer: Handle<"weft_tokenizer">,
  folder: FolderReader,
  base: FolderReader,
): Promise<void> {
  const needed: [FolderReader, string][] = [
    [base, GENERATION_CONFIG],
    [folder, TOKENIZER_CONFIG],
  ];
  if (!(await session.call("weft_tokenizer_has_own_template", tokenizer)))
    needed.push([folder, CHAT_TEMPLATE]);
  for (const [{ hub, name }, file] of needed) {
    const cause = hub?.doubt(file);
    if (!cause) continue;
    const message = `chatting and saving need the ${file} of ${name}, which is in no cache and cannot be asked for: ${cause}`;
    await session.call("weft_tokenizer_refuse_chats", tokenizer, message);
  }
}

/** The small files come first, so that what Weft cannot run is refused before its weights are
 * downloaded. */
export async function loadPublished(
  device: Device,
  folder: FolderReader,
  ownConfig: OpenFile,
  options: DownloadOptions,
  quantize: string | undefined,
): Promise<LmParts> {
  const { session } = device;
  await blaming(folder.name, session.call("weft_lm_import_config", ownConfig.data));
  const tokenizerFile = await folder.read(TOKENIZER);
  const adapter = await folder.find(ADAPTER_CONFIG);
  const base = await findBase(folder, adapter, options);
  const config = base === folder ? ownConfig : await base.read(CONFIG);
  const files: OpenFile[] = [];
  for (const name of await listNames(session, "weft_lm_origin_file_name")) {
    const file = await (name === GENERATION_CONFIG ? base : folder).find(name);
    if (file) files.push(file);
  }
  const create = (): Promise<Handle<"weft_lm">> =>
    withWeights(session, base, (weights) =>
      session.call("weft_lm_import_with", device.handle, config.data, weights, { quantize }),
    );
  return await createParts(device, tokenizerFile, create, async (lm, tokenizer) => {
    for (const { name, data } of files)
      await blaming(name, session.call("weft_lm_origin_add", device.alive(lm), name, data));
    await configureTokenizer(session, { tokenizer }, files);
    await session.call("weft_lm_name_end_token", lm, tokenizer);
    await guardChats(session, tokenizer, folder, base);
    if (base.place) await session.call("weft_lm_name_base", lm, base.place, base.hub?.commit);
    if (adapter) await attachAdapter(session, lm, folder, adapter);
    for (const place of new Set([base, folder])) await place.hub?.remember();
  });
}
