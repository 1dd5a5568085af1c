import type { Reply } from "../engine/server.js";
import { WeftError, messageOf } from "../error.js";
import type { DownloadCache, Platform } from "../platform.js";
import { requestGpu } from "./gpu.js";

const CACHE_NAME = "weft";

/** Bundlers find the Worker's script by the very words of the first form. A page cannot start a
 * script of another origin, but a script of its own can import one. */
function createWorker(): Worker {
  if (new URL(import.meta.url).origin === location.origin) {
    return new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  }
  const script = scriptOf(
    (Worker) => new Worker(new URL("./worker.js", import.meta.url), { type: "module" }),
  );
  const text = `import ${JSON.stringify(script)};`;
  const url = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
  try {
    return new Worker(url, { type: "module" });
  } finally {
    URL.revokeObjectURL(url);
  }
}

/** The address that `start` would give to a Worker, after a bundler has rewritten it. */
function scriptOf(
  start: (worker: new (url: URL, options: WorkerOptions) => object) => object,
): string {
  class Recorder {
    constructor(readonly url: URL) {}
  }
  return (start(Recorder) as Recorder).url.href;
}

/** A cache that is full, or barred as in a private window, only costs another download. */
const cache: DownloadCache = {
  async get(key) {
    try {
      return await (await (await caches.open(CACHE_NAME)).match(`/hub/${key}`))?.blob();
    } catch {
      return undefined;
    }
  },
  async has(key) {
    return (await this.get(key)) !== undefined;
  },
  async put(key, data) {
    try {
      await (await caches.open(CACHE_NAME)).put(`/hub/${key}`, new Response(data));
    } catch {
      return;
    }
  },
  async delete(key) {
    await (await caches.open(CACHE_NAME)).delete(`/hub/${key}`);
  },
};

export const browser: Platform = {
  environment: {},
  requestGpu,
  cache,

  // Streaming would need the server to know WebAssembly's media type.
  async compile(url) {
    try {
      const response = await fetch(url);
      if (!response.ok) throw new Error(`HTTP status ${response.status}`);
      return await WebAssembly.compile(await response.arrayBuffer());
    } catch (error) {
      throw new WeftError("io", `cannot load ${url.href}: ${messageOf(error)}`, { cause: error });
    }
  },

  startWorker(receive, fail) {
    const worker = createWorker();
    worker.addEventListener("message", (event: MessageEvent<Reply>) => {
      receive(event.data);
    });
    worker.addEventListener("error", (event) => {
      const advice = "it did not start; allow it in the page's policy, or pass { worker: false }";
      fail(new Error(event.message || advice));
    });
    return {
      post: (request, transfer) => {
        worker.postMessage(request, { transfer });
      },
      close: () => {
        worker.terminate();
      },
    };
  },
};
