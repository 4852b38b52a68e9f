import { describe, expect, test } from "vitest";
import { doubtsOf } from "../../src/cause/doubt.js";
import { secondOpinionOn } from "../../src/cause/second-opinion.js";
import { audit, explain, fit, verify } from "../../src/index.js";
import { bayes } from "../verify/bayes.js";
import { mislabelled, notes } from "./planted.js";

const shareOf = (ids: readonly string[], planted: ReadonlySet<string>) =>
  ids.filter((id) => planted.has(id)).length / ids.length;

describe.each([2, 3])("with %i classes", async (classes) => {
  const { training, truth, planted } = mislabelled(classes);
  const model = await fit(training);
  const queries = notes(5, 9, classes, "q");

  test("the most doubted rows are the mislabelled ones, and their likeliest label is the true one", async () => {
    const { doubts, likeliest } = await doubtsOf(model, {});
    const top = [...doubts.keys()].sort((a, b) => doubts[b] - doubts[a]).slice(0, planted.size / 2);
    const found = top.filter((row) => planted.has(training[row].id));
    expect(found.length).toBeGreaterThan(0.6 * top.length);
    expect(found.filter((row) => model.classes[likeliest[row]] === truth[row]).length).toBeGreaterThan(
      0.8 * found.length,
    );
  });

  test("doubtful sets flip, and hold more mislabelled rows than the smallest do", async () => {
    const sets = async (prefer: "fewest" | "doubtful") => {
      const records = [];
      for await (const record of audit(model, queries, { prefer, action: "relabel" })) records.push(record);
      return records;
    };
    const [fewest, doubtful] = [await sets("fewest"), await sets("doubtful")];
    expect(await verify(model, doubtful)).toMatchObject({ confirmed: 5 });
    expect(doubtful.every(({ status, k, doubts }) => status === "flipped" && doubts?.length === k)).toBe(true);
    const [plain, preferred] = [fewest, doubtful].map((records) =>
      shareOf(
        records.flatMap(({ ids }) => ids),
        planted,
      ),
    );
    expect(preferred).toBeGreaterThan(2 * plain);
  });
});

test("the second opinion of a text owes nothing to its own label", () => {
  const rows = notes(40, 2);
  const ask = secondOpinionOn(
    rows.map(({ text }) => text),
    2,
  );
  const memberships = rows.map((_, row) => [1 - (row % 2), row % 2]);
  const [given, spoiled] = [memberships, memberships.with(0, [0, 1])].map((each) => ask?.(each) ?? []);
  expect(spoiled[0]).toEqual(given[0].map((score) => expect.closeTo(score, 9)));
  expect(spoiled[2]).not.toEqual(given[2]);
  expect(given.filter((scores, row) => scores[row % 2] > scores[1 - (row % 2)]).length).toBeGreaterThan(28);
});

test("a trainer measures doubt itself, if its budget allows", async () => {
  const trainer = bayes("scores");
  const model = await fit(mislabelled(2, 120).training, { trainer });
  const options = { trainer, prefer: "doubtful", controls: 0 } as const;
  const record = await explain(model, "bil1 log2 bil3", options);
  expect(record).toMatchObject({ status: "flipped", doubts: { length: record.k } });
  await expect(explain(model, "bil1", { ...options, retrainings: 4 })).rejects.toThrow(/doubt takes 5 trainings/);
});

test("what is about the fewest rows is refused with doubtful sets", async () => {
  const model = await fit(notes(40, 1));
  for (const options of [{ prove: true }, { method: "greedy" }] as const) {
    await expect(explain(model, "bil1", { prefer: "doubtful", ...options })).rejects.toThrow(/about the fewest rows/);
  }
});
