// Solvers see the columns centred and reordered. This is the way there, and back.
import type { Arena } from "../linalg/arena.js";
import { type Design, storeDesign } from "../linalg/design.js";
import { type Floats, forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import { commonestFirst } from "../linalg/sparse.js";
import { type Centres, centred } from "./centring.js";
import type { Problem } from "./problem.js";

/** Plain data, so threads can share it. */
export interface Frame {
  readonly centres: Centres;
  /** Where each column is stored. The intercept stays last. */
  readonly places: Uint32Array;
}

export function storeProblem(arena: Arena, problem: Problem): { design: Design; frame: Frame } {
  const { features, centres } = centred(problem);
  const places = isSparse(features)
    ? commonestFirst(features)
    : new Uint32Array(features.shape[1] + 1).map((_, column) => column);
  return { design: storeDesign(arena, features, places), frame: { centres, places } };
}

/** Writes a row of features, with its last 1, into a vector of zeros. */
export function placePoint({ centres, places }: Frame, points: Matrix, row: number, out: Floats): void {
  forEachInRow(points, row, (column, value) => {
    out[places[column]] = value;
  });
  out[out.length - 1] = 1;
  for (const [column, centre] of centres) out[places[column]] -= centre;
}

export const inGivenOrder = ({ places }: Frame, stored: Floats): Float64Array =>
  new Float64Array(places.length).map((_, column) => stored[places[column]]);

const interceptShift = ({ centres }: Frame, coefficients: Floats): number =>
  centres.reduce((sum, [column, centre]) => sum + centre * coefficients[column], 0);

export function storedCoefficients(frame: Frame, given: Floats): Float64Array {
  const stored = new Float64Array(given.length);
  frame.places.forEach((place, column) => {
    stored[place] = given[column];
  });
  stored[stored.length - 1] += interceptShift(frame, given);
  return stored;
}

export function givenCoefficients(frame: Frame, stored: Floats): Float64Array {
  const given = inGivenOrder(frame, stored);
  given[given.length - 1] -= interceptShift(frame, given);
  return given;
}
