// Downloads from the hub that index.html names, with their progress and troubles in plain words.
import { type DownloadOptions, type DownloadProgress, WeftError } from "weft-gpu";
import { find } from "./dom.js";
import { megabytes } from "./format.js";
import { PassingTrouble } from "./job.js";
import type { Status } from "./status.js";

const TIMEOUT_SECONDS = 20;

const DAMAGED =
  "sent a file that is damaged or is not the model's. Nothing of it was kept; try again";
const UNREACHABLE =
  "cannot be reached. Check your connection and any blocker in the browser, then try again";
const TROUBLES: [RegExp, string][] = [
  [/stalled/, `sent nothing for ${TIMEOUT_SECONDS} seconds. Check your connection, then try again`],
  [/HTTP status (429|5\d\d)/, "is down or too busy. Try again in a few minutes"],
  [/web page/, "sent a web page in place of the model. Your network may want you to sign in"],
  [/cannot find|HTTP status 4/, "does not offer this model. Choose another, or try again later"],
  [/damaged/, DAMAGED],
];

function troubleOf({ status, message }: WeftError): string | undefined {
  if (status === "io") return TROUBLES.find(([sign]) => sign.test(message))?.[1] ?? UNREACHABLE;
  return status === "format" || status === "unsupported" ? DAMAGED : undefined;
}

export async function fromHub<T>(
  status: Status,
  signal: AbortSignal,
  load: (options: DownloadOptions) => Promise<T>,
): Promise<T> {
  const hub = find("hub", HTMLMetaElement).content;
  const onDownload = ({ file, done, total }: DownloadProgress): void => {
    const amount = total > 0 ? `${megabytes(done)} of ${megabytes(total)}` : megabytes(done);
    if (!signal.aborted) status.progress(done, total, `${file}: ${amount}`);
  };
  try {
    return await load({ hub, signal, onDownload, timeout: TIMEOUT_SECONDS });
  } catch (error) {
    const trouble = error instanceof WeftError && troubleOf(error);
    if (!trouble) throw error;
    const { host } = new URL(hub, location.href);
    throw new PassingTrouble(`the model's server, ${host}, ${trouble}`, { cause: error });
  }
}
