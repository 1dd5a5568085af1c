// The conversations that a visitor types or drops.
import type { ChatMessage } from "weft-gpu";

export type Conversation = ChatMessage[];

const SPEAKER = /^\s*(system|user|assistant)\s*:\s*/i;
const ROLES = ["system", "user", "assistant"];
const JSON_FORM =
  '{"messages": [{"role": "user", "content": "…"}, {"role": "assistant", "content": "…"}]}';

export const WANTED =
  'Give lines that start with "User:" and "Assistant:", or JSON Lines of "messages"';

/** A blank line before the user or the system starts another conversation. */
function parseScript(lines: string[]): Conversation[] {
  const conversations: Conversation[] = [];
  for (const [index, line] of lines.entries()) {
    const role = SPEAKER.exec(line)?.[1]?.toLowerCase() as ChatMessage["role"] | undefined;
    const last = conversations.at(-1)?.at(-1);
    if (role) {
      const followsGap = !lines[index - 1]?.trim() && last?.role === "assistant";
      if (!last || (role !== "assistant" && followsGap)) conversations.push([]);
      conversations.at(-1)?.push({ role, content: line.replace(SPEAKER, "") });
    } else if (last) {
      last.content += `\n${line}`;
    } else if (line.trim()) {
      throw new Error(`line ${index + 1} does not say who speaks. ${WANTED}`);
    }
  }
  for (const message of conversations.flat()) message.content = message.content.trim();
  return conversations;
}

function isMessage(value: unknown): value is ChatMessage {
  const { role, content } = Object(value) as Record<string, unknown>;
  return ROLES.includes(role as string) && typeof content === "string";
}

function conversationOf(record: unknown, index: number): Conversation {
  const { messages = record, system } = Object(record) as Record<string, unknown>;
  if (!Array.isArray(messages) || !messages.every(isMessage)) {
    throw new Error(`record ${index + 1} does not have the form ${JSON_FORM}`);
  }
  return typeof system === "string" ? [{ role: "system", content: system }, ...messages] : messages;
}

/** One record, a list of them, or one on each line. */
function parseRecords(text: string): unknown[] {
  try {
    const whole: unknown = JSON.parse(text);
    return Array.isArray(whole) && !whole.some(isMessage) ? whole : [whole];
  } catch {
    return text.split("\n").flatMap((line, index) => {
      try {
        return line.trim() ? [JSON.parse(line) as unknown] : [];
      } catch {
        throw new Error(
          `line ${index + 1} is not whole JSON. Each line needs the form ${JSON_FORM}`,
        );
      }
    });
  }
}

export function parseExamples(text: string): Conversation[] {
  const conversations = /^\s*[[{]/.test(text)
    ? parseRecords(text).map(conversationOf)
    : parseScript(text.split("\n"));
  if (conversations.length === 0) throw new Error(`there are no examples. ${WANTED}`);
  for (const role of ["user", "assistant"]) {
    const index = conversations.findIndex(
      (messages) => !messages.some((message) => message.role === role && message.content.trim()),
    );
    if (index >= 0) throw new Error(`in conversation ${index + 1} the ${role} says nothing`);
  }
  return conversations;
}
