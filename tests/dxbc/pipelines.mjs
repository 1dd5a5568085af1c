// Has Dawn compile every NAME.wgsl under a folder and make a pipeline of it, from NAME.json alone.
// With --strict, a shader that turns the derivative diagnostic off must be rejected without that.
//
// usage: node pipelines.mjs FOLDER [--strict]
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const { create } = createRequire(new URL("../dawn/", import.meta.url))("webgpu");

const OPT_OUT = "diagnostic(off, derivative_uniformity);";
const SCALARS = { float: "f32", int: "i32", uint: "u32" };
// Eight of these fit the default limit on a pixel's bytes.
const TARGETS = { float: "rg16float", int: "rgba8sint", uint: "rgba8uint" };

const [folder, strict] = process.argv.slice(2);
const gpu = (globalThis.keptAlive = create([]));
const devices = new Map();

/** A device with just what the reflection asks for, or null if the adapter lacks that. */
async function deviceFor({ requiredFeatures, requiredLimits }) {
  const key = JSON.stringify([requiredFeatures, requiredLimits]);
  if (!devices.has(key)) {
    const adapter = await gpu.requestAdapter();
    const fits =
      requiredFeatures.every((name) => adapter.features.has(name)) &&
      Object.entries(requiredLimits).every(([name, value]) => adapter.limits[name] >= value);
    devices.set(key, fits && (await adapter.requestDevice({ requiredFeatures, requiredLimits })));
  }
  return devices.get(key) || null;
}

function layoutOf(device, bindings) {
  const groups = Array.from({ length: (bindings.at(-1)?.group ?? -1) + 1 }, (_, group) =>
    device.createBindGroupLayout({ entries: bindings.filter((entry) => entry.group === group) }),
  );
  return device.createPipelineLayout({ bindGroupLayouts: groups });
}

const located = (attributes) => attributes.filter((attribute) => !attribute.builtin);

function vertexState(module, entry) {
  const attributes = located(entry.inputs).map(({ location, format }, index) => ({
    shaderLocation: location,
    format,
    offset: 16 * index,
  }));
  const buffers = attributes.length ? [{ arrayStride: 16 * attributes.length, attributes }] : [];
  return { module, entryPoint: entry.name, buffers };
}

/** A vertex stage that gives a lone pixel shader its varyings. */
function standInVertexState(device, pixel) {
  const members = located(pixel.inputs).map(({ location, type, interpolation }) => {
    const mode = interpolation ? `@interpolate(${interpolation})` : "";
    return `@location(${location}) ${mode} v${location}: vec4<${SCALARS[type]}>,`;
  });
  const code = `struct Out { @builtin(position) position: vec4f, ${members.join(" ")} }
                @vertex fn main() -> Out { return Out(); }`;
  return { module: device.createShaderModule({ code }) };
}

function fragmentState(module, entry, blendsTwo) {
  const targets = [];
  for (const { location, type } of located(entry.outputs)) {
    targets[location] = { format: TARGETS[type] };
  }
  const twoSources = { color: { srcFactor: "src1" }, alpha: {} };
  return {
    module,
    entryPoint: entry.name,
    targets: blendsTwo
      ? [{ format: "rgba8unorm", blend: twoSources }]
      : Array.from(targets, (target) => target ?? null),
  };
}

function makePipeline(device, module, reflection) {
  const stage = (name) => reflection.entryPoints.find((entry) => entry.stage === name);
  const [compute, vertex, pixel] = ["compute", "vertex", "fragment"].map(stage);
  const layout = layoutOf(device, reflection.bindings);
  if (compute) {
    return device.createComputePipeline({ layout, compute: { module, entryPoint: compute.name } });
  }
  const blendsTwo = reflection.requiredFeatures.includes("dual-source-blending");
  return device.createRenderPipeline({
    layout,
    vertex: vertex ? vertexState(module, vertex) : standInVertexState(device, pixel),
    fragment: pixel && fragmentState(module, pixel, blendsTwo),
    depthStencil: { format: "depth32float", depthWriteEnabled: true, depthCompare: "always" },
  });
}

async function errorOf(device, work) {
  device.pushErrorScope("validation");
  work();
  return (await device.popErrorScope())?.message;
}

async function check(path, totals) {
  const code = readFileSync(path, "utf8");
  const reflection = JSON.parse(readFileSync(path.replace(/wgsl$/, "json"), "utf8"));
  const fitting = await deviceFor(reflection);
  const device = fitting ?? (await deviceFor({ requiredFeatures: [], requiredLimits: {} }));
  if (!fitting) {
    const needs = JSON.stringify([reflection.requiredFeatures, reflection.requiredLimits]);
    console.log(`${path}: no pipeline, as the adapter lacks some of ${needs}`);
    if (code.startsWith("enable")) return; // nor can it compile this
  }
  let error = await errorOf(device, () => {
    const module = device.createShaderModule({ code });
    if (fitting) makePipeline(device, module, reflection);
  });
  if (!error && code.includes(OPT_OUT)) {
    const stripped = code.replace(OPT_OUT, "");
    if (await errorOf(device, () => device.createShaderModule({ code: stripped }))) {
      totals.optOuts++;
    } else if (strict) {
      error = "it turns the derivative diagnostic off without need";
    }
  }
  if (error) console.log(`${path}: ${error}`);
  totals[error ? "failed" : "accepted"]++;
  if (fitting && !error) totals.pipelines++;
}

const totals = { accepted: 0, pipelines: 0, optOuts: 0, failed: 0 };
for (const name of readdirSync(folder, { recursive: true }).sort()) {
  if (name.endsWith(".wgsl")) await check(join(folder, name), totals);
}
console.log(
  `Dawn accepted ${totals.accepted} modules (${totals.optOuts} need the derivative opt-out), ` +
    `made ${totals.pipelines} pipelines and rejected ${totals.failed}`,
);
for (const device of devices.values()) if (device) device.destroy();
process.exit(totals.failed > 0 || totals.accepted === 0 ? 1 : 0);
