import { Device, type DeviceInfo, WeftError } from "weft-gpu";
import { find } from "./dom.js";
import { messageOf, sentence } from "./format.js";

const NO_WEBGPU =
  "the browser offers no WebGPU. That needs a current browser, hardware acceleration and https.";

/** The device that all panels share, and what the page says of it. */
export class Gpu {
  readonly #badge = find("gpu", HTMLElement);
  readonly #notice = find("notice", HTMLElement);
  readonly #listeners: ((info: DeviceInfo) => void)[] = [];
  readonly #losses = new WeakMap<Device, unknown>();
  #opening?: Promise<Device>;

  constructor() {
    find("reconnect", HTMLButtonElement).addEventListener("click", () => this.connect());
  }

  /** `listener` hears of each device that opens. */
  onOpen(listener: (info: DeviceInfo) => void): void {
    this.#listeners.push(listener);
  }

  connect(): void {
    this.#device().catch(() => undefined); // the notice tells of it
  }

  /** Runs `work` on the device, or on a new one if the last was lost. All that was made on a lost
   * device is `disposed`, and work that fails there is blamed on the loss. */
  async use<T>(work: (device: Device) => Promise<T>): Promise<T> {
    const device = await this.#device();
    try {
      return await work(device);
    } catch (error) {
      // Some failures, such as running out of memory, stick to a device that is not lost.
      if (error instanceof WeftError) {
        await device.wait().catch((cause: unknown) => this.#lose(device, cause));
      }
      throw this.#losses.get(device) ?? error;
    }
  }

  #device(): Promise<Device> {
    return (this.#opening ??= this.#open());
  }

  async #open(): Promise<Device> {
    try {
      const device = await Device.open();
      void device.lost.then((error) => this.#lose(device, error));
      const { name, kind, driver, backendId } = device.info;
      const isCpu = backendId === "cpu";
      this.#show("ready", kind === "cpu" ? `CPU only: ${isCpu ? driver : name}` : name);
      if (isCpu) this.#warn("This page runs on the CPU.", NO_WEBGPU, "A GPU is far faster.");
      for (const listener of this.#listeners) listener(device.info);
      return device;
    } catch (error) {
      this.#opening = undefined;
      this.#show("missing", "No GPU");
      this.#warn("The GPU did not open.", error, "Shaders can still be translated.");
      throw error;
    }
  }

  #lose(device: Device, error: unknown): void {
    if (device.disposed) return;
    this.#losses.set(device, error);
    device.dispose();
    this.#opening = undefined;
    this.#show("lost", "GPU lost");
    this.#warn("The GPU stopped.", error, "A run can resume from its last checkpoint.");
  }

  #show(state: "ready" | "missing" | "lost", text: string): void {
    this.#badge.dataset.state = state;
    this.#badge.textContent = this.#badge.title = text;
    this.#notice.hidden = true;
    for (const button of document.querySelectorAll("[data-needs-gpu]")) {
      button.toggleAttribute("disabled", state === "missing");
    }
  }

  #warn(title: string, error: unknown, comfort: string): void {
    this.#notice.hidden = false;
    find("notice-title", HTMLElement).textContent = title;
    find("notice-text", HTMLElement).textContent = `${sentence(messageOf(error))} ${comfort}`;
  }
}
