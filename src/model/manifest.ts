import { blockDigests, hashOfJson, type NumberArray, portableSha256, typeName } from "../base/hash.js";
import type { Recipe } from "../features/recipe.js";
import { isSparse, type Matrix } from "../linalg/matrix.js";
import type { Classes, Labels } from "../table/labels.js";
import type { TableLayout } from "../table/layout.js";
import type { Metrics, ModelSummary } from "./summary.js";

/** A built-in model of two classes is format 1, any other classifier format 2, and a regression format 3. */
export const NEWEST_FORMAT = 3;

/** Everything in a model that is not an array. docs/reference/formats.md describes each field. */
export interface Manifest {
  readonly format: 1 | 2 | 3;
  /** Of what the model was trained from. Equal on every machine, and whatever kind of file the rows came in. */
  readonly hash: string;
  /** Of everything, coefficients included. */
  readonly checksum: string;
  readonly shape: readonly [number, number];
  readonly classes: Classes;
  readonly settings: Omit<ModelSummary["settings"], "threshold"> & { readonly threshold: number | null };
  readonly columns: readonly string[];
  readonly roles: { readonly label: string; readonly id?: string; readonly text?: string; readonly weight?: string };
  readonly recipe: Recipe;
  readonly summary: Pick<ModelSummary, "notes" | "deployed" | "trainer"> & {
    readonly metrics: Partial<Metrics>;
    readonly layout?: TableLayout;
    /** A query's categories are matched by the rule that merged the training rows'. Older models take them as written. */
    readonly matchesSpellings?: true;
    /** The threshold is the one with the best F1, so a second `fit` would choose it again. Older models do not say. */
    readonly tunedThreshold?: true;
  };
  readonly warnings: readonly string[];
}

/** Named as in the model file. */
export type Arrays = {
  readonly data: Float32Array | Float64Array;
  readonly indices?: Int32Array;
  readonly indptr?: Int32Array;
  readonly labels: Labels["labels"] | Float64Array;
  readonly weights: Float64Array;
  readonly ids: Uint8Array;
  readonly id_lengths: Int32Array;
  readonly cells: Uint8Array;
  readonly cell_lengths: Int32Array;
  readonly cell_types: Uint8Array;
  /** A trainer's model has none. A regression's are in its label's units. */
  readonly coefficients?: Float64Array;
  /** What the trainer said of a few training rows, by which a later run can tell whether it repeats itself. */
  readonly probe?: Float64Array;
  readonly deployed_coefficients?: Float64Array;
  /** The training file, gzipped, for corrected tables. */
  readonly original?: Uint8Array;
};

// Coefficients may differ between machines, and a cell's type between a CSV file and its JSON twin.
const OUTSIDE_HASH = new Set(["coefficients", "deployed_coefficients", "cell_types", "probe"]);

export function arrayEntries(arrays: Arrays): [string, NumberArray][] {
  return Object.entries(arrays).filter(([, data]) => data !== undefined);
}

/** Completes a manifest. */
export async function withHashes(
  description: Omit<Manifest, "hash" | "checksum">,
  arrays: Arrays,
  sha256 = portableSha256,
): Promise<Manifest> {
  const digests = await Promise.all(
    // In neither hash, so that a reader that does not know it can ignore it. It is checked against the cells when used.
    arrayEntries({ ...arrays, original: undefined }).map(async ([name, data]) => {
      return [name, { type: typeName(data), blocks: await blockDigests(data, sha256) }] as const;
    }),
  );
  const { shape, classes, settings, columns, roles, recipe, summary, warnings } = description;
  // An embedder is known by its content, wherever it was loaded from.
  const { source, revision, ...placeless }: Recipe & { source?: string; revision?: string } = recipe;
  const hash = await hashOfJson(
    {
      ...{ shape, classes, settings, columns, roles },
      recipe: placeless,
      arrays: Object.fromEntries(digests.filter(([name]) => !OUTSIDE_HASH.has(name))),
    },
    sha256,
  );
  const checksum = await hashOfJson(
    { hash, summary, warnings, source, revision, arrays: Object.fromEntries(digests) },
    sha256,
  );
  return { ...description, hash, checksum };
}

export function featuresOf(shape: readonly [number, number], { data, indices, indptr }: Arrays): Matrix {
  return indices && indptr ? { shape, data, indices, indptr } : { shape, data };
}

export function arraysOf(features: Matrix): Pick<Arrays, "data" | "indices" | "indptr"> {
  if (!isSparse(features)) return { data: features.data };
  return { data: features.data, indices: features.indices, indptr: features.indptr };
}
