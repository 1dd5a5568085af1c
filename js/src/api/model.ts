import type { Handle } from "../engine/c-types.js";
import { variablesOf } from "../engine/engine.js";
import type { Library } from "../engine/library.js";
import { type Step, Tracer } from "../engine/tracer.js";
import { WeftError } from "../error.js";
import type * as C from "../generated/types.js";
import type { TensorData, Values } from "./arrays.js";
import type { Device } from "./device.js";
import { type DownloadOptions, type Source, readSource, withSafetensors } from "./files.js";
import { Graph, Tensor, type Tracing } from "./graph.js";
import { checkLoadOptions } from "./options.js";
import { type Ports, Program } from "./program.js";
import { Resource, abortable } from "./resource.js";
import { localLibrary } from "./session.js";
import { Trainer } from "./trainer.js";
import { findVariable, readVariable, writeVariable } from "./variables.js";

export interface TrainOptions extends Omit<C.TrainOptions, "adjust"> {
  /** Called once for each parameter. What it gives replaces that part of the parameter's rule. */
  adjust?: (parameter: C.Variable) => Partial<C.ParameterRule> | undefined;
  signal?: AbortSignal;
}

export interface SaveOptions {
  /** Your own notes. Keys that start with "weft." are Weft's. */
  metadata?: Readonly<Record<string, string>>;
  /** Stores floats as this type. Not for a trainer. */
  floatDtype?: "F16" | "BF16" | "F32" | "F64";
}

export interface LoadWeightsOptions extends DownloadOptions {
  /** Variables that the file lacks keep their values. */
  allowMissing?: boolean;
  allowExtra?: boolean;
}

/** The named tensors that outlive a run: parameters, state and an optimizer's moments. Graphs
 * declare them, and all programs of one model share them. */
export class Model extends Resource {
  private constructor(
    readonly device: Device,
    /** @internal */
    private readonly address: Handle<"weft_model">,
    /** @internal */
    private readonly library: Library,
    /** @internal The same model on this thread, with no device, to trace on. */
    private readonly twin: Handle<"weft_model">,
  ) {
    super("model", device);
  }

  static async create(device: Device, options: C.ModelOptions = {}): Promise<Model> {
    const library = await localLibrary();
    const address = await device.session.call("weft_model_create", device.handle, options);
    return new Model(
      device,
      address,
      library,
      library.call("weft_model_create", undefined, options),
    );
  }

  /** @internal */
  get handle(): Handle<"weft_model"> {
    return this.alive(this.address);
  }

  /** @internal */
  private trace<T>(build: (graph: Graph) => T): { steps: Step[]; ports: Ports; result: T } {
    const { device, library } = this;
    const tracer = Tracer.create(library, this.alive(this.twin), "caller");
    const tracing: Tracing = { device, library, tracer, checks: [], isOver: false };
    const graph = new Graph(tracing);
    try {
      const result = build(graph);
      library.call("weft_graph_status", tracer.graph); // a mistake sticks, even if it was caught
      for (const check of tracing.checks) check();
      return { steps: graph.steps, ports: graph.ports(), result };
    } finally {
      tracing.isOver = true;
      tracer.release();
    }
  }

  /** Traces a function and compiles it. The tensors that it returns by name are outputs, beside
   * those that it marks with `output`. */
  async compile(
    // eslint-disable-next-line @typescript-eslint/no-invalid-void-type
    build: (graph: Graph) => Readonly<Record<string, Tensor>> | void,
    options: C.CompileOptions & { signal?: AbortSignal } = {},
  ): Promise<Program> {
    const { signal, ...rest } = options;
    const { steps, ports } = this.trace((graph) => {
      const outputs: unknown = build(graph) ?? {};
      if (outputs instanceof Tensor || outputs instanceof Promise || Array.isArray(outputs)) {
        const advice = "return the outputs by name, as in { y }, from a function that is not async";
        throw new WeftError("argument", `compile: ${advice}`);
      }
      for (const [name, tensor] of Object.entries(outputs as object)) {
        graph.own(name, tensor).output(name);
      }
    });
    const create = async (): Promise<Program> => {
      const address = await this.device.session.call("compile", this.handle, steps, rest);
      return new Program(this, address, ports, true);
    };
    return await abortable(signal, create, (program) => {
      program.dispose();
    });
  }

  /** Traces a function that returns a scalar loss, and trains the parameters that it depends on. */
  async createTrainer(
    build: (graph: Graph) => Tensor,
    options: TrainOptions = {},
  ): Promise<Trainer> {
    const { adjust, signal, ...rest } = options;
    const {
      steps,
      ports,
      result: loss,
    } = this.trace((graph) => graph.own("the loss", build(graph)));
    const parameters = variablesOf(this.library, this.twin).filter(
      ({ role }) => role === "parameter",
    );
    const rules = new Map(parameters.map((parameter) => [parameter.name, adjust?.(parameter)]));
    const { session } = this.device;
    const create = async (): Promise<Trainer> => {
      const address = await session.call(
        "createTrainer",
        this.handle,
        steps,
        loss.node,
        rest,
        rules,
      );
      const program = await session.call("weft_trainer_program", this.alive(address));
      return new Trainer(this, address, program, ports);
    };
    return await abortable(signal, create, (trainer) => {
      trainer.dispose();
    });
  }

  /** In the order of their first declaration. */
  async variables(): Promise<C.Variable[]> {
    return await this.device.session.call("listVariables", this.handle);
  }

  /** @internal Those that a graph declares are known here, so that using them keeps its turn. */
  private find(name: string): C.Variable | Promise<C.Variable> {
    const known = this.library.call("weft_model_find", this.alive(this.twin), name) as
      | C.Variable
      | undefined;
    return known ?? this.variables().then((all) => findVariable(all, name));
  }

  /** Waits for the queued work, then reads a variable. */
  async read(name: string): Promise<TensorData> {
    const found = this.find(name);
    const variable = found instanceof Promise ? await found : found;
    return await readVariable(this.device.session, this.handle, variable);
  }

  async write(name: string, values: Values): Promise<void> {
    const found = this.find(name);
    const variable = found instanceof Promise ? await found : found;
    await writeVariable(this.device.session, this.handle, variable, values);
  }

  /** Gives every parameter and state its first values again. */
  async reset(): Promise<void> {
    await this.device.session.call("weft_model_reset", this.handle);
  }

  /** The parameters and state as a safetensors file, which PyTorch loads as a state_dict. */
  async save(options: SaveOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return await this.saveWith(undefined, options);
  }

  /** @internal */
  async saveWith(
    trainer: Handle<"weft_trainer"> | undefined,
    { metadata: notes = {}, ...rest }: SaveOptions,
  ): Promise<Uint8Array<ArrayBuffer>> {
    const metadata = Object.entries(notes).map(([key, value]) => ({ key, value }));
    return await this.device.session.call("weft_checkpoint_save", this.handle, {
      ...rest,
      trainer,
      metadata,
    });
  }

  /** Sets the variables that have been declared from a safetensors file, Weft's or PyTorch's, and
   * gives its metadata. If anything does not fit, nothing is changed. */
  async load(source: Source, options: LoadWeightsOptions = {}): Promise<Record<string, string>> {
    checkLoadOptions(options, "allowMissing", "allowExtra");
    const { allowMissing, allowExtra } = options;
    return await this.loadWith(source, options, async (file) => {
      const { session } = this.device;
      await session.call("weft_checkpoint_verify", file);
      await session.call("weft_state_dict_load", this.handle, file, { allowMissing, allowExtra });
    });
  }

  /** @internal */
  async loadWith(
    source: Source,
    options: DownloadOptions,
    load: (file: Handle<"weft_safetensors">) => Promise<void>,
  ): Promise<Record<string, string>> {
    const { session } = this.device;
    return await withSafetensors(session, await readSource(source, options), async (file) => {
      await load(file);
      return Object.fromEntries(await session.call("listMetadata", file));
    });
  }

  /** @internal */
  protected override release(): void {
    this.device.session.tell("weft_model_destroy", this.address);
    this.library.call("weft_model_destroy", this.twin);
  }
}
