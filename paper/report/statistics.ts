export function mean(values: readonly number[]): number | null {
  return values.length === 0 ? null : values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Of values in rising order, interpolated as NumPy does. */
export function quantile(sorted: readonly number[], share: number): number {
  const position = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (position % 1) * (above - below);
}

/** Equal values share the mean of their ranks. The ranks are centred on 0. */
function centredRanks(values: readonly number[]): number[] {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const ranks = new Array<number>(values.length);
  for (let start = 0, end = 1; start < order.length; start = end++) {
    while (end < order.length && values[order[end]] === values[order[start]]) end++;
    for (let at = start; at < end; at++) ranks[order[at]] = (start + end - order.length) / 2;
  }
  return ranks;
}

/** Spearman's rank correlation. Null if either side never varies. */
export function spearman(xs: readonly number[], ys: readonly number[]): number | null {
  const [a, b] = [centredRanks(xs), centredRanks(ys)];
  const dot = (left: number[], right: number[]) => left.reduce((sum, value, at) => sum + value * right[at], 0);
  const spread = Math.sqrt(dot(a, a) * dot(b, b));
  return spread === 0 ? null : dot(a, b) / spread;
}
