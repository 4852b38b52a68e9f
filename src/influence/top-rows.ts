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
