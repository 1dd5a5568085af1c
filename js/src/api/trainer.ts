import type { Handle } from "../engine/c-types.js";
import type { ParameterStatistics, TrainReport } from "../generated/types.js";
import type { Device } from "./device.js";
import type { DownloadOptions, Source } from "./files.js";
import type { Model, SaveOptions } from "./model.js";
import { checkLoadOptions } from "./options.js";
import { type Inputs, type Ports, Program } from "./program.js";
import { Resource } from "./resource.js";

/** A loss with its gradients and an optimizer. Only `report` and `save` wait for the GPU. */
export class Trainer extends Resource {
  readonly device: Device;
  /** The gradient phase, which has the graph's inputs and outputs. */
  readonly program: Program;
  readonly #address: Handle<"weft_trainer">;

  /** @internal */
  constructor(
    readonly model: Model,
    address: Handle<"weft_trainer">,
    program: Handle<"weft_program">,
    ports: Ports,
  ) {
    super("trainer", model);
    this.device = model.device;
    this.#address = address;
    this.program = new Program(this, program, ports, false);
  }

  get #handle(): Handle<"weft_trainer"> {
    return this.alive(this.#address);
  }

  /** Sets these inputs and queues one step. */
  async step(inputs: Inputs = {}): Promise<void> {
    await this.program.setThen(inputs, () =>
      this.device.session.call("weft_trainer_step", this.#handle),
    );
  }

  /** Queues the gradient phase alone, which adds to the variables "gradient.<parameter>". */
  async accumulate(inputs: Inputs = {}): Promise<void> {
    await this.program.setThen(inputs, () =>
      this.device.session.call("weft_trainer_accumulate", this.#handle),
    );
  }

  /** Queues the update phase, which applies the mean of the batches since the last one. */
  async update(): Promise<void> {
    await this.program.inTurn(() => this.device.session.call("weft_trainer_update", this.#handle));
  }

  /** Waits, then describes the latest update. */
  async report(): Promise<TrainReport> {
    return await this.program.inTurn(() =>
      this.device.session.call("weft_trainer_report", this.#handle),
    );
  }

  /** Waits, then gives a parameter's norms in the latest update. It needs the option `statistics`. */
  async statistics(parameter: string): Promise<ParameterStatistics> {
    return await this.program.inTurn(() =>
      this.device.session.call("weft_trainer_statistics", this.#handle, parameter),
    );
  }

  /** Sets the learning rate of the updates that follow. A schedule takes it as its peak. */
  async setLearningRate(rate: number): Promise<void> {
    await this.program.inTurn(() =>
      this.device.session.call("weft_trainer_set_learning_rate", this.#handle, rate),
    );
  }

  /** Starts the optimizer and the schedule afresh. The parameters stay. */
  async reset(): Promise<void> {
    await this.program.inTurn(() => this.device.session.call("weft_trainer_reset", this.#handle));
  }

  /** A checkpoint, with the optimizer's moments and the step count, to go on from exactly. */
  async save(options: Pick<SaveOptions, "metadata"> = {}): Promise<Uint8Array<ArrayBuffer>> {
    return await this.program.inTurn(() => this.model.saveWith(this.#handle, options));
  }

  /** Goes on from a checkpoint, whose seed the model must have, and gives its metadata. */
  async load(source: Source, options: DownloadOptions = {}): Promise<Record<string, string>> {
    checkLoadOptions(options);
    return await this.model.loadWith(source, options, (file) =>
      this.device.session.call("weft_checkpoint_load", this.model.handle, this.#handle, file),
    );
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_trainer_destroy", this.#address);
  }
}
