// `weft serve`, through OpenAI's client for Node and through its own page in Chromium.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, describe, test } from "node:test";
import OpenAI from "openai";
import { zodFunction, zodResponseFormat } from "openai/helpers/zod";
import { z } from "zod";
import { launchChromium } from "./chromium.mjs";
import { BUILD, ROOT, assertClose, emptyFolder, execute, weft } from "./support.mjs";

const KEY = "secret";
const GREETING = "Hello, world. Bye! ";
const folder = emptyFolder();
const [actor, encoder] = ["actor", "encoder"].map((name) => join(folder, name));
let server, url, client;

/** The model is an actor, which answers a cue such as "<greet>" with its lines. */
function cue(content) {
  return { model: "m", messages: [{ role: "user", content }] };
}

before(async () => {
  const python = join(ROOT, ".deps/test/bin/python");
  await execute(python, [join(ROOT, "tests/serve/tiny_models.py"), folder]);
  const flags = ["--port=0", "--name=m", "--backend=cpu", `--encoder=${encoder}`];
  server = spawn(join(BUILD, "weft"), ["serve", actor, ...flags], {
    env: { ...process.env, WEFT_API_KEY: KEY, WEFT_THREADS: "1" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(createInterface(server.stdout), "line");
  url = line.split(" ").at(-1);
  client = new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, maxRetries: 0 });
});

after(async () => {
  server.kill();
  assert.deepEqual(await once(server, "exit"), [0, null]);
});

describe("OpenAI's client", () => {
  test("chats, whole and in a stream", async () => {
    const whole = await client.chat.completions.create(cue("<greet>"));
    assert.equal(whole.choices[0].message.content, GREETING);
    const parts = [];
    const stream = client.chat.completions
      .stream({ ...cue("<greet>"), logprobs: true, stream_options: { include_usage: true } })
      .on("content", (part) => parts.push(part));
    const { choices, usage } = await stream.finalChatCompletion();
    assert.deepEqual(parts, ["Hello", ", wor", "ld. Bye", "! "]);
    assert.deepEqual(
      choices[0].logprobs.content.map(({ token }) => token),
      parts,
    );
    assert.equal(usage.total_tokens, whole.usage.total_tokens);
  });

  for (const stream of [false, true]) {
    test(`runs tools, with stream: ${stream}`, async () => {
      const asked = [];
      const weather = zodFunction({
        name: "weather",
        parameters: z.object({ city: z.string(), days: z.int() }),
        function: (question) => (asked.push(question), "<greet>"),
      });
      const options = { ...cue("<two calls>"), tools: [weather], stream };
      assert.equal(await client.chat.completions.runTools(options).finalContent(), GREETING);
      assert.deepEqual(asked, [
        { city: "Åre", days: 2 },
        { city: '{"}', days: 3 },
      ]);
    });
  }

  test("parses replies by a schema of Zod's", async () => {
    const Pet = z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("cat"), lives: z.int().min(1).max(9) }),
      z.object({ kind: z.literal("dog"), name: z.string().regex(/^[A-Z][a-z]{1,4}$/) }),
    ]);
    const Owner = z.object({
      id: z.uuid(),
      born: z.iso.datetime().nullable(),
      size: z.enum(["small", "large"]).describe("Of the house"),
      pets: z.array(Pet).min(1).max(2),
    });
    const { choices } = await client.chat.completions.parse({
      ...cue("Anyone"),
      response_format: zodResponseFormat(Owner, "owner"),
      n: 10,
      seed: 0,
    });
    assert.equal(new Set(choices.map(({ message }) => message.parsed.id)).size, 10);
  });

  test("embeds", async () => {
    const { data } = await client.embeddings.create({ model: encoder, input: ["A loom"] });
    const wanted = JSON.parse(await weft("embed", encoder, "--text=A loom", "--backend=cpu"));
    assertClose(data[0].embedding, wanted.embedding);
  });

  test("throws its own errors", async () => {
    const create = (fields) => client.chat.completions.create({ ...cue("Hi"), ...fields });
    await assert.rejects(create({ model: "other" }), OpenAI.NotFoundError);
    await assert.rejects(create({ top_p: 2 }), { status: 400, param: "top_p" });
    await assert.rejects(create(cue("x".repeat(5 << 20))), { status: 413 });
    const stranger = client.withOptions({ apiKey: "wrong" });
    await assert.rejects(stranger.models.list(), OpenAI.AuthenticationError);
  });
});

test("the page chats, and shows a model's markup as text", async (t) => {
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const requests = [];
  page.on("request", (request) => requests.push(request));
  const say = async (text) => {
    await page.getByLabel("Message").fill(text);
    await page.getByLabel("Message").press("Enter");
  };
  const idle = () => page.getByRole("button", { name: "Send" }).waitFor();

  await page.goto(url);
  await page.getByLabel("API key").fill(KEY);
  await page.getByLabel("API key").press("Enter");
  await page.locator("option").waitFor({ state: "attached" });
  assert.deepEqual(await page.locator("option").allTextContents(), ["m"]);

  const markup = '<img src="x" onerror="document.title=1"><b>bold</b> &amp;';
  for (const text of ["<markup>", "<greet>"]) {
    await say(text);
    await idle();
  }
  const shown = ["<markup>", markup, "<greet>", GREETING];
  assert.deepEqual(await page.locator("#log > *").allTextContents(), shown);
  assert.equal(await page.locator("#log > * *").count(), 0);
  const sent = requests.at(-1).postDataJSON().messages;
  assert.deepEqual(
    sent.map(({ content }) => content),
    shown.slice(0, 3),
  );

  await say("<endless>");
  await page.getByText("on and on and").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await idle();

  await page.getByRole("button", { name: "New chat" }).click();
  await page.getByLabel("API key").fill("wrong");
  await say("Kept");
  await idle();
  assert.equal(await page.getByRole("alert").textContent(), "the API key is wrong");
  assert.equal(await page.getByLabel("Message").inputValue(), "Kept");
  assert.equal(await page.locator("#log > *").count(), 0);
  assert.ok(requests.every((request) => request.url().startsWith(url)));
});
