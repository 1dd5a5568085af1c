// Whether a page can be read on a small screen.
import assert from "node:assert/strict";

const PHONE = { width: 320, height: 640 };

/** Runs in the page. It looks at each word that is in view of its scrolling ancestors. */
function findFlaws(width) {
  const flaws = [];
  const words = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement;
    if (!parent.checkVisibility() || parent.closest("pre, textarea, select, #gpu, #attention"))
      continue;
    const frame = parent.closest(".scroller, #talk, #lines")?.getBoundingClientRect();
    for (const { 0: word, index } of node.data.matchAll(/[\p{Script=Latin}\d]+/gu)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const box = range.getBoundingClientRect();
      const lines = new Set(Array.from(range.getClientRects(), ({ top }) => Math.round(top)));
      if (lines.size > 1 && word.length < 20) flaws.push(`"${word}" is broken`);
      const isCut =
        frame && (box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom);
      if (lines.size === 1 && !isCut) words.push({ word, box, node });
    }
  }
  // Glyphs do not fill the height of their boxes.
  const cross = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > a.height / 3;
  for (const [i, a] of words.entries()) {
    const over = words.slice(0, i).find((b) => a.node !== b.node && cross(a.box, b.box));
    if (over) flaws.push(`"${a.word}" is over "${over.word}"`);
  }
  for (const element of document.querySelectorAll("body *:not(svg *, .scroller *)")) {
    const spills = element.matches("button") && element.scrollWidth > element.clientWidth;
    if (spills || element.getBoundingClientRect().right > width)
      flaws.push(`${element.id || element.tagName} spills`);
  }
  if (document.documentElement.scrollWidth > width) flaws.push("the page scrolls sideways");
  return flaws;
}

/** At a width of 320 nothing spills or overlaps, and no word is broken. */
export async function assertFitsPhone(page) {
  const size = page.viewportSize();
  await page.setViewportSize(PHONE);
  // Charts are drawn again in the frame after the one that resized them.
  for (let i = 0; i < 3; i++) await page.evaluate(() => new Promise(requestAnimationFrame));
  const flaws = await page.evaluate(findFlaws, PHONE.width);
  await page.setViewportSize(size);
  assert.deepEqual(flaws, []);
}

export async function assertInView(page, selector) {
  const { y, height } = await page.locator(selector).boundingBox();
  assert.ok(y >= 0 && y + height <= page.viewportSize().height, `${selector} is at ${y}`);
}
