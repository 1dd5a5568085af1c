// What the peers share: their settings, the method of `weft bench`, and checks of results.

export interface Settings {
  size: number;
  seconds: number;
  mixed: boolean;
  small: boolean; // small images and models, to try a peer on a CPU
  det?: string;
  rec?: string;
}

/** Gives the seconds of one run, and throws if the result is wrong. */
export type Workload = (settings: Settings) => Promise<number>;

export interface Peer {
  workloads: Record<string, Workload>;
}

const ROUNDS = 5;

type Values = ArrayLike<number>;

const at = (values: Values, index: number): number => values[index] ?? NaN;

/** The seconds of one run. A round queues that many runs, and then waits for them. */
export async function timeRuns(
  round: (runs: number) => Promise<unknown>,
  budget: number,
): Promise<number> {
  const timeRound = async (runs: number): Promise<number> => {
    const started = performance.now();
    await round(runs);
    return (performance.now() - started) / 1e3;
  };
  await timeRound(1);
  let runs = 1;
  let seconds;
  while ((seconds = await timeRound(runs)) < budget / ROUNDS / 2) runs *= 2;
  if (seconds > budget) return seconds / runs;
  runs = Math.ceil((budget / ROUNDS / seconds) * runs);
  const rounds = [];
  for (let i = 0; i < ROUNDS; i++) rounds.push(await timeRound(runs));
  return (
    at(
      rounds.sort((a, b) => a - b),
      Math.floor(ROUNDS / 2),
    ) / runs
  );
}

export function randomMatrix(side: number, scale = 1): Float32Array<ArrayBuffer> {
  return new Float32Array(side * side).map(() => (2 * Math.random() - 1) * scale);
}

export function expectClose(found: number, expected: number, tolerance: number): void {
  if (!(Math.abs(found - expected) <= tolerance))
    throw new Error(`a result is ${found}, not ${expected}`);
}

export const F32_EPSILON = 2 ** -23;
export const F16_EPSILON = 2 ** -10;

/** Checks one element of each row, to within eight epsilons of the sum of the products' sizes. */
export function checkProduct(a: Values, b: Values, result: Values, epsilon: number): void {
  const side = Math.sqrt(a.length);
  for (let row = 0; row < side; row++) {
    const column = Math.floor(Math.random() * side);
    let [sum, magnitude] = [0, 0];
    for (let k = 0; k < side; k++) {
      const product = at(a, row * side + k) * at(b, k * side + column);
      sum += product;
      magnitude += Math.abs(product);
    }
    expectClose(at(result, row * side + column), sum, 8 * epsilon * magnitude);
  }
}

export function checkSum(a: Values, b: Values, result: Values, epsilon: number): void {
  for (let i = 0; i < a.length; i++) expectClose(at(result, i), at(a, i) + at(b, i), epsilon);
}
