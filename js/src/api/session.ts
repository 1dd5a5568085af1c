// The caller's side of an engine. Requests are answered in the order in which they were made.
import { bytesOf } from "../engine/encode.js";
import type { Procedures } from "../engine/engine.js";
import { Library } from "../engine/library.js";
import { type Notices, type Reply, Server, type Start } from "../engine/server.js";
import { mapDeep, transferablesIn } from "../engine/values.js";
import { type Failure, WeftError, messageOf } from "../error.js";
import type { CFunctions } from "../generated/types.js";
import { type Channel, platform } from "../platform.js";

type Calls = CFunctions & Pick<Procedures, keyof Procedures>;

export interface SessionOptions extends Partial<Pick<Start, "own" | "toggles">> {
  worker: boolean;
}

interface Pending {
  settle: (outcome: { value?: unknown; failure?: Failure }) => void;
  callbacks: ((...args: unknown[]) => unknown)[];
}

/** Makes something once; after a failure, the next call tries again. */
function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () =>
    (made ??= make().catch((error: unknown) => {
      made = undefined;
      throw error;
    }));
}

// A bundler finds each file by its `new URL`.
const engineModule = once(() => platform.compile(new URL("../weft.wasm", import.meta.url)));
const translatorModule = (): Promise<WebAssembly.Module> =>
  platform.compile(new URL("../dxbc.wasm", import.meta.url));

/** A module on the caller's thread, with no device. It never waits, so its calls need no promise. */
function local(module: () => Promise<WebAssembly.Module>): () => Promise<Library> {
  return once(async () => {
    const library = new Library();
    await library.start(await module(), {}, {});
    return library;
  });
}

export const localLibrary = local(engineModule);
export const localTranslator = local(translatorModule);

export class Session {
  onLost?: (error: WeftError) => void;
  private readonly channel: Channel;
  private readonly pending = new Map<number, Pending>();
  private readonly untold: Notices["calls"] = [];
  private latest = 0;
  private hadDevice = false;
  private ended?: Failure;

  private constructor(readonly inWorker: boolean) {
    const receive = this.receive.bind(this);
    if (inWorker) {
      this.channel = platform.startWorker(receive, (error) => {
        this.lose({ status: "device-lost", message: `Weft's Worker failed: ${messageOf(error)}` });
      });
    } else {
      const server = new Server(receive, platform.requestGpu);
      this.channel = { post: server.receive.bind(server), close: () => undefined };
    }
  }

  static async start({ worker, own, toggles = {} }: SessionOptions): Promise<Session> {
    const module = await engineModule();
    const session = new Session(worker);
    session.channel.post({
      kind: "start",
      module,
      environment: platform.environment,
      toggles,
      inWorker: worker,
      own,
    });
    return session;
  }

  /** The arguments are copied before this returns. A callback that gives false stops its call. */
  async call<Name extends keyof Calls>(
    name: Name,
    ...args: Parameters<Calls[Name]>
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    return (await this.callByName(name, args)) as Awaited<ReturnType<Calls[Name]>>;
  }

  async callByName(name: string, given: unknown[]): Promise<unknown> {
    const { value, failure } = await new Promise<Parameters<Pending["settle"]>[0]>((settle) => {
      if (this.ended) settle({ failure: this.ended });
      else this.send(name, given, settle);
    });
    // Made here, after the wait, the error's stack leads to the caller's own `await`.
    if (failure) throw new WeftError(failure.status, failure.message);
    return value;
  }

  /** For a call that frees something, and so cannot fail in a way that matters. Those made in
   * one go share a message. */
  tell<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): void {
    if (!this.ended && this.untold.push({ name, args }) === 1)
      queueMicrotask(this.sendNotices.bind(this));
  }

  private sendNotices(): void {
    if (this.untold.length > 0)
      this.channel.post({ kind: "notices", calls: this.untold.splice(0) });
  }

  private send(name: string, given: unknown[], settle: Pending["settle"]): void {
    const callbacks: Pending["callbacks"] = [];
    const args = mapDeep(given, (value) => {
      // Posting a view would copy all of the buffer that it is part of.
      if (ArrayBuffer.isView(value)) return bytesOf(value).slice();
      if (typeof value !== "function") return undefined;
      return { $callback: callbacks.push(value as () => unknown) - 1 };
    }) as unknown[];
    this.sendNotices();
    const id = ++this.latest;
    this.hadDevice ||= name === "weft_device_open";
    this.channel.post({ kind: "call", id, name, args }, this.inWorker ? transferablesIn(args) : []);
    this.pending.set(id, { settle, callbacks });
    this.channel.setBusy?.(true);
  }

  private receive(reply: Reply): void {
    if (reply.kind === "lost") {
      this.lose(reply.failure);
      return;
    }
    const pending = this.pending.get(reply.id);
    if (reply.kind === "callback") {
      // On one thread, the engine is in the middle of C code, which no exception may cross.
      queueMicrotask(() => {
        const answer = pending?.callbacks[reply.index]?.(...reply.args);
        if (answer === false) this.channel.post({ kind: "cancel", id: reply.id });
      });
      return;
    }
    this.pending.delete(reply.id);
    if (this.pending.size === 0) this.channel.setBusy?.(false);
    pending?.settle(reply);
  }

  private lose(failure: Failure): void {
    if (this.ended) return;
    this.end(failure);
    this.onLost?.(new WeftError(failure.status, failure.message));
  }

  /** Rejects all that is pending, and all later calls. */
  end(failure: Failure = { status: "argument", message: "the device has been disposed of" }): void {
    if (this.ended) return;
    this.sendNotices();
    this.ended = failure;
    for (const { settle } of this.pending.values()) settle({ failure });
    this.pending.clear();
    this.channel.close(this.hadDevice);
  }
}
