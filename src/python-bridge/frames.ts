// What Python sends: a message's length in four bytes, the message as JSON, and then the raw bytes of its arrays.

const ARRAY_TYPES = { float32: Float32Array, int32: Int32Array };

export type Arrays = Record<string, Float32Array | Int32Array>;

interface Envelope<Message> {
  message: Message;
  arrays: [name: string, type: keyof typeof ARRAY_TYPES, length: number][];
}

/** Each message with its arrays, until the input ends. */
export async function* readFrames<Message>(input: AsyncIterable<Uint8Array>): AsyncGenerator<[Message, Arrays]> {
  const chunks = input[Symbol.asyncIterator]();
  let rest: Uint8Array = new Uint8Array();
  const fill = async ({ buffer }: ArrayBufferView): Promise<boolean> => {
    const bytes = new Uint8Array(buffer);
    for (let at = 0; at < bytes.length; ) {
      if (rest.length === 0) {
        const next = await chunks.next();
        if (next.done) return false;
        rest = next.value;
      }
      const part = rest.subarray(0, bytes.length - at);
      bytes.set(part, at);
      at += part.length;
      rest = rest.subarray(part.length);
    }
    return true;
  };

  for (const size = new Uint32Array(1); await fill(size); ) {
    const json = new Uint8Array(size[0]);
    if (!(await fill(json))) return;
    const envelope: Envelope<Message> = JSON.parse(new TextDecoder().decode(json));
    const arrays: Arrays = {};
    for (const [name, type, length] of envelope.arrays) {
      arrays[name] = new ARRAY_TYPES[type](length);
      if (!(await fill(arrays[name]))) return;
    }
    yield [envelope.message, arrays];
  }
}
