// @genai-fi/nanogpt, with its own architecture (RoPE) at the sizes of Weft's presets.
import { timeRuns, type Workload } from "./measure.ts";

// Its copy of TensorFlow.js lacks the parts for Node, and with this takes itself to be in a Worker.
Object.assign(globalThis, { WorkerGlobalScope: class {} });

// The public way to train is a job that logs as it goes. This is the step inside it.
const main = import.meta.resolve("@genai-fi/nanogpt");
const { TeachableLLM } = await import(main);
const { default: PreTrainer } = await import(new URL("training/PreTrainer.js", main).href);
await TeachableLLM.selectBackend("webgpu", { powerPreference: "high-performance" });
const engine = Reflect.get(globalThis, "_tfengine");
if (engine.backendName !== "webgpu") throw new Error("its WebGPU backend did not start");

interface Sizes {
  vocabSize: number; // a multiple of 32, which its kernels for 16 bits need
  blockSize: number;
  nLayer: number;
  nHead: number;
  nEmbed: number;
}

const SMALL_SIZES: Sizes = { vocabSize: 32, blockSize: 32, nLayer: 1, nHead: 1, nEmbed: 64 };
const SMALL_BATCH = 2;
const ARCHITECTURE = { modelType: "GenAI_NanoGPT_v2", mlpFactor: 4 };
const RECIPE = { learningRate: 1e-4, warmupSteps: 1, clipNorm: 1 };
const FURTHER_STEPS = 10; // since the first few may raise the loss

/** A step uploads its batch, as in Weft. The tokens count up, so there is something to learn. */
function training(fullSizes: Sizes, fullBatch: number): Workload {
  return async ({ seconds, mixed, small }) => {
    const [sizes, batch] = small ? [SMALL_SIZES, SMALL_BATCH] : [fullSizes, fullBatch];
    const llm = TeachableLLM.create("char", { ...sizes, ...ARCHITECTURE });
    await new Promise((resolve) => llm.on("loaded", resolve));
    const trainer = new PreTrainer(llm.model, llm.tokeniser, RECIPE);
    trainer.configure({ method: { type: "pretraining" }, mixedPrecision: mixed, ...RECIPE });
    const shape = [batch, sizes.blockSize];
    const tokens = [0, 1].map((shift) =>
      Int32Array.from({ length: batch * sizes.blockSize }, (_, i) => (i + shift) % sizes.vocabSize),
    );
    const losses: number[] = [];
    const round = async (runs: number): Promise<void> => {
      for (let left = runs; left > 0; left--) {
        const [xs, ys] = tokens.map((ids) => engine.makeTensor(ids, shape, "int32"));
        const loss = trainer.trainStep({}, { xs, ys });
        if (left === 1) losses.push((await loss.data())[0]);
        for (const tensor of [xs, ys, loss]) tensor.dispose();
      }
    };
    const time = await timeRuns(round, seconds);
    await round(FURTHER_STEPS);
    trainer.dispose();
    llm.dispose();
    const [first, last] = [losses[0], losses[losses.length - 1]];
    if (!(last < first)) throw new Error(`the loss went from ${first} to ${last}`);
    return time;
  };
}

export const workloads = {
  "train-tiny": training({ vocabSize: 32, blockSize: 8, nLayer: 3, nHead: 4, nEmbed: 64 }, 128),
  "train-char": training({ vocabSize: 96, blockSize: 256, nLayer: 6, nHead: 6, nEmbed: 384 }, 64),
};
