import { Device, type DeviceInfo, WeftError } from "weft-gpu";
import { find, onClick, show } from "./dom.js";
import { messageOf, missingModule, sentence } from "./format.js";
import type { Status } from "./status.js";
import { Turns } from "./turns.js";

const GIBIBYTE = 2 ** 30;
/** The engine has 4 GiB in all, and on the CPU the device's memory is part of that. */
const MOST_BUDGET_GIBIBYTES = 3.5;

/** WebGPU does not tell how much memory a GPU has, and only some browsers tell the machine's. */
function memoryBudget(): number {
  const { deviceMemory = Infinity } = navigator as { deviceMemory?: number };
  return Math.min(deviceMemory / 2, MOST_BUDGET_GIBIBYTES) * GIBIBYTE;
}

function whyNoGpu(): string {
  if (!isSecureContext) return "Browsers offer the GPU only to pages on https.";
  return "gpu" in navigator
    ? "The browser found no GPU that it can use; its hardware acceleration may be off."
    : "This browser has no WebGPU, or has it turned off.";
}

export interface Use {
  status: Status;
  signal: AbortSignal;
  /** For the benchmark, whose figures other work would spoil. */
  isAlone?: true;
}

/** The device that all panels share, and what the page says of it. */
export class Gpu {
  /** The most bytes that the page takes on the device. */
  readonly budget = memoryBudget();
  readonly #badge = find("gpu", HTMLElement);
  readonly #notice = find("notice", HTMLElement);
  readonly #reconnect = onClick("reconnect", () => this.connect());
  readonly #useCpu = onClick("use-cpu", () => {
    this.#backend = "cpu";
    this.connect();
  });
  readonly #listeners: ((info?: DeviceInfo) => void)[] = [];
  readonly #losses = new WeakMap<Device, unknown>();
  readonly #turns = new Turns();
  #backend: "default" | "cpu" = "default";
  #opening?: Promise<Device>;

  /** `listener` hears of each device that opens, and with no argument of each that is lost. */
  onChange(listener: (info?: DeviceInfo) => void): void {
    this.#listeners.push(listener);
  }

  connect(): void {
    this.#device().catch(() => undefined); // the notice tells of it
  }

  /** Runs `work` in its turn on the device, or on a new one if the last was lost. All that was made
   * on a lost device is `disposed`, and work that fails there is blamed on the loss. */
  async use<T>({ status, ...turn }: Use, work: (device: Device) => Promise<T>): Promise<T> {
    const rival = turn.isAlone ? "the page's other work" : "the benchmark";
    const onWait = (): void => status.busy(`Waiting for ${rival} to end…`);
    return await this.#turns.take({ ...turn, onWait }, async () => {
      const device = await this.#device();
      turn.signal.throwIfAborted();
      try {
        return await work(device);
      } catch (error) {
        // Some failures, such as running out of memory, stick to a device that is not lost.
        if (error instanceof WeftError) {
          await device.wait().catch((cause: unknown) => this.#lose(device, cause));
        }
        throw this.#losses.get(device) ?? error;
      }
    });
  }

  #device(): Promise<Device> {
    return (this.#opening ??= this.#open());
  }

  async #open(): Promise<Device> {
    try {
      const device = await Device.open({ backend: this.#backend, memoryBudget: this.budget });
      void device.lost.then((error) => this.#lose(device, error));
      this.#showReady(device.info);
      for (const listener of this.#listeners) listener(device.info);
      return device;
    } catch (error) {
      this.#opening = undefined;
      this.#showFailure(error);
      throw error;
    }
  }

  #showReady({ name, kind, driver, backendId }: DeviceInfo): void {
    const isCpu = backendId === "cpu";
    this.#show("ready", kind === "cpu" ? `CPU only: ${isCpu ? driver : name}` : name);
    if (isCpu && this.#backend !== "cpu")
      this.#warn("This page runs slowly, on the CPU.", whyNoGpu());
    else show(this.#notice, false, this.#badge);
  }

  #showFailure(error: unknown): void {
    const cause = sentence(messageOf(error));
    if (error instanceof WeftError && error.status === "no-device") {
      this.#show("missing", "The GPU did not open");
      this.#warn("The GPU did not open.", `${cause} The CPU can do the same work, slowly.`);
    } else {
      this.#show("broken", "Not loaded");
      const advice = "One of this site's scripts is missing or blocked. Reload the page.";
      this.#warn(
        "The page did not load whole.",
        missingModule(error) ? cause : `${advice} ${cause}`,
      );
    }
  }

  #lose(device: Device, error: unknown): void {
    if (device.disposed) return;
    this.#losses.set(device, error);
    device.dispose();
    this.#opening = undefined;
    this.#show("lost", "GPU lost");
    const comfort = "Runs and tunings go on from where they were last kept.";
    this.#warn("The GPU stopped.", `${sentence(messageOf(error))} ${comfort}`);
    for (const listener of this.#listeners) listener();
  }

  #show(state: "ready" | "missing" | "broken" | "lost", text: string): void {
    this.#badge.dataset.state = this.#notice.dataset.state = state;
    this.#badge.textContent = this.#badge.title = text;
    show(this.#reconnect, state !== "ready", this.#badge);
    show(this.#useCpu, state === "missing" || state === "lost", this.#badge);
  }

  #warn(title: string, text: string): void {
    this.#notice.hidden = false;
    find("notice-title", HTMLElement).textContent = title;
    find("notice-text", HTMLElement).textContent = text;
  }
}
