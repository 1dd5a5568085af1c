import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Transferable, Worker } from "node:worker_threads";
import type { Post, Reply } from "../engine/server.js";
import { WeftError, messageOf } from "../error.js";
import type { Channel, Platform } from "../platform.js";
import { requestGpu } from "./gpu.js";
import { findSwapped, swap } from "./swap.js";
import type { Stop } from "./worker.js";

const OUR_VARIABLES =
  /^(WEFT_|HF_(ENDPOINT|HUB_DOWNLOAD_TIMEOUT)$|(HF_HUB|TRANSFORMERS)_OFFLINE$|XDG_CACHE_HOME$)/;
const MOST_STOPPING_MILLISECONDS = 60_000;

async function read(path: string | URL): Promise<Uint8Array | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new WeftError("io", `cannot read ${String(path)}: ${messageOf(error)}`);
  }
}

function pathOf(place: string | URL): string {
  return place instanceof URL ? fileURLToPath(place) : place;
}

async function write(
  folder: string | URL,
  files: Readonly<Record<string, Uint8Array>>,
): Promise<void> {
  try {
    await swap(pathOf(folder), files);
  } catch (error) {
    throw new WeftError("io", `cannot write in ${pathOf(folder)}: ${messageOf(error)}`);
  }
}

/** Several processes may download one file at once, so each has a temporary name of its own. */
async function replace(path: string, data: Uint8Array): Promise<void> {
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(temporary, data, { flush: true });
    await rename(temporary, path);
  } catch (error) {
    await Promise.allSettled([rm(temporary, { force: true })]);
    throw new WeftError("io", `cannot write ${path}: ${messageOf(error)}`);
  }
}

/** The command keeps its downloads in the same place. */
function cachePath(key: string): string {
  const { WEFT_CACHE, XDG_CACHE_HOME } = node.environment;
  return join(WEFT_CACHE ?? join(XDG_CACHE_HOME ?? join(homedir(), ".cache"), "weft"), "hub", key);
}

/** The first of these that is set, and not empty. */
function variable(...names: string[]): string | undefined {
  return names.map((name) => process.env[name]).find(Boolean);
}

/** `chosen`, or else the entry `name` of HF_HOME. */
function inHubHome(chosen: string | undefined, name: string): string {
  const caches = variable("XDG_CACHE_HOME") ?? join(homedir(), ".cache");
  const path = chosen ?? join(variable("HF_HOME") ?? join(caches, "huggingface"), name);
  return path.replace(/^~(?=\/|$)/, homedir);
}

async function findToken(): Promise<string | undefined> {
  if (/^(1|on|yes|true)$/i.test(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN") ?? "")) return undefined;
  const given = variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")?.trim();
  if (given) return given;
  return new TextDecoder().decode(await read(inHubHome(variable("HF_TOKEN_PATH"), "token"))).trim();
}

/** What stops each thread that is still running. */
const running = new Set<() => Int32Array>();

/** The end of the process would end the threads wherever they are, which Dawn does not survive. */
function stopAll(): void {
  const flags = [...running].map((stop) => stop());
  for (const stopped of flags) Atomics.wait(stopped, 0, 0, MOST_STOPPING_MILLISECONDS);
}

function startWorker(receive: Post<Reply>, fail: (error: unknown) => void): Channel {
  // A Worker refuses some of its parent's flags, such as --input-type.
  const worker = new Worker(new URL("./worker.js", import.meta.url), { execArgv: [] });
  const stopped = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const stop = (): Int32Array => {
    worker.postMessage({ kind: "stop", stopped } satisfies Stop);
    return stopped;
  };
  const forget = (): void => {
    running.delete(stop);
    if (running.size === 0) process.off("exit", stopAll);
  };
  if (running.size === 0) process.on("exit", stopAll);
  running.add(stop);
  worker.on("message", receive).on("error", fail).on("error", forget).on("exit", forget);
  return {
    post: (request, transfer) => worker.postMessage(request, transfer as Transferable[]),
    setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
    close(hadDevice) {
      worker.unref();
      if (hadDevice) {
        stop();
      } else {
        forget();
        void worker.terminate();
      }
    },
  };
}

export const node: Platform = {
  get environment() {
    const isOurs = ([name, value]: [string, unknown]): boolean =>
      OUR_VARIABLES.test(name) && value !== "";
    return Object.fromEntries(Object.entries(process.env).filter(isOurs)) as Record<string, string>;
  },
  requestGpu,

  async compile(url) {
    return WebAssembly.compile(await readFile(url));
  },

  startWorker,

  cache: {
    get: (key) => read(cachePath(key)),
    has: (key) =>
      stat(cachePath(key)).then(
        () => true,
        () => false,
      ),
    async put(key, data) {
      await replace(cachePath(key), new Uint8Array(await data.arrayBuffer()));
    },
    delete: (key) => rm(cachePath(key), { force: true }),
  },

  huggingFace: {
    token: findToken,
    cached(repository, path) {
      const cache = inHubHome(variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub");
      return read(join(cache, `models--${repository.replace("/", "--")}`, path));
    },
  },

  files: {
    read: (path) => read(findSwapped(dirname(pathOf(path)), basename(pathOf(path)))),
    write,
    absolute: (path) => resolve(pathOf(path)),
    isFolder: (path) =>
      stat(path).then(
        (entry) => entry.isDirectory(),
        () => false,
      ),
  },
};
