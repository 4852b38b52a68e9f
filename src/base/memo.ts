/** Values that are worked out once, when first wanted. The function that makes one is its key. */
export class Memo {
  private readonly values = new Map<object, unknown>();

  of<Value>(key: object, make: () => Value): Value {
    if (!this.values.has(key)) this.values.set(key, make());
    return this.values.get(key) as Value;
  }
}

/** Remembers the last few answers. Only finished ones are shared, so one caller's cancelling never fails another. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>();

  constructor(private readonly capacity: number) {}

  async get(key: string, make: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(key) ?? (await make());
    this.set(key, value);
    return value;
  }

  peek(key: string): Value | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: Value): void {
    this.#values.delete(key);
    this.#values.set(key, value);
    const [oldest] = this.#values.keys();
    if (this.#values.size > this.capacity) this.#values.delete(oldest);
  }
}
