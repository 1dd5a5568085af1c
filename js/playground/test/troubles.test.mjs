// What the page says when its own files, the hub or a visitor's files fail it. WebGPU is off.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { TEXT, toyOcr } from "./fixtures.mjs";
import { assertRefused, awaitStatus, copied, drop, startPlayground } from "./page.mjs";

let playground, page, image;

before(async () => {
  const ocr = await toyOcr();
  image = ocr.image;
  playground = await startPlayground({ files: ocr.files });
});
afterEach(() => playground.assertNoFaults());
after(() => playground.close());

const status = (id, pattern, button) =>
  awaitStatus(page, `${id}-status`, pattern, () => page.click(button));

describe("a site that lacks", () => {
  async function without(file, work) {
    const path = join(playground.folder, file);
    renameSync(path, `${path}.away`);
    try {
      await work();
    } finally {
      renameSync(`${path}.away`, path);
    }
  }

  it("weft.wasm says so, and recovers", async () => {
    const cause = /part of Weft, the file weft.wasm, did not arrive from this site/;
    await without("weft/weft.wasm", async () => {
      page = await playground.open("train");
      assert.match(await page.innerText("#notice"), cause);
      assert.doesNotMatch(
        (await page.innerText("#notice")) + (await page.innerText("#gpu")),
        /GPU/,
      );
      await status("train", cause, "#start");
    });
    await page.click("#reconnect");
    await page.waitForSelector("#gpu[data-state=ready]");
  });

  it("dxbc.wasm says so", async () => {
    await page.click("#shader-tab");
    await without("weft/dxbc.wasm", () =>
      status("shader", /the file dxbc.wasm, did not/, "#shader-example"),
    );
  });

  it("manual.txt says so, and tells that from a broken connection", async () => {
    await page.click("#train-tab");
    await without("manual.txt", () =>
      status("train", /^This site lacks the text to practise on/, "#start"),
    );
    await page.context().setOffline(true);
    await status("train", /did not arrive from this site\. Check your connection/, "#start");
    await page.context().setOffline(false);
  });

  it("one of its scripts says so", async () => {
    await without("tabs.js", async () => {
      await page.reload();
      assert.match(await page.getByRole("alert").innerText(), /scripts did not arrive/);
    });
    await page.close();
  });
});

describe("OCR", () => {
  const read = (pattern) =>
    awaitStatus(page, "ocr-status", pattern, () => drop(page, { "page.png": image }));

  it("downloads again what the hub once answered with junk", async () => {
    page = await playground.open("ocr");
    await read(/does not offer this model/);
    playground.storage.faults["inference.onnx"] = ["junk"];
    playground.hub.faults["inference.yml"] = ["junk"];
    const damaged = /sent a file that is damaged/;
    await awaitStatus(page, "ocr-status", damaged, () => page.selectOption("#ocr-model", "tiny"));
    await status("ocr", damaged, "#ocr-status-action");
    await status("ocr", /^page.png: 2 lines/, "#ocr-status-action");
  });

  it("mends a cache that holds junk from an earlier visit", async () => {
    await page.evaluate(async () => {
      const cache = await caches.open("weft");
      const key = (await cache.keys()).find(({ url }) => url.endsWith(".onnx"));
      await cache.put(key, new Response("junk"));
    });
    await page.reload();
    await page.selectOption("#ocr-model", "tiny");
    await read(/sent a file that is damaged/);
    await status("ocr", /^page.png: 2 lines/, "#ocr-status-action");
  });

  it("calls an image that is cut off damaged, and keeps the last result", async () => {
    const jpeg = await page.screenshot({ type: "jpeg" });
    const files = {
      "cut.png": image.subarray(0, image.length / 2),
      "cut.jpg": jpeg.subarray(0, jpeg.length / 2),
      "notes.png": "text",
    };
    for (const [name, contents] of Object.entries(files)) {
      await assertRefused(
        page,
        "ocr-status",
        { [name]: contents },
        new RegExp(`^${name}: this image is damaged`),
      );
      assert.equal(await page.locator("#lines li").count(), 2);
      assert.equal(await page.getAttribute("#picture img", "alt"), "page.png");
    }
  });
});

describe("the benchmark", () => {
  it("pauses a run, and has training and OCR wait until it has stopped", async () => {
    await page.click("#train-tab");
    await page.fill("#text", TEXT);
    await page.fill("#steps", "100000");
    await status("train", /^Training/, "#start");
    await page.click("#bench-tab");
    // So that no speed matters, the benchmark's calls to the Worker are held until both others wait,
    // and it is stopped in the very task that shows its first figure.
    await page.evaluate(() => {
      const element = (id) => document.getElementById(id);
      const said = (globalThis.said = []);
      const held = [];
      const { postMessage } = Worker.prototype;
      Worker.prototype.postMessage = function (...message) {
        const send = () => postMessage.apply(this, message);
        if (element("bench-status").textContent.startsWith("Measuring")) held.push(send);
        else send();
      };
      const note = () => {
        const texts = ["bench", "train", "ocr"].map((id) => element(`${id}-status`).textContent);
        said.push(texts);
        if (texts.slice(1).every((text) => text.startsWith("Waiting"))) {
          Worker.prototype.postMessage = postMessage;
          for (const send of held.splice(0)) send();
        }
        const isRunning = element("bench-run").textContent === "Stop";
        if (isRunning && document.querySelector(".measurement")) element("bench-run").click();
      };
      new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
      for (const id of ["bench-run", "start", "image-example"]) element(id).click();
    });
    await awaitStatus(page, "ocr-status", /^example.png: .* in \d/);
    await awaitStatus(page, "train-status", /^Training/);
    const said = await page.evaluate(() => globalThis.said);
    const during = said.filter(([bench]) => bench.startsWith("Measuring"));
    assert.equal(during[0][0], "Measuring a product of 256 × 256 matrices…");
    assert.deepEqual(
      during.filter(([, train, ocr]) => /^Training/.test(train) || /^Reading/.test(ocr)),
      [],
    );
    assert.deepEqual(during.at(-1).slice(1), Array(2).fill("Waiting for the benchmark to end…"));
  });

  it("marks a stopped run as partial, on the page and in the copy, and explains each unit", async () => {
    assert.equal(await page.textContent("#bench-status"), "Stopped.");
    assert.match(await page.innerText("#bench-partial"), /partial/);
    assert.match(await copied(page, "#bench-copy"), /GFLOPS\n.*partial/);
    assert.deepEqual(await page.locator("#meanings dt").allInnerTexts(), [
      "GFLOPS",
      "GB/s",
      "Tokens a second",
    ]);
  });
});
