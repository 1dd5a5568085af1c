// Walking the arguments of a call.

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Copies arrays and plain objects. Where `replace` gives a value for one of them, or for anything
 * in them, that takes its place. */
export function mapDeep(value: unknown, replace: (value: unknown) => unknown): unknown {
  const replaced = replace(value);
  if (replaced !== undefined) return replaced;
  if (Array.isArray(value)) return value.map((inner) => mapDeep(inner, replace));
  if (!isPlainObject(value)) return value;
  const copy = { ...value };
  for (const key of Object.keys(copy)) copy[key] = mapDeep(copy[key], replace);
  return copy;
}

/** Shows `visit` all that is in arrays and plain objects, and is neither. */
export function forEachDeep(value: unknown, visit: (value: unknown) => void): void {
  if (Array.isArray(value)) for (const inner of value) forEachDeep(inner, visit);
  else if (isPlainObject(value)) for (const key in value) forEachDeep(value[key], visit);
  else visit(value);
}

/** Whether `value` is a marker, a plain object with this key. The keys start with "$". */
export function isMarker<Key extends `$${string}`>(
  value: unknown,
  key: Key,
): value is Record<Key, unknown> {
  return isPlainObject(value) && key in value;
}

function isImageBitmap(value: unknown): value is ImageBitmap {
  return typeof ImageBitmap !== "undefined" && value instanceof ImageBitmap;
}

/** What can move to another thread with no copy. Its present owner loses it. */
export function transferablesIn(value: unknown): Transferable[] {
  const found = new Set<Transferable>();
  forEachDeep(value, (inner) => {
    if (ArrayBuffer.isView(inner) && inner.byteLength > 0) found.add(inner.buffer);
    else if (isImageBitmap(inner)) found.add(inner);
  });
  return [...found];
}
