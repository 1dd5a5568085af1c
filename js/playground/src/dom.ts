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

export function table(caption: string, headings: string[], rows: string[][]): HTMLElement {
  const row = (tag: string, cells: string[]): HTMLElement =>
    html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html(
    "table",
    {},
    html("caption", {}, caption),
    html("thead", {}, row("th", headings)),
    html("tbody", {}, ...rows.map((cells) => row("td", cells))),
  );
}
