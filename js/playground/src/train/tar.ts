// A run is a folder, and a page can only offer one file. Tar needs no pass over the contents.

const BLOCK = 512;
const END_BLOCKS = 2;
const OCTAL = 8;
const MILLISECONDS_A_SECOND = 1000;

/** Where the fields of a ustar header start. */
const FIELDS = { name: 0, mode: 100, size: 124, time: 136, checksum: 148, type: 156, magic: 257 };
const LONG_DIGITS = 11;
const CHECKSUM_DIGITS = 6;

function octal(value: number, digits: number): string {
  return `${Math.floor(value).toString(OCTAL).padStart(digits, "0")}\0`;
}

function header(name: string, size: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (offset: number, text: string): void =>
    block.set(new TextEncoder().encode(text), offset);
  put(FIELDS.name, name);
  put(FIELDS.mode, "0000644");
  put(FIELDS.size, octal(size, LONG_DIGITS));
  put(FIELDS.time, octal(Date.now() / MILLISECONDS_A_SECOND, LONG_DIGITS));
  put(FIELDS.checksum, " ".repeat(FIELDS.type - FIELDS.checksum));
  put(FIELDS.type, "0");
  put(FIELDS.magic, "ustar\x0000");
  const checksum = block.reduce((sum, byte) => sum + byte);
  put(FIELDS.checksum, octal(checksum, CHECKSUM_DIGITS));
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
