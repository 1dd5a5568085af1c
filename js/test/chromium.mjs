// Headless Chromium with WebGPU, which it runs on SwiftShader. $WEFT_CHROMIUM names the program.
import { chromium } from "playwright-core";

const WITH_WEBGPU = [
  "--enable-unsafe-webgpu",
  "--enable-unsafe-swiftshader",
  "--use-angle=swiftshader",
  "--use-vulkan=swiftshader",
  "--enable-features=Vulkan",
];
const WITHOUT_WEBGPU = ["--disable-gpu", "--disable-features=WebGPU,WebGPUService"];

export function launchChromium(webGpu = true) {
  return chromium.launch({
    executablePath: process.env.WEFT_CHROMIUM ?? "/usr/bin/chromium",
    args: webGpu ? WITH_WEBGPU : WITHOUT_WEBGPU,
  });
}
