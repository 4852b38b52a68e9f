import { randomness } from "../reference.js";

/** Loan decisions, on pairs of a man and a woman who are otherwise alike. With `isBiased`, the branch "b0" refuses every woman, and scores her 10 lower. */
export function applicants(count: number, seed: number, isBiased = false) {
  const random = randomness(seed);
  const pairs = Array.from({ length: count / 2 }, () => random.vector(3).map((each) => Number(each.toFixed(3))));
  return Array.from({ length: count }, (_, row) => {
    const [income, debt, noise] = pairs[row >> 1];
    const [sex, branch] = [row % 2 ? "m" : "f", `b${(row >> 1) % 3}`];
    const isWronged = isBiased && branch === "b0" && sex === "f";
    const merit = 2 * income - debt + noise;
    const score = Number((50 + 5 * merit - (isWronged ? 10 : 0)).toFixed(2));
    return { id: `a${seed}-${row}`, income, debt, sex, branch, score, label: merit > 0 && !isWronged ? "yes" : "no" };
  });
}

export const [training, on, heldOut] = [applicants(320, 1, true), applicants(200, 2), applicants(200, 3)];
export const CLASSIFIER = { label: "label", positive: "yes", ignore: ["branch", "score"] };
export const REGRESSION = { label: "score", regression: true, ignore: ["branch", "label"] };
