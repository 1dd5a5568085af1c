// Reading and writing a model's variables, for both `Model` and `LanguageModel`.
import type { Handle } from "../engine/c-types.js";
import { WeftError } from "../error.js";
import type { Variable } from "../generated/types.js";
import { type TensorData, type Values, byteSize, fromBytes, toArray } from "./arrays.js";
import type { Session } from "./session.js";

/** @internal */
export function findVariable(variables: readonly Variable[], name: string): Variable {
  const variable = variables.find((other) => other.name === name);
  if (!variable) throw new WeftError("argument", `the model has no variable named "${name}"`);
  return variable;
}

/** @internal */
export async function readVariable(
  session: Session,
  model: Handle<"weft_model">,
  variable: Variable,
): Promise<TensorData> {
  const bytes = await session.call("weft_model_read", model, variable.name, byteSize(variable));
  return fromBytes(variable.dtype, bytes);
}

/** @internal */
export async function writeVariable(
  session: Session,
  model: Handle<"weft_model">,
  { name, dtype, shape }: Variable,
  values: Values,
): Promise<void> {
  await session.call("weft_model_write", model, name, toArray(name, dtype, shape, values));
}
