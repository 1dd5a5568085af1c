/** Objects that C knows by a number, which it takes for a pointer. None has the number 0. */
export class Registry<T> {
  private readonly items: (T | undefined)[] = [undefined];
  private readonly spare: number[] = [];

  add(item: T): number {
    const id = this.spare.pop() ?? this.items.length;
    this.items[id] = item;
    return id;
  }

  get(id: number): T {
    const item = this.items[id];
    if (item === undefined) throw new Error(`there is no object ${id}`);
    return item;
  }

  /** 0 if it is not there. */
  find(item: T): number {
    return Math.max(this.items.indexOf(item), 0);
  }

  remove(id: number): T {
    const item = this.get(id);
    this.items[id] = undefined;
    this.spare.push(id);
    return item;
  }

  all(): T[] {
    return this.items.filter((item) => item !== undefined);
  }
}
