import type { Handle } from "../engine/c-types.js";
import { WeftError } from "../error.js";
import type { Dtype, PlanStep } from "../generated/types.js";
import {
  type Shape,
  type TensorData,
  type Values,
  byteSize,
  fromBytes,
  toArray,
} from "./arrays.js";
import { DeviceBuffer } from "./buffer.js";
import type { Device } from "./device.js";
import { type Canvas, type ImageSource, draw, imageShape, toTensorPicture } from "./images.js";
import { Resource } from "./resource.js";

/** An input or an output. */
export interface Port {
  dtype: Dtype;
  shape: Shape;
}

/** @internal */
export type Ports = Pick<Program, "inputs" | "outputs">;

/** Values are uploaded, a buffer is read in place, and an image is resized to an f32 input of
 * [channels, height, width], from 0 to 1. */
export type Input = Values | DeviceBuffer | ImageSource;
export type Inputs = Readonly<Record<string, Input>>;

export interface Plan {
  /** The dispatches, in order. */
  steps: PlanStep[];
  /** On the device, of inputs, outputs, constants and intermediates; not of the model. */
  bytes: number;
}

type Upload = () => Promise<void>;

function isImage(input: Input): input is ImageSource {
  const isObject = typeof input === "object" && (input as unknown) !== null;
  return isObject && !("length" in input) && !(input instanceof DeviceBuffer);
}

/** A compiled graph. */
export class Program extends Resource {
  readonly inputs: ReadonlyMap<string, Port>;
  readonly outputs: ReadonlyMap<string, Port>;
  readonly #device: Device;
  readonly #address: Handle<"weft_program">;
  readonly #isOwned: boolean;
  readonly #bound = new Map<string, DeviceBuffer>();
  /** The buffers of inputs that have been given an image. */
  readonly #imageBuffers = new Map<string, Promise<DeviceBuffer>>();
  /** An image is decoded before it is queued. Later calls wait their turn behind this. */
  #decoding?: Promise<unknown>;

  /** @internal A trainer's program is the trainer's to destroy. */
  constructor(
    owner: Resource & { device: Device },
    address: Handle<"weft_program">,
    ports: Ports,
    isOwned: boolean,
  ) {
    super("program", owner);
    this.inputs = ports.inputs;
    this.outputs = ports.outputs;
    this.#device = owner.device;
    this.#address = address;
    this.#isOwned = isOwned;
  }

  /** C holds the bound buffers by address, so none of them may have gone either. */
  get #handle(): Handle<"weft_program"> {
    for (const [name, buffer] of this.#bound) {
      if (buffer.disposed && !this.disposed) {
        throw new WeftError("argument", `the buffer of "${name}" has been disposed of`);
      }
    }
    return this.alive(this.#address);
  }

  #port(kind: "input" | "output", name: string): Port {
    const ports = kind === "input" ? this.inputs : this.outputs;
    const port = ports.get(name);
    if (port) return port;
    const known = [...ports.keys()].map((other) => `"${other}"`).join(", ") || "none";
    throw new WeftError("argument", `the program has no ${kind} named "${name}"; it has ${known}`);
  }

  #imageShape(kind: "input" | "output", name: string): Shape {
    const { dtype, shape } = this.#port(kind, name);
    if (dtype !== "f32") throw new WeftError("shape", `${name}: an image is f32, not ${dtype}`);
    return imageShape(name, shape);
  }

  /** @internal Runs `work` at once, unless an earlier call is still decoding an image. */
  async inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#decoding) await this.#decoding;
    return await work();
  }

  /** @internal Sets the inputs and then queues `next`, with no wait in between. */
  async setThen(inputs: Inputs, next?: () => Promise<void>): Promise<void> {
    const entries = Object.entries(inputs);
    const mustWait = this.#decoding !== undefined || entries.some(([, input]) => isImage(input));
    // All is checked before anything is queued.
    const uploads = entries.map(([name, input]) => this.#prepare(name, input, mustWait));
    const queue = (ready: Upload[]): Promise<unknown> =>
      Promise.all([...ready.map((upload) => upload()), this.#queue(next)]);
    if (!mustWait) {
      await queue(uploads as Upload[]);
      return;
    }
    const earlier = this.#decoding;
    const queued = Promise.all(uploads.map(async (upload) => await upload)).then(async (ready) => {
      await earlier;
      return { done: queue(ready) };
    });
    const turn = Promise.allSettled([earlier, queued]).then(() => {
      if (this.#decoding === turn) this.#decoding = undefined;
    });
    this.#decoding = turn;
    const { done } = await queued;
    await done;
  }

  async #queue(next?: () => Promise<void>): Promise<void> {
    if (next && this.#handle) await next();
  }

  /** Gives the function that queues an input's upload. */
  #prepare(name: string, input: Input, keep: boolean): Upload | Promise<Upload> {
    const { dtype, shape } = this.#port("input", name);
    if (isImage(input)) return this.#prepareImage(name, this.#imageShape("input", name), input);
    if (input instanceof DeviceBuffer) {
      input.handleOn(this.#device);
      return () =>
        this.#bound.get(name) === input ? Promise.resolve() : this.#bind(name, input, 0);
    }
    const array = toArray(name, dtype, shape, input);
    const data = keep ? array.slice() : array;
    return async () => {
      const unbinding = this.#bound.has(name) && this.#bind(name, null, 0);
      const handle = this.alive(this.#address);
      await Promise.all([
        unbinding,
        this.#device.session.call("weft_program_set", handle, name, data),
      ]);
    };
  }

  async #prepareImage(name: string, sizes: Shape, image: ImageSource): Promise<Upload> {
    const picture = await toTensorPicture(image);
    const buffer = await (this.#imageBuffers.get(name) ?? this.#createImageBuffer(name, sizes));
    return async () => {
      const binding = this.#bound.get(name) !== buffer && this.#bind(name, buffer, 0);
      await Promise.all([binding, buffer.writePicture(picture, sizes)]);
    };
  }

  #createImageBuffer(name: string, shape: Shape): Promise<DeviceBuffer> {
    const buffer = DeviceBuffer.create(this.#device, byteSize({ dtype: "f32", shape }));
    this.#imageBuffers.set(name, buffer);
    buffer.catch(() => this.#imageBuffers.delete(name));
    return buffer;
  }

  async #bind(name: string, buffer: DeviceBuffer | null, offset: number): Promise<void> {
    const args = [this.alive(this.#address), name, buffer?.handleOn(this.#device), offset] as const;
    const note = (its?: DeviceBuffer | null): unknown =>
      its ? this.#bound.set(name, its) : this.#bound.delete(name);
    const before = this.#bound.get(name);
    note(buffer);
    try {
      await this.#device.session.call("weft_program_bind", ...args);
    } catch (error) {
      note(before);
      throw error;
    }
  }

  /** Sets inputs by name. Each holds until it is set again. */
  async set(inputs: Inputs): Promise<void> {
    await this.setThen(inputs);
  }

  /** From now on an input is read from `buffer`, or an output is written to it, starting at
   * `offset`, a multiple of 256. Null goes back to the program's own buffer. */
  async bind(name: string, buffer: DeviceBuffer | null, offset = 0): Promise<void> {
    await this.inTurn(() => this.#bind(name, buffer, offset));
  }

  /** Sets these inputs and queues one run. It resolves without waiting for the GPU. */
  async run(inputs: Inputs = {}): Promise<void> {
    await this.setThen(inputs, () => this.#device.session.call("weft_program_run", this.#handle));
  }

  /** Waits, then reads an output of the latest run; or several, with one wait. */
  read(name: string): Promise<TensorData>;
  read<const Name extends string>(names: readonly Name[]): Promise<Record<Name, TensorData>>;
  async read(names: string | readonly string[]): Promise<unknown> {
    const outputs = [names].flat().map((name) => {
      const port = this.#port("output", name);
      return { name, dtype: port.dtype, bytes: byteSize(port) };
    });
    const device = this.#device;
    const all = await this.inTurn(() =>
      device.session.call("readOutputs", device.handle, this.#handle, outputs),
    );
    const arrays = outputs.map(
      ({ name, dtype }, i) => [name, all[i] && fromBytes(dtype, all[i])] as const,
    );
    return typeof names === "string" ? arrays[0]?.[1] : Object.fromEntries(arrays);
  }

  /** Shows an output of f32 [channels, height, width], from 0 to 1, in a canvas, with no readback.
   * The canvas takes that size, and must have no context but "bitmaprenderer". */
  async draw(name: string, canvas: Canvas): Promise<void> {
    const shape = this.#imageShape("output", name);
    await this.inTurn(() => draw(this.#device, { program: this.#handle, name }, shape, canvas));
  }

  /** Random ops are keyed by the number of earlier runs. Set it to repeat or resume a sequence. */
  async setRunCount(count: number): Promise<void> {
    await this.inTurn(() =>
      this.#device.session.call("weft_program_set_run_count", this.#handle, count),
    );
  }

  async plan(): Promise<Plan> {
    return await this.#device.session.call("describePlan", this.#handle);
  }

  /** Runs once, and gives the device's time for each step. Needs the feature "timestamps". */
  async profile(): Promise<(PlanStep & { seconds: number })[]> {
    const { steps } = await this.inTurn(() => this.plan());
    const room = Math.max(steps.length, 1);
    const seconds = await this.#device.session.call("weft_program_profile", this.#handle, room);
    return steps.map((step, i) => ({ ...step, seconds: seconds[i] ?? 0 }));
  }

  /** @internal */
  protected override release(): void {
    if (this.#isOwned) this.#device.session.tell("weft_program_destroy", this.#address);
    for (const made of this.#imageBuffers.values()) {
      made.then(
        (buffer) => {
          buffer.dispose();
        },
        () => undefined,
      );
    }
  }
}
