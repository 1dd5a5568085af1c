import { NoGpu } from "../gpu/adapter.js";

export function requestGpu(): Promise<{ gpu: GPU }> {
  const { gpu } = navigator as Partial<Navigator>;
  if (gpu) return Promise.resolve({ gpu });
  const advice = isSecureContext
    ? "this browser has no WebGPU. Use a current Chrome, Edge, Firefox or Safari, and turn on " +
      "hardware acceleration; on Linux, Chrome may need chrome://flags/#enable-unsafe-webgpu."
    : "WebGPU needs a secure page. Serve this one over https, or from localhost.";
  return Promise.reject(new NoGpu(advice));
}
