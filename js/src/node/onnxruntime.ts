// "weft-gpu/onnxruntime" under Node.
import "./index.js";

export * from "../onnxruntime/api.js";
export * as default from "../onnxruntime/api.js";
