// The tarball, installed in an empty folder and used as its users would.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { build, createServer } from "vite";
import { launchChromium } from "./chromium.mjs";
import { ROOT, emptyFolder, execute, serve } from "./support.mjs";

const PACKAGE = join(ROOT, "js");

/** It is both JavaScript and strict TypeScript. */
const training = (from) => `
  import { Device, Model } from "${from}";
  const device = await Device.open();
  const model = await Model.create(device);
  const trainer = await model.createTrainer(
    (graph) => graph.input("x", "f32", [2, 1]).linear("line", 1).mse(graph.input("y", "f32", [2, 1])),
    { learningRate: 0.1 },
  );
  for (let step = 0; step < 200; step++) await trainer.step({ x: [0, 1], y: [1, 3] });
  const [slope] = await model.read("line.weight");
  console.log("slope", slope.toFixed(2));
  device.dispose();
`;

describe("the tarball", async () => {
  const folder = emptyFolder();
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const npm = (args, cwd) => execute("npm", [...args, "--no-audit", "--no-fund"], { cwd });
  const tarball = (await npm(["pack", "--silent", "--pack-destination", folder], PACKAGE)).trim();
  write("package.json", '{ "type": "module" }');
  await npm(["install", "--prefer-offline", `./${tarball}`], folder);
  write("main.js", training("weft-gpu"));
  write("index.html", '<script type="module" src="./main.js"></script>');

  const browser = await launchChromium();
  after(() => browser.close());

  /** Gives the page's result, and how many Workers it started. */
  async function visit(url) {
    const page = await browser.newPage();
    let workers = 0;
    page.on("worker", () => workers++);
    const result = new Promise((resolve, reject) => {
      page.on("console", (line) => line.text().startsWith("slope") && resolve(line.text()));
      page.on("pageerror", reject);
    });
    await page.goto(url);
    const outcome = [await result, workers];
    await page.close();
    return outcome;
  }

  it("trains under Node", async () => {
    for (const node of [process.execPath, join(ROOT, ".deps/test/bin/node")]) {
      assert.equal(await execute(node, ["main.js"], { cwd: folder }), "slope 2.00\n");
    }
  });

  it("has types that check", async () => {
    write(
      "main.ts",
      `${training("weft-gpu")}
      using other = await Model.create(device);
      // @ts-expect-error
      await other.compile((graph) => ({ y: graph.input("x", "f64", 1) }));
      // @ts-expect-error
      await other.compile((graph) => ({ y: graph.scalar(1).linear("a", 1, { nobias: true }) }));`,
    );
    const flags = ["--noEmit", "--strict", "--target", "es2022", "--module", "nodenext", "main.ts"];
    await execute(join(PACKAGE, "node_modules/.bin/tsc"), flags, { cwd: folder });
  });

  const settings = { root: folder, configFile: false, logLevel: "error" };

  it("trains in a page that Vite has built", async (test) => {
    await build(settings);
    const server = await serve(join(folder, "dist"));
    test.after(server.close);
    assert.deepEqual(await visit(server.url), ["slope 2.00", 1]);
  });

  it("trains in Vite's development server", async (test) => {
    const server = await createServer({ ...settings, server: { host: "127.0.0.1", port: 0 } });
    test.after(() => server.close());
    await server.listen();
    assert.deepEqual(await visit(server.resolvedUrls.local[0]), ["slope 2.00", 1]);
  });

  it("trains from a plain module script on another origin", async (test) => {
    // No browser imports a module from another origin without this, and every CDN sends it.
    const cdn = await serve(join(folder, "node_modules"), { "access-control-allow-origin": "*" });
    const script = training(`${cdn.url}/weft-gpu/dist/index.js`);
    const site = emptyFolder();
    writeFileSync(join(site, "index.html"), `<script type="module">${script}</script>`);
    const server = await serve(site);
    test.after(cdn.close);
    test.after(server.close);
    assert.deepEqual(await visit(server.url), ["slope 2.00", 1]);
  });
});
