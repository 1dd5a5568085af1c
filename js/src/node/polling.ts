// While Dawn waits for the GPU it polls through setImmediate, which takes a whole core.

/** A short wait is not made longer by a timer. */
const EAGER_MILLISECONDS = 5;

let scheduled = 0;

/** Resolves once Dawn waits for nothing. */
export async function pollingEnds(): Promise<void> {
  while (scheduled > 0) await new Promise((resolve) => setTimeout(resolve));
}

/** Makes a chain of immediates go on by timer once it has lasted a while. It replaces a global, so
 * it is only for a thread that is Weft's own. */
export function calmPolling(): void {
  const immediately = setImmediate;
  let chainStart: number | undefined;
  const schedule = (poll: () => void): unknown => {
    const start = chainStart ?? performance.now();
    scheduled++;
    const run = (): void => {
      scheduled--;
      chainStart = start;
      poll();
      chainStart = undefined;
    };
    return performance.now() - start < EAGER_MILLISECONDS ? immediately(run) : setTimeout(run);
  };
  globalThis.setImmediate = schedule as typeof setImmediate;
}
