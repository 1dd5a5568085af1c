// One program on Weft and on ONNX Runtime Web with WebGPU, for the models of
// tests/onnx/get_deployed_models.py. Their results must agree. `make bench-onnx` runs it.
//
//   node deployed.ts [NAME...] [--seconds S] [--tokens N]
import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";

import * as theirs from "onnxruntime-web/webgpu";

import { Device } from "../../js/dist/node/index.js";
import * as ours from "../../js/dist/node/onnxruntime.js";
import { deviceName } from "./dawn.ts";
import { expectClose, timeRuns } from "./measure.ts";
import "./onnxruntime.ts";

const TOLERANCE = 0.01; // of the largest value
const DEPENDENCIES = new URL("../../.deps/", import.meta.url);

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: "string", default: "2" },
    tokens: { type: "string", default: "50" },
  },
});
const tokens = Number(flags.tokens);

type Library = Pick<typeof theirs, "InferenceSession" | "Tensor">;
type Session = theirs.InferenceSession;
type Tensors = Record<string, theirs.Tensor>;
/** Gives a run, which gives the values that are compared. */
type Case = (ort: Library) => Promise<() => Promise<Float32Array>>;

const device = await Device.open();
const sessions: Session[] = [];

/** All outputs stay on the device. */
async function open(ort: Library, path: string, external?: string): Promise<Session> {
  const url = new URL(path, DEPENDENCIES);
  const options = {
    executionProviders: ["webgpu"],
    preferredOutputLocation: "gpu-buffer" as const,
    externalData: external
      ? [{ path: external, data: await readFile(new URL(external, url)) }]
      : [],
    device,
  };
  const session = await ort.InferenceSession.create(await readFile(url), options);
  sessions.push(session);
  return session;
}

async function read(tensor: theirs.Tensor): Promise<Float32Array> {
  return (await tensor.getData(true)) as Float32Array;
}

function integers(ort: Library, count: number, value: (place: number) => number): theirs.Tensor {
  return new ort.Tensor(
    "int64",
    Array.from({ length: count }, (_, i) => value(i)),
    [1, count],
  );
}

function floats(ort: Library, dims: number[]): theirs.Tensor {
  const length = dims.reduce((a, b) => a * b);
  return new ort.Tensor(
    Float32Array.from({ length }, (_, i) => Math.sin(i)),
    dims,
  );
}

const minilm: Case = async (ort) => {
  const model = await open(ort, "onnx-models/minilm.onnx");
  const feeds = {
    input_ids: integers(ort, tokens, (i) => 1000 + i),
    attention_mask: integers(ort, tokens, () => 1),
    token_type_ids: integers(ort, tokens, () => 0),
  };
  return async () => await read((await model.run(feeds)).last_hidden_state);
};

/** Given tokens one at a time, with a past that grows on the device from one place on. */
function decoder(
  model: Session,
  firstPast: theirs.Tensor,
  feedsAt: (step: number) => Tensors,
): () => Promise<Float32Array> {
  const names = model.inputNames.filter((name) => name.startsWith("past"));
  return async () => {
    let pasts = Object.fromEntries(names.map((name) => [name, firstPast]));
    for (let step = 1; ; step++) {
      const outputs = await model.run({ ...feedsAt(step), ...pasts });
      const logits = await read(outputs.logits);
      for (const past of Object.values(pasts)) if (past !== firstPast) past.dispose();
      pasts = Object.fromEntries(
        names.map((name) => [name, outputs[name.replace(/^\w+/, "present")]]),
      );
      if (step < tokens) continue;
      for (const past of Object.values(pasts)) past.dispose();
      return logits;
    }
  };
}

const whisper: Case = async (ort) => {
  const encoder = await open(ort, "onnx-deployed/whisper_encoder.onnx");
  const crosses = await encoder.run({ features: floats(ort, [1, 80, 3000]) });
  const model = await open(ort, "onnx-deployed/whisper_decoder.onnx");
  const feedsAt = (step: number): Tensors => ({
    ...crosses,
    token: integers(ort, 1, () => 1000 + step),
  });
  return decoder(model, floats(ort, [1, 6, 1, 64]), feedsAt);
};

const smollm2: Case = async (ort) => {
  const model = await open(ort, "onnx-deployed/smollm2/model.onnx", "model.onnx.data");
  return decoder(model, floats(ort, [1, 3, 1, 64]), (step) => ({
    input_ids: integers(ort, 1, () => 1000 + step),
    attention_mask: integers(ort, step + 1, () => 1),
  }));
};

async function measure(make: Case, ort: Library): Promise<[number, Float32Array]> {
  const run = await make(ort);
  const seconds = await timeRuns(async (runs) => {
    for (let i = 0; i < runs; i++) await run();
  }, Number(flags.seconds));
  const result = await run();
  for (const session of sessions.splice(0)) await session.release();
  return [seconds * 1e3, result];
}

const CASES: Record<string, Case> = {
  minilm,
  "whisper-decoder": whisper,
  "smollm2-4-bits": smollm2,
};
console.log(
  `Weft on ${device.info.name}, ONNX Runtime Web on ${deviceName}, for ${tokens} tokens\n`,
);
console.log("| Model | Weft, ms | ONNX Runtime Web, ms | Ratio |\n|---|---|---|---|");
for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) {
  if (!CASES[name]) throw new Error(`no model is "${name}": ${Object.keys(CASES).join(", ")}`);
  const [ms, found] = await measure(CASES[name], ours as unknown as Library);
  const [theirMs, expected] = await measure(CASES[name], theirs);
  const largest = expected.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  expected.forEach((value, i) => expectClose(found[i], value, TOLERANCE * largest));
  console.log(
    `| ${name} | ${ms.toFixed(2)} | ${theirMs.toFixed(2)} | ${(theirMs / ms).toFixed(2)} |`,
  );
}
process.exit(); // Dawn keeps Node's loop alive
