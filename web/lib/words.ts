export function number(value: number): string {
  return value.toLocaleString("en-US");
}

/** Sets land just past the threshold, so this adds digits until the side it is on shows. */
export function percent(probability: number, threshold?: number): string {
  for (let digits = 0; digits <= 6; digits++) {
    const shown = (100 * probability).toFixed(digits);
    const rounded = Number(shown);
    if (rounded === 0 || rounded === 100) {
      const nearThreshold = threshold !== undefined && Math.abs(100 * threshold - rounded) < 0.1;
      if (digits > 0 && !nearThreshold) return rounded === 0 ? "under 0.1%" : "over 99.9%";
    } else if (threshold === undefined || shown !== (100 * threshold).toFixed(digits)) return `${shown}%`;
  }
  const shown = `${Number((100 * probability).toFixed(6))}%`;
  if (threshold === undefined || probability === threshold) return shown;
  return `just ${probability > threshold ? "over" : "under"} ${shown}`;
}

export function exactPercent(probability: number): string {
  return `${Number((100 * probability).toPrecision(4))}%`;
}

/** The size of a change of probability, in percentage points. */
export function points(change: number): string {
  const size = 100 * Math.abs(change);
  return size < 0.01 ? "under 0.01 points" : `${size.toFixed(size < 0.1 ? 2 : 1)} points`;
}
