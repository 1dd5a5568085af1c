// Translating Direct3D shader bytecode to WGSL. It needs no GPU, and runs on the caller's thread.
import type { Handle } from "../engine/c-types.js";
import { enumValue } from "../engine/encode.js";
import type { Library } from "../engine/library.js";
import type * as C from "../generated/types.js";
import { type Source, readSource, toBytes } from "./files.js";
import { localTranslator } from "./session.js";

export type DxbcStage = C.DxbcStage;

/** What you know of one register. One that matches no register is ignored. */
export interface DxbcOverride extends Omit<C.DxbcOverride, "stages" | "placed"> {
  /** The default is every stage. */
  stages?: readonly DxbcStage[];
}

export interface DxbcOptions extends Omit<C.DxbcOptions, "overrides"> {
  overrides?: readonly DxbcOverride[];
}

/** A member of a constant buffer, or of a struct in one. */
export interface DxbcMember {
  name: string;
  offset: number;
  size: number;
  type: string;
  /** 0 unless it is an array. */
  elements: number;
  rows?: number;
  columns?: number;
  columnMajor?: boolean;
  members?: DxbcMember[];
}

export interface DxbcBinding extends GPUBindGroupLayoutEntry {
  group: number;
  name: string;
  /** As HLSL has it: "t3". */
  register: string;
  space: number;
  stride?: number;
  format?: string;
  members?: DxbcMember[];
}

export interface DxbcAttribute {
  semantic: string;
  semanticIndex: number;
  location?: number;
  builtin?: string;
  type: string;
  components: number;
  interpolation?: string;
  format?: GPUVertexFormat;
}

export interface DxbcEntryPoint {
  name: string;
  stage: string;
  model: string;
  workgroupSize?: [number, number, number];
  inputs: DxbcAttribute[];
  outputs: DxbcAttribute[];
  lines: [line: number, instruction: number, offset: number][];
}

/** What `weft dxbc --reflect` prints. It also serves as the argument of `requestDevice`. */
export interface DxbcReflection {
  requiredFeatures: GPUFeatureName[];
  requiredLimits: Record<string, number>;
  bindings: DxbcBinding[];
  entryPoints: DxbcEntryPoint[];
}

export interface DxbcShader {
  wgsl: string;
  reflection: DxbcReflection;
}

async function bytecode(source: Source): Promise<Uint8Array> {
  return await toBytes((await readSource(source, {})).data);
}

function forC({ overrides = [], ...rest }: DxbcOptions): C.DxbcOptions {
  const convert = ({ stages = [], ...override }: DxbcOverride): C.DxbcOverride => ({
    ...override,
    stages: stages.reduce((bits, stage) => bits | enumValue("weft_dxbc_stage", stage, "stages"), 0),
    placed: override.group !== undefined || override.binding !== undefined,
  });
  return { ...rest, overrides: overrides.map(convert) };
}

function take(library: Library, shader: Handle<"weft_dxbc">): DxbcShader {
  const wgsl = library.call("weft_dxbc_wgsl", shader);
  const json = library.call("weft_dxbc_json", shader);
  library.call("weft_dxbc_destroy", shader);
  return { wgsl, reflection: JSON.parse(json) as DxbcReflection };
}

/** Translates a vertex, pixel or compute shader. Its entry point is "main". */
export async function translateDxbc(
  source: Source,
  options: DxbcOptions = {},
): Promise<DxbcShader> {
  const [library, bytes] = await Promise.all([localTranslator(), bytecode(source)]);
  return take(library, library.call("weft_dxbc_translate", bytes, forC(options)));
}

/** Translates two shaders into one module, with the entry points "vertex_main" and "pixel_main". */
export async function translateDxbcPair(
  vertex: Source,
  pixel: Source,
  options: DxbcOptions = {},
): Promise<DxbcShader> {
  const [library, first, second] = await Promise.all([
    localTranslator(),
    bytecode(vertex),
    bytecode(pixel),
  ]);
  return take(library, library.call("weft_dxbc_translate_pair", first, second, forC(options)));
}

/** Lists a shader of any stage in fxc's notation. */
export async function disassembleDxbc(source: Source): Promise<string> {
  const [library, bytes] = await Promise.all([localTranslator(), bytecode(source)]);
  const listing = library.call("weft_dxbc_disassemble", bytes);
  const text = library.heap.string(listing);
  library.call("weft_dxbc_free_listing", listing);
  return text;
}
