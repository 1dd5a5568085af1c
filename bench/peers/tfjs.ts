// TensorFlow.js on its WebGPU backend.
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-backend-webgpu";

import { checkProduct, checkSum, F32_EPSILON, randomMatrix, timeRuns } from "./measure.ts";
import type { Workload } from "./measure.ts";

if (!(await tf.setBackend("webgpu"))) throw new Error("its WebGPU backend did not start");
tf.env().set("WEBGPU_CPU_FORWARD", false); // or small operands stay on the CPU

function binaryOp(op: (a: tf.Tensor, b: tf.Tensor) => tf.Tensor, check: typeof checkSum): Workload {
  return async ({ size, seconds }) => {
    const values = [randomMatrix(size), randomMatrix(size)];
    const [a, b] = values.map((matrix) => tf.tensor2d(matrix, [size, size]));
    let result = op(a, b);
    const time = await timeRuns((runs) => {
      for (let i = 0; i < runs; i++) {
        result.dispose();
        result = op(a, b);
      }
      return tf.slice(result, [0, 0], [1, 1]).data();
    }, seconds);
    check(values[0], values[1], await result.data(), F32_EPSILON);
    tf.dispose([a, b, result]);
    return time;
  };
}

export const workloads = {
  sgemm: binaryOp(tf.matMul, checkProduct),
  add: binaryOp(tf.add, checkSum),
};
