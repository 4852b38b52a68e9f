import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { audit } from "../../src/api/audit.js";
import { caseGroups } from "../../src/report/audit-cases.js";
import { auditReport } from "../../src/report/audit-report.js";
import { mailModel, mailRows } from "../verify/examples.js";

const model = await mailModel();
const cases = mailRows(12, 5).map(({ text, label }, at) => ({ id: `q${at}`, text: text.split(" secret")[0], label }));
const records = [];
for await (const record of audit(model, cases)) records.push(record);

test("a borderline decision is told from a fragile one, and a confident wrong one is never skipped", () => {
  const made = (id: string, probability: number, k: number, label = "spam") => ({
    ...records[0],
    query: { id, label },
    before: { label: "spam", probability },
    rows: [...Array(k).keys()],
  });
  const groups = caseGroups([
    made("close", 0.52, 1),
    made("few", 0.8, 2),
    made("firm", 0.9, 30),
    made("sure", 0.97, 40, "ham"),
  ]);
  expect(groups.map(({ id, shown }) => [id, ...shown.map(({ query }) => query.id)])).toEqual([
    ["wrong", "sure"],
    ["fragile", "few"],
    ["next", "firm"],
    ["borderline", "close"],
  ]);
});

test("a case has its reason and its rows' effects, and every link leads to its own case", async () => {
  const { document } = parseHTML(await auditReport(model, records));
  const block = document.querySelector(".case");
  const record = records.find(({ query }) => query.id === block?.querySelector("bdi")?.textContent);
  expect(block?.textContent).toMatch(new RegExp(`Removing ${record.k} training rows? flips`));
  const cells = [...(block?.nextElementSibling?.querySelectorAll("tbody tr:first-child td") ?? [])];
  expect(Object.fromEntries(cells.map((cell) => [cell.getAttribute("data-title"), cell.textContent]))).toMatchObject({
    Id: record.ids[0],
    Effect: expect.stringMatching(/^[+−]\d/),
    Doubt: expect.stringMatching(/\d%/),
  });

  const targetOf = (link) => document.getElementById(link.getAttribute("href").slice(1));
  expect([...document.querySelectorAll("a")].filter((link) => !targetOf(link))).toEqual([]);
  const marks = [...document.querySelectorAll(".wide svg a")];
  expect(marks).toHaveLength(12);
  for (const mark of marks) expect(`Case ${targetOf(mark)?.querySelector("bdi")?.textContent}`).toBe(mark.textContent);
});
