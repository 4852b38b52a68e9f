export type FeatureKind = "counts" | "tfidf" | "table" | "vectors" | "transformer";

/**
 * On the training rows, each counted by its weight. Over more than two classes, `f1` and `auc` are means. A
 * regression has NaN for those three, and the last two instead.
 */
export interface Metrics {
  readonly accuracy: number;
  readonly f1: number;
  readonly auc: number;
  readonly r2?: number;
  /** The root of the mean squared error, in the label's units. */
  readonly rmse?: number;
}

/** How far the retrained model is from the deployed one. Gaps are in probability, over the training rows. */
export interface DeployedDistance {
  /** ‖retrained − deployed‖ / ‖retrained‖, over the coefficients and the intercept. */
  readonly relativeDistance: number;
  readonly largestCoefficientGap: number;
  readonly largestProbabilityGap: number;
  readonly meanProbabilityGap: number;
  /** Training rows that the two decide differently. */
  readonly disagreements: number;
}

/** What `fit` took from the table, and how well the model fits it. */
export interface ModelSummary {
  readonly rows: number;
  readonly columns: {
    readonly label: string;
    readonly id?: string;
    readonly text?: string;
    readonly weight?: string;
    /** The columns that the features are made from. */
    readonly features: readonly string[];
    /** Kept with the rows, but not used in training. */
    readonly unused: readonly string[];
  };
  readonly classes: {
    readonly negative: { readonly label: string; readonly rows: number };
    readonly positive: { readonly label: string; readonly rows: number };
    /** Only where there are more than two. `negative` and `positive` are then just the first two of these. */
    readonly all?: readonly { readonly label: string; readonly rows: number }[];
  };
  readonly features: { readonly kind: FeatureKind | "matrix"; readonly count: number; readonly sparse: boolean };
  readonly settings: {
    readonly l2: number;
    /** For a regression, the pass mark, or NaN if it has none. */
    readonly threshold: number;
    /** "fixed" is a deployed model's own weights. */
    readonly classWeight: "none" | "balanced" | "fixed";
    /** In the order of the model's classes. */
    readonly classWeights: readonly [number, number] & readonly number[];
    readonly penalizeIntercept: boolean;
    /** The built-in model of more than two classes, where the likeliest wins and the threshold has no use. */
    readonly softmax?: true;
    /** The label is a number. The classes are "below" and "above" the threshold, and count no rows if there is none. */
    readonly regression?: true;
    /** The user's trainer makes the model. Of the settings above, only the threshold then applies. */
    readonly trainer?: true;
  };
  readonly metrics: Metrics;
  /** How the file and its columns were read: short phrases for a person. */
  readonly notes: readonly string[];
  readonly deployed?: DeployedDistance;
  readonly trainer?: {
    readonly gives: "probabilities" | "scores" | "values";
    /** Whether the same rows gave the same answers twice. */
    readonly repeatable: boolean;
    /** Whether like rows gave like models under any seed. If not, a flip must hold in reruns. Older files lack both. */
    readonly smooth?: boolean;
    /** The standard deviation, between trainings, of a borderline case's log odds or score. */
    readonly noise?: number;
  };
}
