// Conversations, as chat templates take them.
import { wrongValue } from "../../engine/scalars.js";
import type * as C from "../../generated/types.js";

export interface ToolCall {
  id?: string;
  type?: "function";
  function: { name: string; arguments: unknown };
}

/** The template gets every member, so they have the names that Transformers gives them. */
export interface ChatMessage {
  role: C.ChatRole | "tool";
  content: string;
  tool_calls?: readonly ToolCall[];
  tool_call_id?: string;
  name?: string;
  reasoning_content?: string;
}

export interface TemplateOptions {
  /** JSON schemas of the functions that the model may call. */
  tools?: readonly object[];
  /** The template's other variables, such as `enable_thinking`. */
  variables?: Readonly<Record<string, unknown>>;
}

/** @internal JSON has no place for half of a surrogate pair, so that becomes U+FFFD. */
export function toChat(
  messages: readonly ChatMessage[],
  { tools, variables }: TemplateOptions = {},
): C.Chat {
  for (const { content, tool_calls: calls } of messages)
    if (typeof content !== "string" && !calls)
      throw wrongValue("a message's content", "a string", content);
  const whole = (_: string, value: unknown): unknown =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
  return { variables: JSON.stringify({ ...variables, ...(tools && { tools }), messages }, whole) };
}
