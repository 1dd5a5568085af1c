// OCR, shaders and the benchmark on WebGPU, and the page around them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { ROOT, weft } from "../../test/support.mjs";
import { assemble, toyOcr } from "./fixtures.mjs";
import { assertFitsPhone } from "./layout.mjs";
import {
  MARKUP,
  assertNoMarkup,
  assertRefused,
  awaitStatus,
  copied,
  drop,
  startPlayground,
} from "./page.mjs";

const PIXEL_SHADER = `ps_4_0
.bind Light b0
.member tint 0 16 float 1 4 0
.bind <b>albedo t0
dcl_constantbuffer cb0[1], immediateIndexed
dcl_sampler s0, mode_default
dcl_resource_texture2d (float,float,float,float) t0
dcl_input_ps linear v1.xy
dcl_output o0.xyzw
dcl_temps 1
sample r0.xyzw, v1.xyxx, t0.xyzw, s0
mul o0.xyzw, r0.xyzw, cb0[0].xyzw
ret
`;

describe("the playground", () => {
  let playground, page, image, shader;

  before(async () => {
    const ocr = await toyOcr();
    image = ocr.image;
    shader = await assemble(PIXEL_SHADER);
    playground = await startPlayground({ files: ocr.files, webGpu: true });
    page = await playground.open("chat");
  });
  afterEach(() => playground.assertNoFaults());
  after(() => playground.close());

  it("moves between panels by keyboard, and each fits a phone", async () => {
    await page.keyboard.press("Tab");
    const visits = [
      ["ArrowLeft", "bench"],
      ["ArrowLeft", "shader"],
      ["End", "bench"],
      ["ArrowRight", "chat"],
      ["ArrowRight", "train"],
      ["ArrowRight", "ocr"],
    ];
    for (const [key, panel] of visits) {
      await page.keyboard.press(key);
      assert.equal(await page.getByRole("tabpanel").getAttribute("id"), panel);
      assert.equal(await page.getAttribute(":focus[aria-selected=true]", "aria-controls"), panel);
      await assertFitsPhone(page);
    }
  });

  it("boxes the lines of an image and copies them, with markup as text", async () => {
    const status = (pattern, action) => awaitStatus(page, "ocr-status", pattern, action);
    assert.deepEqual(playground.hub.asked, []);
    await page.selectOption("#ocr-model", "tiny");
    const note = await status(/^<.*2 lines/, () => drop(page, { [`${MARKUP}.png`]: image }));
    assert.ok(note.startsWith(`${MARKUP}.png: `));
    const lines = [`R${MARKUP}B`, "布布R"];
    assert.deepEqual(await page.locator("#lines bdi").allTextContents(), lines);
    assert.equal(await copied(page, "#ocr-copy"), lines.join("\n"));
    await assertNoMarkup(page);

    // On the screen, each box is centred on the band that was drawn, in a page 320 wide.
    const picture = await page.locator("#picture img").boundingBox();
    const scale = 320 / picture.width;
    const centres = [
      [124, 42],
      [144, 132],
    ];
    for (const [i, [x, y]] of centres.entries()) {
      const box = await page.locator("#picture polygon").nth(i).boundingBox();
      assert.ok(Math.abs((box.x + box.width / 2 - picture.x) * scale - x) < 3);
      assert.ok(Math.abs((box.y + box.height / 2 - picture.y) * scale - y) < 3);
    }
    await assertFitsPhone(page);
  });

  it("shows a shader's WGSL as the command does, and its bindings", async () => {
    const choosing = page.waitForEvent("filechooser"); // it takes a moment to start listening
    await page.click("#shader-tab");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    const chooser = await choosing;
    const file = {
      name: `${MARKUP}.cso`,
      mimeType: "application/octet-stream",
      buffer: readFileSync(shader),
    };
    const note = await awaitStatus(page, "shader-status", /bindings/, () => chooser.setFiles(file));
    assert.equal(note, `${MARKUP}.cso: fragment shader, model 4.0, 3 bindings`);
    assert.equal(await copied(page, "#code-copy"), await weft("dxbc", shader));

    const { bindings } = JSON.parse(await weft("dxbc", shader, "--reflect"));
    const kinds = { b0: "uniform buffer", s0: "filtering sampler", t0: "2d float texture" };
    const cells = (name) => page.getByRole("table", { name }).locator("td").allTextContents();
    assert.deepEqual(
      await cells("Bindings"),
      bindings.flatMap((b) => [b.register, b.name, `${b.group}, ${b.binding}`, kinds[b.register]]),
    );
    assert.deepEqual(await cells("Members of Light"), ["tint", "float4", "0", "16"]);
    await assertNoMarkup(page);
    await assertFitsPhone(page);
  });

  it("has an example shader, which is its source assembled", async () => {
    const source = readFileSync(join(ROOT, "js/playground/example.asm"), "utf8");
    const example = await assemble(source);
    assert.deepEqual(readFileSync(join(playground.folder, "example.dxbc")), readFileSync(example));
    await awaitStatus(page, "shader-status", /^example.dxbc/, () => page.click("#shader-example"));
    assert.equal(await page.textContent("#code"), await weft("dxbc", example));
    await assertFitsPhone(page);
  });

  it("clears a good shader when a damaged one comes", async () => {
    const bytes = readFileSync(shader);
    for (const damaged of [bytes.subarray(0, 100), ""]) {
      await awaitStatus(page, "shader-status", /^good/, () => drop(page, { "good.cso": bytes }));
      await assertRefused(
        page,
        "shader-status",
        { "cut.cso": damaged },
        /^cut.cso: .*(bytes|empty)/,
      );
      assert.deepEqual(await page.locator("#code, #reflection").allTextContents(), ["", ""]);
      assert.ok(await page.isDisabled("#code-copy"));
    }
  });

  it("names what is wrong with a shader, and lists one that it cannot translate", async () => {
    const refused = (files, pattern) => assertRefused(page, "shader-status", files, pattern);
    await refused({ "a.hlsl": PIXEL_SHADER }, /^a.hlsl: .*DXBC/);
    const geometry = readFileSync(await assemble("gs_4_0\nret\n"));
    await refused({ "fur.cso": geometry }, /^fur.cso: geometry shader/);
    assert.equal(await page.textContent("#code"), "gs_4_0\nret\n");
  });

  it("benchmarks the device, with rates that follow from the times", async () => {
    const status = (pattern) =>
      awaitStatus(page, "bench-status", pattern, () => page.click("#bench-run"));
    await page.click("#bench-tab");
    await status(/^Measuring/);
    await status(/^Stopped/);
    await status(/every result was right/);
    assert.equal(await page.textContent("#bench-partial"), "");
    const rows = await page.$$eval(".measurement", (all) =>
      all.map((row) => [...row.children].map((cell) => cell.textContent.replace(/,(?=\d)/g, ""))),
    );
    const work = {
      "Matrix product, 256³": (2 * 256 ** 3) / 1e9,
      Memory: 2 ** 27 / 1e9,
      Training: 16 * 32,
    };
    for (const [start, expected] of Object.entries(work)) {
      const [, rate, time] = rows.find(([name]) => name.startsWith(start));
      const found = (parseFloat(rate) * parseFloat(time)) / 1000;
      assert.ok(Math.abs(found / expected - 1) < 0.011, `${start}: ${rate} at ${time}`); // 3 digits
    }
    assert.match(await copied(page, "#bench-copy"), /^Weft on .*\nMatrix product, 256³: .* GFLOPS/);
    await assertFitsPhone(page);
  });

  it("says when the GPU fails, still translates shaders, and offers the CPU", async () => {
    const prepare = () => {
      globalThis.Worker = class extends Worker {
        constructor(url, options) {
          const refusal = "GPUAdapter.prototype.requestDevice = () => Promise.reject('busy')";
          const text = `import "data:text/javascript,${refusal}"; import "${url}";`;
          super(URL.createObjectURL(new Blob([text], { type: "text/javascript" })), options);
        }
      };
    };
    const bare = await playground.open("shader", { prepare });
    assert.match(await bare.innerText("#notice"), /The adapter did not open: busy/);
    await awaitStatus(bare, "shader-status", /3 bindings/, () =>
      drop(bare, { "a.cso": readFileSync(shader) }),
    );
    await assertFitsPhone(bare);
    await bare.click("#use-cpu");
    await bare.getByText("CPU only: WebAssembly").waitFor();
  });
});
