// What differs between a browser and Node. The package's entry point chooses one.
import type { Post, Reply, Request } from "./engine/server.js";
import type { RequestGpu } from "./gpu/adapter.js";

/** A file's contents. A Blob reaches the engine with no copy on the caller's thread. */
export type FileData = Uint8Array | Blob;

/** The line to an engine. */
export interface Channel {
  post: Post<Request>;
  /** While it is not busy, the engine does not keep a process alive. */
  setBusy?(busy: boolean): void;
  /** An engine with no device can be ended in the middle of a call. */
  close(hadDevice: boolean): void;
}

/** Downloaded files, by their paths in the cache, which start with "owner/name/". */
export interface DownloadCache {
  get(key: string): Promise<FileData | undefined>;
  has(key: string): Promise<boolean>;
  put(key: string, data: Blob): Promise<void>;
  delete(key: string): Promise<void>;
}

export interface Platform {
  /** Weft's own and the hub's variables. */
  environment: Record<string, string>;
  requestGpu: RequestGpu;
  compile(url: URL): Promise<WebAssembly.Module>;
  startWorker(receive: Post<Reply>, fail: (error: unknown) => void): Channel;
  cache: DownloadCache;
  /** What Hugging Face's own tools have left on this machine. */
  huggingFace?: {
    token(): Promise<string | undefined>;
    /** `path` is within the repository's folder of their cache. */
    cached(repository: string, path: string): Promise<Uint8Array | undefined>;
  };
  /** Only where there is a file system. */
  files?: {
    absolute(path: string | URL): string;
    isFolder(path: string): Promise<boolean>;
    /** Undefined if there is no such file. */
    read(path: string | URL): Promise<Uint8Array | undefined>;
    write(folder: string | URL, files: Readonly<Record<string, Uint8Array>>): Promise<void>;
  };
}

export let platform: Platform;

export function usePlatform(chosen: Platform): void {
  platform = chosen;
}
