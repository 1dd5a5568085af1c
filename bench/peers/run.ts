// Runs a workload on a WebGPU library, and prints its time as JSON.
//
//   node run.ts tfjs|jax|nanogpt|onnxruntime NAME[:mixed] [--size N] [--seconds S]
//               [--det FILE] [--rec FILE] [--small]
import { parseArgs } from "node:util";

import { deviceName } from "./dawn.ts";
import type { Peer } from "./measure.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    size: { type: "string", default: "4096" },
    seconds: { type: "string", default: "2" },
    det: { type: "string" },
    rec: { type: "string" },
    small: { type: "boolean", default: false },
  },
});
const [library, name] = positionals;

const print = console.log;
console.log = console.error; // the peers' own remarks
const peer: Peer = await import(`./${library}.ts`);
const [workload, precision] = name.split(":");
const seconds = await peer.workloads[workload]({
  ...values,
  size: Number(values.size),
  seconds: Number(values.seconds),
  mixed: precision === "mixed",
});
print(JSON.stringify({ ms: seconds * 1e3, device: deviceName }));
process.exit(); // Dawn keeps Node's loop alive
