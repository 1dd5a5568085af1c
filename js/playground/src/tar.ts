// A run is a folder, and a page can only offer one file. Tar needs no pass over the contents.
import { MILLISECONDS_A_SECOND } from "./format.js";

const BLOCK = 512;
const END_BLOCKS = 2;
const OCTAL = 8;
const SPACE = 0x20;
const MOST_ENTRIES = 200;

/** Where the fields of a ustar header start. */
const FIELDS = { name: 0, mode: 100, size: 124, time: 136, checksum: 148, type: 156, magic: 257 };
const LONG_DIGITS = 11;
const CHECKSUM_DIGITS = 6;

function octal(value: number, digits: number): string {
  return `${Math.floor(value).toString(OCTAL).padStart(digits, "0")}\0`;
}

/** The checksum's own field counts as spaces. */
function checksumOf(block: Uint8Array): number {
  const isOwn = (i: number): boolean => i >= FIELDS.checksum && i < FIELDS.type;
  return block.reduce((sum, byte, i) => sum + (isOwn(i) ? SPACE : byte), 0);
}

function header(name: string, size: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (offset: number, text: string): void =>
    block.set(new TextEncoder().encode(text), offset);
  put(FIELDS.name, name);
  put(FIELDS.mode, "0000644");
  put(FIELDS.size, octal(size, LONG_DIGITS));
  put(FIELDS.time, octal(Date.now() / MILLISECONDS_A_SECOND, LONG_DIGITS));
  put(FIELDS.type, "0");
  put(FIELDS.magic, "ustar\x0000");
  put(FIELDS.checksum, `${octal(checksumOf(block), CHECKSUM_DIGITS)} `);
  return block;
}

/** An archive of one folder. With the folder's, each name must fit 100 bytes. */
export function tar(folder: string, files: Record<string, BlobPart>): Blob {
  const parts = Object.entries(files).flatMap(([name, part]) => {
    const contents = new Blob([part]);
    const padding = new Uint8Array((BLOCK - (contents.size % BLOCK)) % BLOCK);
    return [header(`${folder}/${name}`, contents.size), contents, padding];
  });
  return new Blob([...parts, new Uint8Array(END_BLOCKS * BLOCK)], { type: "application/x-tar" });
}

interface Entry {
  path: string;
  size: number;
  isFile: boolean;
}

/** Undefined unless a sound header starts there. */
async function entryAt(archive: Blob, offset: number): Promise<Entry | undefined> {
  const block = new Uint8Array(await archive.slice(offset, offset + BLOCK).arrayBuffer());
  const field = (start: number, end: number): string =>
    new TextDecoder().decode(block.subarray(start, end)).replace(/\0.*/s, "");
  const size = parseInt(field(FIELDS.size, FIELDS.time), OCTAL);
  const checksum = parseInt(field(FIELDS.checksum, FIELDS.type), OCTAL);
  if (checksum !== checksumOf(block) || !(size >= 0)) return undefined;
  const isFile = ["0", ""].includes(field(FIELDS.type, FIELDS.type + 1));
  return { path: field(FIELDS.name, FIELDS.mode), size, isFile };
}

/** By its contents, since browsers rename downloads; or by its name, if those are damaged. */
export async function isTar(file: File): Promise<boolean> {
  return /\.tar$/i.test(file.name) || (await entryAt(file, 0)) !== undefined;
}

/** The files of the archive's folder that has the file `landmark`, by name; undefined if none has. */
export async function untar(
  archive: Blob,
  landmark: string,
): Promise<Record<string, Blob> | undefined> {
  const folders = new Map<string, [string, Blob][]>();
  for (let offset = 0, count = 0; ; count++) {
    const entry = await entryAt(archive, offset);
    const start = offset + BLOCK;
    if (!entry && (await archive.slice(offset, start).text()) === "\0".repeat(BLOCK)) break;
    if (!entry || start + entry.size > archive.size) {
      throw new Error("the archive is damaged or cut off. Download it again");
    }
    if (count === MOST_ENTRIES) throw new Error(`the archive has over ${MOST_ENTRIES} files`);
    const [, folder = "", name = ""] = /^(.*\/)?(.*)$/s.exec(entry.path) ?? [];
    const contents = archive.slice(start, start + entry.size);
    if (entry.isFile) folders.set(folder, [...(folders.get(folder) ?? []), [name, contents]]);
    offset = start + Math.ceil(entry.size / BLOCK) * BLOCK;
  }
  const found = [...folders.values()].find((files) => files.some(([name]) => name === landmark));
  return found && Object.fromEntries(found);
}
