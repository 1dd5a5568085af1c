const DAMAGED =
  "this image is damaged or cut off, or is of a kind that the browser cannot open. Try a whole PNG, JPEG or WebP";

const PNG = { start: "\x89PNG", end: "IEND" };
const JPEG = { start: "\xff\xd8", scan: "\xff\xda", end: "\xff\xd9", padding: "\xff\xff" };
const MARKER_BYTES = 2;

function hasAt(bytes: Uint8Array, offset: number, mark: string): boolean {
  for (let i = 0; i < mark.length; i++) if (bytes[offset + i] !== mark.charCodeAt(i)) return false;
  return true;
}

function hasFrom(bytes: Uint8Array, offset: number, mark: string): boolean {
  for (let i = offset; (i = bytes.indexOf(mark.charCodeAt(0), i)) >= 0; i++)
    if (hasAt(bytes, i, mark)) return true;
  return false;
}

/** Where a JPEG's pixels begin. The segments before them may hold a whole thumbnail. */
function firstScan(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer);
  let offset = MARKER_BYTES;
  while (offset + 2 * MARKER_BYTES <= bytes.length && !hasAt(bytes, offset, JPEG.scan)) {
    const startsSegment = hasAt(bytes, offset, "\xff") && !hasAt(bytes, offset, JPEG.padding);
    offset += startsSegment ? MARKER_BYTES + view.getUint16(offset + MARKER_BYTES) : 1;
  }
  return offset;
}

/** Firefox gives the part that it got of a PNG or JPEG, with no error. Cameras put more after the
 * mark of the end, so that need not be last. */
function lacksEnd(bytes: Uint8Array): boolean {
  if (hasAt(bytes, 0, PNG.start)) return !hasFrom(bytes, 0, PNG.end);
  return hasAt(bytes, 0, JPEG.start) && !hasFrom(bytes, firstScan(bytes), JPEG.end);
}

/** Only an image whose pixels are all there. */
export async function decode(file: File): Promise<HTMLImageElement> {
  if (lacksEnd(new Uint8Array(await file.arrayBuffer()))) throw new Error(DAMAGED);
  const image = new Image();
  image.alt = file.name;
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    // An element shows as much as it got, and only a bitmap insists on the rest.
    (await createImageBitmap(image)).close();
    return image;
  } catch {
    throw new Error(DAMAGED);
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
