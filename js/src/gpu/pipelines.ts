// Compiling shaders, binding buffers to them, and encoding their dispatches.
import { named } from "../engine/c-types.js";
import { memberOf } from "../engine/decode.js";
import type { Heap } from "../engine/heap.js";
import { WeftError, messageOf } from "../error.js";
import { abi } from "../generated/abi.js";
import type { Access, Shader } from "../generated/types.js";
import { SHADER_STAGE_COMPUTE } from "./constants.js";
import { Registry } from "./registry.js";
import type { Watch } from "./watch.js";

interface Pipeline {
  pipeline: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

const BINDING_TYPES: Record<Access, GPUBufferBindingType> = {
  read: "read-only-storage",
  "read-write": "storage",
  uniform: "uniform",
};

export const DISPATCH_SIZE = named(abi.structs, "wf_dispatch").size;
const PIPELINE_AT = memberOf("wf_dispatch", "pipeline").offset;
const BIND_GROUP_AT = memberOf("wf_dispatch", "bindGroup").offset;
const WORKGROUPS_AT = memberOf("wf_dispatch", "workgroups").offset;
const WORD = Uint32Array.BYTES_PER_ELEMENT;

export class Pipelines {
  readonly compiled = new Registry<Pipeline>();
  readonly bindGroups = new Registry<GPUBindGroup>();

  constructor(
    private readonly device: GPUDevice,
    private readonly watch: Watch,
    private readonly heap: Heap,
  ) {}

  /** Compiles side by side, and gives the numbers of all pipelines or, after an error, none. */
  async compile(shaders: Shader[]): Promise<number[]> {
    const [jobs, fault] = await this.watch.catching("validation", () => {
      return Promise.allSettled(shaders.map((shader) => this.compileOne(shader)));
    });
    const pipelines = (await this.watch.until(jobs)).map((job) => {
      if (job.status === "fulfilled") return job.value;
      // A fault in the WGSL itself goes to the scope, and has the line.
      throw new WeftError("shader", `a kernel did not compile: ${messageOf(fault ?? job.reason)}`);
    });
    return pipelines.map((pipeline) => this.compiled.add(pipeline));
  }

  private async compileOne(shader: Shader): Promise<Pipeline> {
    const { device } = this;
    const entries = shader.access.slice(0, shader.bindingCount).map((access, binding) => ({
      binding,
      visibility: SHADER_STAGE_COMPUTE,
      buffer: { type: BINDING_TYPES[access] },
    }));
    const layout = device.createBindGroupLayout({ entries });
    const module = device.createShaderModule({ label: shader.name, code: shader.wgsl });
    const pipeline = await device.createComputePipelineAsync({
      label: shader.name,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module, entryPoint: shader.entryPoint },
    });
    return { pipeline, layout };
  }

  bind(pipeline: number, ranges: GPUBufferBinding[]): number {
    const { layout } = this.compiled.get(pipeline);
    const entries = ranges.map((resource, binding) => ({ binding, resource }));
    return this.bindGroups.add(this.device.createBindGroup({ layout, entries }));
  }

  /** Reads C's list of dispatches in place. This is the cost of a step, so it allocates nothing. */
  encode(pass: GPUComputePassEncoder, first: number, count: number): void {
    const { view } = this.heap;
    let current = 0;
    for (let at = first; at < first + count * DISPATCH_SIZE; at += DISPATCH_SIZE) {
      const pipeline = view.getUint32(at + PIPELINE_AT, true);
      if (pipeline !== current) pass.setPipeline(this.compiled.get(pipeline).pipeline);
      current = pipeline;
      pass.setBindGroup(0, this.bindGroups.get(view.getUint32(at + BIND_GROUP_AT, true)));
      pass.dispatchWorkgroups(
        view.getUint32(at + WORKGROUPS_AT, true),
        view.getUint32(at + WORKGROUPS_AT + WORD, true),
        view.getUint32(at + WORKGROUPS_AT + 2 * WORD, true),
      );
    }
    pass.end();
  }
}
