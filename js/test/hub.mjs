// A Hugging Face hub on loopback, for Node and for browsers.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

export const WEIGHTS = "model.safetensors";
export const LISTING = "the list of files";
export const [OLD, NEW] = ["1", "2"].map((digit) => digit.repeat(40));

const CORS = {
  "access-control-allow-origin": "*",
  "access-control-expose-headers":
    "x-repo-commit, x-linked-etag, x-error-code, retry-after, content-range",
};

/** `commits` has each commit's files, by "owner/name/file" or for every repository by "file".
 * `faults` lists, by file, what goes wrong in the next requests. With `storage`, large files are
 * redirected to that address. `isStorage` makes a server that, as the real one, knows no commits. */
export async function startHub(commits, { isStorage = false } = {}) {
  const hub = { commits, refs: { main: OLD, v2: NEW }, faults: {}, asked: [] };
  const server = createServer((request, response) => {
    const url = request.url.replace(/^\/api\/models(.*)/, `$1/${LISTING}`);
    const [, owner, model, , revision, name] = url.split("/");
    const start = Number(/\d+/.exec(request.headers.range ?? "0"));
    const token = request.headers.authorization;
    hub.asked.push({ name, revision, start, token });
    const fault = hub.faults[name]?.shift();
    const commit = hub.refs[revision] ?? revision;
    const data = hub.commits[commit]?.[`${owner}/${model}/${name}`] ?? hub.commits[commit]?.[name];
    const isLarge = /\.(safetensors|onnx)$/.test(name);
    const headers = { ...CORS, "retry-after": 0, ...(!isStorage && { "x-repo-commit": commit }) };
    const answer = (status, more, body) =>
      response.writeHead(status, { ...headers, ...more }).end(body);
    if (fault === "moved") hub.refs.main = NEW;
    if (fault === "silent") return undefined;
    if (hub.isDown) return response.destroy();
    if (typeof fault === "number") return answer(fault);
    if (fault === "page") return answer(200, { "content-type": "text/html" }, "<p>Log in");
    if (fault === "junk") return answer(200, { "cache-control": "max-age=600" }, '{"junk": 1}');
    if (typeof fault === "object") return answer(200, {}, JSON.stringify(fault.json));
    if (hub.token && token !== `Bearer ${hub.token}`)
      return answer(401, { "x-error-code": "GatedRepo" });
    if (name === LISTING) {
      const siblings = Object.keys(hub.commits[commit]).map((rfilename) => ({ rfilename }));
      return response.end(JSON.stringify({ sha: commit, siblings }));
    }
    if (!data) return answer(404);
    if (isLarge && fault !== "short" && !isStorage)
      headers["x-linked-etag"] = createHash("sha256").update(data).digest("hex");
    if (isLarge && hub.storage) return answer(302, { location: hub.storage + request.url });
    if (fault === "short" || fault === "wrong") return answer(200, {}, data.subarray(0, -1));
    if (start) headers["content-range"] = `bytes ${start}-${data.length - 1}/${data.length}`;
    response.writeHead(start ? 206 : 200, { ...headers, "content-length": data.length - start });
    if (fault !== "cut") return response.end(data.subarray(start));
    hub.cut = () => response.destroy();
    return response.write(data.subarray(0, 100));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  hub.url = `http://127.0.0.1:${server.address().port}`;
  hub.close = () => server.close().closeAllConnections();
  return hub;
}
