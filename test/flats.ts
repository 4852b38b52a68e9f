import { seededRandom } from "./verify/random.js";

const WORDS = ["cosy", "bright", "quiet", "new", "balcony", "garden", "view", "lift"];

/** Rents that follow a flat's area, district and listing, with noise. Each agent lists every tenth flat. */
export function flats(count: number, seed: number, prefix = "f") {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(limit * random());
  return Array.from({ length: count }, (_, row) => {
    const [area, place, words] = [25 + below(70), below(3), [below(8), below(8), below(8)]];
    return {
      id: `${prefix}${row}`,
      area,
      district: ["north", "harbour", "centre"][place],
      listing: words.map((word) => WORDS[word]).join(" "),
      agent: `a${row % 10}`,
      label: words.reduce((rent, word) => rent + 15 * word, 9 * area + 120 * place - 100 + below(500)),
    };
  });
}
