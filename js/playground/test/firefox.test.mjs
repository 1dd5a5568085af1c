// The page in Firefox with no WebGPU, where it takes the CPU backend.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { assertClose, emptyFolder, readLog, weft } from "../../test/support.mjs";
import { launchFirefox } from "./firefox.mjs";
import { CHAT_MODEL, filesOf, toyChatModel, toyOcr } from "./fixtures.mjs";
import { MARKUP, startServers } from "./page.mjs";

const TEXT = Array.from({ length: 20 }, (_, i) => `Thread ${i % 7} is weft. `).join("");

function saved(name, contents) {
  const path = join(emptyFolder(), name);
  writeFileSync(path, contents);
  return path;
}

describe("the playground in Firefox", () => {
  let servers, page, image;

  async function click(button, id, pattern) {
    await page.click(button);
    await page.awaitText(`#${id}-status`, pattern);
  }

  async function read(name, contents, pattern) {
    await page.chooseFile("#image-file", saved(name, contents));
    await page.awaitText("#ocr-status", pattern);
  }

  before(async () => {
    const [ocr, model] = await Promise.all([toyOcr(), toyChatModel()]);
    image = ocr.image;
    servers = await startServers({ ...ocr.files, ...filesOf(model, `${CHAT_MODEL}/`) });
    page = await launchFirefox();
    await page.goto(servers.urlOf("shader"));
  });
  after(async () => {
    servers?.close();
    await page?.close();
  });

  it("says why it runs on the CPU", async () => {
    await page.awaitText("#gpu", /^CPU only: WebAssembly$/);
    await page.awaitText("#notice-text", /^This browser has no WebGPU/);
  });

  it("translates the example shader as the command does", async () => {
    await click("#shader-example", "shader", /^example.dxbc: fragment shader/);
    const expected = await weft("dxbc", join(servers.folder, "example.dxbc"));
    assert.deepEqual(await page.texts("#code"), [expected]);
  });

  it("trains to the command's loss, and goes on after a reload", async () => {
    await page.click("#train-tab");
    await page.fill("#text", TEXT);
    await page.fill("#steps", "10");
    await click("#start", "train", /^Finished at step 10/);
    await page.reload();
    await page.awaitText("#train-status", /^Finished at step 10/);
    await page.awaitText("#loss", /\d/);

    const run = join(emptyFolder(), "run");
    await weft("train", saved("text.txt", TEXT), "--out", run, "--preset=char-mini", "--steps=10");
    const { loss } = readLog(readFileSync(join(run, "log.jsonl"), "utf8")).at(-1);
    assertClose((await page.texts("#loss")).map(Number), [loss], 2e-3);
    await click("#start", "train", /^Finished at step 20/);
  });

  it("reads an image, and calls one that is cut off damaged", async () => {
    await page.click("#ocr-tab");
    await page.click("#ocr-model [value=tiny]");
    await read("page.png", image, /^page.png: 2 lines/);
    assert.deepEqual(await page.texts("#lines bdi"), [`R${MARKUP}B`, "布布R"]);
    const encode = (type) => {
      const canvas = document.createElement("canvas");
      canvas.getContext("2d").drawImage(document.querySelector("#picture img"), 0, 0);
      return canvas.toDataURL(type).split(",")[1];
    };
    const jpeg = Buffer.from(await page.evaluate(encode, "image/jpeg"), "base64");
    const webp = Buffer.from(await page.evaluate(encode, "image/webp"), "base64");
    // As a camera saves it: the marks of a thumbnail come first, and more follows the end.
    const thumbnail = Buffer.from("ffd8ffe10008ffd8ffdaffd9", "hex");
    const photo = Buffer.concat([thumbnail, jpeg.subarray(2), Buffer.from("a video")]);
    for (const [kind, bytes] of Object.entries({ png: image, jpg: photo, webp })) {
      await read(`whole.${kind}`, bytes, new RegExp(`^whole.${kind}: .* in [\\d,]+ ms`));
      const cut = bytes.subarray(0, 0.8 * bytes.length);
      await read(`cut.${kind}`, cut, new RegExp(`^cut.${kind}: this image is damaged`));
    }
  });

  it("loads a chat model, tunes it and compares its replies", async () => {
    await page.click("#chat-tab");
    await click("#model-load", "model", /is ready/);
    await page.fill("#examples", "User: Where is the loom?\nAssistant: Arr, a weaver.");
    await page.fill("#tune-steps", "120");
    await click("#tune", "tune", /^Tuned for 120 steps/);
    await page.awaitText("#talk[aria-busy=false] .before p", /./);
    assert.deepEqual(await page.texts(".reply p"), ["Upstairs.", "Arr, a weaver."]);
  });
});
