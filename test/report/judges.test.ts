import { describe, expect, test } from "vitest";
import { audit } from "../../src/api/audit.js";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { whatIf } from "../../src/api/whatif.js";
import { judged } from "../../src/judge/choose.js";
import type { FlipRecord } from "../../src/record/record.js";
import { auditReport } from "../../src/report/audit-report.js";
import { explainReport } from "../../src/report/explain-report.js";
import { verify } from "../../src/verify/verify.js";
import { tickets, watchedTrainer } from "../server/trainer.js";
import { mailModel, QUERY } from "../verify/examples.js";
import { recordsIn, textOf } from "./reading.js";

const BUILT_IN_ONLY = /scikit-learn|frozen|l2|--prove|separate solver|How the probability moves|NaN|undefined/;

describe.each([
  [2, "probabilities"],
  [2, "scores"],
  [3, "probabilities"],
  [3, "scores"],
] as const)("a trainer with %i classes and %s", (classes, gives) => {
  test("gets true reports that verify, though it has stopped", async () => {
    const watch = watchedTrainer(gives);
    const model = await fit(tickets(60, classes), { trainer: watch.trainer });
    const cases = tickets(6, classes, "q", 9);
    const found = await explain(model, cases[0], { action: "relabel", alternatives: 1, controls: 2 });
    const reviewed = await whatIf(model, cases[0], {
      remove: found.ids,
      evidence: 1,
      test: tickets(60, classes, "q", 3),
    });
    const audited: FlipRecord[] = [];
    for await (const record of audit(model, cases, { retrainings: 8, controls: 1 })) audited.push(record);

    const stopped = judged(model, { trainer: () => Promise.reject(new Error("stopped")) });
    const pages = [
      await explainReport(stopped, found),
      await explainReport(stopped, reviewed),
      await auditReport(stopped, audited),
    ];
    for (const page of pages) {
      const text = textOf(page);
      expect(text).toContain("flipset verify model.flipset report.html --trainer COMMAND");
      expect(text).toContain("The model’s own trainer made every prediction");
      expect(text).toContain(classes === 2 ? "60: 30 “outage”, 30 “billing”" : "20 “outage”, 20 “sales”");
      expect(text).not.toMatch(BUILT_IN_ONLY);
      if (gives === "scores") expect(text).not.toMatch(/probability|percentage|confidence|threshold|Label fit/i);
      expect(await verify(model, recordsIn(page))).toMatchObject({ ok: true, unknown: 0 });
    }

    const [decision, review, summary] = pages.map(textOf);
    expect(decision).toContain(`The search used ${found.retrainings} of the 30 retrainings allowed.`);
    expect(decision).toContain(`the flip held in ${found.controls?.held} of 2 trials`);
    expect(decision?.includes(`${gives === "scores" ? "Score" : "Probability"} after`)).toBe(classes === 3);
    expect(decision).not.toContain("Effect");
    expect(review).toContain(`Effect is how ${gives === "scores" ? "far the score" : "many percentage points"}`);
    expect(summary).toContain(`used ${audited.reduce((sum, { retrainings = 0 }) => sum + retrainings, 0)} retrainings`);
    expect(summary).toContain("may be luck or brittle");
    expect(summary?.includes("Set size against confidence")).toBe(gives === "probabilities");
  });
});

test("a report on rebuilt features says what was rebuilt, and verifies", async () => {
  const model = await mailModel({ features: "tfidf", classWeight: "balanced" });
  const record = await explain(model, QUERY, { rebuildFeatures: true, controls: 0 });
  const page = await explainReport(model, record);
  expect(textOf(page)).toContain("rebuilt the TF-IDF weights and balanced class weights");
  expect(textOf(page)).not.toMatch(/frozen|--prove|--trainer/);
  expect(await verify(model, recordsIn(page))).toMatchObject({ ok: true, confirmed: 1 });
});
