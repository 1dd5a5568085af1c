import { find, svg } from "./dom.js";
import { rounded, whole } from "./format.js";

const MARGIN = { left: 28, right: 22, top: 8, bottom: 20 };
const LABEL_GAP = 7;
const DOT_RADIUS = 3;
const PIXELS_A_TICK = { x: 110, y: 40 };
const TICK_FACTORS = [1, 2, 5, 10];
const MOST_POINTS = 500;

/** The axes before there is a run. */
const EMPTY = { steps: 2000, loss: 4 };

interface Point {
  step: number;
  loss: number;
}

export interface Report extends Point {
  validationLoss?: number;
  tokensPerSecond: number;
}

/** Round numbers from 0 to `end`, at most `count` gaps of them. */
function ticks(end: number, count: number): number[] {
  const least = end / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * (TICK_FACTORS.find((factor) => factor * power >= least) ?? 1);
  return Array.from({ length: Math.floor(end / gap) + 1 }, (_, i) => i * gap);
}

function thinned(points: Point[]): Point[] {
  const stride = Math.ceil(points.length / MOST_POINTS);
  return points.filter((_, i) => i % stride === 0 || i === points.length - 1);
}

/** The losses of a run. */
export class LossChart {
  /** Hears of the latest report and the latest held-out loss, whenever the chart is drawn. */
  onDraw: (latest?: Report, heldOut?: number) => void = () => undefined;
  readonly #element: SVGSVGElement;
  #reports: Report[] = [];
  #steps = EMPTY.steps;
  #frame = 0;

  constructor(id: string) {
    this.#element = find(id, SVGSVGElement);
    new ResizeObserver(() => this.#redraw()).observe(this.#element);
  }

  /** Starts anew for a run of `steps`, with what it has reported so far. */
  reset(steps = EMPTY.steps, reports: Report[] = []): void {
    this.#reports = reports;
    this.#steps = steps;
    this.#redraw();
  }

  /** Forgets what came after `step`, where a run of `steps` is about to go on from. */
  rewind(step: number, steps: number): void {
    this.reset(
      steps,
      this.#reports.filter((report) => report.step <= step),
    );
  }

  add(report: Report): void {
    this.#reports.push(report);
    this.#redraw();
  }

  /** A fast GPU reports more often than the screen is drawn. */
  #redraw(): void {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      const heldOut = this.#reports.flatMap(({ step, validationLoss: loss }) =>
        loss === undefined ? [] : { step, loss },
      );
      this.#draw(thinned(this.#reports), heldOut);
      this.onDraw(this.#reports.at(-1), heldOut.at(-1)?.loss);
    });
  }

  #draw(training: Point[], heldOut: Point[]): void {
    const { clientWidth: width, clientHeight: height } = this.#element;
    if (width === 0) return;
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const losses = [...training, ...heldOut].map(({ loss }) => loss);
    const highest = Math.ceil(Math.max(0, ...losses)) || EMPTY.loss;
    const x = (step: number): number => MARGIN.left + (step / this.#steps) * (right - MARGIN.left);
    const y = (loss: number): number => bottom - (loss / highest) * (bottom - MARGIN.top);

    const levels = ticks(highest, height / PIXELS_A_TICK.y + 1).flatMap((loss) => {
      const place = { x: MARGIN.left - LABEL_GAP, y: y(loss), dy: "0.35em", "text-anchor": "end" };
      return [
        svg("line", { x1: MARGIN.left, x2: right, y1: y(loss), y2: y(loss) }),
        svg("text", place, rounded(loss)),
      ];
    });
    const marks = ticks(this.#steps, width / PIXELS_A_TICK.x + 1)
      .filter(Number.isInteger)
      .map((step) =>
        svg("text", { x: x(step), y: height, dy: "-0.3em", "text-anchor": "middle" }, whole(step)),
      );
    const line = (points: Point[]): SVGElement =>
      svg("polyline", { points: points.map(({ step, loss }) => [x(step), y(loss)]).join(" ") });
    const dots = heldOut.map(({ step, loss }) =>
      svg("circle", { cx: x(step), cy: y(loss), r: DOT_RADIUS }),
    );
    this.#element.replaceChildren(
      ...levels,
      ...marks,
      svg("g", { class: "training" }, line(training)),
      svg("g", { class: "held-out" }, line(heldOut), ...dots),
    );
  }
}
