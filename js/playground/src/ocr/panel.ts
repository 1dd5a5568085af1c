import { type Device, Ocr, type OcrLine, type OcrLoadOptions } from "weft-gpu";
import { enable, find, html, onClick, svg } from "../dom.js";
import { counted, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { fromHub } from "../hub.js";
import { Job } from "../job.js";
import { type FileTaker, checkSize, connectChooser, connectCopy } from "../transfer.js";
import { drawExample } from "./example.js";
import { decode } from "./image.js";

const PERCENT = 100;
const MAX_MEBIBYTES = 64;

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
  readonly status = new Job("ocr-status");
  readonly #model = find("ocr-model", HTMLSelectElement);
  readonly #copy = find("ocr-copy", HTMLButtonElement);
  #reader?: { model: string; ocr: Ocr };
  #file?: File;
  #lines: readonly OcrLine[] = [];

  constructor(private readonly gpu: Gpu) {
    connectChooser("image", this);
    connectCopy(this.#copy, this.status, () => this.#lines.map(({ text }) => text).join("\n"));
    this.#model.addEventListener("change", () => this.#file && void this.take(this.#file));
    onClick("image-example", () =>
      this.status.attempt(async (signal) => this.#read(await drawExample(), signal)),
    );
  }

  take(file: File): Promise<void> {
    return this.status.attempt((signal) => this.#read(file, signal), file.name);
  }

  /** The last result stays until there is a new one. */
  async #read(file: File, signal: AbortSignal): Promise<void> {
    const { status } = this;
    checkSize(file, MAX_MEBIBYTES, "Give a photo, a scan or a screenshot");
    status.busy(`Opening ${file.name}…`);
    const image = await decode(file);
    signal.throwIfAborted();
    this.#file = file;
    if (this.#lines.length === 0) this.#show(image, []);
    await this.gpu.use({ status, signal }, async (device) => {
      const ocr = await this.#load(device, signal);
      status.busy(`Reading ${file.name}…`);
      const started = performance.now();
      const lines = await ocr.read(image, { signal });
      const found = lines.length > 0 ? counted(lines.length, "line") : "no text found";
      this.#show(image, lines);
      status.done(`${file.name}: ${found} in ${whole(performance.now() - started)} ms`);
    });
  }

  async #load(device: Device, signal: AbortSignal): Promise<Ocr> {
    const model = this.#model.value as NonNullable<OcrLoadOptions["model"]>;
    if (this.#reader?.model === model && !this.#reader.ocr.disposed) return this.#reader.ocr;
    this.status.busy(`Loading the ${model} model…`);
    const ocr = await fromHub(this.status, signal, (hub) => Ocr.load(device, { model, ...hub }));
    this.#reader?.ocr.dispose();
    this.#reader = { model, ocr };
    return ocr;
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
    enable(this.#copy, lines.length > 0);
  }
}
