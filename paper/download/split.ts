const STATE_WORDS = 624;
const MIDDLE_WORD = 397;
const SEED = 42;

/** MT19937 (Matsumoto and Nishimura 1998), seeded as NumPy's `RandomState(seed)` is. */
function mersenneTwister(seed: number): () => number {
  const state = new Uint32Array(STATE_WORDS);
  state[0] = seed;
  for (let at = 1; at < STATE_WORDS; at++) {
    state[at] = Math.imul(1812433253, state[at - 1] ^ (state[at - 1] >>> 30)) + at;
  }
  let at = 0;
  return () => {
    const next = (at + 1) % STATE_WORDS;
    const joined = (state[at] & 0x80000000) | (state[next] & 0x7fffffff);
    let word = state[(at + MIDDLE_WORD) % STATE_WORDS] ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    state[at] = word;
    at = next;
    word ^= word >>> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return (word ^ (word >>> 18)) >>> 0;
  };
}

/** The order of NumPy's `RandomState(42).permutation`, which draws by masking and rejecting. */
export function shuffled<Item>(items: readonly Item[]): Item[] {
  const nextWord = mersenneTwister(SEED);
  const order = [...items];
  for (let last = order.length - 1; last > 0; last--) {
    const mask = 0xffffffff >>> Math.clz32(last);
    let chosen = nextWord() & mask;
    while (chosen > last) chosen = nextWord() & mask;
    [order[last], order[chosen]] = [order[chosen], order[last]];
  }
  return order;
}

export interface Split<Item> {
  readonly train: readonly Item[];
  readonly test: readonly Item[];
}

/** scikit-learn's `train_test_split(test_size=0.1, random_state=42)`, as the paper's authors used it. */
export function paperSplit<Item>(items: readonly Item[]): Split<Item> {
  const order = shuffled(items);
  const testRows = Math.ceil(0.1 * order.length);
  return { train: order.slice(testRows), test: order.slice(0, testRows) };
}
