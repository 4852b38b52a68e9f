import type { Floats } from "../linalg/matrix.js";

/** The `count` allowed positions with the highest scores above `floor`, highest first, ties by position. */
export function highest(scores: Floats, allowed: Uint8Array, count: number, floor = 0): number[] {
  let kept: number[] = [];
  let cutoff = floor;
  for (let position = 0; position < scores.length; position++) {
    if (!(scores[position] > cutoff && allowed[position])) continue;
    kept.push(position);
    if (kept.length < 3 * count) continue;
    cutoff = nthHighest(
      kept.map((at) => scores[at]),
      count,
    );
    let ties = count;
    for (const at of kept) if (scores[at] > cutoff) ties--;
    kept = kept.filter((at) => scores[at] > cutoff || (scores[at] === cutoff && ties-- > 0));
  }
  return byScore(kept, scores).slice(0, count);
}

export function byScore(positions: readonly number[], scores: Floats): number[] {
  return positions.toSorted((a, b) => scores[b] - scores[a] || a - b);
}

/** Hoare's selection, counting from 1. It reorders `values`. */
function nthHighest(values: number[], nth: number): number {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const pivot = values[(low + high) >> 1];
    let [left, right] = [low, high];
    while (left <= right) {
      while (values[left] > pivot) left++;
      while (values[right] < pivot) right--;
      if (left > right) break;
      const held = values[left];
      values[left++] = values[right];
      values[right--] = held;
    }
    if (nth - 1 <= right) high = right;
    else if (nth - 1 >= left) low = left;
    else break;
  }
  return values[nth - 1];
}

/** The same order, a batch at a time, for a reader who will probably stop after about `expected`. */
export function* descending(scores: Floats, allowed: Uint8Array, expected: number, floor = 0): Generator<number> {
  for (let [given, count] = [0, Math.ceil(expected)]; ; count *= 4) {
    const top = highest(scores, allowed, count, floor);
    while (given < top.length) yield top[given++];
    if (top.length < count) return;
  }
}
