// The messages between the caller's thread and the engine, and the engine's side of them. They are
// the same whether the engine is in a Worker or not.
import { type Failure, WeftError, failureOf } from "../error.js";
import type { DawnToggles, OwnDevice, RequestGpu } from "../gpu/adapter.js";
import { type Engine, startEngine } from "./engine.js";
import { isDestroyer } from "./library.js";
import { Owners } from "./owners.js";
import { forEachDeep, isMarker, mapDeep, transferablesIn } from "./values.js";

export interface Start {
  kind: "start";
  module: WebAssembly.Module;
  environment: Record<string, string>;
  toggles: DawnToggles;
  inWorker: boolean;
  own?: OwnDevice;
}

/** In `args`, `{$callback}` stands for a function of the caller's. */
interface Call {
  kind: "call";
  id: number;
  name: string;
  args: unknown[];
}

/** Calls that get no answer. */
export interface Notices {
  kind: "notices";
  calls: Pick<Call, "name" | "args">[];
}

/** A callback cannot wait for its answer. It says "go on" until its call is cancelled. */
export type Request = Start | Call | Notices | { kind: "cancel"; id: number };

export type Reply =
  | { kind: "result"; id: number; value?: unknown; failure?: Failure }
  | { kind: "callback"; id: number; index: number; args: unknown[] }
  | { kind: "lost"; failure: Failure };

export type Post<Message> = (message: Message, transfer?: Transferable[]) => void;

export class Server {
  private engine?: Promise<Engine>;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly owners = new Owners();
  private readonly wanted = new Set<number>();
  /** Why no more calls are taken. */
  private refusal?: Failure;

  constructor(
    private readonly post: Post<Reply>,
    private readonly requestGpu: RequestGpu,
  ) {}

  receive(request: Request): void {
    if (request.kind === "start") {
      this.engine = this.start(request);
    } else if (request.kind === "cancel") {
      this.wanted.delete(request.id);
    } else if (request.kind === "notices") {
      for (const call of request.calls)
        this.queue = this.queue.then(() => this.answer({ ...call, id: 0 }, () => undefined));
    } else {
      this.wanted.add(request.id);
      this.queue = this.queue.then(() => this.answer(request, this.post));
    }
  }

  /** Refuses what has not begun, and resolves when the call under way has ended. */
  async stop(): Promise<void> {
    this.refusal = { status: "device-lost", message: "the engine has been stopped" };
    this.wanted.clear();
    await this.queue;
  }

  private async start({ module, environment, toggles, inWorker, own }: Start): Promise<Engine> {
    const engine = await startEngine(
      module,
      own ?? { requestGpu: this.requestGpu, toggles, inWorker },
      environment,
    );
    engine.backend.onLost = (error) => {
      this.post({ kind: "lost", failure: failureOf(error, "device-lost") });
    };
    return engine;
  }

  private async answer(call: Omit<Call, "kind">, post: Post<Reply>): Promise<void> {
    const { id } = call;
    try {
      if (this.refusal) throw new WeftError(this.refusal.status, this.refusal.message);
      const value = await this.perform(call);
      post({ kind: "result", id, value }, transferablesIn(value));
    } catch (error) {
      const failure = failureOf(error, "device");
      if (error instanceof WebAssembly.RuntimeError) {
        // After a trap, the C code's memory is in no known state.
        failure.message = `the engine crashed: ${failure.message}`;
        this.refusal = failure;
      }
      post({ kind: "result", id, failure });
    }
    this.wanted.delete(id);
  }

  private async perform(call: Omit<Call, "kind">): Promise<unknown> {
    if (!this.engine) throw new Error("the engine has not been started");
    const { library, procedures } = await this.engine;
    const args = await this.unpack(call);
    const { name } = call;
    if (isDestroyer(name)) {
      this.owners.destroyChildren(args[0], (destroyer, child) =>
        library.callByName(destroyer, [child]),
      );
    }
    const procedure: unknown = Reflect.get(procedures, name);
    const result: unknown = await (typeof procedure === "function"
      ? procedure.apply(procedures, args)
      : library.callWaiting(name, args));
    this.owners.note(name, args[0], result);
    return result;
  }

  /** Files come as Blobs, so that the caller's thread never copies them. */
  private async unpack({ id, args }: Omit<Call, "kind">): Promise<unknown[]> {
    const files = new Map<unknown, Uint8Array>();
    const blobs: Blob[] = [];
    forEachDeep(args, (value) => {
      if (value instanceof Blob) blobs.push(value);
    });
    for (const blob of blobs) files.set(blob, new Uint8Array(await blob.arrayBuffer()));
    return mapDeep(args, (value) => {
      if (!isMarker(value, "$callback")) return files.get(value);
      return (...given: unknown[]): boolean => {
        this.post({ kind: "callback", id, index: value.$callback as number, args: given });
        return this.wanted.has(id);
      };
    }) as unknown[];
  }
}
