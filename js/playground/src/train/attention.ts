import type { LanguageModel } from "weft-gpu";
import { find, show, svg } from "../dom.js";

/** The characters in the map. */
const SIDE = 24;
/** In cells, as all lengths here are. */
const LABEL_ROOM = 1.4;
const CELL = 0.9;

const VISIBLE: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→" };

/** One head's weights over the end of a sample: a row for each query, a column for each key. */
export class AttentionMap {
  readonly #element = find("attention", SVGSVGElement);
  readonly #head = find("head", HTMLSelectElement);
  #labels: string[] = [];
  /** [layers × heads, queries, keys] */
  #weights: Float32Array = new Float32Array();

  constructor() {
    const size = SIDE + LABEL_ROOM;
    this.#element.setAttribute("viewBox", `${-LABEL_ROOM} 0 ${size} ${size}`);
    this.#head.addEventListener("change", () => this.#draw());
    this.clear();
  }

  clear(): void {
    this.#head.replaceChildren();
    show(this.#head, false, find("sample", HTMLElement));
    this.#element.replaceChildren(svg("polygon", { points: `0,0 0,${SIDE} ${SIDE},${SIDE}` }));
  }

  async show(lm: LanguageModel, sample: number[], signal: AbortSignal): Promise<void> {
    const ids = sample.slice(-Math.min(SIDE, lm.config.context));
    const { attention } = await lm.inspect(ids, ["attention"]);
    signal.throwIfAborted();
    this.#weights = attention;
    this.#labels = ids.map((id) => lm.tokenizer.decode([id])).map((text) => VISIBLE[text] ?? text);
    if (this.#head.length === 0) this.#listHeads(lm.config.layers, lm.config.heads);
    this.#draw();
  }

  #listHeads(layers: number, heads: number): void {
    for (let layer = 1; layer <= layers; layer++) {
      for (let head = 1; head <= heads; head++) {
        this.#head.add(new Option(`Layer ${layer}, head ${head}`));
      }
    }
    this.#head.hidden = false;
  }

  #draw(): void {
    const count = this.#labels.length;
    const middle = CELL / 2;
    const rows = this.#labels.map((label, query) => {
      const start = (this.#head.selectedIndex * count + query) * count;
      // The root keeps small weights in sight.
      const cells = Array.from(this.#weights.subarray(start, start + query + 1), (weight, key) =>
        svg("rect", {
          x: key,
          y: query,
          width: CELL,
          height: CELL,
          "fill-opacity": Math.sqrt(weight),
        }),
      );
      return svg(
        "g",
        {},
        svg("text", { x: -LABEL_ROOM / 2, y: query + middle }, label),
        svg("text", { x: query + middle, y: count + LABEL_ROOM / 2 }, label),
        ...cells,
      );
    });
    this.#element.replaceChildren(...rows);
  }
}
