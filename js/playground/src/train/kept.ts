import { find, html } from "../dom.js";
import { whole } from "../format.js";
import { Status } from "../status.js";
import { NOT_KEPT, Shelf } from "../storage.js";
import { Queue } from "../turns.js";
import { type Checkpoint, Training } from "./training.js";

const WHEN = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

/** Each checkpoint has a key of its own, and replaces only the one that it came from. So two tabs
 * that go on from one run each keep theirs. */
interface Stored extends Checkpoint {
  key: string;
}

interface Row {
  item: HTMLElement;
  detail: HTMLElement;
  key?: string;
  stored?: Checkpoint;
}

export interface RunActions {
  open(training: Training): unknown;
  /** It is about to be deleted. */
  close(training: Training): Promise<void>;
}

/** The list of runs, and their copies in the browser's storage. */
export class KeptRuns {
  readonly #list = find("runs", HTMLElement);
  readonly #status = new Status("runs-status");
  readonly #shelf = new Shelf<Stored>("runs");
  readonly #writes = new Queue();
  readonly #rows = new Map<Training, Row>();

  constructor(private readonly actions: RunActions) {}

  /** Lists the runs of earlier visits, and gives the latest. */
  async restore(): Promise<Training | undefined> {
    const all = (await this.#shelf.all()).sort((a, b) => a.savedAt - b.savedAt);
    const trainings = all.map((stored) => {
      const training = new Training(stored);
      Object.assign(this.#rowOf(training), { key: stored.key, stored });
      return training;
    });
    return trainings.at(-1);
  }

  /** Stores its checkpoint. A failure is told, and does not stop the run. */
  keep(training: Training): Promise<void> {
    const row = this.#rowOf(training);
    return this.#writes.add(async () => {
      const { checkpoint } = training;
      if (row.stored === checkpoint) return;
      const key = `${checkpoint.savedAt} ${Math.random()}`;
      try {
        await this.#shelf.put(key, { ...checkpoint, key }, row.key);
        Object.assign(row, { key, stored: checkpoint });
        this.#status.done();
      } catch {
        this.#status.fail(`${NOT_KEPT} this run's progress. Download it, or delete other runs`);
      }
    });
  }

  mark(current: Training | undefined): void {
    for (const [training, { item }] of this.#rows) {
      item.setAttribute("aria-current", String(training === current));
    }
  }

  #rowOf(training: Training): Row {
    const { preset, step, steps, savedAt } = training.checkpoint;
    const row = this.#rows.get(training) ?? this.#addRow(training);
    row.detail.textContent = `${preset}, step ${whole(step)} of ${whole(steps)}, ${WHEN.format(savedAt)}`;
    return row;
  }

  #addRow(training: Training): Row {
    const { name } = training.checkpoint;
    const button = (label: string, act: () => unknown): HTMLElement => {
      const element = html("button", { "aria-label": `${label} the run on ${name}` }, label);
      element.addEventListener("click", () => void act());
      return element;
    };
    const detail = html("span", { class: "quiet" });
    const item = html(
      "li",
      {},
      html("p", {}, html("bdi", {}, name), detail),
      button("Open", () => this.actions.open(training)),
      button("Delete", () => this.#delete(training, row)),
    );
    const row = { item, detail };
    this.#list.prepend(item);
    this.#rows.set(training, row);
    return row;
  }

  async #delete(training: Training, row: Row): Promise<void> {
    const { name } = training.checkpoint;
    if (!confirm(`Delete the run on ${name}? It cannot be brought back.`)) return;
    await this.#status.attempt(async () => {
      await this.actions.close(training);
      await this.#writes.add(async () => row.key && (await this.#shelf.delete(row.key)));
      this.#rows.delete(training);
      this.#status.done(`Deleted the run on ${name}.`);
      this.#status.line.focus();
      row.item.remove();
    });
  }
}
