import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { disassembleDxbc, translateDxbc, translateDxbcPair } from "weft-gpu";
import { BUILD, emptyFolder, execute, failure, weft } from "./support.mjs";

async function assemble(source) {
  const path = join(emptyFolder(), "shader");
  writeFileSync(`${path}.txt`, source.replace(/^ +/gm, ""));
  await execute(join(BUILD, "tests/dxbc/dxbc_assemble"), [`${path}.txt`, path]);
  return path;
}

describe("DXBC", async () => {
  const vertex = await assemble(`vs_4_0
    dcl_input v0.xyzw
    dcl_output_siv o0.xyzw, position
    dcl_output o1.xy
    mov o0.xyzw, v0.xyzw
    mov o1.xy, v0.xyxx
    ret\n`);
  const pixel = await assemble(`ps_4_0
    dcl_sampler s0, mode_default
    dcl_resource_texture2d (float,float,float,float) t0
    dcl_input_ps linear v1.xy
    dcl_output o0.xyzw
    sample o0.xyzw, v1.xyxx, t0.xyzw, s0
    ret\n`);

  it("gives what the command gives", async () => {
    const { wgsl, reflection } = await translateDxbc(readFileSync(pixel));
    assert.equal(wgsl, await weft("dxbc", pixel));
    assert.deepEqual(reflection, JSON.parse(await weft("dxbc", pixel, "--reflect")));
    assert.equal(await disassembleDxbc(pixel), await weft("dxbc", pixel, "--disassemble"));
  });

  it("translates a pair, with an override", async () => {
    const overrides = [
      { target: { kind: "t", index: 0 }, stages: ["pixel"], group: 3, binding: 7 },
    ];
    const { reflection } = await translateDxbcPair(vertex, pixel, { overrides });
    assert.deepEqual(
      reflection.entryPoints.map(({ name }) => name),
      ["vertex_main", "pixel_main"],
    );
    const { group, binding } = reflection.bindings.find(({ register }) => register === "t0");
    assert.deepEqual([group, binding], [3, 7]);
  });

  it("refuses what is no shader, and what WebGPU lacks", async () => {
    await assert.rejects(translateDxbc(new Uint8Array(0)), { status: "format" });
    await assert.rejects(
      translateDxbc(await assemble("gs_4_0\nret\n")),
      failure("unsupported", /geometry/),
    );
  });
});
