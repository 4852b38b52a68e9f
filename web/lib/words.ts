export function exactPercent(probability: number): string {
  return `${Number((100 * probability).toPrecision(4))}%`;
}

/** The size of a change of probability, in percentage points. */
export function points(change: number): string {
  const size = 100 * Math.abs(change);
  return size < 0.01 ? "under 0.01 points" : `${size.toFixed(size < 0.1 ? 2 : 1)} points`;
}
