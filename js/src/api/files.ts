// Where files come from and go to: memory, URLs, paths under Node, and the Hugging Face hub.
import type { Handle } from "../engine/c-types.js";
import { bytesOf } from "../engine/encode.js";
import { wrongValue } from "../engine/scalars.js";
import { WeftError, blaming } from "../error.js";
import { type FileData, platform } from "../platform.js";
import { type DownloadOptions, download, downloadError } from "./download.js";
import { HubRepository, type Wanted, forgettingJunk, isHubName, mayMeanMissing } from "./hub.js";
import { type Resource, abortable } from "./resource.js";
import type { Session } from "./session.js";

/** A file: its bytes, or its URL. Under Node, a string that is no http(s) URL is a path. */
export type Source = string | URL | Blob | ArrayBuffer | ArrayBufferView;

/** Files by name. */
export type Files = Record<string, Uint8Array<ArrayBuffer>>;

/** A folder: its URL or path, "owner/name" or "owner/name@revision" on the Hugging Face hub,
 * or its files. */
export type Folder =
  | string
  | URL
  | Readonly<Record<string, Source>>
  | Iterable<File>
  | FileSystemDirectoryHandle;

export type { DownloadOptions, DownloadProgress } from "./download.js";

/** @internal */
export interface OpenFile {
  name: string;
  data: FileData;
}

const NOT_FOUND = 404;

async function findAt(
  url: string,
  options: DownloadOptions,
  optional: boolean,
): Promise<Blob | undefined> {
  const answer = await download({ url: () => url }, options);
  const isMissing =
    answer.isPage || answer.status === NOT_FOUND || (optional && mayMeanMissing(answer));
  if (answer.body ?? isMissing) return answer.body;
  throw downloadError(url, `HTTP status ${answer.status}`);
}

function nameOf(source: Source, otherwise: string): string {
  if (typeof source === "string" || source instanceof URL) return String(source);
  return (source as Partial<File>).name ?? otherwise;
}

async function find(
  source: Source,
  options: DownloadOptions,
  optional = false,
): Promise<FileData | undefined> {
  options.signal?.throwIfAborted();
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (ArrayBuffer.isView(source)) return bytesOf(source);
  if (source instanceof Blob) {
    // Node cannot post a Blob that is backed by a file.
    return platform.files ? new Uint8Array(await source.arrayBuffer()) : source;
  }
  if (typeof source !== "string" && !(source instanceof URL)) {
    throw wrongValue("a file", "bytes, a Blob, a URL or a path", source);
  }
  const isRemote = /^(https?|data|blob):/i.test(String(source));
  return await (platform.files && !isRemote
    ? platform.files.read(source)
    : findAt(String(source), options, optional));
}

/** @internal A name that a checkpoint may keep of a file or a folder. A URL with a query or a user
 * may hold a secret, so it has none. */
export function placeOf(source: unknown): string | undefined {
  if (typeof source !== "string" && !(source instanceof URL)) return undefined;
  if (/^(data|blob):/i.test(String(source))) return undefined;
  if (platform.files && !/^https?:/i.test(String(source))) return platform.files.absolute(source);
  return /[?@]/.test(String(source)) ? undefined : String(source);
}

/** @internal */
export async function readSource(source: Source, options: DownloadOptions): Promise<OpenFile> {
  const name = nameOf(source, "the file");
  const data = await find(source, options);
  if (!data) throw new WeftError("io", `cannot find ${name}`);
  return { name, data };
}

/** @internal Makes a resource from files that may have to be downloaded. `load` must use the options
 * that it is given. */
export async function loadResource<Options extends DownloadOptions, T extends Resource>(
  options: Options,
  load: (options: Options) => Promise<T>,
): Promise<T> {
  return await abortable(
    options.signal,
    () => forgettingJunk(options, load),
    (made) => made.dispose(),
  );
}

/** @internal */
export async function toBytes(data: FileData): Promise<Uint8Array> {
  return data instanceof Blob ? new Uint8Array(await data.arrayBuffer()) : data;
}

/** @internal Without a byte order mark. */
export async function toText({ name, data }: OpenFile): Promise<string> {
  const bytes = await toBytes(data);
  const marks: Partial<Record<string, string>> = { "255,254": "utf-16le", "254,255": "utf-16be" };
  const encoding = marks[String(bytes.subarray(0, 2))] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new WeftError("format", `${name} is binary or not UTF-8 text`);
  }
}

async function fileIn(folder: FileSystemDirectoryHandle, path: string): Promise<File> {
  const [name = "", ...rest] = path.split("/");
  if (rest.length > 0) return await fileIn(await folder.getDirectoryHandle(name), rest.join("/"));
  return await (await folder.getFileHandle(name)).getFile();
}

/** A file from a folder that the user has picked knows its path, which starts with that folder. */
function pathOf({ name, webkitRelativePath: path }: File): string {
  return path ? path.slice(path.indexOf("/") + 1) : name;
}

/** @internal Reads the files of any kind of folder. */
export class FolderReader {
  private constructor(
    readonly name: string,
    private readonly lookUp: (name: string, wanted: Wanted) => Promise<FileData | undefined>,
    /** A name by which it can be opened again, if it has one. */
    readonly place?: string,
    readonly hub?: HubRepository,
  ) {}

  /** With the name of a model's `weights`, the caller tells the hub when to remember its commit.
   * Otherwise it does so after each file. */
  static async open(
    folder: Folder,
    options: DownloadOptions,
    weights?: string,
  ): Promise<FolderReader> {
    if (
      typeof folder === "string" &&
      isHubName(folder) &&
      !(await platform.files?.isFolder(folder))
    ) {
      const hub = await HubRepository.open(folder, options, weights);
      const lookUp = async (name: string, wanted: Wanted): Promise<FileData | undefined> => {
        const data = await hub.fetch(name, wanted);
        if (data && !weights) await hub.remember();
        return data;
      };
      return new FolderReader(folder, lookUp, hub.name, hub);
    }
    if (typeof folder === "string" || folder instanceof URL) {
      const base = String(folder).replace(/\/$/, "");
      const at = (name: string): Source =>
        folder instanceof URL ? new URL(`${base}/${name}`) : `${base}/${name}`;
      const lookUp = (name: string, { optional }: Wanted): Promise<FileData | undefined> =>
        find(at(name), options, optional);
      return new FolderReader(base, lookUp, placeOf(folder));
    }
    if ("getFileHandle" in folder && typeof folder.getFileHandle === "function") {
      const handle = folder as FileSystemDirectoryHandle;
      return new FolderReader(handle.name, (name) => fileIn(handle, name).catch(() => undefined));
    }
    const files = new Map<string, Source>(
      Symbol.iterator in folder
        ? Array.from(folder as Iterable<File>, (file) => [pathOf(file), file])
        : Object.entries(folder as Record<string, Source>),
    );
    return new FolderReader("the files", async (name) => {
      const source = files.get(name);
      return source === undefined ? undefined : (await readSource(source, options)).data;
    });
  }

  async #find(name: string, wanted: Wanted): Promise<OpenFile | undefined> {
    if (!name.split("/").every((part) => /^[\w-][\w. -]*$/.test(part))) {
      throw new WeftError(
        "format",
        `${JSON.stringify(name)} is not the name of a file in ${this.name}`,
      );
    }
    const data = await this.lookUp(name, wanted);
    return data && { name, data };
  }

  async find(name: string): Promise<OpenFile | undefined> {
    return await this.#find(name, { optional: true });
  }

  async read(name: string, sha256?: string): Promise<OpenFile> {
    const file = await this.#find(name, { optional: false, sha256 });
    if (!file) throw new WeftError("io", `cannot find ${name} in ${this.name}`);
    return file;
  }
}

/** A stream replaces its file when it is closed, and leaves it as it was when it is aborted. */
async function writeThroughHandle(
  folder: FileSystemDirectoryHandle,
  files: Readonly<Files>,
): Promise<void> {
  const streams: FileSystemWritableFileStream[] = [];
  try {
    for (const [name, data] of Object.entries(files)) {
      const stream = await (await folder.getFileHandle(name, { create: true })).createWritable();
      streams.push(stream);
      await stream.write(data);
    }
  } catch (error) {
    await Promise.allSettled(streams.map((stream) => stream.abort()));
    throw error;
  }
  for (const stream of streams) await stream.close();
}

/** Writes files into a folder: a path under Node, or a browser's handle. None replaces the one of
 * its name until all are written. Under Node, a crash leaves the old set or the new one. */
export async function writeFolder(
  folder: string | URL | FileSystemDirectoryHandle,
  files: Readonly<Files>,
): Promise<void> {
  for (const name of Object.keys(files)) {
    if (/[/\\]|^\.*$/.test(name)) throw wrongValue("a file's name", "a plain name", name);
  }
  if (typeof folder === "string" || folder instanceof URL) {
    if (!platform.files) throw new WeftError("unsupported", "a browser cannot write to a path");
    await platform.files.write(folder, files);
  } else {
    await writeThroughHandle(folder, files);
  }
}

/** @internal Opens a file in the engine while `use` runs. A failure names the file. */
export async function withSafetensors<T>(
  session: Session,
  { name, data }: OpenFile,
  use: (file: Handle<"weft_safetensors">) => Promise<T>,
): Promise<T> {
  const file = await openSafetensors(session, { name, data });
  try {
    return await blaming(name, use(file));
  } finally {
    session.tell("weft_safetensors_close", file);
  }
}

/** @internal */
export async function openSafetensors(
  session: Session,
  { name, data }: OpenFile,
): Promise<Handle<"weft_safetensors">> {
  // The engine turns a Blob into bytes.
  const bytes = { data: data as Uint8Array<ArrayBuffer> };
  return await blaming(name, session.call("weft_safetensors_open", bytes));
}
