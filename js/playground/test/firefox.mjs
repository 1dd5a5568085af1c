// Headless Firefox with no WebGPU. Playwright drives only its own build, so this speaks WebDriver.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { on } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { ROOT } from "../../test/support.mjs";
import { PATIENCE_MILLISECONDS } from "./page.mjs";

const PROGRAMS = join(ROOT, ".deps/firefox/bin");
const POLL_MILLISECONDS = 100;

async function startDriver() {
  const flags = ["--port=0", "--websocket-port=0"];
  const driver = spawn(join(PROGRAMS, "geckodriver"), flags, {
    stdio: ["ignore", "pipe", "inherit"],
  });
  for await (const [line] of on(createInterface(driver.stdout), "line", { close: ["close"] })) {
    const [, address] = /Listening on (\S+)/.exec(line) ?? [];
    if (address) return { driver, url: `http://${address}/session` };
  }
  throw new Error("geckodriver did not start");
}

async function send(url, body, method = "POST") {
  const headers = { "content-type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  const { value } = await response.json();
  assert.ok(response.ok, value?.message);
  return value;
}

/** Gives its one page. */
export async function launchFirefox() {
  const { driver, url } = await startDriver();
  const options = {
    binary: join(PROGRAMS, "FirefoxApp/firefox"),
    args: ["-headless"],
    prefs: { "dom.webgpu.enabled": false },
  };
  const capabilities = { alwaysMatch: { "moz:firefoxOptions": options } };
  const { sessionId } = await send(url, { capabilities }).catch((error) => {
    driver.kill();
    throw error;
  });
  const ask = (command, body = {}) => send(`${url}/${sessionId}/${command}`, body);
  const act = async (selector, action, body) => {
    const [id] = Object.values(await ask("element", { using: "css selector", value: selector }));
    await ask(`element/${id}/${action}`, body);
  };
  const evaluate = (work, ...args) =>
    ask("execute/sync", { script: `return (${work})(...arguments)`, args });
  const texts = (selector) =>
    evaluate(
      (all) => Array.from(document.querySelectorAll(all), (each) => each.textContent),
      selector,
    );

  return {
    evaluate,
    texts,
    goto: (address) => ask("url", { url: address }),
    reload: () => ask("refresh"),
    click: (selector) => act(selector, "click"),
    chooseFile: (selector, path) => act(selector, "value", { text: path }),
    async fill(selector, text) {
      await act(selector, "clear");
      await act(selector, "value", { text });
    },
    /** Waits until the first element of `selector` has a text that matches. */
    async awaitText(selector, pattern) {
      const deadline = Date.now() + PATIENCE_MILLISECONDS;
      for (let text; !pattern.test((text = (await texts(selector))[0] ?? "")); ) {
        assert.ok(Date.now() < deadline, `${selector} has "${text}", not ${pattern}`);
        await setTimeout(POLL_MILLISECONDS);
      }
    },
    async close() {
      await send(`${url}/${sessionId}`, undefined, "DELETE").finally(() => driver.kill());
    },
  };
}
