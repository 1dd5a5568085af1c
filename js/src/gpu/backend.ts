// src/device/backend.h on WebGPU's JavaScript interface. An instance of libweft has one device.
import { POINTER_SIZE, named } from "../engine/c-types.js";
import { memberOf, readStruct } from "../engine/decode.js";
import { Encoder } from "../engine/encode.js";
import type { Import } from "../engine/instance.js";
import type { Library } from "../engine/library.js";
import { WeftError } from "../error.js";
import { abi } from "../generated/abi.js";
import type { DeviceOptions, Shader } from "../generated/types.js";
import {
  type DawnToggles,
  type OwnDevice,
  type RequestGpu,
  describe,
  openDevice,
} from "./adapter.js";
import { Commands, type Range } from "./commands.js";
import { BufferUsage } from "./constants.js";
import { DISPATCH_SIZE, Pipelines } from "./pipelines.js";
import { Reads } from "./reads.js";
import { Registry } from "./registry.js";
import { Spares } from "./spares.js";
import { Watch } from "./watch.js";

/** The caller's device, or where to get one. */
export type GpuSource =
  | OwnDevice
  | { requestGpu: RequestGpu; toggles: DawnToggles; inWorker: boolean };

const USAGE =
  BufferUsage.STORAGE | BufferUsage.UNIFORM | BufferUsage.COPY_SRC | BufferUsage.COPY_DST;

/** To learn whether a buffer could be had costs a wait. For a smaller one than this it is left to
 * the next wait, where running out of memory ends the device's use. */
const LEAST_CHECKED_BYTES = 16 * 2 ** 20;

/** A query set holds at most 4,096 timestamps. */
const MOST_TIMED = 2048;
const TICK_BYTES = BigUint64Array.BYTES_PER_ELEMENT;
const NANOSECOND = 1e-9;

const RANGE_SIZE = named(abi.structs, "wf_backend_range").size;
const BUFFER_AT = memberOf("wf_backend_range", "buffer").offset;
const OFFSET_AT = memberOf("wf_backend_range", "offset").offset;
const SIZE_AT = memberOf("wf_backend_range", "size").offset;

const DISPATCHES_IN_A_PART = 64;
const MILLISECONDS_IN_A_TURN = 50;

/** An import that now and then lets the thread's other tasks run. */
function takingTurns(): Import {
  let began = 0;
  return () => {
    if (performance.now() - began < MILLISECONDS_IN_A_TURN) return 0;
    return new Promise((resolve) => setTimeout(resolve)).then(() => {
      began = performance.now();
      return 0;
    });
  };
}

export class Backend {
  device!: GPUDevice;
  watch!: Watch;
  readonly buffers = new Registry<GPUBuffer>();
  onLost?: (error: WeftError) => void;
  private pipelines!: Pipelines;
  private reads!: Reads;
  /** The caller's buffers, with how many of Weft's stand for each. */
  private readonly borrowed = new Map<GPUBuffer, number>();
  private commands!: Commands;
  /** Only where the caller can never see a GPUBuffer, whose size and life would tell. */
  private spares?: Spares;
  private isIdle = true;
  private isShared = false;
  private info = 0;
  private isUnchecked = false;

  constructor(
    private readonly library: Library,
    private readonly source: GpuSource,
  ) {}

  /** The imports of c/backends.c. Their first parameter, where it is the backend, is not needed. */
  imports(): Record<string, Import> {
    const { library } = this;
    const { heap } = library;
    // Pointers arrive as signed numbers.
    const unsigned = (args: number[]): number[] => args.map((a) => (a < 0 ? a >>> 0 : a));
    const fallible =
      (work: (...args: number[]) => unknown): Import =>
      (...args: number[]) => {
        const fail = (error: unknown): number => library.fail(error, "device");
        try {
          const result = work(...unsigned(args));
          return result instanceof Promise ? result.then(() => 0, fail) : 0;
        } catch (error) {
          return fail(error);
        }
      };
    const using = (work: (...args: number[]) => unknown): Import =>
      fallible((_, ...args) => {
        this.watch.open();
        return work(...args);
      });
    const releasing =
      (work: (id: number) => unknown): Import =>
      (_: number, id: number) =>
        void work(id);
    return {
      wf_webgpu_open: fallible(async (options, found) => {
        const hasGpu = await this.open(readStruct(heap, "weft_device_options", options));
        heap.view.setUint8(found, Number(hasGpu));
      }),
      wf_take_turns: takingTurns(),
      wf_webgpu_close: () => {
        this.close();
      },
      wf_webgpu_info: () => this.info,
      wf_webgpu_create_buffer: using(this.createBuffer.bind(this)),
      wf_webgpu_release_buffer: releasing(this.releaseBuffer.bind(this)),
      wf_webgpu_write: using(this.write.bind(this)),
      wf_webgpu_copy: using((to, from) => {
        this.commands.copy(this.range(to), this.range(from));
      }),
      wf_webgpu_read: using((from, data) => {
        const { buffer, offset, size } = this.range(from);
        this.reads.request(buffer, offset, size, data);
      }),
      wf_webgpu_compile: using(this.compile.bind(this)),
      wf_webgpu_release_pipeline: releasing((id) => this.pipelines.compiled.remove(id)),
      wf_webgpu_bind: using((pipeline, first, length, result) => {
        const ranges = Array.from({ length }, (_, i) => this.range(first + i * RANGE_SIZE));
        heap.setWord(result, this.pipelines.bind(pipeline, ranges));
      }),
      wf_webgpu_release_bind_group: releasing((id) => this.pipelines.bindGroups.remove(id)),
      wf_webgpu_submit: using(this.submit.bind(this)),
      wf_webgpu_time: using(this.time.bind(this)),
      wf_webgpu_wait: fallible(async (_, __, idle) => {
        await this.wait();
        heap.view.setUint8(idle, 1);
      }),
      wf_webgpu_is_reading: (_: number, data: number, size: number) =>
        Number(this.reads.overlaps(data >>> 0, size >>> 0)),
    };
  }

  /** False if the CPU is to stand in. */
  private async open(options: DeviceOptions): Promise<boolean> {
    const { library, source } = this;
    const opened =
      "device" in source
        ? { device: source.device, info: describe(source.device, source.device.adapterInfo) }
        : await openDevice(source.requestGpu, source.toggles, options);
    if (!opened) return false;
    const { device, info } = opened;
    this.device = device;
    this.isUnchecked = info.unchecked;
    this.watch = new Watch(device, (error) => this.onLost?.(error));
    this.pipelines = new Pipelines(device, this.watch, library.heap);
    this.commands = new Commands(device, this.watch);
    this.reads = new Reads(device, this.commands, library.heap);
    if ("inWorker" in source && source.inWorker) this.spares = new Spares(device, USAGE);
    library.onPause = this.pause.bind(this);
    if ("device" in source) this.share();
    const lasting = new Encoder(library);
    this.info = lasting.allocate(named(abi.structs, "weft_device_info").size);
    lasting.writeStruct("weft_device_info", this.info, info, "info");
    return true;
  }

  /** From now on others use the device too, so Weft's error scopes never stay open. */
  share(): GPUDevice {
    this.watch.close();
    this.isShared = true;
    return this.device;
  }

  private pause(): void {
    this.commands.submit();
    if (this.isShared) this.watch.close();
  }

  private close(): void {
    this.onLost = undefined;
    this.commands.submit();
    this.reads.release();
    this.spares?.release();
    this.watch.close();
    for (const buffer of this.buffers.all()) if (!this.borrowed.has(buffer)) buffer.destroy();
    if (!("device" in this.source)) this.device.destroy();
  }

  private range(address: number): Range {
    const { view } = this.library.heap;
    return {
      buffer: this.buffers.get(view.getUint32(address + BUFFER_AT, true)),
      offset: Number(view.getBigUint64(address + OFFSET_AT, true)),
      size: Number(view.getBigUint64(address + SIZE_AT, true)),
    };
  }

  private createBuffer(bytes: number | bigint, result: number): Promise<void> | undefined {
    const size = Number(bytes);
    const create = (): GPUBuffer =>
      this.spares?.create(size) ?? this.device.createBuffer({ size, usage: USAGE });
    const keep = (buffer: GPUBuffer): undefined => {
      this.library.heap.setWord(result, this.buffers.add(buffer));
    };
    if (size >= LEAST_CHECKED_BYTES) {
      return this.watch.catching("out-of-memory", create).then(([buffer, fault]) => {
        if (fault)
          throw new WeftError("memory", "cannot create a buffer: the device is out of memory");
        keep(buffer);
      });
    }
    const used = this.spares?.take(size);
    if (used) this.commands.clear(used, size);
    keep(used ?? create());
    return undefined;
  }

  /** One buffer has one number, so that C sees when two of its own are the same. */
  adopt(buffer: GPUBuffer): { id: number; readable: boolean; writable: boolean } {
    const can = (usage: number): boolean => (buffer.usage & usage) !== 0;
    if (!can(BufferUsage.STORAGE))
      throw new WeftError("argument", "the buffer lacks the usage STORAGE");
    const known = this.buffers.find(buffer);
    if (known && !this.borrowed.has(buffer)) {
      throw new WeftError("argument", "the buffer is one of Weft's own");
    }
    this.borrowed.set(buffer, (this.borrowed.get(buffer) ?? 0) + 1);
    const id = known || this.buffers.add(buffer);
    return { id, readable: can(BufferUsage.COPY_SRC), writable: can(BufferUsage.COPY_DST) };
  }

  private releaseBuffer(id: number): void {
    const buffer = this.buffers.get(id);
    const uses = this.borrowed.get(buffer) ?? 0;
    if (uses > 1) {
      this.borrowed.set(buffer, uses - 1);
      return;
    }
    this.buffers.remove(id);
    if (this.spares?.keep(buffer)) return;
    this.commands.submit();
    if (!this.borrowed.delete(buffer)) buffer.destroy();
  }

  private write(to: number, data: number): void {
    const { buffer, offset, size } = this.range(to);
    this.commands.submit();
    this.device.queue.writeBuffer(buffer, offset, this.library.heap.bytes(data, size));
  }

  private async compile(first: number, length: number, results: number): Promise<void> {
    const { heap } = this.library;
    const { size } = named(abi.structs, "wf_shader");
    const shaders = Array.from({ length }, (_, i) =>
      readStruct<Shader>(heap, "wf_shader", first + i * size),
    );
    const foreign = shaders.find((shader) => !shader.trusted);
    if (foreign && this.isUnchecked) {
      throw new WeftError(
        "unsupported",
        `${foreign.name}: an unchecked device runs only Weft's own kernels`,
      );
    }
    const ids = await this.pipelines.compile(shaders);
    for (const [i, id] of ids.entries()) heap.setWord(results + i * POINTER_SIZE, id);
  }

  /** An idle device gets them in parts, and so works while the rest are encoded. */
  private submit(dispatches: number, count: number): void {
    const part = this.isIdle ? DISPATCHES_IN_A_PART : count;
    this.isIdle = false;
    for (let first = 0; first < count; first += part) {
      const pass = this.commands.encoder().beginComputePass();
      this.pipelines.encode(
        pass,
        dispatches + first * DISPATCH_SIZE,
        Math.min(part, count - first),
      );
      this.commands.submit();
    }
  }

  private async wait(): Promise<void> {
    this.watch.check();
    this.commands.submit();
    const { reads, device } = this;
    await this.watch.until(Promise.all([reads.answers(), device.queue.onSubmittedWorkDone()]));
    this.isIdle = true;
    reads.deliver();
  }

  private async time(dispatches: number, count: number, seconds: number): Promise<void> {
    const { heap } = this.library;
    const ticks = heap.allocate(2 * MOST_TIMED * TICK_BYTES);
    const tick = (index: number): bigint =>
      heap.view.getBigUint64(ticks + index * TICK_BYTES, true);
    for (let first = 0; first < count; first += MOST_TIMED) {
      const share = Math.min(count - first, MOST_TIMED);
      this.requestTicks(dispatches + first * DISPATCH_SIZE, share, ticks);
      await this.wait();
      for (let i = 0; i < share; i++) {
        const address = seconds + (first + i) * Float64Array.BYTES_PER_ELEMENT;
        heap.view.setFloat64(address, Number(tick(2 * i + 1) - tick(2 * i)) * NANOSECOND, true);
      }
    }
    heap.free(ticks);
  }

  /** Gives each dispatch a pass of its own, since only a pass can carry timestamps. */
  private requestTicks(dispatches: number, count: number, destination: number): void {
    const { device } = this;
    this.watch.open();
    const querySet = device.createQuerySet({ type: "timestamp", count: 2 * count });
    const size = querySet.count * TICK_BYTES;
    const usage = BufferUsage.QUERY_RESOLVE | BufferUsage.COPY_SRC;
    const resolved = device.createBuffer({ size, usage });
    const encoder = this.commands.encoder();
    for (let i = 0; i < count; i++) {
      const indices = { beginningOfPassWriteIndex: 2 * i, endOfPassWriteIndex: 2 * i + 1 };
      const pass = encoder.beginComputePass({ timestampWrites: { querySet, ...indices } });
      this.pipelines.encode(pass, dispatches + i * DISPATCH_SIZE, 1);
    }
    encoder.resolveQuerySet(querySet, 0, querySet.count, resolved, 0);
    this.reads.request(resolved, 0, size, destination);
    resolved.destroy();
    querySet.destroy();
  }
}
