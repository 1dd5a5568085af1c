import { type Device, LanguageModel, Run, WeftError } from "weft-gpu";
import { find, onClick } from "../dom.js";
import { MEBIBYTE, counted, megabytes } from "../format.js";
import type { Gpu } from "../gpu.js";
import { fromHub } from "../hub.js";
import { Job } from "../job.js";
import { checkSize } from "../transfer.js";
import { Assistant, LORA, type Model } from "./assistant.js";

/** A browser reads no more than 2 GiB of a file at once. */
const MAX_FILE_MEBIBYTES = 2000;
const GGUF_MAGIC = "GGUF";
const SAMPLES = 128;
const SAMPLE_BYTES = 16;

export async function isGguf(file: File): Promise<boolean> {
  return (
    /\.gguf$/i.test(file.name) || (await file.slice(0, GGUF_MAGIC.length).text()) === GGUF_MAGIC
  );
}

/** A model and its tuned copy have one size, and may have one name. So a file is known by bytes
 * from all over it. */
async function fingerprint(file: File): Promise<string> {
  const samples = Array.from({ length: SAMPLES }, (_, i) => {
    const start = Math.floor((i * file.size) / SAMPLES);
    return file.slice(start, start + SAMPLE_BYTES);
  });
  return `${file.size} ${new Uint8Array(await new Blob(samples).arrayBuffer()).join()}`;
}

/** Gets the chat model, from the hub or from a file. */
export class Loader {
  readonly status = new Job("model-status");
  readonly button = onClick("model-load", () => this.#download());
  /** Hears that the model has gone, or that another has come. */
  onSwap = (): void => undefined;
  readonly #choice = find("model", HTMLSelectElement);
  #assistant?: Assistant;

  constructor(private readonly gpu: Gpu) {
    gpu.onChange((info) => {
      if (info || !this.#assistant) return;
      this.status.fail("the model went with the GPU. Load it again, and its tuning comes back");
      this.onSwap();
    });
  }

  get assistant(): Assistant | undefined {
    return this.#assistant?.disposed ? undefined : this.#assistant;
  }

  async take(file: File): Promise<void> {
    // While it loads, the file and the weights are both in memory.
    const most = Math.min(MAX_FILE_MEBIBYTES, Math.floor(this.gpu.budget / 2 / MEBIBYTE));
    await this.status.attempt(async (signal) => {
      checkSize(file, most, "Give a GGUF file of a model that is small enough for this device");
      const model = { name: file.name, key: await fingerprint(file) };
      await this.#load(model, signal, async (device) => {
        await this.#unload();
        return await LanguageModel.load(device, [file], { signal });
      });
    }, file.name);
  }

  async #download(): Promise<void> {
    const repository = this.#choice.value;
    const model = { name: repository.replace(/.*\//, ""), key: repository, repository };
    await this.status.attempt((signal) =>
      this.#load(model, signal, (device) =>
        fromHub(this.status, signal, async (hub) => {
          await this.#unload();
          await Run.checkMemory(device, repository, { ...hub, recipe: { adapter: LORA } });
          return await LanguageModel.load(device, repository, hub);
        }),
      ),
    );
  }

  /** Two models may not fit at once. */
  async #unload(): Promise<void> {
    await this.#assistant?.close();
    this.#assistant = undefined;
    this.onSwap();
  }

  async #load(
    model: Model,
    signal: AbortSignal,
    read: (device: Device) => Promise<LanguageModel>,
  ): Promise<void> {
    const { status } = this;
    try {
      await this.gpu.use({ status, signal }, async (device) => {
        status.busy(`Loading ${model.name}…`);
        const lm = await read(device);
        status.busy(`Getting ${model.name} ready…`);
        this.#assistant = await Assistant.open(lm, model, signal);
        status.done(`${model.name} is ready, with ${counted(lm.parameterCount, "parameter")}.`);
        this.onSwap();
      });
    } catch (error) {
      if (!(error instanceof WeftError) || error.status !== "memory") throw error;
      const room = `where this page may use ${megabytes(this.gpu.budget)}`;
      const problem = `this model is too large for this device, ${room}. Choose a smaller one`;
      throw new Error(problem, { cause: error });
    }
  }
}
