// What only a page has. The functions given to `evaluate` run there, with the package as `weft`.
/* global weft */
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { launchChromium } from "./chromium.mjs";
import {
  ROOT,
  STORED_RUNS,
  assertClose,
  emptyFolder,
  readLog,
  serve,
  toyOcrModels,
  weft as command,
} from "./support.mjs";

describe("in Chromium", async () => {
  const site = emptyFolder();
  const text = join(site, "text.txt");
  cpSync(join(ROOT, "js/dist"), join(site, "weft"), { recursive: true });
  cpSync(await toyOcrModels(), join(site, "ocr"), { recursive: true });
  cpSync(join(STORED_RUNS, "format-1/text.txt"), text);
  writeFileSync(join(site, "index.html"), "<body></body>");
  const [server, browser] = [await serve(site), await launchChromium()];
  after(() => browser.close().then(server.close));
  const context = await browser.newContext();

  async function evaluate(work, argument) {
    const page = await context.newPage();
    await page.goto(server.url);
    await page.evaluate(async () => void (globalThis.weft = await import("/weft/index.js")));
    return page.evaluate(work, argument).finally(() => page.close());
  }

  it("a run goes from the page to the command, and back", async () => {
    const trainInPage = (options) =>
      evaluate(async ({ until, ...settings }) => {
        const data = await (await fetch("/text.txt")).blob();
        const run = await weft.Run.open(await weft.Device.open(), { data, ...settings });
        let last;
        for await (last of run.train({ until }));
        const files = Object.entries(await run.save()).map(([name, bytes]) => [name, [...bytes]]);
        return { last, files };
      }, options);
    const settings = {
      preset: "tiny",
      config: { layers: 1, heads: 2, width: 16 },
      recipe: { steps: 20, batch: 4, learningRate: 0.01 },
    };
    const folder = join(site, "run");
    mkdirSync(folder);
    for (const [name, bytes] of (await trainInPage({ ...settings, until: 10 })).files) {
      writeFileSync(join(folder, name), Uint8Array.from(bytes));
    }
    const resumeNatively = async (...flags) => {
      await command("train", text, "--out", folder, "--resume", ...flags);
      return readLog(readFileSync(join(folder, "log.jsonl"), "utf8")).at(-1).val_loss;
    };
    // The stored run with these settings, which never left the command, ends here.
    assertClose(await resumeNatively(), 2.692126, 1e-4);

    const { last, files } = await trainInPage({ resume: "./run", recipe: { steps: 30 } });
    assertClose(last.validationLoss, await resumeNatively("--steps=30"), 1e-4);
    const log = readLog(Buffer.from(Object.fromEntries(files)["log.jsonl"]).toString());
    assert.deepEqual(
      log.map(({ step }) => step),
      [1, 10, 20, 30],
    );
  });

  for (const mode of ["a Worker", "the page's own device", "the CPU"]) {
    it(`images become tensors and tensors are drawn, with ${mode}`, async () => {
      const results = await evaluate(async (mode) => {
        const backend = mode === "the CPU" ? "cpu" : "default";
        const gpuDevice =
          mode === "the page's own device"
            ? await (await navigator.gpu.requestAdapter()).requestDevice()
            : undefined;
        const model = await weft.Model.create(await weft.Device.open({ gpuDevice, backend }));
        const program = await model.compile((graph) => ({
          negative: graph.input("image", "f32", [1, 3, 1, 2]).neg().add(1),
        }));
        const source = new OffscreenCanvas(4, 2);
        const pen = source.getContext("2d");
        pen.fillStyle = "#ff0000";
        pen.fillRect(0, 0, 2, 2);
        pen.fillStyle = "#0033ff";
        pen.fillRect(2, 0, 2, 2);
        const file = await source.convertToBlob();
        const element = Object.assign(new Image(), { src: URL.createObjectURL(file) });
        await element.decode();
        const frame = new VideoFrame(source, { timestamp: 0 });

        const all = [];
        for (const image of [source, file, element, frame, pen.getImageData(0, 0, 4, 2)]) {
          const canvas = document.createElement("canvas");
          await Promise.all([program.run({ image }), program.draw("negative", canvas)]);
          const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
          copy.drawImage(canvas, 0, 0);
          all.push([
            [...(await program.read("negative"))],
            [...copy.getImageData(0, 0, 2, 1).data],
          ]);
        }
        frame.close();
        return all;
      }, mode);
      assert.equal(results.length, 5);
      for (const [tensor, pixels] of results) {
        assertClose(tensor, [0, 1, 1, 0.8, 1, 0]);
        assert.deepEqual(pixels, [0, 255, 255, 255, 255, 204, 0, 255]);
      }
    });
  }

  it("OCR reads an image file, with models that are downloaded once", async () => {
    for (const part of ["det", "rec"]) {
      const folder = join(site, `hub/PaddlePaddle/PP-OCRv6_tiny_${part}_onnx/resolve/main`);
      const toy = part === "det" ? "published_det" : part;
      cpSync(join(site, `ocr/${toy}.onnx`), join(folder, "inference.onnx"));
    }
    const read = () =>
      evaluate(async () => {
        const dictionary = new Blob([[...'RGB"布\\K'].join("\n")]);
        const options = { model: "tiny", hub: "/hub", dictionary };
        const ocr = await weft.Ocr.load(await weft.Device.open(), options);
        const lines = await ocr.read(await (await fetch("/ocr/page.png")).blob(), { minSide: 32 });
        const refusal = await ocr.read(new Blob(["no image"])).catch((error) => error.status);
        return [...lines.map((line) => line.text), refusal];
      });
    assert.deepEqual(await read(), ["RGB", "KKR", "format"]);
    assert.deepEqual(await read(), ["RGB", "KKR", "format"]);
    assert.equal(server.requests.filter((path) => path.startsWith("/hub/")).length, 2);
  });

  it("a lost device rejects what is pending", async () => {
    const statuses = await evaluate(async () => {
      const gpuDevice = await (await navigator.gpu.requestAdapter()).requestDevice();
      const device = await weft.Device.open({ gpuDevice });
      const buffer = await weft.DeviceBuffer.create(device, 4);
      const pending = [buffer.read(Float32Array), device.wait()];
      gpuDevice.destroy();
      const errors = pending.map((promise) => promise.catch((error) => error));
      return (await Promise.all([...errors, device.lost])).map((error) => error?.status);
    });
    assert.deepEqual(statuses, ["device-lost", "device-lost", "device-lost"]);
  });

  it("with no WebGPU it takes the CPU, or says what to do if WebGPU is asked for", async () => {
    const [message, backend] = await evaluate(async () => {
      delete Navigator.prototype.gpu;
      const open = (backend) => weft.Device.open({ worker: false, backend });
      const error = await open("webgpu").catch((reason) => reason);
      return [error.message, (await open()).info.backendId];
    });
    assert.match(message, /no WebGPU\. Use a current Chrome/);
    assert.equal(backend, "cpu");
  });
});
