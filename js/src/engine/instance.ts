// A running WebAssembly module whose C code can wait for a promise.
//
// Asyncify has rewritten the module, so that an import can unwind the C stack into a buffer. When
// the promise settles, the same export is entered again and winds forward to that import.
import { type ErrorStatus, WeftError, failureOf } from "../error.js";
import { abi } from "../generated/abi.js";
import { POINTER_SIZE, named } from "./c-types.js";
import { Heap, Scope } from "./heap.js";
import { systemImports } from "./system.js";

export type RawArgument = number | bigint;
type Export = (...args: RawArgument[]) => RawArgument | undefined;

/** A function that C calls. Those that js/Makefile lists as waiting may return a promise. */
export type Import = (...args: never[]) => RawArgument | undefined | Promise<number>;

const SUSPENDED_STACK_BYTES = 256 * 1024;

export class Instance {
  readonly heap = new Heap();
  /** Called before C code is left for other JavaScript, at a wait or at a call's end. */
  onPause?: () => void;
  private exports!: Record<string, Export>;
  private savedStack = 0;
  private awaited?: Promise<number>;
  private answer?: number;

  async start(
    module: WebAssembly.Module,
    imports: Record<string, Import>,
    environment: Record<string, string>,
  ): Promise<void> {
    const env: WebAssembly.ModuleImports = { __indirect_function_table: this.heap.table };
    for (const { name, kind, module: from } of WebAssembly.Module.imports(module)) {
      if (from === "env" && kind === "function") env[name] = this.suspending(name, imports[name]);
    }
    const { exports } = await WebAssembly.instantiate(module, {
      env,
      wasi_snapshot_preview1: systemImports(module, this.heap, environment),
    });
    this.heap.attach(exports);
    this.exports = exports as Record<string, Export>;
    this.raw("_initialize");
    this.savedStack = this.heap.allocate(SUSPENDED_STACK_BYTES);
  }

  /** Calls a function that never waits. */
  raw(name: string, ...args: RawArgument[]): RawArgument | undefined {
    return named(this.exports, name)(...args);
  }

  /** Calls a function that may wait. Only one such call can be under way. */
  async rawWaiting(name: string, ...args: RawArgument[]): Promise<RawArgument | undefined> {
    let result = this.raw(name, ...args);
    while (this.awaited) {
      const awaited = this.awaited;
      this.awaited = undefined;
      this.raw("asyncify_stop_unwind");
      this.onPause?.();
      this.answer = await awaited;
      this.raw("asyncify_start_rewind", this.savedStack);
      result = this.raw(name, ...args);
    }
    this.onPause?.();
    return result;
  }

  private suspending(name: string, body?: Import): Export {
    return (...args) => {
      const answer = this.answer;
      if (answer !== undefined) {
        this.answer = undefined;
        this.raw("asyncify_stop_rewind");
        return answer;
      }
      if (!body) throw new Error(`${name} needs a device`);
      const result = body(...(args as never[]));
      if (!(result instanceof Promise)) return result;
      this.awaited = result;
      // The buffer starts with the bounds of its free part.
      this.heap.setWord(this.savedStack, this.savedStack + 2 * POINTER_SIZE);
      this.heap.setWord(this.savedStack + POINTER_SIZE, this.savedStack + SUSPENDED_STACK_BYTES);
      this.raw("asyncify_start_unwind", this.savedStack);
      return 0;
    };
  }

  /** Leaves an error's message for C, and gives its status. */
  fail(error: unknown, otherwise: ErrorStatus): number {
    const { status, message } = failureOf(error, otherwise);
    const scope = new Scope(this.heap);
    const line = message.replace(/\s+/g, " ").trim();
    this.raw("weft_set_last_error", scope.copy(new TextEncoder().encode(line)));
    scope.release();
    return named(named(abi.enums, "weft_status"), status);
  }

  /** Throws the error that a status stands for. */
  check(status: RawArgument | undefined): void {
    if (status === 0) return;
    const statuses = named(abi.enums, "weft_status");
    const name = Object.keys(statuses).find((key) => statuses[key] === status) as ErrorStatus;
    throw new WeftError(name, this.heap.string(Number(this.raw("weft_last_error")) >>> 0));
  }
}
