// The memory of one WebAssembly instance, and its table of functions.
import { WeftError } from "../error.js";
import type { CType, Signature } from "./c-types.js";

export type RawFunction = (...args: number[]) => number;

interface Allocator {
  memory: WebAssembly.Memory;
  calloc(count: number, size: number): number;
  free(address: number): void;
}

/** The linker's own entries lie below this, and JavaScript's callbacks above. */
const LINKED_FUNCTIONS = 4096;
const ADDRESS_SPACE = 2 ** 32;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const adapters = new Map<string, WebAssembly.Module>();

const VALUE_TYPES = { i32: 0x7f, i64: 0x7e, u64: 0x7e, f32: 0x7d, f64: 0x7c };

function valueTypes(types: CType[]): number[] {
  const names = types
    .filter(({ kind }) => kind !== "void")
    .map((type) => ("scalar" in type ? type.scalar : ""));
  return names.map(
    (name) => VALUE_TYPES[name in VALUE_TYPES ? (name as keyof typeof VALUE_TYPES) : "i32"],
  );
}

/** A table holds only WebAssembly's functions. This module makes one of a JavaScript function, by
 * importing it and exporting it again. */
function adapter({ members, result }: Signature): WebAssembly.Module {
  const sized = (...bytes: number[]): number[] => [bytes.length, ...bytes];
  const type = [
    ...sized(...valueTypes(members.map((m) => m.type))),
    ...sized(...valueTypes([result])),
  ];
  const key = type.join();
  let module = adapters.get(key);
  if (!module) {
    const header = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
    const [types, imports, exports, functionType] = [1, 2, 7, 0x60];
    const name = sized("f".charCodeAt(0));
    const sections = [
      [types, ...sized(1, functionType, ...type)],
      [imports, ...sized(1, ...name, ...name, 0, 0)],
      [exports, ...sized(1, ...name, 0, 0)],
    ];
    module = new WebAssembly.Module(new Uint8Array([...header, ...sections.flat()]));
    adapters.set(key, module);
  }
  return module;
}

export class Heap {
  readonly table = new WebAssembly.Table({ element: "anyfunc", initial: LINKED_FUNCTIONS });
  private readonly spareSlots: number[] = [];
  private allocator!: Allocator;
  private octets = new Uint8Array(0);
  private data = new DataView(this.octets.buffer);

  attach(exports: WebAssembly.Exports): void {
    this.allocator = exports as unknown as Allocator;
  }

  /** Growing the memory empties the views of it, so hold none across a call into C. */
  private refresh(): void {
    if (this.octets.length > 0) return;
    this.octets = new Uint8Array(this.allocator.memory.buffer);
    this.data = new DataView(this.allocator.memory.buffer);
  }

  get view(): DataView<ArrayBuffer> {
    this.refresh();
    return this.data;
  }

  bytes(address: number, size: number): Uint8Array<ArrayBuffer> {
    this.refresh();
    return this.octets.subarray(address, address + size);
  }

  word(address: number): number {
    return this.view.getUint32(address, true);
  }

  setWord(address: number, value: number): void {
    this.view.setUint32(address, value, true);
  }

  /** With no size, the string ends at a NUL. */
  string(address: number, size?: number): string {
    this.refresh();
    return decoder.decode(this.bytes(address, size ?? this.octets.indexOf(0, address) - address));
  }

  /** Gives zeros. */
  allocate(size: number): number {
    const address = size < ADDRESS_SPACE ? this.allocator.calloc(Math.max(size, 1), 1) >>> 0 : 0;
    if (address === 0) {
      throw new WeftError("memory", `WebAssembly's memory has no room for ${size} more bytes`);
    }
    return address;
  }

  free(address: number): void {
    this.allocator.free(address);
  }

  /** Gives a C function pointer, whose pointers and sizes arrive as unsigned numbers. */
  addFunction(body: RawFunction, signature: Signature): number {
    const isNumber = signature.members.map(
      ({ type }) => type.kind === "number" && type.scalar !== "u32",
    );
    const f = (...args: (number | bigint)[]): number =>
      body(...args.map((value, i) => (isNumber[i] ? Number(value) : Number(value) >>> 0)));
    const { exports } = new WebAssembly.Instance(adapter(signature), { f: { f } });
    const slot = this.spareSlots.pop() ?? this.table.grow(1);
    this.table.set(slot, exports.f);
    return slot;
  }

  removeFunction(slot: number): void {
    this.table.set(slot, null);
    this.spareSlots.push(slot);
  }

  functionAt(slot: number): RawFunction {
    return this.table.get(slot) as RawFunction;
  }
}

/** Memory and function pointers that are given back together. */
export class Scope {
  private readonly addresses: number[] = [];
  private readonly slots: number[] = [];

  constructor(private readonly heap: Heap) {}

  allocate(size: number): number {
    const address = this.heap.allocate(size);
    this.addresses.push(address);
    return address;
  }

  /** A copy, with a NUL after it. */
  copy(bytes: Uint8Array): number {
    const address = this.allocate(bytes.length + 1);
    this.heap.bytes(address, bytes.length).set(bytes);
    return address;
  }

  addFunction(body: RawFunction, signature: Signature): number {
    const slot = this.heap.addFunction(body, signature);
    this.slots.push(slot);
    return slot;
  }

  release(): void {
    for (const address of this.addresses.splice(0)) this.heap.free(address);
    for (const slot of this.slots.splice(0)) this.heap.removeFunction(slot);
  }
}
