import { type DxbcReflection, disassembleDxbc, translateDxbc } from "weft-gpu";
import { find } from "../dom.js";
import { counted } from "../format.js";
import { Status } from "../status.js";
import { type FileTaker, connectChooser, connectCopy } from "../transfer.js";
import { reflectionTables } from "./reflection.js";

function summary({ entryPoints, bindings }: DxbcReflection): string {
  const stages = entryPoints.map(({ stage, model, workgroupSize }) => {
    const threads = workgroupSize ? `, ${workgroupSize.join(" × ")} threads` : "";
    return `${stage} shader, model ${model}${threads}`;
  });
  return [...stages, counted(bindings.length, "binding")].join(", ");
}

export class ShaderPanel implements FileTaker {
  readonly status = new Status("shader-status");
  readonly maxMebibytes = 16;
  readonly #kind = find("code-kind", HTMLSelectElement);
  readonly #code = find("code", HTMLElement);
  readonly #copy = find("code-copy", HTMLButtonElement);
  #texts = { wgsl: "", listing: "" };

  constructor() {
    connectChooser("shader", this);
    connectCopy(this.#copy, this.status, () => this.#code.textContent);
    this.#kind.addEventListener("change", () => this.#showCode());
  }

  /** A shader that cannot be translated still shows its disassembly. */
  async take(file: File, signal: AbortSignal): Promise<void> {
    const bytes = await file.arrayBuffer();
    const listing = await disassembleDxbc(bytes);
    signal.throwIfAborted();
    this.#show("", listing, []);
    const { wgsl, reflection } = await translateDxbc(bytes);
    this.#show(wgsl, listing, reflectionTables(reflection));
    this.status.done(`${file.name}: ${summary(reflection)}`);
  }

  #show(wgsl: string, listing: string, tables: HTMLElement[]): void {
    find("reflection", HTMLElement).replaceChildren(...tables);
    this.#texts = { wgsl, listing };
    this.#kind.value = wgsl ? "wgsl" : "listing";
    this.#showCode();
  }

  #showCode(): void {
    const text = this.#kind.value === "wgsl" ? this.#texts.wgsl : this.#texts.listing;
    this.#code.textContent = text;
    this.#copy.disabled = text === "";
  }
}
