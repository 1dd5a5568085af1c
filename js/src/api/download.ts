// One file from a URL, with the retries and the resuming that src/io/hub has.
import { WeftError, messageOf } from "../error.js";
import { platform } from "../platform.js";

export interface DownloadProgress {
  file: string;
  /** In bytes. `total` is 0 if it is not known. */
  done: number;
  total: number;
}

export interface DownloadOptions {
  signal?: AbortSignal;
  onDownload?: (progress: DownloadProgress) => void;
  /** The address of the hub or of a mirror. Under Node the default is $HF_ENDPOINT. */
  hub?: string;
  /** Opens gated and private models on the hub. Under Node, unless `hub` is given, the default is
   * $HF_TOKEN or the token that Hugging Face's tools have saved. */
  token?: string;
  /** The seconds that a server may send nothing. The default is 120, or under Node
   * $HF_HUB_DOWNLOAD_TIMEOUT. */
  timeout?: number;
}

const USUAL_TIMEOUT_SECONDS = 120;
/** A timer that is any longer fires at once. */
const LONGEST_TIMER_MILLISECONDS = 2 ** 31 - 1;
const MOST_RETRIES = 5;
const LONGEST_BACKOFF_SECONDS = 8;
const LONGEST_WAIT_SECONDS = 300;
const MOST_REDIRECTS = 20;
const PARTIAL_CONTENT = 206;
const RANGE_NOT_SATISFIABLE = 416;
const TOO_MANY_REQUESTS = 429;
const FIRST_SERVER_ERROR = 500;

/** @internal What a server has said. There is a body only after a success that is no web page. */
export interface Answer {
  status: number;
  /** Of the last response, and of all from the first; a browser shows the last one alone. */
  headers: Headers;
  chain: Headers[];
  redirected: boolean;
  isPage: boolean;
  body?: Blob;
}

/** @internal */
export interface Target {
  /** It is asked for each try, since an answer may have named the commit. */
  url(): string;
  token?: string | undefined;
  /** The caller keeps the file, so the HTTP cache must neither give it nor store it. */
  isKept?: boolean;
  /** Hears of each answer before its body. True means that the file cannot change unnoticed. */
  onAnswer?(answer: Answer): boolean;
}

/** Node follows redirects here, since the hub describes a large file as it redirects. A browser
 * follows them itself, and it too keeps the token from other origins. */
async function send(
  url: string,
  { token, isKept }: Target,
  start: number,
  signal: AbortSignal,
): Promise<[Response, Answer]> {
  const chain: Headers[] = [];
  for (let next = url; chain.length <= MOST_REDIRECTS; ) {
    const headers = new Headers(platform.files && { "accept-encoding": "identity" });
    if (start > 0) headers.set("range", `bytes=${start}-`);
    if (token && (next === url || new URL(next).origin === new URL(url).origin))
      headers.set("authorization", `Bearer ${token}`);
    const redirect = platform.files ? "manual" : "follow";
    const cache = isKept ? "no-store" : "default";
    const response = await fetch(next, { headers, signal, redirect, cache });
    chain.push(response.headers);
    const location = response.ok ? null : response.headers.get("location");
    if (!location) {
      const isPage = response.ok && /^text\/html/i.test(response.headers.get("content-type") ?? "");
      const redirected = response.redirected || chain.length > 1;
      const { status } = response;
      return [response, { status, headers: response.headers, chain, redirected, isPage }];
    }
    await response.body?.cancel();
    next = new URL(location, next).href;
    if (!/^https?:/.test(next)) throw new Error("it redirects to something other than HTTP");
  }
  throw new Error("it redirects too often");
}

/** The hub's limit reads `"resolvers";r=0;t=55`: no requests are left for 55 seconds. */
function askedWait({ headers }: Answer): number | undefined {
  const [, seconds] =
    /r=0;t=(\d+)/.exec(headers.get("ratelimit") ?? "") ??
    /^(\d+)$/.exec(headers.get("retry-after") ?? "") ??
    [];
  return seconds === undefined ? undefined : Number(seconds);
}

function sleep(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, seconds * 1000);
    signal?.addEventListener("abort", wake);
  });
}

/** Its signal fires with the caller's, or when the server has been silent for too long. */
class Watchdog {
  readonly signal: AbortSignal;
  readonly #stall = new AbortController();
  readonly #seconds: number;
  #timer?: ReturnType<typeof setTimeout>;

  constructor({ signal, timeout }: DownloadOptions) {
    const wishes = [timeout, Number(platform.environment.HF_HUB_DOWNLOAD_TIMEOUT)];
    this.#seconds = wishes.find((seconds = 0) => seconds > 0) ?? USUAL_TIMEOUT_SECONDS;
    this.signal = AbortSignal.any([this.#stall.signal, ...(signal ? [signal] : [])]);
    this.restart();
  }

  restart(): void {
    this.stop();
    const fire = (): void =>
      this.#stall.abort(new Error(`it stalled: the server sent nothing for ${this.#seconds} s`));
    this.#timer = setTimeout(fire, Math.min(this.#seconds * 1000, LONGEST_TIMER_MILLISECONDS));
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}

class Download {
  #parts: Uint8Array<ArrayBuffer>[] = [];
  size = 0;
  resumable = false;

  constructor(
    private readonly target: Target,
    private readonly options: DownloadOptions,
  ) {}

  #clear(): void {
    this.#parts = [];
    this.size = 0;
  }

  async try(): Promise<Answer> {
    const watchdog = new Watchdog(this.options);
    try {
      return await this.#fetch(watchdog);
    } catch (error) {
      watchdog.signal.throwIfAborted();
      throw error;
    } finally {
      watchdog.stop();
    }
  }

  async #fetch(watchdog: Watchdog): Promise<Answer> {
    const { target } = this;
    if (!this.resumable) this.#clear();
    const url = target.url();
    const [response, answer] = await send(url, target, this.size, watchdog.signal);
    const isPart = answer.status === PARTIAL_CONTENT;
    if (isPart && !answer.headers.get("content-range")?.startsWith(`bytes ${this.size}-`))
      answer.status = RANGE_NOT_SATISFIABLE;
    if (answer.status === RANGE_NOT_SATISFIABLE || (response.ok && !isPart)) this.#clear();
    const fixed = target.onAnswer?.(answer) ?? false;
    if (!response.ok || answer.isPage || answer.status === RANGE_NOT_SATISFIABLE) {
      await response.body?.cancel();
      return answer;
    }
    this.resumable = fixed;
    await this.#receive(response, url.replace(/^.*\//, ""), watchdog);
    return { ...answer, body: new Blob(this.#parts) };
  }

  async #receive(response: Response, file: string, watchdog: Watchdog): Promise<void> {
    const length = Number(response.headers.get("content-length"));
    const total = length && this.size + length;
    const reader = response.body?.getReader();
    for (let piece; (piece = await reader?.read()) && !piece.done; ) {
      watchdog.restart();
      this.#parts.push(piece.value);
      this.size += piece.value.length;
      this.options.onDownload?.({ file, done: this.size, total: this.size > total ? 0 : total });
    }
  }
}

/** @internal */
export function downloadError(url: string, reason: string, cause?: unknown): WeftError {
  return new WeftError("io", `cannot download ${url}: ${reason}`, { cause });
}

/** @internal A busy server gets five more tries, after waits that double. A connection that brought
 * new bytes is taken up again at once, and one that never came about is not. */
export async function download(target: Target, options: DownloadOptions): Promise<Answer> {
  const job = new Download(target, options);
  for (let retries = 0, furthest = 0; ; retries++) {
    let wait = Math.min(2 ** retries, LONGEST_BACKOFF_SECONDS);
    try {
      const answer = await job.try();
      const isBusy =
        [TOO_MANY_REQUESTS, RANGE_NOT_SATISFIABLE].includes(answer.status) ||
        answer.status >= FIRST_SERVER_ERROR;
      wait = askedWait(answer) ?? wait;
      if (!isBusy || retries === MOST_RETRIES || wait > LONGEST_WAIT_SECONDS) return answer;
    } catch (error) {
      options.signal?.throwIfAborted();
      if (error instanceof WeftError) throw error;
      if (job.size > furthest) [furthest, retries, wait] = [job.size, -1, 0];
      else if (furthest === 0 || retries === MOST_RETRIES)
        throw downloadError(target.url(), messageOf((error as Error).cause ?? error), error);
    }
    await sleep(wait, options.signal);
  }
}
