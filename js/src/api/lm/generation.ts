// What generating with a model and with a sequence have in common.
import type * as C from "../../generated/types.js";
import { toArray } from "../arrays.js";
import { type ChatMessage, type TemplateOptions, toChat } from "./chat.js";
import type { LanguageModel } from "./lm.js";
import type { Session } from "../session.js";

export type Prompt = string | ArrayLike<number>;

export interface GenerateOptions
  extends Omit<C.GenerateOptions, "prompt" | "promptIds" | "onToken" | "schema"> {
  /** A JSON Schema that the text must follow; `{}` allows any JSON. If the tokens run out before
   * the JSON is whole, the loop throws. */
  schema?: object;
  /** The default is the model's, or 1; and 0 always takes the likeliest token. */
  temperature?: number;
  signal?: AbortSignal;
}

export interface ChatOptions extends Omit<GenerateOptions, "newText">, TemplateOptions {
  /** Is told how many of the oldest messages the context had no room for. The default warns on the
   * console. */
  onDrop?: (messages: number) => void;
}

const ALL_TOKENS = 2 ** 31 - 1;

const DEFAULT_TOKENS = 256;

function warnOfDrop(messages: number): void {
  console.warn(
    `The chat is too long for the context, so its ${messages} oldest messages are left out.`,
  );
}

/** @internal */
export function toIds(ids: ArrayLike<number>): Int32Array {
  return toArray("ids", "i32", ids.length, ids) as Int32Array;
}

/** In C a zero asks for the default. */
function toGenerateOptions(
  prompt: Prompt,
  options: Omit<GenerateOptions, "signal" | "schema">,
): C.GenerateOptions {
  const isGreedy = options.temperature === 0 || options.topP === 0;
  return {
    ...options,
    ...(options.topK === 0 && { topK: ALL_TOKENS }),
    ...(options.minP === 0 && { minP: Number.MIN_VALUE }),
    ...(isGreedy && { topK: 1 }),
    ...(typeof prompt === "string" ? { prompt } : { promptIds: toIds(prompt) }),
  };
}

/** @internal Generates with the options of C, whose compiled schema lasts until that has ended. */
export async function withGenerateOptions(
  session: Session,
  prompt: Prompt,
  { schema, ...rest }: Omit<GenerateOptions, "signal">,
  generate: (options: C.GenerateOptions) => Promise<void>,
): Promise<void> {
  const options = toGenerateOptions(prompt, rest);
  if (schema !== undefined)
    options.schema = await session.call("weft_schema_compile", JSON.stringify(schema));
  try {
    await generate(options);
  } finally {
    if (options.schema) session.tell("weft_schema_destroy", options.schema);
  }
}

/** @internal The prompt and the options that make the assistant's reply. */
export async function askForReply(
  lm: LanguageModel,
  messages: readonly ChatMessage[],
  { tools, variables, onDrop = warnOfDrop, ...rest }: Omit<ChatOptions, "signal">,
): Promise<[Prompt, Omit<GenerateOptions, "signal">]> {
  const { session } = lm.device;
  const { tokenizer } = lm.parts;
  const { context } = lm.config;
  const most = context - Math.min(rest.tokens ?? DEFAULT_TOKENS, Math.floor(context / 2));
  const chat = toChat(messages, { tools, variables });
  const [{ tokens, dropped }, end] = await Promise.all([
    session.call("weft_chat_encode_prompt", tokenizer, chat, most),
    session.call("weft_tokenizer_reply_end", tokenizer),
  ]);
  if (dropped > 0) onDrop(dropped);
  return [tokens, { endToken: end, newText: true, ...rest }];
}
