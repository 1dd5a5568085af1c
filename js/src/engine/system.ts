// The little of WASI that the C library asks for. libweft opens no file; it reads variables and a clock.
import { POINTER_SIZE } from "./c-types.js";
import type { Heap } from "./heap.js";

/** What each other call answers: there is no such file descriptor. */
const BAD_DESCRIPTOR = 8;

const NANOSECONDS_IN_A_MILLISECOND = 1e6;

export function systemImports(
  module: WebAssembly.Module,
  heap: Heap,
  environment: Record<string, string>,
): WebAssembly.ModuleImports {
  const entries = Object.entries(environment).map(([name, value]) =>
    new TextEncoder().encode(`${name}=${value}\0`),
  );
  const refusals = WebAssembly.Module.imports(module).map(({ name }) => [
    name,
    () => BAD_DESCRIPTOR,
  ]);
  return {
    ...(Object.fromEntries(refusals) as WebAssembly.ModuleImports),
    clock_time_get(_clock: number, _precision: bigint, time: number): number {
      const nanoseconds = BigInt(Math.round(performance.now() * NANOSECONDS_IN_A_MILLISECOND));
      heap.view.setBigUint64(time >>> 0, nanoseconds, true);
      return 0;
    },
    environ_sizes_get(count: number, size: number): number {
      heap.setWord(count >>> 0, entries.length);
      heap.setWord(
        size >>> 0,
        entries.reduce((sum, entry) => sum + entry.length, 0),
      );
      return 0;
    },
    environ_get(pointers: number, text: number): number {
      let next = text >>> 0;
      entries.forEach((entry, i) => {
        heap.setWord((pointers >>> 0) + i * POINTER_SIZE, next);
        heap.bytes(next, entry.length).set(entry);
        next += entry.length;
      });
      return 0;
    },
  };
}
