// jax-js on its WebGPU backend.
import { defaultDevice, init, jit, numpy as np } from "@jax-js/jax";

import { checkProduct, checkSum, F16_EPSILON, F32_EPSILON } from "./measure.ts";
import { randomMatrix, timeRuns, type Workload } from "./measure.ts";

if (!(await init("webgpu")).includes("webgpu")) throw new Error("its WebGPU backend did not start");
defaultDevice("webgpu");

type Op = (a: np.Array, b: np.Array) => np.Array;

/** It skips a result that nothing reads, so each run takes the one before as its first operand. */
function binaryOp(op: Op, check: typeof checkSum, dtype: np.DType): Workload {
  return async ({ size, seconds }) => {
    const compiled = jit(op);
    const keepsSize = Math.sqrt(3 / size); // of the elements, from one product to the next
    const [a, b] = [randomMatrix(size), randomMatrix(size, keepsSize)].map((matrix) =>
      np.array(matrix, { shape: [size, size] }).astype(dtype),
    );
    const time = await timeRuns(async (runs) => {
      let result = a.ref;
      for (let i = 0; i < runs; i++) result = compiled(result, b.ref);
      (await result.blockUntilReady()).dispose();
    }, seconds);
    const result = compiled(a.ref, b.ref);
    const epsilon = dtype === np.float16 ? F16_EPSILON : F32_EPSILON;
    const read = (x: np.Array) => x.astype(np.float32).data();
    check(await read(a), await read(b), await read(result), epsilon);
    return time;
  };
}

export const workloads = {
  sgemm: binaryOp((a, b) => np.matmul(a, b), checkProduct, np.float32),
  hgemm: binaryOp((a, b) => np.matmul(a, b), checkProduct, np.float16),
  add: binaryOp((a, b) => np.add(a, b), checkSum, np.float32),
};
