/** @internal Yields what `produce` emits while it runs. `emit` gives false once nobody listens. */
export async function* stream<T>(
  signal: AbortSignal | undefined,
  produce: (emit: (item: T) => boolean) => Promise<unknown>,
): AsyncGenerator<T, void, undefined> {
  signal?.throwIfAborted();
  const items: T[] = [];
  const state = { isListening: true, isDone: false };
  let wake = (): void => undefined;
  const rouse = (): void => {
    wake();
  };
  const produced = produce((item) => {
    items.push(item);
    wake();
    return state.isListening && !signal?.aborted;
  });
  void Promise.allSettled([produced]).then(() => {
    state.isDone = true;
    wake();
  });
  signal?.addEventListener("abort", rouse);
  try {
    while (items.length > 0 || !state.isDone) {
      if (items.length === 0 && !signal?.aborted)
        await new Promise<void>((resolve) => (wake = resolve));
      signal?.throwIfAborted();
      if (items.length > 0) yield items.shift() as T;
    }
    await produced;
  } finally {
    state.isListening = false;
    signal?.removeEventListener("abort", rouse);
  }
}
