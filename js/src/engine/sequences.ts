// The engine's side of live sequences. A sequence's `on_token` outlives the call that started it, so
// its tokens wait here, and go to the caller's thread as the result of a step.
import type * as C from "../generated/types.js";
import type { Handle } from "./c-types.js";
import { readStruct, signatureOf } from "./decode.js";
import { Scope } from "./heap.js";
import type { Library } from "./library.js";

/** What has become of one start of a sequence. */
export interface News {
  ticket: number;
  tokens: C.LmToken[];
  state: C.LmSequenceState;
}

interface Listener {
  sequence: Handle<"weft_lm_sequence">;
  scope: Scope;
  tokens: C.LmToken[];
}

const ALL_TOKENS = 2 ** 31;

export class Sequences {
  private readonly listeners = new Map<number, Listener>();

  constructor(private readonly library: Library) {}

  start(
    sequence: Handle<"weft_lm_sequence">,
    ticket: number,
    options: C.GenerateOptions,
    mask: Uint32Array | undefined,
  ): void {
    const { library } = this;
    const listener: Listener = { sequence, scope: new Scope(library.heap), tokens: [] };
    const keep = (token: number): number => {
      listener.tokens.push(readStruct(library.heap, "weft_lm_token", token));
      return 1;
    };
    const onToken = listener.scope.addFunction(
      keep,
      signatureOf("weft_generate_options", "onToken"),
    );
    try {
      library.callByName("weft_lm_sequence_start", [sequence, { ...options, onToken }]);
    } catch (error) {
      listener.scope.release();
      throw error;
    }
    this.listeners.set(ticket, listener);
    try {
      library.callByName("weft_lm_sequence_allow", [sequence, mask]);
    } catch (error) {
      this.stop(ticket);
      throw error;
    }
  }

  /** Gives the news of those of these starts that have taken place. */
  async step(context: Handle<"weft_lm_context">, tickets: number[]): Promise<News[]> {
    await this.library.callWaiting("weft_lm_context_step", [context]);
    return tickets.flatMap((ticket) => {
      const listener = this.listeners.get(ticket);
      if (!listener) return [];
      return { ticket, tokens: listener.tokens.splice(0), state: this.stateOf(listener.sequence) };
    });
  }

  /** Ends each start, whether or not its text has ended. */
  stop(ticket: number): void {
    const listener = this.listeners.get(ticket);
    if (!listener) return;
    if (this.stateOf(listener.sequence) === "live")
      this.library.call("weft_lm_sequence_truncate", listener.sequence, ALL_TOKENS);
    listener.scope.release();
    this.listeners.delete(ticket);
  }

  private stateOf(sequence: Handle<"weft_lm_sequence">): C.LmSequenceState {
    const info = Number(this.library.raw("weft_lm_sequence_describe", sequence)) >>> 0;
    const { heap } = this.library;
    return readStruct<C.LmSequenceInfo>(heap, "weft_lm_sequence_info", info, ["tokens"]).state;
  }
}
