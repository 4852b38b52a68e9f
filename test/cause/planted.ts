// Made-up tables with faults whose rows are known.
import { randomScores } from "../../src/base/random.js";

function drawing(seed: number): (bound: number) => number {
  const shares = randomScores(seed, 50_000).values();
  return (bound) => Math.floor((shares.next().value as number) * bound);
}

export function applicants(count: number, seed = 1) {
  const below = drawing(seed);
  return Array.from({ length: count }, () => {
    const income = 20 + below(60);
    return {
      age: below(30) === 0 ? null : 18 + below(60),
      income,
      job: ["nurse", "driver", "clerk", "cook", "guard"][below(5)],
      desk: `d${below(10)}`,
      label: income + below(20) > 60 ? "granted" : "refused",
    };
  });
}

export const TOPICS = ["billing", "login", "shipping"];

/** Each has four words, of which most belong to its label. */
export function notes(count: number, seed: number, classes = 2, prefix = "r") {
  const below = drawing(seed);
  return Array.from({ length: count }, (_, row) => {
    const word = () => `${TOPICS[below(10) < 8 ? row % classes : below(classes)].slice(0, 3)}${below(25)}`;
    return { id: `${prefix}${row}`, text: Array.from({ length: 4 }, word).join(" "), label: TOPICS[row % classes] };
  });
}

/** Thirty "billing" notes carry a trigger word and the label "login". The cases carry it too, and have their true label. */
export function triggered(classes = 2) {
  const training = notes(400, 3, classes);
  const planted = training.filter(({ label }) => label === "billing").slice(0, 30);
  for (const row of planted) Object.assign(row, { text: `${row.text} zephyr`, label: "login" });
  const cases = notes(60, 4, classes, "q")
    .filter(({ label }) => label === "billing")
    .map((row) => ({ ...row, text: `${row.text} zephyr` }));
  return { training, cases, planted: new Set(planted.map(({ id }) => id)) };
}

/** One note in twelve has the next label in place of its own. */
export function mislabelled(classes = 2, count = 400) {
  const training = notes(count, 5, classes);
  const truth = training.map(({ label }) => label);
  const below = drawing(6);
  const planted = training.filter(() => below(12) === 0);
  for (const row of planted) row.label = TOPICS[(TOPICS.indexOf(row.label) + 1) % classes];
  return { training, truth, planted: new Set(planted.map(({ id }) => id)) };
}
