import type { Handle } from "../engine/c-types.js";
import { named } from "../engine/c-types.js";
import { WeftError, blaming } from "../error.js";
import { abi } from "../generated/abi.js";
import type * as C from "../generated/types.js";
import { describe, findAdapters } from "../gpu/adapter.js";
import { platform } from "../platform.js";
import { type DownloadOptions, type Source, readSource } from "./files.js";
import { checkLoadOptions } from "./options.js";
import { Resource, abortable } from "./resource.js";
import { Session } from "./session.js";

export interface DeviceOptions extends Omit<C.DeviceOptions, "onKernel"> {
  /** Your own device, for Weft to share with its features and limits. Weft then runs on your
   * thread, and never destroys it. */
  gpuDevice?: GPUDevice;
  /** False runs Weft on your thread, where you can reach its device and buffers. */
  worker?: boolean;
  /** Under Node, Dawn's toggles by name, each on or off. */
  dawnToggles?: Readonly<Record<string, boolean>>;
  signal?: AbortSignal;
}

export interface DeviceInfo extends Omit<C.DeviceInfo, "features" | "unusable"> {
  features: readonly C.Feature[];
}

function publicInfo(info: C.DeviceInfo): DeviceInfo {
  const bits = Object.entries(named(abi.enums, "weft_feature"));
  const features = bits.flatMap(([name, bit]) => (info.features & bit ? [name as C.Feature] : []));
  return { ...info, features };
}

/** The adapters that WebGPU offers, in order of preference. */
export async function listAdapters(): Promise<DeviceInfo[]> {
  const { gpu, library } = await platform.requestGpu({});
  const adapters = await findAdapters(gpu, "high-performance");
  return adapters.map((adapter) => publicInfo({ ...describe(adapter, adapter.info), library }));
}

/** A GPU, or with none the CPU, as `info.backendId` tells. All work on it is queued, and runs in the order in which it was asked for. */
export class Device extends Resource {
  /** Settles if the device is lost. All pending and later calls then reject with the same error. */
  readonly lost: Promise<WeftError>;

  private constructor(
    /** @internal */
    readonly session: Session,
    /** @internal */
    private readonly address: Handle<"weft_device">,
    /** The features and limits in use. */
    readonly info: DeviceInfo,
  ) {
    super("device");
    this.lost = new Promise((resolve) => (session.onLost = resolve));
  }

  static async open(options: DeviceOptions = {}): Promise<Device> {
    const { gpuDevice, worker = !gpuDevice, dawnToggles, signal, ...rest } = options;
    if (gpuDevice && worker) throw new WeftError("argument", "a GPUDevice cannot go to a Worker");
    const own = gpuDevice && { device: gpuDevice };
    const open = async (): Promise<Device> => {
      const session = await Session.start({ worker, own, toggles: dawnToggles });
      try {
        const address = await session.call("weft_device_open", rest);
        const info = await session.call("weft_device_describe", address);
        return new Device(session, address, publicInfo(info));
      } catch (error) {
        session.end();
        throw error;
      }
    };
    return await abortable(signal, open, (device) => {
      device.dispose();
    });
  }

  /** @internal */
  get handle(): Handle<"weft_device"> {
    return this.alive(this.address);
  }

  /** Resolves when all queued work is done. */
  async wait(): Promise<void> {
    await this.session.call("weft_device_wait", this.handle);
  }

  async usage(): Promise<C.DeviceUsage> {
    return await this.session.call("weft_device_get_usage", this.handle);
  }

  /** From now on, compiling first times each tile that a product or a convolution could have, and
   * keeps the fastest. Needs the feature "timestamps". */
  async tune(): Promise<void> {
    await this.session.call("weft_device_tune", this.handle, undefined);
  }

  /** What `tune` has found, as JSON. */
  async saveTunings(): Promise<Uint8Array<ArrayBuffer>> {
    return await this.session.call("weft_tunings_write", this.handle);
  }

  /** Adds what `saveTunings` gave on this adapter and driver, for what is compiled later, and gives
   * the number of kernels that now have a tuning. */
  async loadTunings(source: Source, options: DownloadOptions = {}): Promise<number> {
    checkLoadOptions(options);
    const { name, data } = await readSource(source, options);
    await blaming(name, this.session.call("weft_tunings_read", this.handle, data));
    return await this.session.call("weft_tunings_count", this.handle);
  }

  /** WebGPU's own device. Not for a device in a Worker, or an unchecked one. */
  async gpuDevice(): Promise<GPUDevice> {
    if (this.info.unchecked)
      throw new WeftError("unsupported", "an unchecked device is for Weft's kernels alone");
    return await this.sameThread().call("gpuDevice");
  }

  /** @internal */
  sameThread(): Session {
    if (this.info.backendId === "cpu")
      throw new WeftError("unsupported", 'the backend "cpu" has no objects of WebGPU');
    if (!this.session.inWorker) return this.alive(this.session);
    const advice = "open the device with `gpuDevice` or with `worker: false`";
    throw new WeftError(
      "unsupported",
      `WebGPU's objects cannot pass to or from a Worker; ${advice}`,
    );
  }

  /** @internal */
  protected override release(): void {
    const end = (): void => {
      this.session.end();
    };
    this.session.call("weft_device_close", this.address).then(end, end);
  }
}
