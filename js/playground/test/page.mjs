// The built playground in a browser, with servers on loopback in place of the hub.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchChromium } from "../../test/chromium.mjs";
import { OLD, startHub } from "../../test/hub.mjs";
import { ROOT, emptyFolder, execute, serve } from "../../test/support.mjs";

/** It only ends a wait that would never end. */
export const PATIENCE_MILLISECONDS = Number(process.env.WEFT_TEST_PATIENCE ?? 300) * 1000;

/** As markup, this would make an element. */
export const MARKUP = "<img src=x id=markup>&amp;";

/** The hub serves `files`, and redirects the large ones to `storage`. `folder` has the site's files. */
export async function startServers(files) {
  const storage = await startHub({ [OLD]: files }, { isStorage: true });
  const hub = Object.assign(await startHub({ [OLD]: files }), { storage: storage.url });
  const root = emptyFolder();
  const folder = join(root, "any/path");
  const index = join(folder, "index.html");
  cpSync(join(ROOT, "js/playground/dist"), folder, { recursive: true });
  writeFileSync(index, readFileSync(index, "utf8").replace("https://huggingface.co", hub.url));
  const site = await serve(root);
  const close = () => [site, hub, storage].forEach((server) => server.close());
  return { site, hub, storage, folder, close, urlOf: (panel) => `${site.url}/any/path/#/${panel}` };
}

/** With no WebGPU the page takes the CPU backend, which costs far less than SwiftShader. */
export async function startPlayground({ files = {}, webGpu = false } = {}) {
  const servers = await startServers(files);
  const { site, hub, storage } = servers;
  const browser = await launchChromium(webGpu);
  const faults = [];

  async function newVisitor(options) {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ permissions, ...options });
    context.setDefaultTimeout(PATIENCE_MILLISECONDS);
    context.on("weberror", (failure) => faults.push(failure.error().stack));
    context.on("request", (request) => {
      const isKnown = [site.url, hub.url, storage.url].includes(new URL(request.url()).origin);
      if (!isKnown || request.method() !== "GET")
        faults.push(`${request.method()} ${request.url()}`);
    });
    return context;
  }

  return {
    ...servers,
    browser,
    /** A page with empty storage, unless it is opened `beside` another. `prepare` runs in it before
     * its own scripts. */
    async open(panel, { prepare, beside, ...options } = {}) {
      const page = await (beside?.context() ?? (await newVisitor(options))).newPage();
      if (prepare) await page.addInitScript(prepare);
      await page.goto(servers.urlOf(panel));
      await page.waitForSelector("#gpu[data-state]");
      return page;
    },
    /** Nothing was thrown and not caught, uploaded, or asked of a third party. */
    assertNoFaults: () => assert.deepEqual(faults.splice(0), []),
    async close() {
      await browser.close();
      servers.close();
    },
  };
}

/** Gives a file to the hidden input "NAME-file", as its chooser would. */
export function choose(page, input, name, contents) {
  const file = { name, mimeType: "application/octet-stream", buffer: Buffer.from(contents) };
  return page.setInputFiles(`#${input}-file`, file);
}

/** Gives the path of what a button downloads. */
export async function downloaded(page, button, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(button)]);
  assert.equal(download.suggestedFilename(), name);
  const path = join(emptyFolder(), name);
  await download.saveAs(path);
  return path;
}

/** Unpacks NAME.tar beside itself, and gives its folder NAME. */
export async function unpacked(archive) {
  await execute("tar", ["-xf", archive, "-C", join(archive, "..")]);
  return archive.replace(/\.tar$/, "");
}

/** The replies to the chat's last question, once they have ended. */
export async function replies(page) {
  await page.waitForSelector("#talk[aria-busy=false] .reply");
  return await page.locator(".replies").last().locator("p").allTextContents();
}

export function focused(page) {
  return page.evaluate(() => document.activeElement.id || document.activeElement.tagName);
}

/** Drags files, given as their contents by name, onto the page from outside the browser. */
export async function drop(page, files) {
  const folder = emptyFolder();
  const paths = Object.entries(files).map(([name, contents]) => {
    writeFileSync(join(folder, name), contents);
    return join(folder, name);
  });
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: paths, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data });
  }
  await session.detach();
}

/** Waits until a status line matches, and gives its text. A new failure ends the wait. */
export async function awaitStatus(page, id, pattern, action = () => undefined) {
  const line = page.locator(`#${id}`);
  const before = await line.textContent();
  await action();
  await page.waitForFunction(
    ([id, pattern, before]) => {
      const { textContent, dataset } = document.getElementById(id);
      return pattern.test(textContent) || (dataset.state === "failed" && textContent !== before);
    },
    [id, pattern, before],
    { polling: 100 },
  );
  const text = await line.textContent();
  assert.match(text, pattern);
  return text;
}

export async function assertRefused(page, id, files, pattern) {
  await awaitStatus(page, id, pattern, () => drop(page, files));
  assert.equal(await page.getAttribute(`#${id}`, "data-state"), "failed");
}

export async function copied(page, button) {
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await page.click(button);
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  for (;;) {
    const text = await page.evaluate(() => navigator.clipboard.readText());
    if (text !== "" || Date.now() > deadline) return text;
  }
}

export async function assertNoMarkup(page) {
  assert.equal(await page.locator("#markup").count(), 0);
}

/** The device is destroyed the next time that Weft's Worker uses it. */
export async function loseDevice(page) {
  await page.workers()[0].evaluate(() => {
    const { prototype } = globalThis.GPUDevice;
    const { createCommandEncoder } = prototype;
    prototype.createCommandEncoder = function () {
      this.destroy();
      return createCommandEncoder.call(this);
    };
  });
}
