// Makes a pipeline on Dawn, which is stricter than wgpu-native, from each kernel in a folder.
// With --clear it empties the folder instead.
import { globSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { create } from "webgpu";

const MATRICES = "chromium-experimental-subgroup-matrix";

// Dawn stops working if these are collected.
const instances = [];

async function openDevice(backend) {
  const gpu = create([`backend=${backend}`, "enable-dawn-features=allow_unsafe_apis"]);
  instances.push(gpu);
  const adapter = await gpu.requestAdapter();
  const limits = ["maxComputeWorkgroupStorageSize", "maxStorageBuffersPerShaderStage"];
  return adapter.requestDevice({
    requiredFeatures: ["subgroups", "shader-f16", ...(backend === "null" ? [] : [MATRICES])],
    requiredLimits: Object.fromEntries(limits.map((name) => [name, adapter.limits[name]])),
  });
}

async function faultOf(device, code) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  // A pipeline would need the matrices of the GPU that the kernel is meant for.
  if (!code.includes("subgroup_matrix")) device.createComputePipeline({ layout: "auto", compute: { module } });
  return (await device.popErrorScope())?.message;
}

// Dawn has neither f64 nor what only the Vulkan backend has. The test "spirv" takes those kernels.
const NOT_STANDARD = /= f64;|enable weft_|subgroupBarrier/;

// Each distinct source, with a path that holds it.
function readKernels(folder) {
  const paths = globSync(join(folder, "**", "*.wgsl"));
  const all = paths.map((path) => [readFileSync(path, "utf8"), path]);
  return new Map(all.filter(([code]) => !NOT_STANDARD.test(code)));
}

async function compileAll(folder) {
  // The null backend checks everything and is quick, since it generates no machine code. It has
  // only the default limits, so what it refuses gets a second try on a real adapter.
  const device = await openDevice("null");
  const larger = await openDevice("vulkan");
  if (!(await faultOf(device, "@compute @workgroup_size(1) fn main() { _ = 1 * 2 << 3; }"))) {
    throw new Error("Dawn accepted a shader that it should refuse");
  }
  const kernels = readKernels(folder);
  let failed = 0;
  for (const [code, path] of kernels) {
    const fault = (await faultOf(device, code)) && (await faultOf(larger, code));
    if (fault) {
      console.error(`${path}: ${fault}`);
      failed++;
    }
  }
  console.log(`${kernels.size - failed} passed, ${failed} failed`);
  return kernels.size > 0 && failed === 0;
}

const { values, positionals } = parseArgs({
  options: { clear: { type: "boolean" } },
  allowPositionals: true,
});
const [folder] = positionals;
if (values.clear) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
} else {
  process.exit((await compileAll(folder)) ? 0 : 1);
}
