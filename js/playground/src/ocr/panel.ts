import {
  type Device,
  type DownloadProgress,
  Ocr,
  type OcrLine,
  type OcrLoadOptions,
} from "weft-gpu";
import { find, html, svg } from "../dom.js";
import { counted, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { type FileTaker, connectChooser, connectCopy, offer } from "../transfer.js";
import { drawExample } from "./example.js";

const PERCENT = 100;

async function decode(file: File): Promise<HTMLImageElement> {
  const image = new Image();
  image.alt = file.name;
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    return image;
  } catch {
    throw new Error("this is no image that the browser can open; try a PNG, a JPEG or a WebP");
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/** Pointing at either marks both. */
function link(...elements: Element[]): void {
  const mark = (isCurrent: boolean): void => {
    for (const element of elements) element.classList.toggle("current", isCurrent);
  };
  for (const element of elements) {
    element.addEventListener("pointerenter", () => mark(true));
    element.addEventListener("pointerleave", () => mark(false));
  }
}

export class OcrPanel implements FileTaker {
  readonly status = new Status("ocr-status");
  readonly maxMebibytes = 64;
  readonly #model = find("ocr-model", HTMLSelectElement);
  readonly #progress = find("ocr-progress", HTMLProgressElement);
  readonly #copy = find("ocr-copy", HTMLButtonElement);
  #reader?: { model: string; ocr: Ocr };
  #file?: File;
  #lines: readonly OcrLine[] = [];

  constructor(private readonly gpu: Gpu) {
    connectChooser("image", this);
    connectCopy(this.#copy, this.status, () => this.#lines.map(({ text }) => text).join("\n"));
    this.#model.addEventListener("change", () => offer(this, this.#file ? [this.#file] : []));
    find("image-example", HTMLButtonElement).addEventListener("click", () => {
      void this.status.attempt(async () => offer(this, [await drawExample()]));
    });
  }

  async take(file: File, signal: AbortSignal): Promise<void> {
    const image = await decode(file);
    signal.throwIfAborted();
    this.#file = file;
    this.#show(image, []);
    await this.gpu.use(async (device) => {
      const ocr = await this.#load(device, signal);
      this.status.busy(`Reading ${file.name}…`);
      const started = performance.now();
      const lines = await ocr.read(image, { signal });
      const found = lines.length > 0 ? counted(lines.length, "line") : "no text found";
      this.#show(image, lines);
      this.status.done(`${file.name}: ${found} in ${whole(performance.now() - started)} ms`);
    });
  }

  async #load(device: Device, signal: AbortSignal): Promise<Ocr> {
    const model = this.#model.value as NonNullable<OcrLoadOptions["model"]>;
    if (this.#reader?.model === model && !this.#reader.ocr.disposed) return this.#reader.ocr;
    this.status.busy(`Loading the ${model} model…`);
    const hub = find("hub", HTMLMetaElement).content;
    const onDownload = (progress: DownloadProgress): void => this.#showProgress(progress);
    try {
      const ocr = await Ocr.load(device, { model, hub, signal, onDownload });
      this.#reader?.ocr.dispose();
      this.#reader = { model, ocr };
      return ocr;
    } finally {
      this.#progress.hidden = true;
    }
  }

  #showProgress({ done, total }: DownloadProgress): void {
    this.#progress.hidden = false;
    if (total > 0) this.#progress.value = done / total;
    else this.#progress.removeAttribute("value");
  }

  #show(image: HTMLImageElement, lines: readonly OcrLine[]): void {
    const viewBox = `0 0 ${image.naturalWidth} ${image.naturalHeight}`;
    const boxes = svg("svg", { viewBox, "aria-hidden": "true" });
    const items = lines.map(({ text, score, box }) => {
      const outline = svg("polygon", { points: box.map(({ x, y }) => [x, y]).join(" ") });
      const confidence = html("small", { title: "Confidence" }, `${whole(score * PERCENT)}%`);
      const item = html("li", {}, html("bdi", {}, text), confidence);
      boxes.append(outline);
      link(outline, item);
      return item;
    });
    find("picture", HTMLElement).replaceChildren(image, boxes);
    find("lines", HTMLElement).replaceChildren(...items);
    this.#lines = lines;
    this.#copy.disabled = lines.length === 0;
  }
}
