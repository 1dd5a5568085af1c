// Dawn, from the package "webgpu".
import { WeftError, messageOf } from "../error.js";
import type { DawnToggles } from "../gpu/adapter.js";

/** For tensor cores, f16 on NVIDIA's Vulkan driver, and exact times in a profile. */
const DEFAULT_TOGGLES: DawnToggles = {
  allow_unsafe_apis: true,
  vulkan_enable_f16_on_nvidia: true,
  timestamp_quantization: false,
};

/** Dawn stops working if one of these is collected. */
const instances = new Map<string, GPU>();

async function loadDawn(): Promise<{ create(flags: string[]): GPU }> {
  const name = "webgpu"; // its declarations clash with TypeScript's own
  try {
    return (await import(name)) as Awaited<ReturnType<typeof loadDawn>>;
  } catch (error) {
    const advice = 'under Node, Weft needs Dawn: run `npm install webgpu`, or set backend: "cpu"';
    throw new WeftError("no-device", `${advice} (${messageOf(error)})`);
  }
}

export async function requestGpu(toggles: DawnToggles): Promise<{ gpu: GPU; library: "Dawn" }> {
  const all = Object.entries({ ...DEFAULT_TOGGLES, ...toggles });
  const odd = all.find(([name]) => !/^\w+$/.test(name));
  if (odd) throw new WeftError("argument", `"${odd[0]}" is not the name of a toggle`);
  const those = (state: boolean): string =>
    all.flatMap(([name, on]) => (on === state ? [name] : [])).join();
  const flags = [`enable-dawn-features=${those(true)}`, `disable-dawn-features=${those(false)}`];
  const dawn = await loadDawn();
  const gpu = instances.get(flags.join()) ?? dawn.create(flags);
  instances.set(flags.join(), gpu);
  return { gpu, library: "Dawn" };
}
