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
import { HubRepository, isHubName } from "../hub.js";
import { type LmParts, describeParts, releaseParts } from "./parts.js";

/** A GGUF file, or all parts of a split one in their order. On the Hugging Face hub it is
 * "owner/name:file.gguf", or "owner/name:Q4_K_M" for the file with that word in its name. */
export type GgufSource = Source | readonly Source[];

/** How llama-gguf-split ends the name of a part. */
const PART = /-(\d{5})-of-(\d{5})(?=\.gguf$)/i;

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

/** Whether the choice is a word of the file's name, as "q4_k_m" is of "Model.Q4_K_M.gguf". */
function isChosen(path: string, choice: string): boolean {
  const word = choice.replace(/\W/g, "\\$&");
  return choice !== "" && new RegExp(`(^|[-._/])${word}[-.][^/]*$`, "i").test(path);
}

/** By the rules of src/io/load/lm_gguf.c. A vision model's projector has a type in its name too. */
async function choose(name: string, choice: string, options: DownloadOptions): Promise<string> {
  const hub = await HubRepository.open(name, options);
  const models = (await hub.list()).filter(
    (path) =>
      /\.gguf$/i.test(path) &&
      !/mmproj[^/]*$/.test(path) &&
      Number(PART.exec(path)?.[1] ?? 1) === 1,
  );
  await hub.remember();
  const [first, ...others] = models.filter((path) => isChosen(path, choice));
  if (first && others.length === 0) return first;
  const all = models.length > 0 ? `; it has ${models.join(", ")}` : "";
  const problem = first
    ? `several files for "${choice}"; put one of these after the colon: ${[first, ...others].join(", ")}`
    : `no GGUF file for "${choice}"${all}`;
  throw new WeftError("io", `${hub.name} has ${problem}`);
}

/** A name on the hub becomes those of its file, or of all its parts. */
async function sourcesOf(model: GgufSource, options: DownloadOptions): Promise<Source[]> {
  const [repository, given] = onHub(model) ?? [];
  if (repository === undefined || given === undefined) return [model].flat();
  const file = isGgufFile(given) ? given : await choose(repository, given, options);
  const [, , count = "1"] = PART.exec(file) ?? [];
  return Array.from({ length: Number(count) }, (_, i) => {
    const number = String(i + 1).padStart(count.length, "0");
    return `${repository}:${file.replace(PART, `-${number}-of-${count}`)}`;
  });
}

async function read(source: Source, options: DownloadOptions): Promise<OpenFile> {
  const [repository, file] = onHub(source) ?? [];
  if (repository === undefined || file === undefined) return await readSource(source, options);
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
    for (const source of await sourcesOf(model, options)) {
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
  const sources = await sourcesOf(model, options);
  const { lm, tokenizer } = await withGguf(device, sources, options, (files) =>
    session.call("weft_lm_import_gguf", device.handle, files, { quantize }),
  );
  try {
    if (!(tokenizer as unknown)) throw new WeftError("unsupported", "the file has no tokenizer");
    const place = onHub(model) ? (sources[0] as string) : placeOf(model);
    if (place) await session.call("weft_lm_name_base", lm, place, undefined);
    const tokenizerJson = await session.call("weft_tokenizer_write", tokenizer);
    return await describeParts(device, { lm, tokenizer, tokenizerJson });
  } catch (error) {
    if (!device.disposed) releaseParts(session, { lm, tokenizer });
    throw error;
  }
}
