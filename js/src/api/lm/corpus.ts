// What a run learns from. The tokens are those that the command makes of the same data, so that
// each can resume the other's runs.
import { joinBytes, bytesOf } from "../../engine/encode.js";
import { wrongValue } from "../../engine/scalars.js";
import { WeftError } from "../../error.js";
import type { LmData } from "../../generated/types.js";
import { type ChatMessage, toChat } from "./chat.js";
import { toText } from "../files.js";
import type { LanguageModel } from "./lm.js";
import type { Session } from "../session.js";
import { type TokenizerOptions, learnTokenizer } from "../tokenizer.js";

/** One running text, as a string or a file (UTF-8, or UTF-16 with a byte order mark); a list of documents and conversations, as the
 * rows of a table or of JSON Lines are; or the tokenizer's ids. */
export type RunData = string | Blob | readonly (string | readonly ChatMessage[])[] | Int32Array;

type Entry =
  | { kind: "prose" | "document"; text: string }
  | { kind: "conversation"; messages: ChatMessage[] };

const ROLES = ["system", "user", "assistant", "tool"];
const END_TOKEN = "<|endoftext|>";
const ROLE_TOKENS = ["<|system|>", "<|user|>", "<|assistant|>", "<|end|>"];

function tidy(text: string): string {
  if (typeof text !== "string") throw wrongValue("a message's content", "a string", text);
  if (text.includes("\0")) throw new WeftError("format", "the data is binary, not text");
  return text.replace(/\r\n?/g, "\n");
}

function proseOf(given: string): Entry[] {
  const text = tidy(given.replace(/^\ufeff/, ""));
  return text ? [{ kind: "prose", text }] : [];
}

function entryOf(item: string | readonly ChatMessage[]): Entry[] {
  if (typeof item === "string")
    return /[^ \t\r\n]/.test(item) ? [{ kind: "document", text: tidy(item) }] : [];
  if (!Array.isArray(item))
    throw wrongValue("each of the data", "a string or a list of messages", item);
  const messages = (item as ChatMessage[]).map((message) => {
    if (!ROLES.includes(message.role))
      throw wrongValue("a message's role", '"system", "user", "assistant" or "tool"', message.role);
    const isSilent = message.tool_calls?.length && !message.content;
    return { ...message, content: isSilent ? "" : tidy(message.content) };
  });
  return messages.length > 0 ? [{ kind: "conversation", messages }] : [];
}

function textsOf(entry: Entry): string[] {
  return entry.kind === "conversation"
    ? entry.messages.map(({ content }) => content)
    : [entry.text];
}

/** A tokenizer of characters must spell the JSON of tools, and the tags that a template puts round. */
function toolTextsOf(entry: Entry): string[] {
  if (entry.kind !== "conversation") return [];
  if (!entry.messages.some(({ role, tool_calls: calls }) => role === "tool" || calls?.length))
    return [];
  const ascii = Array.from({ length: 0x7f - 0x20 }, (_, index) => 0x20 + index);
  return ["\n", String.fromCharCode(...ascii), JSON.stringify(entry.messages)];
}

/** Validation holds out the end: a share of the tokens, or of the conversations. */
function trainingPart(entries: Entry[], heldOut: number): string[] {
  const encoded = entries.map((entry) =>
    textsOf(entry).map((text) => new TextEncoder().encode(text)),
  );
  const allBytes = encoded.flat().reduce((sum, bytes) => sum + bytes.length, 0);
  const allConversations = entries.filter(({ kind }) => kind === "conversation").length;
  let bytesLeft = Math.floor(allBytes * (1 - heldOut));
  let conversationsLeft = allConversations > 1 ? Math.floor(allConversations * (1 - heldOut)) : 1;
  return encoded.flatMap((texts, index) => {
    if (entries[index]?.kind === "conversation" && conversationsLeft-- === 0) bytesLeft = 0;
    return texts.map((bytes) => {
      const part = bytes.subarray(0, bytesLeft);
      bytesLeft -= part.length;
      // A stream holds back a character that was cut.
      return new TextDecoder("utf-8", { ignoreBOM: true }).decode(part, { stream: true });
    });
  });
}

/** @internal */
export class Corpus {
  private constructor(private readonly entries: Entry[] | Int32Array) {}

  static async read(data: RunData): Promise<Corpus> {
    if (data instanceof Int32Array) return new Corpus(data);
    if (data instanceof Blob) {
      data = await toText({ name: (data as Partial<File>).name ?? "the file", data });
    }
    if (typeof data !== "string" && !Array.isArray(data)) {
      throw wrongValue("data", "a string, a Blob, an array or an Int32Array", data);
    }
    const entries = typeof data === "string" ? proseOf(data) : data.flatMap(entryOf);
    if (entries.length === 0) throw new WeftError("format", "the data holds no text");
    return new Corpus(entries);
  }

  /** BPE can spell other data later, so it gets every special token. Characters get those that
   * this data needs. */
  async learn(session: Session, options: TokenizerOptions, heldOut: number): Promise<Uint8Array> {
    const { entries } = this;
    if (entries instanceof Int32Array) throw new WeftError("argument", "ids need their Tokenizer");
    const isBpe = options.kind === "bpe";
    const needsEnd = isBpe || entries.some(({ kind }) => kind !== "prose");
    const needsRoles = isBpe || entries.some(({ kind }) => kind === "conversation");
    const needed = [...(needsEnd ? [END_TOKEN] : []), ...(needsRoles ? ROLE_TOKENS : [])];
    const special = [...new Set([...needed, ...(options.special ?? [])])];
    const texts = isBpe && heldOut > 0 ? trainingPart(entries, heldOut) : entries.flatMap(textsOf);
    const tools = isBpe ? [] : entries.flatMap(toolTextsOf);
    return await learnTokenizer(session, [...texts, ...tools], { ...options, special });
  }

  async encode(session: Session, lm: LanguageModel): Promise<LmData & { tokens: Int32Array }> {
    if (this.entries instanceof Int32Array) return { tokens: this.entries };
    const { tokenizer } = lm.parts;
    const [start, end] = await Promise.all([
      session.call("weft_lm_encode_prompt", tokenizer, ""),
      session.call("weft_tokenizer_end_token", tokenizer),
    ]);
    const encode = async (entry: Entry): Promise<{ ids: Int32Array[]; bounds?: Int32Array }> => {
      if (entry.kind === "conversation") {
        const example = await session.call(
          "weft_chat_encode_example",
          tokenizer,
          toChat(entry.messages),
        );
        return { ids: [example.tokens], bounds: example.replyBounds };
      }
      const ids = [start, await session.call("weft_tokenizer_encode", tokenizer, entry.text)];
      if (end >= 0) ids.push(Int32Array.of(end));
      else if (entry.kind === "document")
        ids.push(await session.call("weft_tokenizer_encode_more", tokenizer, "\n"));
      return { ids };
    };
    const encoded = await Promise.all(this.entries.map(encode));
    const places: number[] = [];
    let count = 0;
    for (const { ids, bounds = [] } of encoded) {
      for (const place of bounds) places.push(count + place);
      for (const { length } of ids) count += length;
    }
    const bytes = joinBytes(encoded.flatMap(({ ids }) => ids.map(bytesOf)));
    return { tokens: new Int32Array(bytes.buffer), replyBounds: Int32Array.from(places) };
  }
}
