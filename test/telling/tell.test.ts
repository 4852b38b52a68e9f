import { parseHTML } from "linkedom";
import { describe, expect, test } from "vitest";
import { explain } from "../../src/api/explain.js";
import { showRecord } from "../../src/cli/show-record.js";
import { showSummary } from "../../src/cli/show-summary.js";
import { factsOf } from "../../src/model/facts.js";
import { rowContent } from "../../src/query/evidence.js";
import type { Controls, FlipRecord } from "../../src/record/record.js";
import { AuditTally } from "../../src/record/summary.js";
import { auditReport } from "../../src/report/audit-report.js";
import { explainReport } from "../../src/report/explain-report.js";
import { percent } from "../../src/telling/figures.js";
import { tell } from "../../src/telling/tell.js";
import { textOf } from "../report/reading.js";
import { mailModel, QUERY } from "../verify/examples.js";

const model = await mailModel();
const facts = factsOf(model);
const found: FlipRecord = await explain(model, QUERY);

/** The same set, as a trainer would have reported it. */
function underTrainer(status: FlipRecord["status"], controls: Controls, asked = 10): FlipRecord {
  return { ...found, status, controls, settings: { ...found.settings, trainer: true, controls: asked } };
}

function wordsOf(record: FlipRecord): string {
  const { headline, sentences } = tell(record, facts);
  return [headline, ...sentences.map(({ text }) => text)].join(" ");
}

describe("under a noisy trainer", () => {
  test("a flip says how many reruns it held in, and how many decide otherwise by themselves", () => {
    const record = underTrainer("flipped", { tried: 10, held: 9, unchangedFlips: 1 });
    expect(tell(record, facts).success).toBe(true);
    expect(wordsOf(record)).toMatch(/flips the prediction.*held in 9 of 10 reruns.*1 of 10 reruns decided otherwise/);
    expect(wordsOf(record)).not.toMatch(/random sets|toss-up/);
  });

  test.each([
    [{ tried: 4, held: 2, unchangedFlips: 0 }, "does not hold in reruns", "too few to rely on"],
    [{ tried: 3, held: 3, unchangedFlips: 0 }, "the reruns were not finished", "was not finished"],
    [{ tried: 0, held: 0, unchangedFlips: 0 }, "the reruns were not finished", "was not finished"],
  ])("an unstable set is called a flip nowhere: %j", async (controls, why, plainly) => {
    const record = { ...underTrainer("unstable", controls), lowerBound: found.rows.length };
    const tally = new AuditTally();
    tally.add(record);
    const terminal = showRecord(record, { facts }).join("\n");
    const summary = showSummary(tally.summary(), facts, (row) => rowContent(model, row)).join("\n");
    const pages = [
      explainReport(model, record),
      explainReport(model, record, { redact: true }),
      auditReport(model, [record]),
    ];
    const [report, appeal, audit] = (await Promise.all(pages)).map(textOf);

    for (const output of [terminal, report, appeal]) expect(output).toContain(why);
    expect(appeal).toContain(plainly);
    for (const output of [summary, audit]) expect(output).toContain("reruns did not confirm that (unstable)");
    expect(summary).toContain("Flipped 0 of 1");
    for (const output of [terminal, report, appeal, summary, audit])
      expect(output).not.toMatch(
        /rows flips the|is confirmed by|flip held|smaller set flips|smallest set\?|these \d+ do/,
      );
  });

  test("a toss-up comes before the set, everywhere", async () => {
    const record = underTrainer("flipped", { tried: 10, held: 10, unchangedFlips: 4 });
    expect(wordsOf(record)).toMatch(/^The decision “spam” is a toss-up .*4 of 10 reruns.*better ground.*Removing \d+/);
    expect(showRecord(record, { facts })[2]).toBe("The decision “spam” is a toss-up.");
    for (const redact of [false, true]) {
      const { document } = parseHTML(await explainReport(model, record, { redact }));
      expect(document.querySelector("h1")?.textContent).toContain("a toss-up");
    }
    const { document } = parseHTML(await auditReport(model, [record]));
    expect(document.querySelector("h1 + p")?.textContent).toMatch(/^1 of 1 decision is a toss-up/);
  });

  test("no reruns means one seed alone", () => {
    for (const measured of [{ randomFlips: 0 }, { unchangedFlips: 0 }])
      expect(wordsOf(underTrainer("flipped", { tried: 0, held: 0, ...measured }, 0))).toContain("one seed alone");
  });
});

test("an older record's controls keep their meaning", () => {
  const words = wordsOf(underTrainer("flipped", { tried: 5, held: 2, randomFlips: 1 }, 5));
  expect(words).toMatch(/flips the prediction.*may be luck: 1 of 5 random sets.*2 of 5 trials, so it is brittle/);
  expect(words).not.toContain("rerun");
});

test("a bare label is told with its column, unless it has a name", () => {
  const labelled = (label: string) => ({ label, probability: 0.5 });
  const record = { ...found, before: labelled("2"), after: labelled("1") };
  const bare = { classes: ["1", "2"], labelColumn: "risk", trainingRows: 90 };
  expect(tell(record, bare).headline).toContain("from “risk = 2” to “risk = 1”");
  expect(tell(record, { ...bare, names: { 2: "refused" } }).headline).toContain("from “refused” to “risk = 1”");
});

test("the appellant's page says what was decided and disputed, in no engineer's words", async () => {
  const marks = { remove: found.ids.slice(0, 2), protect: [found.ids[2]] };
  const page = await explainReport(model, found, { redact: true, marks, names: { spam: "junk" } });
  const { document } = parseHTML(page);
  expect(document.querySelector("h1")?.textContent).toBe("The decision in your case was “junk”");
  const plain = document.querySelector("h1 + .plain")?.textContent;
  const doubtful = [...document.querySelectorAll("section")]
    .find((section) => section.textContent?.startsWith(`The ${found.k} rows`))
    ?.querySelectorAll("td[data-title=Doubt] .flag").length;
  for (const expected of [
    "“label”",
    "90 past cases",
    `With the change, it put that chance at ${percent(found.after.probability, 0.5)}`,
    "disputed 2 of them",
    `marks ${doubtful || "none"} of them`,
    "auditor",
  ])
    expect(plain).toContain(expected);
  expect(plain).not.toMatch(/--|\b(rows?|flip\w*|l2|threshold|probability|spam)\b/);
});
