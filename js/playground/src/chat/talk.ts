import type { ChatMessage } from "weft-gpu";
import { enable, find, html, onClick, onSubmit } from "../dom.js";
import { MILLISECONDS_A_SECOND, counted, rounded } from "../format.js";
import type { Gpu } from "../gpu.js";
import { Status } from "../status.js";
import { type Assistant, MOST_REPLY_TOKENS, type Side } from "./assistant.js";

const LABELS: Record<Side, string> = { before: "Before tuning", after: "After tuning" };
const DROPPED = "The chat is too long for the model, so it no longer sees the oldest turns.";
/** Within this many pixels of its end, the log follows what is written. */
const FOLLOWING_PIXELS = 48;

interface Turn {
  question: string;
  replies: Partial<Record<Side, string>>;
  /** Where they are shown. */
  row: HTMLElement;
}

/** The conversation. Once the model is tuned, each question gets a reply from both sides. */
export class Talk {
  readonly status = new Status("talk-status");
  readonly #log = find("talk", HTMLElement);
  readonly #message = find("message", HTMLInputElement);
  readonly #send = onClick("send", () =>
    this.status.isWorking ? this.status.stop("Stopped.") : this.#submit(),
  );
  readonly #clear = onClick("talk-clear", () => this.clear());
  #turns: Turn[] = [];
  #assistant?: Assistant;
  /** Why no message can be sent now. */
  #obstacle = "";

  constructor(private readonly gpu: Gpu) {
    onSubmit("talk-form", () => this.#submit());
  }

  update(assistant: Assistant | undefined, obstacle: string): void {
    if (assistant && assistant.model.key !== this.#assistant?.model.key && this.#turns.length > 0)
      this.clear();
    if (this.status.hasFailed && this.#obstacle && !obstacle) this.status.done();
    this.#assistant = assistant ?? this.#assistant;
    this.#obstacle = obstacle;
    this.#send.textContent = this.status.isWorking ? "Stop" : "Send";
    this.#log.ariaBusy = String(this.status.isWorking);
    enable(this.#clear, this.#turns.length > 0);
  }

  clear(): void {
    this.#turns = [];
    this.#log.replaceChildren();
    this.status.stop();
  }

  /** Answers the last question again with the tuning as it is now; or `otherwise`, if none was asked. */
  async compare(otherwise: string): Promise<void> {
    const turn = this.#turns.at(-1) ?? this.#addTurn(otherwise);
    await this.#answer(turn, turn.replies.before === undefined ? ["after", "before"] : ["after"]);
  }

  async #submit(): Promise<void> {
    const question = this.#message.value.trim();
    if (this.#obstacle) {
      this.status.fail(this.#obstacle);
    } else if (question) {
      this.#message.value = "";
      const sides: Side[] = this.#assistant?.tuning ? ["after", "before"] : ["before"];
      await this.#answer(this.#addTurn(question), sides);
    }
  }

  #addTurn(question: string): Turn {
    const turn = { question, replies: {}, row: html("div", { class: "replies" }) };
    this.#turns.push(turn);
    this.#log.append(html("p", { class: "question", dir: "auto" }, question), turn.row);
    return turn;
  }

  /** Each side sees its own earlier replies, where it gave them. */
  #messagesUpTo(turn: Turn, side: Side): ChatMessage[] {
    const earlier = this.#turns.slice(0, this.#turns.indexOf(turn));
    const history = earlier.flatMap(({ question, replies }): ChatMessage[] => {
      const content = replies[side] ?? replies.before;
      if (content === undefined) return [];
      return [
        { role: "user", content: question },
        { role: "assistant", content },
      ];
    });
    return [...history, { role: "user", content: turn.question }];
  }

  async #answer(turn: Turn, sides: Side[]): Promise<void> {
    const { status } = this;
    const assistant = this.#assistant;
    if (!assistant) return;
    this.#log.scrollTop = this.#log.scrollHeight;
    await status.attempt((signal) =>
      this.gpu.use({ status, signal }, async () => {
        let note = "";
        status.busy("Replying…");
        for (const side of sides) {
          const onToken = this.#addReply(turn, side);
          const options = { signal, onToken, onDrop: () => (note = DROPPED) };
          await assistant.reply(side, this.#messagesUpTo(turn, side), options);
          signal.throwIfAborted();
        }
        status.done(note);
      }),
    );
  }

  /** Gives what takes each token. The rate counts from the question, and so includes reading it. */
  #addReply(turn: Turn, side: Side): (token: { text: string }) => void {
    const text = html("p", { dir: "auto" });
    const rate = html("small", { class: "quiet" });
    const reply = html("div", { class: `reply ${side}` }, html("h4", {}, LABELS[side]), text, rate);
    turn.row.querySelector(`.${side}`)?.remove();
    this.#following(() => (side === "before" ? turn.row.prepend(reply) : turn.row.append(reply)));
    const started = performance.now();
    let [count, written] = [0, ""];
    return (token) => {
      const speed = ++count / ((performance.now() - started) / MILLISECONDS_A_SECOND);
      const limit = count === MOST_REPLY_TOKENS ? ", cut off at the limit" : "";
      this.#following(() => {
        text.textContent = turn.replies[side] = written += token.text;
        rate.textContent = `${counted(count, "token")}, ${rounded(speed)} a second${limit}`;
      });
    };
  }

  #following(change: () => void): void {
    const log = this.#log;
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < FOLLOWING_PIXELS;
    change();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }
}
