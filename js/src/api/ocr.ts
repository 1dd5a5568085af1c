import type { Handle } from "../engine/c-types.js";
import { wrongValue } from "../engine/scalars.js";
import { WeftError } from "../error.js";
import type * as C from "../generated/types.js";
import type { Device } from "./device.js";
import { dictionaryOf } from "./dictionary.js";
import {
  type DownloadOptions,
  FolderReader,
  type OpenFile,
  type Source,
  loadResource,
  readSource,
  toText,
} from "./files.js";
import { type ImageSource, toPicture } from "./images.js";
import { Onnx } from "./onnx.js";
import { checkLoadOptions } from "./options.js";
import { Resource, abortable, completing } from "./resource.js";

export interface OcrLoadOptions extends DownloadOptions, C.OcrOptions {
  /** The PP-OCRv6 models that stand in for those that are not given. They are downloaded from the
   * Hugging Face hub once. The default is "small". */
  model?: "tiny" | "small" | "medium";
  /** For a reader of single lines. */
  noDetector?: boolean;
  /** ONNX files. */
  detector?: Source;
  recognizer?: Source;
  /** Optional; tells which lines are upside down. */
  classifier?: Source;
  /** A text file with one entry a line, or an inference.yml. The default is the recognizer's own. */
  dictionary?: Source;
  /** The NormalizeImage of your own model's inference.yml, if it has one. */
  detectorInput?: C.OcrNormalization;
  classifierInput?: C.OcrNormalization;
}

const SIZES = ["tiny", "small", "medium"];

const PINS: Partial<Record<string, { commit: string; sha256: string }>> = {
  small_det: {
    commit: "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
    sha256: "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e",
  },
  small_rec: {
    commit: "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    sha256: "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
  },
};

/** What the inference.yml of each published detector says. */
const IMAGENET = { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] };

/** The ONNX models of one reader, as they are loaded. */
class Models extends Resource {
  readonly #opened: Onnx[] = [];

  constructor(
    private readonly device: Device,
    private readonly options: OcrLoadOptions,
  ) {
    super("OCR reader", device);
  }

  async official(part: "det" | "rec", file: string): Promise<OpenFile> {
    const { model = "small" } = this.options;
    if (!SIZES.includes(model)) throw wrongValue("model", '"tiny", "small" or "medium"', model);
    const folder = await FolderReader.open(
      `PaddlePaddle/PP-OCRv6_${model}_${part}_onnx`,
      this.options,
    );
    const pin = PINS[`${model}_${part}`];
    if (pin) folder.hub?.pin(pin.commit);
    return await folder.read(file, file.endsWith(".onnx") ? pin?.sha256 : undefined);
  }

  async open(source: Source | undefined, part: "det" | "rec"): Promise<Onnx> {
    const file = await (source === undefined
      ? this.official(part, "inference.onnx")
      : readSource(source, this.options));
    const refuse = (): Promise<never> =>
      Promise.reject(new WeftError("unsupported", `${file.name} has external data`));
    const onnx = await Onnx.open(this.device, file, refuse, false);
    this.#opened.push(onnx);
    return onnx;
  }

  async dictionary(): Promise<string | undefined> {
    const { dictionary, recognizer } = this.options;
    if (dictionary === undefined && recognizer !== undefined) return undefined;
    const file = await (dictionary === undefined
      ? this.official("rec", "inference.yml")
      : readSource(dictionary, this.options));
    return dictionaryOf(file.name, await toText(file));
  }

  protected override release(): void {
    for (const onnx of this.#opened) onnx.dispose();
  }
}

/** Reads the text in images with PP-OCR models. */
export class Ocr extends Resource {
  readonly #address: Handle<"weft_ocr">;
  readonly #models: Resource;

  private constructor(
    readonly device: Device,
    address: Handle<"weft_ocr">,
    models: Resource,
  ) {
    super("OCR reader", device);
    this.#address = address;
    this.#models = models;
  }

  /** Kernels compile when the first images need them. */
  static async load(device: Device, options: OcrLoadOptions = {}): Promise<Ocr> {
    checkLoadOptions(
      options,
      "model",
      "noDetector",
      "detector",
      "recognizer",
      "classifier",
      "dictionary",
      "detectorInput",
      "classifierInput",
      "compile",
    );
    const load = async (watched: OcrLoadOptions): Promise<Ocr> => {
      const models = new Models(device, watched);
      return await completing(models, async () => {
        const { noDetector, detector, recognizer, classifier, compile } = options;
        const parts = {
          detector: noDetector ? undefined : (await models.open(detector, "det")).handle,
          recognizer: (await models.open(recognizer, "rec")).handle,
          classifier:
            classifier === undefined ? undefined : (await models.open(classifier, "rec")).handle,
          dictionary: await models.dictionary(),
          detectorInput: options.detectorInput ?? (detector === undefined ? IMAGENET : undefined),
          classifierInput: options.classifierInput,
        };
        return new Ocr(
          device,
          await device.session.call("weft_ocr_create", device.handle, parts, { compile }),
          models,
        );
      });
    };
    return await loadResource(options, load);
  }

  /** The lines of an image, in reading order. */
  async read(
    image: ImageSource,
    options: C.OcrReadOptions & { signal?: AbortSignal } = {},
  ): Promise<readonly C.OcrLine[]> {
    const { signal, ...rest } = options;
    return await abortable(signal, async () => {
      const picture = await toPicture(image);
      return (await this.device.session.call("readText", this.alive(this.#address), picture, rest))
        .lines;
    });
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_ocr_destroy", this.#address);
    this.#models.dispose();
  }
}
