// Building a C graph from recorded steps. The caller's thread does so while a model is traced, to
// learn shapes and mistakes at once; the engine then does the same on the model that has a device.
import { POINTER_SIZE, type Handle } from "./c-types.js";
import { signatureOf } from "./decode.js";
import { Scope } from "./heap.js";
import type { Library } from "./library.js";
import { isMarker, mapDeep } from "./values.js";

/** One call of a C function. In its arguments, `{$node}` is a tensor by its number, `{$graph}` the
 * graph, `{$gradients}` a kernel's list of Gradient, and `{$handle}` an object that is open twice,
 * on the caller's thread and in the engine. */
export interface Step {
  name: string;
  args: unknown[];
  /** The number of the first tensor that it gives. */
  first: number;
}

/** The steps that give the gradient of one input of a custom kernel. */
export interface Gradient {
  steps: Step[];
  /** The numbers by which they know the kernel's inputs, its result and that one's gradient. */
  given: number[];
  result: number;
}

export type Side = "caller" | "engine";

export class Tracer {
  /** The address of each tensor. */
  readonly nodes: number[] = [];

  private constructor(
    private readonly library: Library,
    readonly graph: Handle<"weft_graph">,
    private readonly side: Side,
    private readonly scope: Scope,
  ) {}

  static create(library: Library, model: Handle<"weft_model">, side: Side): Tracer {
    const graph = library.call("weft_graph_create", model);
    return new Tracer(library, graph, side, new Scope(library.heap));
  }

  release(): void {
    this.library.call("weft_graph_destroy", this.graph);
    this.scope.release();
  }

  /** Gives the number of tensors that the step made. */
  perform(step: Step): number {
    const count = this.add(step);
    this.library.call("weft_graph_status", this.graph);
    return count;
  }

  private add({ name, args, first }: Step): number {
    const resolved = mapDeep(args, (value) => this.resolve(value)) as unknown[];
    const result = this.library.callByName(name, resolved);
    const outputs = typeof result === "object" ? Object.values(result ?? {}) : [result];
    const made = outputs.flat().filter((node) => typeof node === "number");
    made.forEach((node, i) => (this.nodes[first + i] = node));
    return made.length;
  }

  private resolve(value: unknown): unknown {
    if (isMarker(value, "$node")) return this.nodes[value.$node as number];
    if (isMarker(value, "$graph")) return this.graph;
    if (isMarker(value, "$handle")) return (value.$handle as Record<Side, number>)[this.side];
    if (!isMarker(value, "$gradients")) return undefined;
    const gradients = value.$gradients as (Gradient | undefined)[];
    const callback = (inputs: number, result: number, upstream: number, index: number): number => {
      const gradient = gradients[index];
      return gradient ? this.traceGradient(gradient, inputs, result, upstream) : 0;
    };
    return this.scope.addFunction(callback, signatureOf("weft_custom_kernel", "gradient"));
  }

  /** A trainer differentiates a copy of the graph, so the steps go where `result` is. */
  private traceGradient(
    gradient: Gradient,
    inputs: number,
    result: number,
    upstream: number,
  ): number {
    const { library } = this;
    const inner = new Tracer(library, library.call("weft_graph_of", result), this.side, this.scope);
    const inputCount = gradient.given.length - 2;
    const input = (_: unknown, i: number): number => library.heap.word(inputs + i * POINTER_SIZE);
    const addresses = [...Array.from({ length: inputCount }, input), result, upstream];
    gradient.given.forEach((node, i) => (inner.nodes[node] = addresses[i] ?? 0));
    for (const step of gradient.steps) inner.add(step);
    return inner.nodes[gradient.result] ?? 0;
  }
}
