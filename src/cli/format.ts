/** A share, never rounded to all or none unless it is. */
export function percent(share: number): string {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(share * 100).toFixed(1).replace(/\.0$/, "")}%`;
}

/** With as many decimals as it takes to tell it from 0, 1 and the threshold: sets land just past the threshold. */
export function probability(value: number, threshold = 0.5): string {
  if (value < 1e-6) return "<0.000001";
  if (value > 1 - 1e-6) return ">0.999999";
  for (let decimals = 3; decimals < 12 && value !== threshold; decimals++) {
    const text = value.toFixed(decimals);
    if (Number(text) > 0 && Number(text) < 1 && text !== threshold.toFixed(decimals)) return text;
  }
  return String(value);
}

/** To four significant digits, without trailing zeros. */
export function short(value: number): string {
  return String(Number(value.toPrecision(4)));
}

export function duration(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}
