/** Rents that follow a flat's area and district, with noise. Each agent lists every tenth flat. */
export function flats(count: number, seed: number, prefix = "f") {
  let state = seed * 7919;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return Array.from({ length: count }, (_, row) => {
    const [area, place] = [Math.round(25 + 70 * random()), Math.floor(3 * random())];
    const label = Math.round(300 + 9 * area + 120 * place + 500 * (random() - 0.5));
    return {
      id: `${prefix}${row}`,
      area,
      district: ["north", "harbour", "centre"][place],
      agent: `a${row % 10}`,
      label,
    };
  });
}
