import { parseHTML } from "linkedom";
import { describe, expect, test } from "vitest";
import { audit } from "../../src/api/audit.js";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { whatIf } from "../../src/api/whatif.js";
import { auditReport } from "../../src/report/audit-report.js";
import { explainReport } from "../../src/report/explain-report.js";
import { percent } from "../../src/telling/figures.js";
import { verify } from "../../src/verify/verify.js";
import { mailModel, mailRows, QUERY } from "../verify/examples.js";
import { recordsIn, textOf } from "./reading.js";

const model = await mailModel();
const cases = mailRows(12, 5).map(({ text, label }, at) => ({ id: `q${at}`, text: text.split(" secret")[0], label }));

describe("the decision report", () => {
  test("tells the whole story, and carries its record", async () => {
    const record = await explain(model, QUERY, { alternatives: 1 });
    const page = await explainReport(model, record, {
      modelPath: "/private/my mail.flipset",
      reportPath: "out/r.html",
    });
    for (const expected of [
      `Removing ${record.k} training rows flips the prediction from “spam” to “ham”`,
      ...record.rows.map((row) => mailRows()[row].text),
      "Is this the smallest set?",
      "Is it the only set?",
      "What was held frozen",
      'flipset verify "my mail.flipset" r.html',
      "LogisticRegression(",
      "A flip set alone shows no error",
      "never to the person who appeals",
      "In order of estimated effect",
      model.hash,
    ]) {
      expect(textOf(page)).toContain(expected);
    }
    expect(page).not.toContain("/private");
    expect(parseHTML(page).document.querySelectorAll(".wide circle")).toHaveLength(record.rows.length + 1);
    expect(recordsIn(page)).toEqual([record]);
  });

  test("calls a set smallest only when that is proved", async () => {
    const record = await explain(model, QUERY);
    expect(textOf(await explainReport(model, { ...record, lowerBound: 1 }))).toContain("A smaller set may exist");
    const proved = { ...record, lowerBound: record.rows.length };
    expect(textOf(await explainReport(model, proved))).toContain("No smaller set flips it");
  });

  test("shows a reviewer's reasons, however far down the row, and for rows left alone", async () => {
    const remove = mailRows(80).map(({ id }) => id);
    const record = await whatIf(model, QUERY, { remove, reasons: { m79: "a duplicate" }, test: cases });
    const page = await explainReport(model, record, { reasons: { m85: "checked by phone" } });
    expect(parseHTML(page).document.querySelector("section > table")?.textContent).toContain("a duplicate");
    expect(textOf(page)).toContain("checked by phone");
    expect(textOf(page)).toContain("Other decisions that change");
    expect(textOf(page)).toContain("What the rows share");
  });

  test("copes with a record that has no set", async () => {
    const text = textOf(await explainReport(model, await explain(model, QUERY, { only: ["m1"] })));
    expect(text).toContain("No removal of this one row flips the prediction “spam”");
    expect(text).not.toMatch(/undefined|NaN|null|LogisticRegression/);
  });

  test("refuses another model's record", async () => {
    const record = await whatIf(await mailModel({ l2: 2 }), QUERY);
    await expect(explainReport(model, record)).rejects.toMatchObject({ code: "bad-record" });
  });
});

test("the audit report has its charts and lists, and records that verify", async () => {
  const page = await auditReport(model, audit(model, cases));
  expect(parseHTML(page).document.querySelectorAll(".wide svg")).toHaveLength(2);
  for (const expected of ["12 of 12 predictions", "most fragile", "In sets", "secret"]) {
    expect(textOf(page)).toContain(expected);
  }
  expect(await verify(model, recordsIn(page))).toMatchObject({ confirmed: 12 });
});

test("the audit report lists every prediction, and what each row holds up", async () => {
  const records = [];
  for await (const record of audit(model, cases, { action: "relabel", resamples: 20 })) records.push(record);
  const sections = [...parseHTML(await auditReport(model, records)).document.querySelectorAll("section")];
  const linesOf = (title: string) =>
    [...(sections.find((each) => each.textContent?.startsWith(title))?.querySelectorAll("tbody tr") ?? [])].map(
      (line) =>
        Object.fromEntries([...line.children].map((cell) => [cell.getAttribute("data-title"), cell.textContent])),
    );
  const all = linesOf("Every prediction");
  expect(all.map((line) => Number(line["Rows (k)"]))).toEqual(records.map(({ k }) => Number(k)).sort((a, b) => a - b));
  const first = records.find(({ query }) => query.id === all[0].Case);
  expect(all[0]["Resamples that differ"]).toBe(`${first?.resampled?.differ} of 20`);
  const [{ Id, Content }] = linesOf("The rows that recur");
  const heldUp = records.filter(({ ids }) => ids.includes(Id)).map(({ query }) => query.id);
  expect(
    Content.match(/\w+(?=\sk\s=)/g)
      .map((id: string) => id.replace("more", ""))
      .sort(),
  ).toEqual(heldUp.sort());
});

test("the audit report's title does not round a median between two sizes", async () => {
  const record = await explain(model, QUERY);
  const sized = (k: number) => ({ ...record, k });
  expect(textOf(await auditReport(model, [sized(340), sized(341)]))).toContain("a median of 340.5 rows");
});

test("redaction leaves no training content anywhere, and the records still verify", async () => {
  const grouped = await explain(model, "free offer notes", { groupBy: "author", evidence: true, alternatives: 1 });
  const edits = { relabel: ["m0", "m3", "m6", "m9"], reasons: { m0: "secret" }, evidence: true, test: mailRows() };
  const reviewed = await whatIf(model, QUERY, edits);
  const writers = [
    (redact: boolean) => explainReport(model, grouped, { redact, reasons: { m1: "secret" } }),
    (redact: boolean) => explainReport(model, reviewed, { redact }),
    (redact: boolean) => auditReport(model, audit(model, cases, { groupBy: "author" }), { redact }),
  ];
  for (const write of writers) {
    expect(await write(false)).toMatch(/secret\d/);
    const page = await write(true);
    expect(page).not.toMatch(/secret|writer|<mark>|"shared"/);
    expect(await verify(model, recordsIn(page))).toMatchObject({ ok: true, unknown: 0 });
  }
});

test("users' text stays text, and nothing is loaded or run", async () => {
  const markup = '</script></title></svg><img src=x onerror="alert(1)"><!--\u001b[2J\u202e';
  const rows = mailRows().map(({ id, text, label }) => ({
    id: id + markup,
    text: text + markup,
    label: label === "spam" ? `<img src=${markup}` : "<iframe>",
    [markup]: markup,
  }));
  const odd = await fit(rows);
  const query = { id: markup, text: QUERY + markup };
  const record = await whatIf(odd, query, { relabel: [rows[0].id], reasons: { [rows[0].id]: markup }, test: rows });
  const pages = [
    await explainReport(odd, record, { modelPath: "<img src=x>" }),
    await auditReport(odd, audit(odd, rows.slice(0, 5))),
  ];
  for (const page of pages) {
    const { document } = parseHTML(page);
    expect(document.querySelectorAll("img, iframe, link, [onerror], [src], [href]:not([href^='#'])")).toHaveLength(0);
    expect([...document.querySelectorAll("script")].map(({ type }) => type)).toEqual(["application/json"]);
    expect([page.includes("\u001b"), page.includes("\u202e")]).toEqual([false, false]);
    expect(textOf(page)).toContain('<img src=x onerror="alert(1)">');
  }
  expect(recordsIn(pages[0])).toEqual([record]);
});

test("a probability is never rounded onto the threshold, or to certainty", () => {
  const shown = [0.5, 0.49998, 0.931, 0.9996, 1e-9].map((probability) => percent(probability, 0.5));
  expect(shown).toEqual(["50%", "49.998%", "93.1%", "99.96%", "<0.01%"]);
});
