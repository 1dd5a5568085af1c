// What "weft-gpu/onnxruntime" exports, for programs that were written for onnxruntime-web.
export {
  type Feeds,
  type Fetches,
  InferenceSession,
  type RunOptions,
  type SessionOptions,
  type ValueMetadata,
} from "./session.js";
export { Tensor, type TensorData, type TensorType } from "./tensor.js";

type Settings = Record<string, unknown>;

/** The settings of ONNX Runtime's own engines. They may be set, and change nothing. */
export const env: Settings & Record<"wasm" | "webgl" | "webgpu", Settings> = {
  wasm: {},
  webgl: {},
  webgpu: {},
};
