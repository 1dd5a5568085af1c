// What comes into the page and leaves it: files, and the clipboard.
import { find, html } from "./dom.js";
import { MEBIBYTE, whole } from "./format.js";
import type { Status } from "./status.js";

const CONFIRMATION_MILLISECONDS = 1500;
const DOWNLOAD_MILLISECONDS = 60_000;

/** A panel that works on one file at a time. It tells of a file's troubles itself. */
export interface FileTaker {
  /** Where the page says that it got several. */
  status: Status;
  take(file: File): Promise<void>;
}

/** `wanted` says what to give instead. */
export function checkSize(file: File, maxMebibytes: number, wanted: string): void {
  if (file.size === 0) throw new Error(`the file is empty. ${wanted}`);
  if (file.size > maxMebibytes * MEBIBYTE) {
    throw new Error(`the file is larger than the limit of ${whole(maxMebibytes)} MiB. ${wanted}`);
  }
}

/** Fetches a file that belongs to the page. `what` names it for a visitor. */
export async function siteFile(name: string, what: string): Promise<File> {
  try {
    const response = await fetch(name);
    const isPage = response.headers.get("content-type")?.startsWith("text/html");
    if (response.ok && !isPage) return new File([await response.blob()], name);
  } catch {
    throw new Error(
      `${what} did not arrive from this site. Check your connection, or give your own`,
    );
  }
  throw new Error(`this site lacks ${what}, the file ${name}. Give your own instead`);
}

function offer(taker: FileTaker, files: readonly File[]): void {
  const [file] = files;
  if (files.length > 1) taker.status.fail(`those are ${files.length} files; give one at a time`);
  else if (file) void taker.take(file);
}

/** Joins the button "NAME-choose" to the hidden input "NAME-file". */
export function connectChooser(name: string, taker: FileTaker): void {
  const input = find(`${name}-file`, HTMLInputElement);
  find(`${name}-choose`, HTMLButtonElement).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    offer(taker, Array.from(input.files ?? []));
    input.value = ""; // so that the same file can be chosen again
  });
}

/** Files can be dropped or pasted anywhere. A drop that missed would make the browser leave the
 * page, and a run with it. */
export function catchFiles(currentTaker: () => FileTaker | undefined): void {
  const { classList } = document.body;
  const receive = (event: Event, data: DataTransfer | null): void => {
    if (!data?.files.length) return;
    event.preventDefault();
    const taker = currentTaker();
    if (taker) offer(taker, Array.from(data.files));
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const isWanted = currentTaker() !== undefined;
    event.dataTransfer.dropEffect = isWanted ? "copy" : "none";
    classList.toggle("dragging", isWanted);
  });
  addEventListener("dragleave", () => classList.remove("dragging"));
  addEventListener("drop", (event) => {
    classList.remove("dragging");
    receive(event, event.dataTransfer);
  });
  addEventListener("paste", (event) => {
    // Word processors put a picture of the text beside the text.
    const isTyping = event.target instanceof Element && event.target.matches("textarea, input");
    if (isTyping && event.clipboardData?.types.includes("text/plain")) return;
    receive(event, event.clipboardData);
  });
}

export function download(name: string, contents: Blob): void {
  const href = URL.createObjectURL(contents);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

export function connectCopy(button: HTMLButtonElement, status: Status, text: () => string): void {
  const label = button.textContent;
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text());
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), CONFIRMATION_MILLISECONDS);
  };
  button.addEventListener("click", () => {
    copy().catch(() => status.fail("the browser refused to copy; select the text instead"));
  });
}
