// Tracing. An op computes nothing: it adds a node to a graph, and throws at once if it cannot.
// Most ops are not written here. They come from the C headers, as methods of their first operand.
/* eslint-disable @typescript-eslint/no-unsafe-declaration-merging, @typescript-eslint/no-empty-object-type */
import { type CType, named } from "../engine/c-types.js";
import type { Library } from "../engine/library.js";
import { wrongValue } from "../engine/scalars.js";
import type { Gradient, Step, Tracer } from "../engine/tracer.js";
import { mapDeep } from "../engine/values.js";
import { WeftError } from "../error.js";
import { abi, graphOps, tensorOps } from "../generated/abi.js";
import type { Dtype, GraphOps, Init, TensorOps } from "../generated/types.js";
import { type Shape, type Sizes, type Values, toArray } from "./arrays.js";
import type { Device } from "./device.js";
import type { Port, Ports } from "./program.js";

/** A number or a boolean becomes a scalar of the type of the op's other operands. */
export type Operand = Tensor | number | boolean;

/** Your own WGSL kernel. Its buffers are in @group(0), dense and row-major: the inputs from
 * @binding(0) on, as var<storage, read>, then the outputs, as var<storage, read_write>. An output
 * holds stale data at first, so write all of it. */
export interface CustomKernel {
  /** For messages and profiles. */
  name?: string;
  wgsl: string;
  /** The default is "main". */
  entryPoint?: string;
  workgroups: readonly number[];
  inputs: readonly Tensor[];
  /** The indices of the inputs that are var<uniform>. */
  uniformInputs?: readonly number[];
  outputs: readonly Port[];
  /** Traces the gradient of `inputs[index]` from these tensors alone, given that of the first
   * output, `result`. Undefined means that this input has none. */
  gradient?: (
    inputs: Tensor[],
    result: Tensor,
    upstream: Tensor,
    index: number,
  ) => Tensor | undefined;
}

/** @internal What the graphs of one trace share. */
export interface Tracing {
  device: Device;
  library: Library;
  tracer: Tracer;
  /** Throws if an object that a step needs in the engine has gone. */
  checks: (() => unknown)[];
  isOver: boolean;
}

const GRAPH = { $graph: true };

export interface Tensor extends TensorOps {}

/** A value in a graph. It never changes, and holds no data. */
export class Tensor {
  readonly dtype: Dtype;
  readonly shape: Shape;

  /** @internal */
  constructor(
    readonly graph: Graph,
    /** @internal */
    readonly node: number,
  ) {
    const { library, tracer } = graph.tracing;
    const address = tracer.nodes[node] ?? 0;
    this.dtype = library.call("weft_dtype_of", address);
    this.shape = Object.freeze(library.call("weft_shape_of", address));
  }

  /** The size of one axis; a negative one counts from the last. */
  dim(axis: number): number {
    const size = this.shape.at(axis);
    if (size !== undefined) return size;
    throw new WeftError("shape", `dim: the shape [${this.shape.join(", ")}] has no axis ${axis}`);
  }

  /** Cuts an axis into parts of these sizes, or into so many equal ones. */
  split(axis: number, parts: number | readonly number[]): Tensor[] {
    const [sizes, count] = typeof parts === "number" ? [undefined, parts] : [parts, parts.length];
    return this.graph.add("weft_split", [this, axis, sizes, count, count]).slice(0, count);
  }

  /** The `k` greatest along an axis, the greatest first, and their places. */
  topK(axis: number, k: number): { values: Tensor; indices: Tensor } {
    const [indices, values] = this.graph.add("weft_top_k", [this, axis, k]) as [Tensor, Tensor];
    return { values, indices };
  }

  /** The gradients of this scalar with respect to any f32 tensors of its graph. */
  gradients<const T extends readonly Tensor[]>(tensors: T): { [I in keyof T]: Tensor } {
    const gradients = this.graph.add("weft_gradients", [this, tensors, tensors.length]);
    return gradients as { [I in keyof T]: Tensor };
  }

  toString(): string {
    return `${this.dtype} [${this.shape.join(", ")}]`;
  }
}

export interface Graph extends GraphOps {}

/** What a model's `compile` and `createTrainer` give to your function. It lasts for that call. */
export class Graph {
  /** @internal */
  readonly steps: Step[] = [];

  /** @internal */
  constructor(
    /** @internal */
    readonly tracing: Tracing,
  ) {}

  constant(dtype: Dtype, shape: Sizes, values: Values): Tensor {
    const data = toArray("constant", dtype, shape, values).slice();
    return this.one("weft_constant", [GRAPH, dtype, shape, data]);
  }

  /** A trained variable of the model, with its first values or how to make them; by default zeros.
   * Declaring a name again, in any graph, gives the same variable. */
  parameter(name: string, shape: Sizes, init?: Init | Values): Tensor {
    return this.one("weft_parameter", [GRAPH, name, shape, initOf(name, "f32", shape, init)]);
  }

  /** A variable that is not trained, and that `assign` changes. */
  state(name: string, dtype: Dtype, shape: Sizes, init?: Init | Values): Tensor {
    return this.one("weft_state", [GRAPH, name, dtype, shape, initOf(name, dtype, shape, init)]);
  }

  /** A variable that keeps `values` for good: it is not trained, saved or written. */
  frozen(name: string, dtype: Dtype, shape: Sizes, values: Values): Tensor {
    const data = toArray(name, dtype, shape, values).slice();
    return this.one("weft_frozen", [GRAPH, name, dtype, shape, data]);
  }

  /** While `trace` runs, the names of variables start with "<name>.". Scopes nest. */
  scope<T>(name: string, trace: () => T): T {
    this.add("weft_scope_begin", [GRAPH, name, -1]);
    const result = trace();
    this.add("weft_scope_end", [GRAPH]);
    return result;
  }

  /** Adds your own kernel, and gives its outputs. It compiles with its program. */
  custom(kernel: CustomKernel): [Tensor, ...Tensor[]] {
    const { gradient, uniformInputs = [], ...rest } = kernel;
    const gradients: (Gradient | undefined)[] = [];
    const first = this.one(
      "weft_custom",
      [
        GRAPH,
        { ...rest, uniformInputs: uniformInputs.reduce((bits, index) => bits | (1 << index), 0) },
      ],
      gradient && gradients,
    );
    kernel.inputs.forEach(({ dtype }, index) => {
      if (gradient && dtype === "f32") gradients[index] = this.traceGradient(kernel, first, index);
    });
    const others = kernel.outputs.slice(1);
    return [first, ...others.map((_, i) => this.one("weft_custom_result", [first, i + 1]))];
  }

  /** @internal The engine cannot call back while it differentiates, so this is recorded now. */
  private traceGradient(kernel: CustomKernel, result: Tensor, index: number): Gradient | undefined {
    const inner = new Graph(this.tracing);
    const upstream = new Graph(this.tracing).full("f32", result.shape, 0);
    const adopt = ({ node }: Tensor): Tensor => new Tensor(inner, node);
    const traced = kernel.gradient?.(
      kernel.inputs.map(adopt),
      adopt(result),
      adopt(upstream),
      index,
    );
    const given = [...kernel.inputs, result, upstream].map(({ node }) => node);
    return traced && { steps: inner.steps, given, result: inner.own("gradient", traced).node };
  }

  /** @internal */
  ports(): Ports {
    const { library, tracer } = this.tracing;
    const ports = { inputs: new Map<string, Port>(), outputs: new Map<string, Port>() };
    for (let index = 0; ; index++) {
      const { name, isInput, tensor } = library.call("wf_web_port_at", tracer.graph, index);
      if (name === undefined) return ports;
      const port = {
        dtype: library.call("weft_dtype_of", tensor),
        shape: library.call("weft_shape_of", tensor),
      };
      (isInput ? ports.inputs : ports.outputs).set(name, port);
    }
  }

  /** @internal */
  own(op: string, tensor: unknown): Tensor {
    if (!(tensor instanceof Tensor)) throw wrongValue(`${op}: an operand`, "a tensor", tensor);
    if (tensor.graph !== this)
      throw new WeftError("argument", `${op}: a tensor is from another graph`);
    return tensor;
  }

  /** @internal Calls a C function, and records the call for the engine. */
  add(name: string, given: unknown[], gradients?: (Gradient | undefined)[]): Tensor[] {
    const { tracer, isOver } = this.tracing;
    const op = name.replace("weft_", "");
    if (isOver) throw new WeftError("argument", `${op}: the graph has been compiled already`);
    const members = named(abi.functions, name).members.filter(
      (m) => !/^(implied|out)$/.test(m.role),
    );
    const operands = members.map((member, i) => this.operands(op, member.type, given[i], given));
    const args = mapDeep(operands, (value) =>
      value instanceof Tensor ? { $node: this.own(op, value).node } : undefined,
    ) as unknown[];
    if (gradients) Object.assign(args[1] as object, { gradient: { $gradients: gradients } });
    const step = { name, args, first: tracer.nodes.length };
    const length = tracer.perform(step);
    this.steps.push(step);
    return Array.from({ length }, (_, i) => new Tensor(this, step.first + i));
  }

  /** @internal */
  one(name: string, args: unknown[], gradients?: (Gradient | undefined)[]): Tensor {
    const [tensor] = this.add(name, args, gradients);
    if (!tensor) throw new WeftError("argument", `${name.replace("weft_", "")}: it has no operand`);
    return tensor;
  }

  /** @internal Makes sure that wherever C takes a tensor, `value` has one. */
  private operands(op: string, type: CType, value: unknown, all: unknown[]): unknown {
    if (value === undefined || value === null) return value;
    if (type.kind === "tensor") {
      if (typeof value === "boolean") return this.full("bool", [], Number(value));
      if (typeof value !== "number") return this.own(op, value);
      const model = all.findLast((other) => other instanceof Tensor && other.dtype !== "bool");
      return this.full((model as Tensor | undefined)?.dtype ?? "f32", [], value);
    }
    if (type.kind === "pointer") return this.operands(op, type.of, value, all);
    if (type.kind === "list" && type.of.kind === "tensor" && typeof value !== "number") {
      if (!Array.isArray(value)) throw wrongValue(`${op}: the tensors`, "an array", value);
      return value.map((tensor) => this.own(op, tensor));
    }
    if (type.kind !== "struct" || typeof value !== "object") return value;
    const fields: Record<string, unknown> = { ...value };
    for (const { name, type: inner } of named(abi.structs, type.name).members) {
      if (name in fields) fields[name] = this.operands(op, inner, fields[name], all);
    }
    return fields;
  }
}

function initOf(name: string, dtype: Dtype, shape: Sizes, init?: Init | Values): unknown {
  if (init === undefined || (typeof init === "object" && !("length" in init))) return init;
  if (typeof init !== "object") return { kind: "constant", value: Number(init) };
  return { kind: "values", data: toArray(name, dtype, shape, init).slice() };
}

function define(target: object, method: string, value: (...args: never[]) => Tensor): void {
  Object.defineProperty(value, "name", { value: method });
  Object.defineProperty(target, method, { value, configurable: true, writable: true });
}

for (const [method, name] of Object.entries(tensorOps)) {
  define(Tensor.prototype, method, function (this: Tensor, ...args: unknown[]) {
    return this.graph.one(name, [this, ...args]);
  });
}

for (const [method, name] of Object.entries(graphOps)) {
  const takesGraph = named(abi.functions, name).members[0]?.type.kind === "handle";
  define(Graph.prototype, method, function (this: Graph, ...args: unknown[]) {
    return this.one(name, takesGraph ? [GRAPH, ...args] : args);
  });
}
