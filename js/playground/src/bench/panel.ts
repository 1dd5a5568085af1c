import type { Device, DeviceInfo } from "weft-gpu";
import { enable, find, html, onClick } from "../dom.js";
import { MEBIBYTE, MILLISECONDS_A_SECOND, rounded, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { connectCopy } from "../transfer.js";
import { type Measurement, PARTS, Workloads } from "./workloads.js";

const KIBIBYTE = 2 ** 10;
const PARTIAL = "These results are partial: the benchmark has not run to its end.";
const PERCENT = 100;

function describe(info: DeviceInfo): [string, string][] {
  const general: [string, string][] = [
    ["Adapter", info.name],
    ["Kind", info.kind === "cpu" ? "a CPU, in place of a GPU" : info.kind],
  ];
  if (info.backendId === "cpu") return general;
  return [
    ...general,
    ["Features", info.features.join(", ") || "none"],
    ["Largest binding", `${whole(info.maxBindingBytes / MEBIBYTE)} MiB`],
    ["Workgroup", `${info.maxWorkgroupThreads} threads, ${info.maxWorkgroupBytes / KIBIBYTE} KiB`],
  ];
}

function rateOf({ rate, unit }: Measurement): string {
  return `${rounded(rate)} ${unit}`;
}

export class BenchPanel {
  readonly #status = new Status("bench-status");
  readonly #run = onClick("bench-run", () =>
    this.#status.isWorking ? this.#status.stop("Stopped.") : this.#start(),
  );
  readonly #copy = find("bench-copy", HTMLButtonElement);
  #measurements: Measurement[] = [];
  #isWhole = false;
  #adapter = "";

  /** `makeRoom` pauses the work that would not end soon by itself. */
  constructor(
    private readonly gpu: Gpu,
    private readonly makeRoom: () => void,
  ) {
    gpu.onChange((info) => info && this.#showDevice(info));
    connectCopy(this.#copy, this.#status, () => this.#report());
    this.#status.onChange = () => {
      const { isWorking } = this.#status;
      const isPartial = !isWorking && !this.#isWhole && this.#measurements.length > 0;
      this.#run.textContent = isWorking ? "Stop" : "Run";
      find("bench-partial", HTMLElement).textContent = isPartial ? PARTIAL : "";
    };
  }

  async #start(): Promise<void> {
    const status = this.#status;
    this.#isWhole = false;
    this.#show([]);
    this.makeRoom();
    await status.attempt((signal) =>
      this.gpu.use({ status, signal, isAlone: true }, (device) => this.#measure(device, signal)),
    );
  }

  async #measure(device: Device, signal: AbortSignal): Promise<void> {
    const workloads = new Workloads(device, signal, (what, part) => {
      this.#status.busy(`Measuring ${what}…`);
      this.#status.progress(part - 1, PARTS, `Part ${part} of ${PARTS}`);
    });
    for await (const measurement of workloads.measure()) {
      signal.throwIfAborted();
      this.#show([...this.#measurements, measurement]);
    }
    this.#isWhole = true;
    this.#status.done("Finished, and every result was right.");
  }

  #show(measurements: Measurement[]): void {
    const rows = measurements.map((measurement) => {
      const { name, seconds, rate, unit } = measurement;
      const peers = measurements.filter((other) => other.unit === unit).map((other) => other.rate);
      const style = `--share: ${(rate / Math.max(...peers)) * PERCENT}%`;
      return html(
        "div",
        { class: "measurement" },
        html("span", {}, name),
        html("strong", {}, rateOf(measurement)),
        html("span", { class: "quiet" }, `${rounded(seconds * MILLISECONDS_A_SECOND)} ms a call`),
        peers.length > 1 ? html("div", { class: "bar", style }) : "",
      );
    });
    find("measurements", HTMLElement).replaceChildren(...rows);
    this.#measurements = measurements;
    enable(this.#copy, measurements.length > 0);
  }

  #showDevice(info: DeviceInfo): void {
    const rows = describe(info).map(([name, value]) =>
      html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, value)),
    );
    find("device", HTMLElement).replaceChildren(html("table", {}, ...rows));
    this.#adapter = info.name;
  }

  #report(): string {
    const lines = this.#measurements.map((each) => `${each.name}: ${rateOf(each)}`);
    return [`Weft on ${this.#adapter}`, ...lines, ...(this.#isWhole ? [] : [PARTIAL])].join("\n");
  }
}
