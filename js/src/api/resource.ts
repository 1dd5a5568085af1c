import { WeftError } from "../error.js";

// Where the runtime has no `using` yet, this is the symbol that compilers take in its place.
(Symbol as { dispose?: symbol }).dispose ??= Symbol.for("Symbol.dispose");

/** Something that holds memory which the garbage collector cannot see. */
export abstract class Resource implements Disposable {
  readonly #children = new Set<Resource>();
  readonly #parents: Resource[];
  #isDisposed = false;

  /** @internal `noun` is for messages, since a minifier renames classes. */
  protected constructor(
    /** @internal */
    private readonly noun: string,
    ...parents: Resource[]
  ) {
    this.#parents = parents;
    for (const parent of parents) parent.alive(parent.#children).add(this);
  }

  get disposed(): boolean {
    return this.#isDisposed;
  }

  /** Frees this and all that was made from it, after the work that is queued. Doing so again does
   * nothing. */
  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    for (const child of [...this.#children].reverse()) child.dispose();
    for (const parent of this.#parents) parent.#children.delete(this);
    this.release();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal Gives `value`, unless this has been disposed of. */
  alive<T>(value: T): T {
    if (this.#isDisposed) throw new WeftError("argument", `the ${this.noun} has been disposed of`);
    return value;
  }

  /** @internal */
  protected release(): void {
    // A resource with nothing but children has nothing to do.
  }
}

/** @internal Gives up the wait when the signal fires. Whatever `work` then makes is discarded. */
export async function abortable<T>(
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  discard?: (value: T) => void,
): Promise<T> {
  signal?.throwIfAborted();
  const started = work();
  if (!signal) return await started;
  let stop = (): void => undefined;
  const stopped = new Promise<void>((resolve) => (stop = resolve));
  signal.addEventListener("abort", stop);
  await Promise.race([Promise.allSettled([started]), stopped]);
  signal.removeEventListener("abort", stop);
  if (signal.aborted) started.then(discard, () => undefined);
  signal.throwIfAborted();
  return await started;
}

/** @internal Runs `work`, and disposes of `made` if it fails. */
export async function completing<T>(made: Resource, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    made.dispose();
    throw error;
  }
}
