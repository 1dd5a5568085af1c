import { type DxbcReflection, disassembleDxbc, translateDxbc } from "weft-gpu";
import { enable, find, onClick } from "../dom.js";
import { counted } from "../format.js";
import { Status } from "../status.js";
import { type FileTaker, checkSize, connectChooser, connectCopy, siteFile } from "../transfer.js";
import { reflectionTables } from "./reflection.js";

const MAX_MEBIBYTES = 16;

function summary({ entryPoints, bindings }: DxbcReflection): string {
  const stages = entryPoints.map(({ stage, model, workgroupSize }) => {
    const threads = workgroupSize ? `, ${workgroupSize.join(" × ")} threads` : "";
    return `${stage} shader, model ${model}${threads}`;
  });
  return [...stages, counted(bindings.length, "binding")].join(", ");
}

export class ShaderPanel implements FileTaker {
  readonly status = new Status("shader-status");
  readonly #kind = find("code-kind", HTMLSelectElement);
  readonly #code = find("code", HTMLElement);
  readonly #copy = find("code-copy", HTMLButtonElement);
  #texts = { wgsl: "", listing: "" };

  constructor() {
    connectChooser("shader", this);
    connectCopy(this.#copy, this.status, () => this.#code.textContent);
    this.#kind.addEventListener("change", () => this.#showCode());
    onClick("shader-example", () =>
      this.status.attempt(async (signal) =>
        this.#translate(await siteFile("example.dxbc", "the example shader"), signal),
      ),
    );
  }

  take(file: File): Promise<void> {
    return this.status.attempt((signal) => this.#translate(file, signal), file.name);
  }

  /** Nothing of the last shader stays. One that cannot be translated still shows its disassembly. */
  async #translate(file: File, signal: AbortSignal): Promise<void> {
    this.#show("", "", []);
    checkSize(file, MAX_MEBIBYTES, "Give one shader that fxc compiled, such as a .cso");
    const bytes = await file.arrayBuffer();
    const listing = await disassembleDxbc(bytes);
    signal.throwIfAborted();
    this.#show("", listing, []);
    const { wgsl, reflection } = await translateDxbc(bytes);
    this.#show(wgsl, listing, reflectionTables(reflection));
    this.status.done(`${file.name}: ${summary(reflection)}`);
  }

  #show(wgsl: string, listing: string, tables: HTMLElement[]): void {
    const reflection = find("reflection", HTMLElement);
    if (reflection.contains(document.activeElement)) this.status.line.focus();
    reflection.replaceChildren(...tables);
    this.#texts = { wgsl, listing };
    this.#kind.value = listing && !wgsl ? "listing" : "wgsl";
    this.#showCode();
  }

  #showCode(): void {
    const text = this.#kind.value === "wgsl" ? this.#texts.wgsl : this.#texts.listing;
    this.#code.textContent = text;
    enable(this.#copy, text !== "");
  }
}
