import type { Case, Trainer } from "../../src/judge/trainer.js";

const wordsOf = ({ text = "" }: Case): string[] => text.match(/\w+/g) ?? [];

/** Naive Bayes on words, which is nothing like flipset's own model. `noise` is added to the first class's score. */
export function bayes(gives: "probabilities" | "scores", noise: (seed: number) => number = () => 0): Trainer {
  return ({ rows, labels, classes, seed }) => {
    const bags = classes.map((label) => rows.filter((_, at) => labels[at] === label).flatMap(wordsOf));
    const shift = noise(seed);
    const scoresOf = (each: Case) =>
      bags.map((bag, at) =>
        wordsOf(each).reduce(
          (sum, word) => sum + Math.log((bag.filter((other) => other === word).length + 1) / (bag.length + 50)),
          at === 0 ? shift : 0,
        ),
      );
    const softmax = (scores: number[]) =>
      scores.map((own) => 1 / scores.reduce((sum, s) => sum + Math.exp(s - own), 0));
    return { predict: (cases) => ({ [gives]: cases.map(scoresOf).map(gives === "scores" ? (s) => s : softmax) }) };
  };
}
