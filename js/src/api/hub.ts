// The files of one commit of a repository on the Hugging Face hub. The rules and the layout of the
// cache are those of src/io/hub/repository.c, which docs/models.md describes.
import { WeftError, messageOf } from "../error.js";
import { type FileData, platform } from "../platform.js";
import { type Answer, type DownloadOptions, download, downloadError } from "./download.js";

const DEFAULT_HUB = "https://huggingface.co";
const DEFAULT_REVISION = "main";
const HUB_NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?:@(\w[\w.-]*(?:\/\w[\w.-]*)*))?$/;
const COMMIT = /^[0-9a-f]{40}$/;
const UNAUTHORIZED = 401;
const FORBIDDEN = 403;
const NOT_FOUND = 404;
const LENGTH_BYTES = 8;
const MESSAGE_KEYS = ["error", "errors", "message", "msg", "detail", "status"];

/** @internal */
export interface Wanted {
  optional: boolean;
  /** In hexadecimal. It overrules the server's. */
  sha256?: string | undefined;
}

/** @internal */
export function isHubName(text: string): boolean {
  return HUB_NAME.test(text);
}

function isOffline(): boolean {
  const { HF_HUB_OFFLINE, TRANSFORMERS_OFFLINE } = platform.environment;
  return /^(1|on|yes|true)$/i.test(HF_HUB_OFFLINE ?? TRANSFORMERS_OFFLINE ?? "");
}

function toBlob(data: FileData): Blob {
  return data instanceof Blob ? data : new Blob([data as Uint8Array<ArrayBuffer>]);
}

async function digestOf(data: Blob): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await data.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A model in a cache that cannot be written still loads; the hub is then asked each time. */
async function ifWritable(writing: Promise<void>): Promise<void> {
  await writing.catch(() => undefined);
}

function firstHeader({ chain }: Answer, name: string): string | undefined {
  return chain.map((headers) => headers.get(name)).find((value) => value !== null);
}

/** The ETag of a storage host may look like a SHA-256 and be none, so only the hub's own counts. */
function announcedDigest(answer: Answer): string | undefined {
  const own = answer.redirected ? undefined : answer.headers.get("etag");
  return /^"?([0-9a-f]{64})"?$/.exec(firstHeader(answer, "x-linked-etag") ?? own ?? "")?.[1];
}

async function checkSafetensors(data: Blob): Promise<void> {
  const start = new DataView(await data.slice(0, LENGTH_BYTES).arrayBuffer());
  const first = LENGTH_BYTES + Number(start.getBigUint64(0, true));
  if (first > data.size) throw new Error("it is no safetensors file");
  const header = JSON.parse(await data.slice(LENGTH_BYTES, first).text()) as object;
  const entries = Object.values(header) as { data_offsets?: number[] }[];
  const size = entries.reduce((most, entry) => Math.max(most, entry.data_offsets?.[1] ?? 0), 0);
  if (first + size !== data.size) throw new Error("its tensors do not fill it");
}

/** A server may send its complaint as JSON and call that a success. As settings it would pass, since
 * all their keys are optional. A table of tokens may give any word a number. */
function checkSettings(name: string, root: unknown): void {
  const isList = name === "modules.json";
  if (typeof root !== "object" || root === null || Array.isArray(root) !== isList)
    throw new Error(`it is no JSON ${isList ? "array" : "object"}`);
  const hasTokens = ["vocab.json", "added_tokens.json"].includes(name);
  for (const [key, value] of Object.entries(root)) {
    if (MESSAGE_KEYS.includes(key) && !(hasTokens && Number.isInteger(value)))
      throw new Error(`it is a server's message, with the key "${key}"`);
  }
}

/** Throws unless the file is whole. A browser does not show how a body's end was marked. */
async function verify(name: string, data: Blob, answer: Answer, pinned?: string): Promise<void> {
  const expected = pinned ?? announcedDigest(answer);
  if (expected && (await digestOf(data)) !== expected)
    throw new Error("its checksum does not match");
  const isDelimited = ["content-length", "transfer-encoding"].some((h) => answer.headers.has(h));
  if (name.endsWith(".json")) checkSettings(name, JSON.parse(await data.text()));
  else if (name.endsWith(".safetensors")) await checkSafetensors(data);
  else if (!expected && !isDelimited && platform.files)
    throw new Error("with no length and no checksum, it may have been cut short");
}

async function readListing(name: string, data: Blob): Promise<{ files: string[]; commit: string }> {
  try {
    const { siblings, sha = "" } = JSON.parse(await data.text()) as {
      siblings: { rfilename: unknown }[];
      sha?: string;
    };
    return { files: siblings.map(({ rfilename }) => String(rfilename)), commit: sha };
  } catch (cause) {
    throw new WeftError("io", `the list of the files of ${name} arrived damaged`, { cause });
  }
}

function explainRefusal({ status, headers }: Answer, hasToken: boolean): string | undefined {
  const code = headers.get("x-error-code");
  if (code === "GatedRepo") {
    return hasToken
      ? "the model is gated, and your token has no access; accept its terms on its page"
      : "the model is gated; accept its terms on its page, and give a token or set HF_TOKEN";
  }
  if (code === "RevisionNotFound") return "the model has no such branch, tag or commit";
  if (code !== "RepoNotFound" && status !== UNAUTHORIZED) return undefined;
  return hasToken
    ? "there is no such model, or your token does not open it"
    : "there is no such model, or it is private and needs a token";
}

/** @internal For what it lacks, a development server sends its page and a file store forbids. */
export function mayMeanMissing({ isPage, status, headers }: Answer): boolean {
  return isPage || (status === FORBIDDEN && !headers.has("x-error-code"));
}

const SUSPECTS = Symbol("the keys of the cached files that nothing has vouched for");
type WatchedOptions = DownloadOptions & { [SUSPECTS]?: Set<string> };

/** @internal A server may answer with junk and call it a success. With no checksum that shows only
 * when the file is used. So if `load` cannot read its files, such files leave the cache, and the
 * next try downloads them again. */
export async function forgettingJunk<Options extends DownloadOptions, T>(
  options: Options,
  load: (options: Options) => Promise<T>,
): Promise<T> {
  const suspects = new Set<string>();
  try {
    return await load({ ...options, [SUSPECTS]: suspects });
  } catch (error) {
    if (error instanceof WeftError && ["format", "unsupported", "shape"].includes(error.status))
      for (const key of suspects) await ifWritable(platform.cache.delete(key));
    throw error;
  }
}

/** @internal */
export class HubRepository {
  readonly name: string;
  readonly #revision: string;
  /** Once a cache or the hub has named it, all files are of this commit. */
  #commit: string | undefined;
  #commitIsNew = false;
  /** Where the files of an unknown commit are, and whether those that are there count. */
  readonly #loose: string;
  #skipsLoose = false;
  readonly #downloaded = new Set<string>();
  readonly #missing = new Set<string>();
  readonly #doubts = new Map<string, string>();
  /** Why the hub is asked no more. */
  #trouble: WeftError | undefined;

  private constructor(
    given: string,
    private readonly options: WatchedOptions,
  ) {
    const [, name = "", revision = DEFAULT_REVISION] = HUB_NAME.exec(given) ?? [];
    this.name = name;
    this.#revision = revision;
    this.#loose = revision === DEFAULT_REVISION ? name : `${name}/snapshots/${this.#version}`;
  }

  /** With the name of a model's weights, files of an unknown commit serve only if all of those are
   * among them, since the rest may be of another. */
  static async open(
    name: string,
    options: DownloadOptions,
    weights?: string,
  ): Promise<HubRepository> {
    const self = new HubRepository(name, options);
    const ref = `refs/${self.#revision}`;
    const noted =
      (await platform.cache.get(`${self.name}/${ref}`)) ??
      (await platform.huggingFace?.cached(self.name, ref));
    const candidates = [self.#revision, noted ? await toBlob(noted).text() : ""];
    self.#commit = candidates.find((text) => COMMIT.test(text));
    self.#skipsLoose = weights !== undefined && !(await self.#holdsLoose(weights));
    return self;
  }

  get commit(): string | undefined {
    return this.#commit;
  }

  /** Takes this commit, whichever the revision has now. */
  pin(commit: string): void {
    this.#commit = commit;
  }

  async #holdsLoose(weights: string): Promise<boolean> {
    const has = (name: unknown): Promise<boolean> =>
      platform.cache.has(`${this.#loose}/${String(name)}`);
    if (await has(weights)) return true;
    const index = await platform.cache.get(`${this.#loose}/${weights}.index.json`);
    if (!index) return false;
    try {
      const { weight_map } = JSON.parse(await toBlob(index).text()) as { weight_map: object };
      return (await Promise.all([...new Set(Object.values(weight_map))].map(has))).every(Boolean);
    } catch {
      return false;
    }
  }

  get #version(): string {
    return this.#commit ?? encodeURIComponent(this.#revision);
  }

  #key(file: string): string {
    return this.#commit
      ? `${this.name}/snapshots/${this.#commit}/${file}`
      : `${this.#loose}/${file}`;
  }

  /** Weft's own files were checked as they arrived; the others meet a pinned checksum here. */
  async #findCached(file: string, sha256?: string): Promise<FileData | undefined> {
    const skips = this.#skipsLoose && !this.#downloaded.has(file);
    const loose = skips ? undefined : await platform.cache.get(`${this.#loose}/${file}`);
    if (loose ?? !this.#commit) return loose;
    const own = await platform.cache.get(this.#key(file));
    if (own) return own;
    const shared = await platform.huggingFace?.cached(
      this.name,
      `snapshots/${this.#version}/${file}`,
    );
    return shared && sha256 && (await digestOf(toBlob(shared))) !== sha256 ? undefined : shared;
  }

  /** The structure of a safetensors file has been checked, and it costs the most to fetch again. */
  #suspect(file: string, digest: string | undefined): void {
    if (!digest && !file.endsWith(".safetensors")) this.options[SUSPECTS]?.add(this.#key(file));
  }

  async #isNotedMissing(file: string): Promise<boolean> {
    const note = `.no_exist/${this.#version}/${file}`;
    return (
      this.#missing.has(file) ||
      (await platform.cache.has(`${this.name}/${note}`)) ||
      (await platform.huggingFace?.cached(this.name, note)) !== undefined
    );
  }

  #takeCommit(answer: Answer, url: string): void {
    const commit = firstHeader(answer, "x-repo-commit");
    if (!commit || !COMMIT.test(commit) || commit === this.#commit) return;
    if (this.#commit) throw downloadError(url, `the server sent that of the commit ${commit}`);
    this.#commit = commit;
    this.#commitIsNew = true;
  }

  /** The answer has no body if the repository lacks the file. With no file it is the listing. */
  async #ask(file: string | undefined, { optional, sha256 }: Wanted): Promise<Answer> {
    if (this.#trouble) throw this.#trouble;
    const { hub, token = hub ? undefined : await platform.huggingFace?.token() } = this.options;
    if (token && !/^[!-~]+$/.test(token))
      throw new WeftError("argument", "the token is not one word of ASCII");
    const address = (hub ?? platform.environment.HF_ENDPOINT ?? DEFAULT_HUB).replace(/\/+$/, "");
    const url = (): string =>
      file === undefined
        ? `${address}/api/models/${this.name}/revision/${this.#version}`
        : `${address}/${this.name}/resolve/${this.#version}/${file}`;
    const onAnswer = (answer: Answer): boolean => {
      this.#takeCommit(answer, url());
      return (this.#commit ?? sha256 ?? announcedDigest(answer)) !== undefined;
    };
    const answer = await download({ url, token, isKept: true, onAnswer }, this.options);
    if (answer.body ?? (optional && !this.#commit && mayMeanMissing(answer))) return answer;
    if (answer.isPage)
      throw downloadError(url(), "the server sent a web page, perhaps to ask for a login");
    const refusal = explainRefusal(answer, Boolean(token));
    const status = `HTTP status ${answer.status}`;
    if (refusal || file === undefined || answer.status !== NOT_FOUND)
      throw downloadError(url(), refusal ? `${refusal} (${status})` : status);
    this.#missing.add(file);
    return answer;
  }

  /** Undefined if the repository lacks the file. So that a model in a cache needs no network, an
   * optional one is also undefined if the hub fails; then every later download fails in that way. */
  async fetch(file: string, wanted: Wanted): Promise<FileData | undefined> {
    const cached = await this.#findCached(file, wanted.sha256);
    // On a disk, a person or the command may have put it there.
    if (cached && !platform.files) this.#suspect(file, wanted.sha256);
    if (cached ?? (wanted.optional && (await this.#isNotedMissing(file)))) return cached;
    if (isOffline()) {
      this.#doubts.set(file, "HF_HUB_OFFLINE is set");
      return undefined;
    }
    const answer = await this.#ask(file, wanted).catch((error: unknown) => {
      if (!wanted.optional || !(error instanceof WeftError) || error.status !== "io") throw error;
      this.#trouble = error;
      this.#doubts.set(file, error.message);
      return undefined;
    });
    if (!answer?.body) return undefined;
    await verify(file, answer.body, answer, wanted.sha256).catch((error: unknown) => {
      throw new WeftError("io", `${file} of ${this.name} arrived damaged: ${messageOf(error)}`);
    });
    const kept = platform.cache.put(this.#key(file), answer.body);
    await (wanted.optional ? ifWritable(kept) : kept);
    this.#downloaded.add(file);
    this.#suspect(file, wanted.sha256 ?? announcedDigest(answer));
    return answer.body;
  }

  /** The names of its files. They are kept, so that a model in the cache needs no network. */
  async list(): Promise<string[]> {
    const key = (): string => `${this.name}/listings/${this.#version}`;
    const kept = await platform.cache.get(key());
    if (kept) return (await readListing(this.name, toBlob(kept))).files;
    if (isOffline())
      throw new WeftError(
        "io",
        `no cache lists the files of ${this.name}, and HF_HUB_OFFLINE is set`,
      );
    const { body = new Blob() } = await this.#ask(undefined, { optional: false });
    const { files, commit } = await readListing(this.name, body);
    if (!this.#commit && COMMIT.test(commit)) [this.#commit, this.#commitIsNew] = [commit, true];
    await ifWritable(platform.cache.put(key(), body));
    return files;
  }

  /** Why it is unknown whether the repository has a file that was not found. */
  doubt(file: string): string | undefined {
    return this.#doubts.get(file);
  }

  /** What kept an optional file away, if the hub failed. */
  get trouble(): WeftError | undefined {
    return this.#trouble;
  }

  /** Notes the commit and the missing files, so that the next time the hub is asked nothing. */
  async remember(): Promise<void> {
    const note = (path: string, text: string): Promise<void> =>
      ifWritable(platform.cache.put(`${this.name}/${path}`, new Blob([text])));
    for (const file of this.#missing) await note(`.no_exist/${this.#version}/${file}`, "");
    if (this.#commitIsNew) await note(`refs/${this.#revision}`, this.#version);
    this.#commitIsNew = false;
  }
}
