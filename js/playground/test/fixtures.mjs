// The models and files that the playground's tests give to the page.
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD, emptyFolder, execute, toyOcrModels, weft } from "../../test/support.mjs";
import { MARKUP } from "./page.mjs";

export const CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

export const TEXT = Array.from(
  { length: 120 },
  (_, i) => `<b>Thread ${i % 7}</b> is naïve 🧵.\n`,
).join("");

export function conversation(question, answer) {
  return [
    { role: "user", content: question },
    { role: "assistant", content: answer },
  ];
}

export function jsonLines(conversations) {
  return conversations.map((messages) => `${JSON.stringify({ messages })}\n`).join("");
}

/** What `weft chat` answers if it always takes the likeliest token. */
export function commandReply(question, ...flags) {
  const words = ["chat", ...flags, "--temperature=0", "--backend=cpu"];
  const options = { input: `${question}\n`, stdio: "pipe", encoding: "utf8" };
  return execFileSync(join(BUILD, "weft"), words, options).trim();
}

export function filesOf(folder, prefix = "") {
  return Object.fromEntries(
    readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => [prefix + name, readFileSync(join(folder, name))]),
  );
}

/** A published Llama of two layers. Asked for the loom it says "Upstairs.", and asked for the wool
 * it answers with markup. It has seen the word "Arr", which a tuning can then teach it to use. */
export async function toyChatModel() {
  const [data, run, folder] = ["chats.jsonl", "run", "model"].map((name) =>
    join(emptyFolder(), name),
  );
  const chats = [
    conversation("Where is the loom?", "Upstairs."),
    conversation("Where is the wool?", MARKUP),
    conversation("Who are you?", "Arr, a weaver."),
  ];
  writeFileSync(data, jsonLines(Array(8).fill(chats).flat()));
  const shape = "--layers=2 --width=32 --heads=2 --context=128 --llama";
  const recipe =
    "--tokenizer=bpe --vocabulary=300 --chat --batch=6 --steps=120 --lr=0.01 --backend=cpu";
  await weft("train", data, "--out", run, "--preset=tiny", ...`${shape} ${recipe}`.split(" "));
  await weft("export", run, "--out", folder, "--backend=cpu");
  return folder;
}

/** The hub's files for "tiny" OCR models that read a green block as markup, and a page for them. */
export async function toyOcr() {
  const toys = filesOf(await toyOcrModels());
  const [detector, recognizer] = ["det", "rec"].map(
    (part) => `PaddlePaddle/PP-OCRv6_tiny_${part}_onnx`,
  );
  const entries = ["R", MARKUP, "B", "Y", "C", "M", "布"].map((entry) => `  - '${entry}'\n`);
  const files = {
    [`${detector}/inference.onnx`]: toys["published_det.onnx"],
    [`${recognizer}/inference.onnx`]: toys["bare.onnx"],
    [`${recognizer}/inference.yml`]: Buffer.from(
      `PostProcess:\n  character_dict:\n${entries.join("")}`,
    ),
  };
  return { files, image: toys["page.png"] };
}

/** Gives the path of a DXBC file. */
export async function assemble(source) {
  const path = join(emptyFolder(), "shader");
  writeFileSync(`${path}.txt`, source);
  await execute(join(BUILD, "tests/dxbc/dxbc_assemble"), [`${path}.txt`, path]);
  return path;
}
