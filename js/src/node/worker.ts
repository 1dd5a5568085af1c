// The engine in a thread of Node's.
import { type Transferable, parentPort } from "node:worker_threads";
import { type Request, Server } from "../engine/server.js";
import { requestGpu } from "./gpu.js";
import { calmPolling, pollingEnds } from "./polling.js";

/** The thread sets `stopped` to 1 when it can end. */
export interface Stop {
  kind: "stop";
  stopped: Int32Array;
}

calmPolling();

const server = new Server((reply, transfer) => {
  parentPort?.postMessage(reply, transfer as Transferable[]);
}, requestGpu);

/** Dawn aborts the process if its thread ends while one of its promises is pending. */
async function stop({ stopped }: Stop): Promise<void> {
  await server.stop();
  await pollingEnds();
  Atomics.store(stopped, 0, 1);
  Atomics.notify(stopped, 0);
  process.exit(); // of this thread alone
}

parentPort?.on("message", (request: Request | Stop) => {
  if (request.kind === "stop") void stop(request);
  else server.receive(request);
});
