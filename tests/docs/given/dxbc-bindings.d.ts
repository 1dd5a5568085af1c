import type { DxbcReflection } from "weft-gpu";
declare const adapter: GPUAdapter, reflection: DxbcReflection;
