/** MurmurHash3's finaliser: every input bit reaches every output bit. */
function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

const absorb = (state: number, word: number): number => scramble((state + 0x9e3779b9) ^ scramble(word));
const stateOf = (seed: number): number => absorb(absorb(0, seed % 2 ** 32), Math.floor(seed / 2 ** 32));

/** Uniform in [0, 1), and the same on every machine. */
export function randomScores(seed: number, rows: number): Float64Array {
  const state = stateOf(seed);
  return new Float64Array(rows).map((_, row) => absorb(state, row) / 2 ** 32);
}

/** A seed of its own for each name. */
export function seedFor(seed: number, name: string): number {
  return [...name].reduce((state, character) => absorb(state, character.codePointAt(0) ?? 0), stateOf(seed));
}
