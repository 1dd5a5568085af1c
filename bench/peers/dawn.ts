// Gives this process the WebGPU of a browser, with Dawn.
import { create, globals } from "webgpu";

// The peers get every feature that Weft does: f16 on NVIDIA, and tensor cores.
const gpu = create(["enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia"]);
Object.assign(globalThis, globals);
Object.assign(navigator, { gpu });
const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
if (!adapter) throw new Error("Dawn found no adapter");

export const deviceName = adapter.info.device;
