/** Values that are worked out once, when first wanted. The function that makes one is its key. */
export class Memo {
  private readonly values = new Map<object, unknown>();

  of<Value>(key: object, make: () => Value): Value {
    if (!this.values.has(key)) this.values.set(key, make());
    return this.values.get(key) as Value;
  }
}
