// Scores are ranked as float32. Widened to float64, each leaves 29 low bits free to carry its position,
// so the built-in numeric sort and a plain selection order both at once, with ties by position.
import type { Floats } from "../linalg/matrix.js";

const POSITION_BITS = 2 ** 29 - 1;

/** Of the first `length` values, brings the highest `count` to the front with their lowest last, by Hoare's selection. */
export function selectHighest(values: Float64Array, length: number, count: number): void {
  for (let low = 0, high = length - 1; low < high; ) {
    const pivot = values[count - 1];
    let [left, right] = [low, high];
    while (left <= right) {
      while (values[left] > pivot) left++;
      while (values[right] < pivot) right--;
      if (left > right) break;
      const held = values[left];
      values[left++] = values[right];
      values[right--] = held;
    }
    if (right < count - 1) low = left;
    if (count - 1 < left) high = right;
  }
}

class Keys {
  readonly values: Float64Array;
  private readonly words: Uint32Array;
  length = 0;

  constructor(capacity: number) {
    this.values = new Float64Array(capacity);
    this.words = new Uint32Array(this.values.buffer);
  }

  push(score: number, position: number): void {
    const rounded = Math.fround(Math.min(Math.max(score, -3e38), 3e38)) || 0;
    this.values[this.length] = rounded;
    this.words[2 * this.length++] |= rounded < 0 ? position : POSITION_BITS - position;
  }

  /** Drops all but the highest `count`. Returns the lowest score kept. */
  keepHighest(count: number): number {
    const { values } = this;
    selectHighest(values, this.length, count);
    this.length = count;
    const position = this.words[2 * count - 2] & POSITION_BITS;
    this.words[2 * count - 2] ^= position;
    const lowest = values[count - 1];
    this.words[2 * count - 2] |= position;
    return lowest;
  }

  positionsFromHighest(): number[] {
    this.values.subarray(0, this.length).sort();
    const positions: number[] = [];
    for (let at = this.length - 1; at >= 0; at--) {
      const bits = this.words[2 * at] & POSITION_BITS;
      positions.push(this.values[at] < 0 ? bits : POSITION_BITS - bits);
    }
    return positions;
  }
}

/** The `count` allowed positions with the highest scores above `floor`, highest first. */
export function highest(scores: Floats, allowed: Uint8Array, count: number, floor = 0): number[] {
  if (count < 1) return [];
  const capacity = Math.min(2 * count + 32, scores.length + 1);
  const keys = new Keys(capacity);
  let cutoff = floor;
  for (let position = 0; position < scores.length; position++) {
    if (!(scores[position] > cutoff && allowed[position])) continue;
    keys.push(scores[position], position);
    if (keys.length === capacity) cutoff = keys.keepHighest(count);
  }
  if (keys.length > count) keys.keepHighest(count);
  return keys.positionsFromHighest();
}

export function byScore(positions: readonly number[], scores: Floats): number[] {
  const keys = new Keys(positions.length);
  for (const position of positions) keys.push(scores[position], position);
  return keys.positionsFromHighest();
}

/** The same order as `highest`, a batch at a time, for a reader who will probably stop after about `expected`. */
export function* descending(scores: Floats, allowed: Uint8Array, expected: number): Generator<number> {
  for (let [given, count] = [0, Math.ceil(expected)]; ; count *= 6) {
    const top = highest(scores, allowed, count);
    while (given < top.length) yield top[given++];
    if (top.length < count) return;
  }
}

/**
 * The `count` rows with the highest keys, highest first and ties by position. Unlike the search's
 * float32 selection it compares whole float64 values, since a listing prints them.
 */
export function topRows(
  keys: Float64Array,
  count: number,
  among: readonly number[] = Array.from(keys.keys()),
): number[] {
  const ascending = new Float64Array(among.length).map((_, at) => keys[among[at]]).sort();
  const cutoff = ascending[Math.max(0, among.length - count)];
  return among
    .filter((row) => keys[row] >= cutoff)
    .sort((a, b) => keys[b] - keys[a] || a - b)
    .slice(0, count);
}
