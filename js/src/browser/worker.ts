// The engine in a browser's Worker.
import { type Request, Server } from "../engine/server.js";
import { requestGpu } from "./gpu.js";

const server = new Server((reply, transfer) => {
  postMessage(reply, { transfer });
}, requestGpu);

addEventListener("message", (event: MessageEvent<Request>) => {
  server.receive(event.data);
});
