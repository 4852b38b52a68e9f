import { expect } from "vitest";
import { edited, logitAt, referenceFit, sigmoid } from "../reference.js";

/** Retrains from zero with plain loops, and expects the record's flip. */
export function expectTrueFlip(record, data, query, options = {}) {
  const { threshold, margin } = record.settings;
  expect(record.status).toBe("flipped");
  expect(new Set(record.rows).size).toBe(record.k);
  expect(record.lowerBound).toBeLessThanOrEqual(record.k);
  const after = sigmoid(logitAt(referenceFit(edited(data, record.rows, record.action), options), query));
  expect(Math.abs(record.after.probability - after)).toBeLessThan(1e-6);
  expect(record.before.probability > threshold ? threshold - after : after - threshold).toBeGreaterThan(margin);
  expect(record.after.label).not.toBe(record.before.label);
}
