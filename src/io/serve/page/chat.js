// A client of the server's own API. Text reaches the page only as text nodes, never as markup.
const [model, key, clear, log, notice, form, text, send] =
  "model key clear log notice form text send".split(" ").map((id) => document.getElementById(id));

/** @type {{role: string, content: string}[]} */
let messages = [];
/** @type {AbortController | undefined} It is set while a reply is being written. */
let running;

/** @type {(path: string, options?: RequestInit) => Promise<Response>} */
async function request(path, options) {
  const headers = key.value ? { Authorization: `Bearer ${key.value}` } : {};
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) key.hidden = false;
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/** @type {(response: Response) => AsyncGenerator<object>} The choice of each chunk. */
async function* choices(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The connection was lost.");
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const event of events.filter((each) => each.startsWith("data: "))) {
      if (event === "data: [DONE]") return;
      const chunk = JSON.parse(event.slice("data: ".length));
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk.choices[0];
    }
  }
}

/** @type {(role: string, content: string) => HTMLElement} */
function show(role, content) {
  const paragraph = Object.assign(document.createElement("p"), { className: role, dir: "auto" });
  paragraph.textContent = content;
  log.append(paragraph);
  paragraph.scrollIntoView();
  return paragraph;
}

/** @type {(chat: object[], reply: HTMLElement, signal: AbortSignal) => Promise<void>} */
async function write(chat, reply, signal) {
  const body = JSON.stringify({ model: model.value, messages: chat, stream: true });
  const response = await request("v1/chat/completions", { method: "POST", body, signal });
  for await (const { delta, finish_reason: reason } of choices(response)) {
    if (delta.content) reply.append(delta.content);
    reply.normalize();
    if (reason === "length") notice.textContent = "The reply reached the limit of tokens.";
  }
}

/** @type {(content: string) => Promise<void>} A message that gets no reply is given back. */
async function say(content) {
  const history = messages;
  const message = { role: "user", content };
  const [question, reply] = [show("user", content), show("assistant", "")];
  running = new AbortController();
  text.value = notice.textContent = "";
  send.textContent = "Stop";
  try {
    await write([...history, message], reply, running.signal);
  } catch (error) {
    if (!running.signal.aborted) notice.textContent = error.message;
  }
  if (reply.hasChildNodes()) {
    history.push(message, { role: "assistant", content: reply.textContent });
  } else {
    question.remove();
    reply.remove();
    text.value ||= content;
  }
  running = undefined;
  send.textContent = "Send";
}

/** @type {() => Promise<void>} */
async function listModels() {
  try {
    const { data } = await (await request("v1/models")).json();
    const names = data.filter(({ task }) => task === "generate").map(({ id }) => id);
    model.replaceChildren(...names.map((name) => new Option(name, name)));
    notice.textContent = names.length > 0 ? "" : "This server has no language model.";
  } catch (error) {
    notice.textContent = error.message;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (running) running.abort();
  else if (text.value.trim()) say(text.value);
});
text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) form.requestSubmit();
});
clear.addEventListener("click", () => {
  running?.abort();
  messages = [];
  log.replaceChildren();
  notice.textContent = "";
});
key.addEventListener("change", listModels);
listModels();
