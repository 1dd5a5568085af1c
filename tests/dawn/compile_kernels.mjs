// Makes a pipeline on Dawn, which is stricter than wgpu-native, from each kernel in a folder.
// With --clear it empties the folder instead.
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { create } from "webgpu";

async function openDevice(gpu) {
  const adapter = await gpu.requestAdapter();
  const limits = ["maxComputeWorkgroupStorageSize", "maxStorageBuffersPerShaderStage"];
  return adapter.requestDevice({
    requiredFeatures: ["subgroups", "shader-f16"],
    requiredLimits: Object.fromEntries(limits.map((name) => [name, adapter.limits[name]])),
  });
}

async function faultOf(device, code) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  device.createComputePipeline({ layout: "auto", compute: { module } });
  return (await device.popErrorScope())?.message;
}

async function compileAll(folder) {
  // The null backend checks everything and generates no machine code.
  const gpu = create(["backend=null", "enable-dawn-features=allow_unsafe_apis"]);
  const device = await openDevice(gpu);
  if (!(await faultOf(device, "@compute @workgroup_size(1) fn main() { _ = 1 * 2 << 3; }"))) {
    throw new Error("Dawn accepted a shader that it should refuse");
  }
  const files = readdirSync(folder);
  let failed = 0;
  for (const file of files) {
    const fault = await faultOf(device, readFileSync(join(folder, file), "utf8"));
    if (fault) {
      console.error(`${join(folder, file)}: ${fault}`);
      failed++;
    }
  }
  console.log(`${files.length - failed} passed, ${failed} failed`);
  return { gpu, good: files.length > 0 && failed === 0 };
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
  process.exit((await compileAll(folder)).good ? 0 : 1);
}
