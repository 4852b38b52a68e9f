import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { InputError, type InputErrorCode } from "../../src/base/errors.js";
import type { FitOptions } from "../../src/fit/options.js";
import type { Metrics } from "../../src/model/summary.js";
import type { Row } from "../../src/table/table.js";

export interface Csr {
  data: number[];
  indices: number[];
  indptr: number[];
}

export const sklearn: {
  texts: string[];
  queries: string[];
  words: { options: FitOptions; vocabulary: string[]; train: Csr; queries: Csr }[];
  rows: Row[];
  features: number[];
  fits: { options: FitOptions; coefficients: number[]; metrics: Metrics; bestF1: number }[];
} = JSON.parse(readFileSync(new URL("../fixtures/features/sklearn.json", import.meta.url), "utf8"));

export function textRows(texts: readonly string[]): Row[] {
  return texts.map((text, row) => ({ text, label: row % 2 }));
}

export function expectClose(actual: ArrayLike<number>, expected: ArrayLike<number>, tolerance: number): void {
  expect(actual.length).toBe(expected.length);
  const gaps = Array.from(actual, (value, at) => Math.abs(value - expected[at]));
  expect(Math.max(0, ...gaps)).toBeLessThanOrEqual(tolerance);
}

export async function expectRefusal(work: Promise<unknown>, code: InputErrorCode, message: RegExp): Promise<void> {
  const error = await work.then(
    () => "no error",
    (thrown: unknown) => thrown,
  );
  expect(error).toBeInstanceOf(InputError);
  expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
}
