import type { LmAdapter } from "../../generated/types.js";
import {
  type DownloadOptions,
  type Files,
  type Folder,
  FolderReader,
  type Source,
} from "../files.js";
import { forgettingJunk } from "../hub.js";
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, attachAdapter } from "./parts.js";
import { isGguf, withGguf } from "./gguf.js";
import type { LanguageModel } from "./lm.js";
import { checkLoadOptions } from "../options.js";

const DEFAULT_NAME = "default";

/** The LoRA adapters of a language model, by name. At most one is attached, and that one takes part
 * in all that the model computes. One that a run is training cannot be removed or merged. */
export class Adapters {
  readonly #lm: LanguageModel;

  /** @internal */
  constructor(lm: LanguageModel) {
    this.#lm = lm;
  }

  /** Adds an adapter and attaches it. It changes nothing until it is trained. */
  async add(adapter: Partial<LmAdapter> & Pick<LmAdapter, "rank">): Promise<void> {
    const { device, parts } = this.#lm;
    await device.session.call("weft_lm_adapter_add", parts.lm, adapter);
  }

  /** Adds and attaches one that PEFT or Weft saved, from a folder or from the hub, or a GGUF
   * file. */
  async load(
    source: Folder | Source,
    options: DownloadOptions & { name?: string } = {},
  ): Promise<void> {
    checkLoadOptions(options, "name");
    await forgettingJunk(options, (watched) => this.#load(source, watched));
  }

  async #load(
    source: Folder | Source,
    options: DownloadOptions & { name?: string },
  ): Promise<void> {
    const { device } = this.#lm;
    const { session } = device;
    if (isGguf(source)) {
      await withGguf(device, source, options, async (files) => {
        for (const file of files)
          await session.call("weft_lm_adapter_import_gguf", this.#lm.parts.lm, options.name, file);
      });
      return;
    }
    const folder = await FolderReader.open(source, options, ADAPTER_WEIGHTS);
    const config = await folder.read(ADAPTER_CONFIG);
    await attachAdapter(session, this.#lm.parts.lm, folder, config, options.name);
    await folder.hub?.remember();
  }

  /** The files of a folder that PEFT loads. `baseModel` is where PEFT finds the model. */
  async save(name = DEFAULT_NAME, { baseModel }: { baseModel?: string } = {}): Promise<Files> {
    const { device, parts } = this.#lm;
    const [config, weights] = await Promise.all([
      device.session.call("weft_lm_adapter_export_config", parts.lm, name, baseModel),
      device.session.call("weft_lm_adapter_export_weights", parts.lm, name),
    ]);
    return { [ADAPTER_CONFIG]: config, [ADAPTER_WEIGHTS]: weights };
  }

  /** A GGUF file that llama.cpp's --lora takes. */
  async exportGguf(name = DEFAULT_NAME): Promise<Uint8Array<ArrayBuffer>> {
    const { device, parts } = this.#lm;
    return await device.session.call("weft_lm_adapter_export_gguf", parts.lm, name);
  }

  /** Null attaches none. */
  async attach(name: string | null): Promise<void> {
    const { device, parts } = this.#lm;
    await device.session.call("weft_lm_adapter_attach", parts.lm, name ?? undefined);
  }

  /** Adds the adapter's change to the model's own weights, and removes the adapter. */
  async merge(name = DEFAULT_NAME): Promise<void> {
    const { device, parts } = this.#lm;
    await device.session.call("weft_lm_adapter_merge", parts.lm, name);
  }

  async remove(name = DEFAULT_NAME): Promise<void> {
    const { device, parts } = this.#lm;
    await device.session.call("weft_lm_adapter_remove", parts.lm, name);
  }

  async attached(): Promise<LmAdapter | undefined> {
    const { device, parts } = this.#lm;
    return await device.session.call("weft_lm_adapter_attached", parts.lm);
  }

  async list(): Promise<LmAdapter[]> {
    const { session } = this.#lm.device;
    const all: LmAdapter[] = [];
    for (;;) {
      const next = await session.call("weft_lm_adapter_at", this.#lm.parts.lm, all.length);
      if (!(next as LmAdapter | undefined)) return all;
      all.push(next);
    }
  }
}
