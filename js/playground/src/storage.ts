// What outlasts a reload, in the browser's IndexedDB.

const DATABASE = "weft-playground";
const VERSION = 1;
const SHELVES = ["runs", "tunings", "drafts"] as const;

export const NOT_KEPT = "the browser's storage is full or turned off, so a reload would lose";

let opening: Promise<IDBDatabase> | undefined;

function open(): Promise<IDBDatabase> {
  return (opening ??= new Promise((resolve, reject) => {
    const request = indexedDB.open(DATABASE, VERSION);
    request.onupgradeneeded = () => SHELVES.map((name) => request.result.createObjectStore(name));
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(new Error(request.error?.message));
  }));
}

/** Blobs are stored and read back with no pass over their bytes on the page's thread. */
export function toBlobs(files: Record<string, BlobPart>): Record<string, Blob> {
  return Object.fromEntries(Object.entries(files).map(([name, part]) => [name, new Blob([part])]));
}

/** Values by key. Storage that cannot be read is empty, and a write to it fails. */
export class Shelf<T> {
  constructor(private readonly name: (typeof SHELVES)[number]) {}

  async all(): Promise<T[]> {
    return (await this.#transact("readonly", (store) => store.getAll()).catch(() => [])) as T[];
  }

  async get(key: string): Promise<T | undefined> {
    const reading = this.#transact("readonly", (store) => store.get(key));
    return (await reading.catch(() => undefined)) as T | undefined;
  }

  /** The value of `replacedKey` goes only if the new one is stored. */
  async put(key: string, value: T, replacedKey = key): Promise<void> {
    await this.#transact("readwrite", (store) => {
      store.delete(replacedKey);
      return store.put(value, key);
    });
  }

  async delete(key: string): Promise<void> {
    await this.#transact("readwrite", (store) => store.delete(key));
  }

  async #transact(
    mode: IDBTransactionMode,
    ask: (store: IDBObjectStore) => { readonly result: unknown },
  ): Promise<unknown> {
    const transaction = (await open()).transaction(this.name, mode);
    return await new Promise((resolve, reject) => {
      try {
        const request = ask(transaction.objectStore(this.name));
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = () => reject(new Error(transaction.error?.message));
      } catch (error) {
        transaction.abort();
        throw error;
      }
    });
  }
}
