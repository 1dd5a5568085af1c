// Making a decoder and its tokenizer in the engine from GGUF files.
import type { Handle } from "../../engine/c-types.js";
import { WeftError, blaming } from "../../error.js";
import type { Device } from "../device.js";
import {
  type DownloadOptions,
  type Folder,
  FolderReader,
  type OpenFile,
  type Source,
  placeOf,
  readSource,
} from "../files.js";
import { isHubName } from "../hub.js";
import { type LmParts, describeParts, releaseParts } from "./parts.js";

/** A GGUF file, which may be "owner/name:file.gguf" on the Hugging Face hub, or all parts of a split
 * one in their order. */
export type GgufSource = Source | readonly Source[];

/** The repository and the file of "owner/name:file". */
function onHub(source: unknown): [string, string] | undefined {
  const [repository = "", file] = typeof source === "string" ? source.split(":") : [];
  return file !== undefined && isHubName(repository) ? [repository, file] : undefined;
}

function isGgufFile(source: unknown): boolean {
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source) || onHub(source)) return true;
  if (typeof source === "string" || source instanceof URL)
    return /\.gguf([?#]|$)/i.test(String(source));
  return source instanceof Blob && isGgufFile((source as Partial<File>).name ?? ".gguf");
}

/** @internal A list of files of other kinds is a folder. */
export function isGguf(model: Folder | GgufSource): model is GgufSource {
  if (Array.isArray(model)) return model.length > 0 && model.every(isGgufFile);
  return model instanceof Blob || isGgufFile(model);
}

async function read(source: Source, options: DownloadOptions): Promise<OpenFile> {
  const [repository, file] = onHub(source) ?? [];
  if (repository === undefined || file === undefined) return await readSource(source, options);
  if (!isGgufFile(file))
    throw new WeftError("argument", `name a file of ${repository} after the colon, not "${file}"`);
  return await (await FolderReader.open(repository, options)).read(file);
}

/** @internal Opens the files in the engine while `use` runs. A failure names the first. */
export async function withGguf<T>(
  { session }: Device,
  model: GgufSource,
  options: DownloadOptions,
  use: (files: Handle<"weft_gguf">[]) => Promise<T>,
): Promise<T> {
  const files: Handle<"weft_gguf">[] = [];
  const names: string[] = [];
  try {
    for (const source of [model].flat()) {
      const { name, data } = await read(source, options);
      // The engine turns a Blob into bytes.
      const bytes = { data: data as Uint8Array<ArrayBuffer> };
      files.push(await blaming(name, session.call("weft_gguf_open", bytes)));
      names.push(name);
    }
    return await blaming(names[0] ?? "the file", use(files));
  } finally {
    for (const file of files) session.tell("weft_gguf_close", file);
  }
}

/** @internal */
export async function loadGguf(
  device: Device,
  model: GgufSource,
  { quantize, ...options }: DownloadOptions & { quantize?: string },
): Promise<LmParts> {
  const { session } = device;
  const { lm, tokenizer } = await withGguf(device, model, options, (files) =>
    session.call("weft_lm_import_gguf", device.handle, files, { quantize }),
  );
  try {
    if (!(tokenizer as unknown)) throw new WeftError("unsupported", "the file has no tokenizer");
    const place = onHub(model) ? (model as string) : placeOf(model);
    if (place) await session.call("weft_lm_name_base", lm, place, undefined);
    const tokenizerJson = await session.call("weft_tokenizer_write", tokenizer);
    return await describeParts(device, { lm, tokenizer, tokenizerJson });
  } catch (error) {
    if (!device.disposed) releaseParts(session, { lm, tokenizer });
    throw error;
  }
}
