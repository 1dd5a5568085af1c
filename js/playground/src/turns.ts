// Who may use the device when.

/** Runs jobs one after another, whether or not they fail. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  add<T>(job: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(job);
    this.#last = Promise.allSettled([result]);
    return result;
  }
}

export interface Turn {
  signal: AbortSignal;
  /** Nothing else may run meanwhile, since the work is timed. */
  isAlone?: boolean;
  onWait(): void;
}

/** Most work shares the device. Work that must be alone waits for all that came before it, and all
 * that comes later waits for it. */
export class Turns {
  readonly #taken = new Map<Promise<unknown>, Turn>();

  async take<T>(turn: Turn, work: () => Promise<T>): Promise<T> {
    turn.signal.throwIfAborted();
    const rivals = [...this.#taken].filter(([, other]) => turn.isAlone ?? other.isAlone);
    if (rivals.length > 0) turn.onWait();
    const stopped = new Promise((resolve) => turn.signal.addEventListener("abort", resolve));
    const running = Promise.race([Promise.allSettled(rivals.map(([end]) => end)), stopped]).then(
      () => {
        turn.signal.throwIfAborted();
        return work();
      },
    );
    this.#taken.set(running, turn);
    try {
      return await running;
    } finally {
      this.#taken.delete(running);
    }
  }
}
