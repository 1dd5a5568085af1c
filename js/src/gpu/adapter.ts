// Choosing an adapter, describing it, and opening its device.
import { enumValue } from "../engine/encode.js";
import { WeftError, messageOf } from "../error.js";
import type { DeviceInfo, DeviceKind, DeviceOptions, Feature, Power } from "../generated/types.js";

/** Dawn's switches by name, each on or off. */
export type DawnToggles = Readonly<Record<string, boolean>>;

/** `library` is "Dawn" where the toggles have their effect. */
export type RequestGpu = (toggles: DawnToggles) => Promise<{ gpu: GPU; library?: "Dawn" }>;

/** There is no WebGPU, or it has no adapter. Unlike a GPU that fails, that leaves the CPU. */
export class NoGpu extends WeftError {
  constructor(message: string) {
    super("no-device", message);
  }
}

export interface OwnDevice {
  device: GPUDevice;
}

interface MatrixConfig {
  componentType: string;
  resultComponentType: string;
  M: number;
  N: number;
  K: number;
}

/** What Dawn and Chromium tell beyond the standard. */
interface AdapterDetails extends GPUAdapterInfo {
  subgroupMatrixConfigs?: Iterable<MatrixConfig>;
  type?: string;
}

const MATRIX_FEATURE = "chromium-experimental-subgroup-matrix";
const FEATURES: [Feature, string][] = [
  ["subgroups", "subgroups"],
  ["f16", "shader-f16"],
  ["timestamps", "timestamp-query"],
  ["matrix-units", MATRIX_FEATURE],
];

const LARGEST_MATRIX = 16;

/** Dawn drops its checks for a whole device, never for one shader. The backend then refuses kernels
 * that are not Weft's own. */
const NO_CHECKS = { disable_robustness: true, disable_workgroup_init: true };
const UNCHECKING_TOGGLES = [...Object.keys(NO_CHECKS), "skip_validation"];

const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
  "maxTextureDimension2D",
] as const;

const NO_ADAPTER =
  "WebGPU found no adapter. In a browser, turn on hardware acceleration and update the GPU's " +
  "driver; Chrome on Linux may need chrome://flags/#enable-unsafe-webgpu. Under Node, install a " +
  "Vulkan, Metal or Direct3D 12 driver; with no GPU, that is lavapipe of Mesa 26 or later.";

/** The standard does not tell a discrete GPU from an integrated one, but the vendor often does. */
function kindOf(info: AdapterDetails): DeviceKind {
  const names = `${info.architecture} ${info.device} ${info.description}`;
  if (info.isFallbackAdapter || /llvmpipe|swiftshader|software/i.test(names)) return "cpu";
  if (info.type === "discrete GPU" || info.vendor === "nvidia") return "discrete";
  return info.type === "integrated GPU" || info.vendor === "apple" ? "integrated" : "unknown";
}

/** The side of the largest square matrices that multiply f16 and sum in f32; or 0. */
function matrixSize(info: AdapterDetails): number {
  const sides = [...(info.subgroupMatrixConfigs ?? [])]
    .filter((config) => config.componentType === "f16" && config.resultComponentType === "f32")
    .filter(({ M, N, K }) => M === N && N === K && M <= LARGEST_MATRIX)
    .map((config) => config.M);
  return info.subgroupMinSize === info.subgroupMaxSize ? Math.max(0, ...sides) : 0;
}

/** Weft's kernels with subgroups need `subgroup_id`, which came to browsers after them. */
function hasSubgroupIds(): boolean {
  const { navigator } = globalThis as { navigator?: { gpu?: GPU } };
  return navigator?.gpu?.wgslLanguageFeatures.has("subgroup_id") ?? true;
}

export function describe(source: GPUAdapter | GPUDevice, info: AdapterDetails): DeviceInfo {
  const has = (name: string): boolean =>
    source.features.has(name) && (name !== "subgroups" || hasSubgroupIds());
  const side = [MATRIX_FEATURE, "subgroups", "shader-f16"].every(has) ? matrixSize(info) : 0;
  const features = FEATURES.filter(([, name]) => (name === MATRIX_FEATURE ? side > 0 : has(name)));
  const { limits } = source;
  return {
    name: [info.vendor, info.device || info.architecture].join(" ").trim() || "a GPU",
    driver: info.description,
    backend: "WebGPU",
    kind: kindOf(info),
    features: features.reduce((bits, [name]) => bits | enumValue("weft_feature", name, ""), 0),
    maxBufferBytes: limits.maxBufferSize,
    maxBindingBytes: limits.maxStorageBufferBindingSize,
    maxStorageBuffers: limits.maxStorageBuffersPerShaderStage,
    maxWorkgroupBytes: limits.maxComputeWorkgroupStorageSize,
    maxWorkgroupThreads: limits.maxComputeInvocationsPerWorkgroup,
    subgroupSize: side > 0 ? info.subgroupMinSize : 0,
    matrixSize: side,
    unchecked: false,
    backendId: "webgpu",
    matrixRows: side,
    matrixColumns: side,
    freeBytes: 0,
  };
}

/** WebGPU has no list of adapters; these are the ones that it gives for each wish. */
export async function findAdapters(gpu: GPU, power: Power): Promise<GPUAdapter[]> {
  const other = power === "low-power" ? "high-performance" : "low-power";
  const wishes: GPURequestAdapterOptions[] = [
    { powerPreference: power },
    { powerPreference: other },
    { forceFallbackAdapter: true },
  ];
  const found = new Map<string, GPUAdapter>();
  for (const wish of wishes) {
    const adapter = await gpu.requestAdapter(wish);
    const name = adapter ? describe(adapter, adapter.info).name : "";
    if (adapter && !found.has(name)) found.set(name, adapter);
  }
  return [...found.values()];
}

async function chooseAdapter(gpu: GPU, name: string, power: Power): Promise<GPUAdapter> {
  if (!name || name === "wgsl") {
    const adapter = await gpu.requestAdapter({ powerPreference: power });
    if (!adapter) throw new NoGpu(NO_ADAPTER);
    return adapter;
  }
  const adapters = await findAdapters(gpu, power);
  const names = adapters.map((adapter) => describe(adapter, adapter.info).name);
  const chosen = adapters[names.findIndex((its) => its.toLowerCase().includes(name.toLowerCase()))];
  if (chosen) return chosen;
  const problem = `no adapter has "${name}" in its name; there is ${names.join(", ")}`;
  throw new WeftError("no-device", adapters.length > 0 ? problem : NO_ADAPTER);
}

/** With `baseline` the device gets no features and the default limits. */
async function openGpu(
  requestGpu: RequestGpu,
  given: DawnToggles,
  { name = "", power = "high-performance", baseline, unchecked, backend }: DeviceOptions,
): Promise<{ device: GPUDevice; info: DeviceInfo }> {
  if (backend === "vulkan")
    throw new WeftError("no-device", "JavaScript has the backends webgpu and cpu, and not vulkan");
  const toggles: DawnToggles = { ...(unchecked && NO_CHECKS), ...given };
  const { gpu, library } = await requestGpu(toggles);
  const isUnchecked = library === "Dawn" && UNCHECKING_TOGGLES.some((toggle) => toggles[toggle]);
  const adapter = await chooseAdapter(gpu, name, power);
  const features = FEATURES.map(([, feature]) => feature).filter((f) => adapter.features.has(f));
  const everything = {
    requiredFeatures: features as GPUFeatureName[],
    requiredLimits: Object.fromEntries(RAISED_LIMITS.map((key) => [key, adapter.limits[key]])),
  };
  try {
    const device = await adapter.requestDevice(baseline ? {} : everything);
    return { device, info: { ...describe(device, adapter.info), library, unchecked: isUnchecked } };
  } catch (error) {
    throw new WeftError("no-device", `the adapter did not open: ${messageOf(error)}`);
  }
}

/** Gives nothing where the CPU is to be used: by name, or by default if there is no GPU. */
export async function openDevice(
  requestGpu: RequestGpu,
  toggles: DawnToggles,
  options: DeviceOptions,
): Promise<{ device: GPUDevice; info: DeviceInfo } | undefined> {
  const { name, backend = "default" } = options;
  if (backend === "default" && name?.toLowerCase() === "cpu") return undefined;
  try {
    return await openGpu(requestGpu, toggles, options);
  } catch (error) {
    if (error instanceof NoGpu && backend === "default" && !name) return undefined;
    throw error;
  }
}
