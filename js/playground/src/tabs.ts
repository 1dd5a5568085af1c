import { find, show } from "./dom.js";

/** The row of tabs. The address's fragment names the open panel, so that it can be linked to,
 * and Back leads to the one before. */
export class Tabs {
  /** The id of the open panel. */
  current = "";
  readonly #ids: string[];

  constructor(list: HTMLElement) {
    this.#ids = Array.from(list.children, (tab) => tab.getAttribute("aria-controls") ?? "");
    for (const id of this.#ids) tabOf(id).addEventListener("click", () => this.#choose(id));
    list.addEventListener("keydown", (event) => this.#press(event));
    addEventListener("hashchange", () => this.#follow());
    this.#follow();
  }

  #press(event: KeyboardEvent): void {
    const index = this.#ids.indexOf(this.current);
    const moves: Record<string, number> = {
      ArrowLeft: index - 1,
      ArrowRight: (index + 1) % this.#ids.length,
      Home: 0,
      End: -1,
    };
    const target = moves[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(this.#ids.at(target) ?? this.current);
  }

  /** With the slash, the fragment is no element's id, and the browser does not scroll to it. */
  #choose(id: string): void {
    if (id !== this.current) history.pushState(null, "", `#/${id}`);
    this.#follow();
    tabOf(id).focus();
  }

  #follow(): void {
    this.current = this.#ids.find((id) => location.hash === `#/${id}`) ?? this.#ids[0] ?? "";
    for (const id of this.#ids) {
      const isOpen = id === this.current;
      show(find(id, HTMLElement), isOpen, tabOf(this.current));
      tabOf(id).ariaSelected = String(isOpen);
      tabOf(id).tabIndex = isOpen ? 0 : -1;
    }
  }
}

function tabOf(id: string): HTMLButtonElement {
  return find(`${id}-tab`, HTMLButtonElement);
}
