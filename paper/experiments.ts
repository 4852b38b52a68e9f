// The experiments that there are, and the part of them that one run is asked for.
import type { Method } from "#src/record/record.js";

/** In the paper's order. */
export const SETS = ["sst2", "essays", "emotion", "hate", "tweets"] as const;
export const FEATURES = ["counts", "vectors", "bert"] as const;
export const METHODS = ["greedy", "iterative", "search"] as const satisfies readonly Method[];
export const PARTS = ["tables", "examples", "attribution"] as const;

export type SetName = (typeof SETS)[number];
type Features = (typeof FEATURES)[number];
type Part = (typeof PARTS)[number];

/** One data set under one kind of features: one model. */
export interface Task {
  readonly set: SetName;
  readonly features: Features;
}

/** First rows of the test sets: of all, of one set, or for Figure A.1. The most specific wins. */
export type Limits = Partial<Record<SetName | "attribution" | "all", number>>;

export const TASKS: readonly Task[] = SETS.flatMap((set) => FEATURES.map((features) => ({ set, features })));
export const ATTRIBUTION_SET: SetName = "sst2";

export const nameOf = ({ set, features }: Task) => `${set}-${features}`;

export function modelSettingsOf({ set, features }: Task): { l2: number; threshold: number } {
  const strong = features === "bert" || (features === "vectors" && (set === "emotion" || set === "hate"));
  return { l2: strong ? 10 : 1, threshold: set === "hate" ? 0.25 : 0.5 };
}

/** What one run is asked to do, under the names of the command's flags. */
export interface Job {
  readonly dataDir: string;
  readonly output: string;
  readonly sets: readonly SetName[];
  readonly features: readonly Features[];
  readonly methods: readonly Method[];
  readonly parts: readonly Part[];
  readonly attributionFeatures: readonly Features[];
  readonly limit: Limits;
  readonly essayTokens: number;
  readonly vectors?: string;
  readonly encoder?: string;
  readonly jobs?: number;
}

export const DEFAULTS = {
  sets: SETS,
  features: FEATURES,
  methods: METHODS,
  parts: PARTS,
  attributionFeatures: ["vectors"],
  limit: {},
  essayTokens: 128,
} as const satisfies Partial<Job>;
