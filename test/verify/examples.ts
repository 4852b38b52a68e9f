import { fit } from "../../src/api/fit.js";
import type { Model } from "../../src/model/model.js";
import { seededRandom } from "./random.js";

const WORDS = {
  spam: ["free", "offer", "winner", "cash", "prize"],
  ham: ["meeting", "lunch", "notes", "agenda", "review"],
};

/** Mail with a few wrong labels. Each row has a word of its own, `secretN`, so that a leak can be traced. */
export function mailRows(count = 90, seed = 1) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, (_, row) => {
    const label = row % 3 === 0 ? "spam" : "ham";
    const word = () => WORDS[(label === "spam") === random() < 0.75 ? "spam" : "ham"][Math.floor(random() * 5)];
    const text = `${word()} ${word()} ${word()} secret${row}`;
    return { id: `m${row}`, text, label, author: `writer${Math.floor(row / 2)}` };
  });
}

export const QUERY = "free offer cash";

export function mailModel(options: Parameters<typeof fit>[1] = {}): Promise<Model> {
  return fit(mailRows(), options);
}

/** Ready-made features, one row of numbers each. */
export function matrixModel(rows: number[][], labels: number[], options: Parameters<typeof fit>[1] = {}) {
  const matrix = { shape: [rows.length, rows[0].length], data: rows.flat() };
  return fit(
    labels.map((label) => ({ label })),
    { matrix, ...options },
  );
}
