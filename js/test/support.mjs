// What the package's tests share. `make test-full` runs them.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BUILD = resolve(ROOT, process.env.WEFT_BUILD ?? "build");
export const STORED_RUNS = join(ROOT, "tests/command/stored_runs");

const scratch = mkdtempSync(join(tmpdir(), "weft-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function emptyFolder() {
  return mkdtempSync(join(scratch, "test-"));
}

/** Gives a program's standard output. */
export async function execute(program, args, options = {}) {
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

/** The native command. */
export function weft(...args) {
  return execute(join(BUILD, "weft"), args);
}

/** A folder with det.onnx, rec.onnx, bare.onnx, cls.onnx and page.png. */
export async function toyOcrModels() {
  const folder = emptyFolder();
  const python = join(ROOT, ".deps/test/bin/python");
  await execute(python, [join(ROOT, "tests/ocr/toy_models.py"), folder]);
  return folder;
}

export function readLog(text) {
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function assertClose(found, expected, tolerance = 1e-5) {
  const [left, right] = [found, expected].map((x) => (typeof x === "number" ? [x] : [...x]));
  assert.equal(left.length, right.length);
  left.forEach((value, i) => {
    const allowed = tolerance * (1 + Math.abs(right[i]));
    assert.ok(Math.abs(value - right[i]) <= allowed, `element ${i} is ${value}, not ${right[i]}`);
  });
}

/** What `assert.throws` and `assert.rejects` take for one of Weft's errors. */
export function failure(status, message) {
  return { name: "WeftError", status, message };
}

export async function collect(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}

const MEDIA_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** Serves a folder on loopback until `close`. `requests` lists the paths that were asked for. */
export async function serve(folder, headers = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    const path = join(folder, pathname.replace(/\/$/, "/index.html"));
    requests.push(pathname);
    try {
      const body = readFileSync(path);
      const type = MEDIA_TYPES[extname(path)] ?? "application/octet-stream";
      response.writeHead(200, { ...headers, "content-type": type, "content-length": body.length });
      response.end(body);
    } catch {
      response.writeHead(404, headers).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}
