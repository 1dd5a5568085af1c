import type { Status } from "./generated/types.js";

export type ErrorStatus = Exclude<Status, "ok">;

/** Every failure of Weft. `status` is its kind, as `weft_status` is in C. */
export class WeftError extends Error {
  override readonly name = "WeftError";

  constructor(
    readonly status: ErrorStatus,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** @internal A failure as it travels between threads. */
export interface Failure {
  status: ErrorStatus;
  message: string;
}

/** @internal */
export function messageOf(error: unknown): string {
  return (error as Partial<Error> | undefined)?.message ?? String(error);
}

/** @internal `status` is for an error that is not Weft's own. */
export function failureOf(error: unknown, status: ErrorStatus): Failure {
  return { status: error instanceof WeftError ? error.status : status, message: messageOf(error) };
}

/** @internal Puts the name of a file before the message of whatever `work` fails with. */
export async function blaming<T>(file: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw error instanceof WeftError
      ? new WeftError(error.status, `${file}: ${error.message}`)
      : error;
  }
}
