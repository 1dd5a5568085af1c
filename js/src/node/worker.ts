// The engine in a thread of Node's.
import { type Transferable, parentPort } from "node:worker_threads";
import { type Request, Server } from "../engine/server.js";
import { requestGpu } from "./gpu.js";

const server = new Server((reply, transfer) => {
  parentPort?.postMessage(reply, transfer as Transferable[]);
}, requestGpu);

parentPort?.on("message", (request: Request) => {
  server.receive(request);
});
