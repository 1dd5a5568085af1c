// The tasks of a page's main thread, from Chromium's trace. The Long Tasks API goes by the clock,
// which also counts the time that a busy machine gives to others. The trace has the thread's own.
import assert from "node:assert/strict";

const MARK = "the page's thread";
const MICROSECONDS_A_MILLISECOND = 1000;

/** Gives the `cpu` and `clock` milliseconds of each task while `work` ran. */
export async function traceTasks(browser, page, work) {
  const categories = ["toplevel", "blink.user_timing"];
  await browser.startTracing(page, { categories });
  await page.evaluate((name) => void performance.mark(name), MARK);
  let trace;
  try {
    await work();
    await page.evaluate((name) => void performance.mark(name), MARK);
  } finally {
    trace = await browser.stopTracing();
  }
  const { traceEvents } = JSON.parse(trace);
  const marks = traceEvents.filter(({ name }) => name === MARK);
  assert.equal(marks.length, 2, "the trace is not whole");
  const [{ pid, tid }] = marks;
  return traceEvents
    .filter((event) => event.pid === pid && event.tid === tid && event.dur !== undefined)
    .filter(({ name }) => name === "ThreadControllerImpl::RunTask")
    .map(({ dur, tdur = dur }) => ({
      cpu: tdur / MICROSECONDS_A_MILLISECOND,
      clock: dur / MICROSECONDS_A_MILLISECOND,
    }));
}

export function longest(tasks, measure) {
  return tasks.reduce((most, task) => Math.max(most, task[measure]), 0);
}
