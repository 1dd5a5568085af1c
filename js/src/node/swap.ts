// Replacing several files of a folder together, by the steps of src/io/os/swap.h, so that each of
// the two mends what a crash has left of the other's.
import { existsSync, statSync } from "node:fs";
import { chmod, lstat, mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

const STAGING = ".weft-new";
const OLD = ".weft-old";
const READY = ".weft-ready";

const removeTree = (path: string): Promise<void> => rm(path, { recursive: true, force: true });

/** Where the files are that count in place of the folder's own. */
function hiddenIn(folder: string): string {
  return join(folder, existsSync(join(folder, READY)) ? READY : OLD);
}

/** The path of a folder's entry, which is elsewhere during a swap or after a crash in one. */
export function findSwapped(folder: string, name: string): string {
  const moved = join(hiddenIn(folder), name);
  return existsSync(moved) ? moved : join(folder, name);
}

async function moveIn(from: string, folder: string): Promise<void> {
  for (const entry of existsSync(from) ? await readdir(from, { withFileTypes: true }) : []) {
    const [source, target] = [join(from, entry.name), join(folder, entry.name)];
    await mkdir(dirname(target), { recursive: true });
    await (entry.isDirectory() ? moveIn(source, target) : rename(source, target));
  }
}

/** Finishes a swap that has been decided, and undoes any other. */
async function settle(folder: string): Promise<void> {
  await moveIn(hiddenIn(folder), folder);
  for (const name of [OLD, READY, STAGING]) await removeTree(join(folder, name));
}

async function stage(folder: string, files: Readonly<Record<string, Uint8Array>>): Promise<void> {
  for (const name of [STAGING, OLD]) await mkdir(join(folder, name), { recursive: true });
  const leaving = [];
  for (const [name, data] of Object.entries(files)) {
    await writeFile(join(folder, STAGING, name), data, { flush: true });
    const old = statSync(join(folder, name), { throwIfNoEntry: false });
    if (!old) continue;
    if (old.isDirectory()) throw new Error(`${name} is a folder`);
    await chmod(join(folder, STAGING, name), old.mode);
    leaving.push(name);
  }
  for (const name of leaving) await rename(join(folder, name), join(folder, OLD, name));
  await rename(join(folder, STAGING), join(folder, READY));
}

async function swapAlone(
  folder: string,
  files: Readonly<Record<string, Uint8Array>>,
): Promise<void> {
  for (const name of [STAGING, OLD, READY]) {
    const entry = await lstat(join(folder, name)).catch(() => undefined);
    if (entry?.isSymbolicLink()) throw new Error(`${name} is a link`);
  }
  await settle(folder);
  try {
    await stage(folder, files);
  } finally {
    await settle(folder);
  }
}

let latest: Promise<unknown> = Promise.resolve();

/** Swaps take turns, since two in one folder would share its hidden names. */
export function swap(folder: string, files: Readonly<Record<string, Uint8Array>>): Promise<void> {
  const done = latest.then(() => swapAlone(folder, files));
  latest = done.catch(() => undefined);
  return done;
}
