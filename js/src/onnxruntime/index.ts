// "weft-gpu/onnxruntime" in a browser.
import "../index.js";

export * from "./api.js";
export * as default from "./api.js";
