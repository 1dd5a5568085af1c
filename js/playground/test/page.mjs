// The built playground in Chromium, with a server on loopback in place of the hub.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchChromium } from "../../test/chromium.mjs";
import { ROOT, emptyFolder, serve } from "../../test/support.mjs";

/** It only ends a wait that would never end. */
const PATIENCE_MILLISECONDS = 300_000;

/** As markup, this would make an element. */
export const MARKUP = "<img src=x id=markup>&amp;";

const PHONE = { width: 320, height: 640 };

/** `hubFolder` is laid out as the hub's addresses are. */
export async function startPlayground(hubFolder = emptyFolder(), { webGpu = true } = {}) {
  const hub = await serve(hubFolder, { "access-control-allow-origin": "*" });
  const folder = emptyFolder();
  const index = join(folder, "any/path/index.html");
  cpSync(join(ROOT, "js/playground/dist"), join(folder, "any/path"), { recursive: true });
  writeFileSync(index, readFileSync(index, "utf8").replace("https://huggingface.co", hub.url));
  const site = await serve(folder);
  const browser = await launchChromium(webGpu);
  const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
  context.setDefaultTimeout(PATIENCE_MILLISECONDS);

  const faults = [];
  context.on("weberror", (failure) => faults.push(failure.error().stack));
  context.on("request", (request) => {
    const { origin } = new URL(request.url());
    if (![site.url, hub.url].includes(origin)) faults.push(`a request for ${request.url()}`);
  });

  return {
    browser,
    hub,
    /** `prepare` runs in the page before its own scripts. */
    async open(panel, prepare) {
      const page = await context.newPage();
      if (prepare) await page.addInitScript(prepare);
      await page.goto(`${site.url}/any/path/#/${panel}`);
      await page.waitForSelector("#gpu[data-state]");
      return page;
    },
    /** Nothing was thrown and not caught, and nothing was asked of a third party. */
    assertNoFaults: () => assert.deepEqual(faults.splice(0), []),
    async close() {
      await browser.close();
      site.close();
      hub.close();
    },
  };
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

export async function assertFitsPhone(page) {
  const size = page.viewportSize();
  await page.setViewportSize(PHONE);
  const spilling = await page.evaluate(
    (width) =>
      [...document.querySelectorAll("body *:not(svg *)")]
        .filter((element) => element.getBoundingClientRect().right > width)
        .map((element) => element.id || element.tagName),
    PHONE.width,
  );
  assert.deepEqual(spilling, []);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
  await page.setViewportSize(size);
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
