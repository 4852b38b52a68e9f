// What Yang, Jain and Wallace (2023) report. Their "BoW" is the mean of word vectors; they did not try word counts.
import type { SetName, Task } from "./experiments.js";

export const CITATION =
  "Yang, Jain and Wallace (2023), “How Many and Which Training Points Would Need to be Removed to Flip this Prediction?”";

/** Section 2: Algorithm 2's mean over all experiments. */
export const MEAN_PASSES = 2.3;

/** Table A1. */
export const PAPER_SETS: Record<SetName, { trainRows: number; testRows: number; positiveShare: number }> = {
  sst2: { trainRows: 6920, testRows: 872, positiveShare: 0.52 },
  essays: { trainRows: 11678, testRows: 1298, positiveShare: 0.1 },
  emotion: { trainRows: 9025, testRows: 1003, positiveShare: 0.53 },
  hate: { trainRows: 9632, testRows: 1071, positiveShare: 0.11 },
  tweets: { trainRows: 18000, testRows: 1000, positiveShare: 0.5 },
};

type Algorithm = readonly [meanK: number, foundPercent: number, flippedPercent: number, seconds: number];
type Line = readonly [metrics: readonly [accuracy: number, f1: number, auc: number], one: Algorithm, two: Algorithm];

/** Table A2; then Algorithm 1 from Tables 1, A3 and A4; then Algorithm 2 from Tables 1, 2 and A4. */
// biome-ignore format: a table
const LINES: Record<SetName, Record<"vectors" | "bert", Line>> = {
  sst2: {
    vectors: [[0.79, 0.80, 0.88], [247, 78, 78,   5], [151, 78, 78,  239]],
    bert:    [[0.82, 0.83, 0.91], [484, 79, 76,   3], [303, 79, 72,  604]],
  },
  essays: {
    vectors: [[0.97, 0.80, 0.99], [352, 12, 12, 155], [134, 12, 11,  257]],
    bert:    [[0.97, 0.84, 0.99], [484,  9,  9, 161], [135,  9,  8,  288]],
  },
  emotion: {
    vectors: [[0.77, 0.79, 0.86], [500, 91, 91,   5], [345, 91, 91,  534]],
    bert:    [[0.80, 0.82, 0.88], [524, 83, 78,  19], [327, 83, 71,  761]],
  },
  hate: {
    vectors: [[0.87, 0.40, 0.81], [808, 67, 65,  40], [415, 67, 60,  444]],
    bert:    [[0.89, 0.63, 0.88], [546, 53, 49,  52], [239, 53, 44,  522]],
  },
  tweets: {
    vectors: [[0.70, 0.70, 0.75], [345, 99, 98,  11], [177, 99, 91, 1529]],
    bert:    [[0.75, 0.76, 0.84], [858, 90, 73,   8], [569, 90, 68, 2203]],
  },
};

export function paperFigures({ set, features }: Task) {
  if (features === "counts") return undefined;
  const [[accuracy, f1, auc], one, two] = LINES[set][features];
  const named = ([meanK, found, flipped, seconds]: Algorithm) => ({
    meanK,
    found: found / 100,
    flipped: flipped / 100,
    seconds,
  });
  return { accuracy, f1, auc, greedy: named(one), iterative: named(two) };
}

export interface PaperExample {
  readonly title: string;
  /** How the test row begins. */
  readonly text: string;
  readonly label: string;
  readonly claim: string;
  /** The one training row of the paper's set: its label, and phrases that it holds. */
  readonly named: {
    readonly label: string;
    readonly phrases: readonly string[];
    readonly rule: string;
    readonly isQuoted: boolean;
  };
}

/** Section 4 and Appendix A.3. */
export const PAPER_EXAMPLES: Partial<Record<SetName, PaperExample>> = {
  sst2: {
    title: "The film review",
    text: "Manages to transcend the sex drugs and show tunes plot into something far richer",
    label: "1",
    claim:
      "In the paper the model wrongly predicts 0, and Algorithm 2 flips that by removing one negative review, " +
      "“An overstylized pureed melange of sex psychology drugs and philosophy”. The paper does not name the features.",
    named: {
      label: "0",
      phrases: ["An overstylized pureed melange of sex psychology drugs and philosophy"],
      isQuoted: true,
      rule: "“Paper's row” says whether that review is in the set.",
    },
  },
  essays: {
    title: "The cyclist essay",
    text: "The cyclist in this essay was a very brave man",
    label: "1",
    claim:
      "In the paper the BERT model wrongly predicts 0, and Algorithm 2 flips that by removing one essay " +
      "labelled 0, about the mood of a memoir.",
    named: {
      label: "0",
      phrases: ["mood", "memoir"],
      isQuoted: false,
      rule:
        "The paper does not quote that essay, so “Paper's row” says “perhaps” if the set holds one " +
        "labelled 0 with the words “mood” and “memoir”.",
    },
  },
};
