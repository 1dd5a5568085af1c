import type { DeviceInfo } from "weft-gpu";
import { find, html } from "../dom.js";
import { rounded, whole } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { connectCopy } from "../transfer.js";
import { type Measurement, Workloads } from "./workloads.js";

const KIBIBYTE = 2 ** 10;
const MEBIBYTE = 2 ** 20;
const MILLISECONDS_A_SECOND = 1000;
const PERCENT = 100;

function describe(info: DeviceInfo): [string, string][] {
  return [
    ["Adapter", info.name],
    ["Kind", info.kind === "cpu" ? "a CPU, in place of a GPU" : info.kind],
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
  readonly #run = find("bench-run", HTMLButtonElement);
  readonly #copy = find("bench-copy", HTMLButtonElement);
  #measurements: Measurement[] = [];
  #adapter = "";
  #isRunning = false;

  /** `makeRoom` stops whatever else keeps the GPU busy. */
  constructor(
    private readonly gpu: Gpu,
    private readonly makeRoom: () => Promise<void>,
  ) {
    gpu.onOpen((info) => this.#showDevice(info));
    connectCopy(this.#copy, this.#status, () => this.#report());
    this.#run.addEventListener("click", () => {
      if (this.#isRunning) this.#stop();
      else void this.#start();
    });
  }

  async #start(): Promise<void> {
    this.#setRunning(true);
    this.#status.busy("Measuring…");
    this.#show([]);
    await this.#status.attempt(async (signal) => {
      try {
        await this.makeRoom();
        await this.gpu.use((device) => this.#measure(new Workloads(device, signal), signal));
      } finally {
        if (!signal.aborted) this.#setRunning(false);
      }
    });
  }

  async #measure(workloads: Workloads, signal: AbortSignal): Promise<void> {
    for await (const measurement of workloads.measure()) {
      signal.throwIfAborted();
      this.#show([...this.#measurements, measurement]);
    }
    this.#status.done("Finished, and every result was right.");
  }

  #stop(): void {
    this.#status.abort();
    this.#status.done("Stopped.");
    this.#setRunning(false);
  }

  #setRunning(isRunning: boolean): void {
    this.#isRunning = isRunning;
    this.#run.textContent = isRunning ? "Stop" : "Run";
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
    this.#copy.disabled = measurements.length === 0;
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
    return [`Weft on ${this.#adapter}`, ...lines].join("\n");
  }
}
