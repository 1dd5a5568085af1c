// Runs the table of op cases as WebAssembly, on the package's own backend and Dawn. The argument, a
// regular expression, picks cases by name.
import { readFileSync } from "node:fs";
import { Library } from "../../js/dist/engine/library.js";
import { Backend } from "../../js/dist/gpu/backend.js";
import { requestGpu } from "../../js/dist/node/gpu.js";
import { node } from "../../js/dist/node/platform.js";
import { calmPolling } from "../../js/dist/node/polling.js";

const wanted = new RegExp(process.argv[2] ?? "");
const module = new WebAssembly.Module(
  readFileSync(new URL("../../js/build/ops.wasm", import.meta.url)),
);
const begun = [];

// After a failure the C stack is lost, so the other cases get a new instance.
async function runTheRest() {
  const library = new Library();
  const imports = {
    ...new Backend(library, { requestGpu, toggles: {} }).imports(),
    host_report: (fails, text) => {
      if (fails) throw new Error(library.heap.string(text));
      process.stdout.write(library.heap.string(text));
    },
    host_begin: (address) => {
      const name = library.heap.string(address);
      return Number(wanted.test(name) && !begun.includes(name) && begun.push(name) > 0);
    },
  };
  await library.start(module, imports, node.environment);
  const status = await library.rawWaiting("run_cases", 0, 0);
  if (status !== 0) throw new Error(`the cases ended with the status ${status}`);
}

calmPolling();
let failed = 0;
for (let before = -1; before < begun.length; ) {
  before = begun.length;
  try {
    await runTheRest();
    break;
  } catch (error) {
    console.error(`${begun.at(-1) ?? "the start"}: ${error.message}`);
    failed++;
  }
}
console.log(`${begun.length} cases, ${failed} failures`);
process.exit(begun.length > 0 && failed === 0 ? 0 : 1);
