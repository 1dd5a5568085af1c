import type { Report } from "../chart.js";
import { find } from "../dom.js";
import { rounded, whole } from "../format.js";

const LOSS_DIGITS = 3;

/** The numbers above the chart. */
export function showFigures(step?: number, latest?: Report, heldOut?: number): void {
  const figures = {
    step: step === undefined ? undefined : whole(step),
    loss: latest?.loss.toFixed(LOSS_DIGITS),
    "held-out": heldOut?.toFixed(LOSS_DIGITS),
    speed: latest && rounded(latest.tokensPerSecond),
  };
  for (const [id, text] of Object.entries(figures)) find(id, HTMLElement).textContent = text ?? "–";
}
