// Making and finding elements. Strings only ever become text nodes: nothing here parses markup.

type Child = Node | string;
type Attributes = Record<string, string | number>;

const SVG = "http://www.w3.org/2000/svg";

export function find<T extends Element>(id: string, type: new () => T): T {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${type.name} with the id "${id}"`);
}

function fill<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export function html(tag: string, attributes: Attributes = {}, ...children: Child[]): HTMLElement {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

/** Where it is too wide for the screen it scrolls, which the keyboard can do too. */
export function table(caption: string, headings: string[], rows: string[][]): HTMLElement {
  const row = (tag: string, cells: string[]): HTMLElement =>
    html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const whole = html(
    "table",
    {},
    html("caption", {}, caption),
    html("thead", {}, row("th", headings)),
    html("tbody", {}, ...rows.map((cells) => row("td", cells))),
  );
  return html(
    "div",
    { class: "scroller", tabindex: 0, role: "group", "aria-label": caption },
    whole,
  );
}

/** A button that is `disabled` drops the focus, so these only say that they are. */
export function enable(button: HTMLButtonElement, isEnabled: boolean): void {
  button.setAttribute("aria-disabled", String(!isEnabled));
}

export function ignoreDisabledButtons(): void {
  const stop = (event: Event): void => {
    if (!(event.target instanceof Element && event.target.closest("[aria-disabled=true]"))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", stop, { capture: true });
}

/** If the focus is in an element that is hidden, it goes to `heir`. */
export function show(element: HTMLElement, isShown: boolean, heir: HTMLElement): void {
  if (!isShown && element.contains(document.activeElement)) heir.focus({ preventScroll: true });
  element.hidden = !isShown;
}

export function onClick(id: string, listener: () => unknown): HTMLButtonElement {
  const button = find(id, HTMLButtonElement);
  button.addEventListener("click", () => void listener());
  return button;
}

export function onSubmit(id: string, listener: () => unknown): void {
  find(id, HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    listener();
  });
}
