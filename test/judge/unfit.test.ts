import { expect, test } from "vitest";
import { explain, whatIf } from "../../src/index.js";
import { decisionAfter, fitted, points, query, voter } from "./voter.js";

const needing = (canFit) => async (training) =>
  canFit(training) ? voter()(training) : { predict: () => ({ unfit: "Too few rows." }) };

test("the search goes on without a row that the trainer cannot spare", async () => {
  const rows = points();
  const [needed] = (await explain(await fitted(rows, voter()), query)).ids;
  const model = await fitted(
    rows,
    needing((training) => training.rows.some(({ id }) => id === needed)),
  );
  const record = await explain(model, query);
  expect(record.status).toBe("flipped");
  expect(record.ids).not.toContain(needed);
  expect(decisionAfter(rows, record, query)).not.toBe(record.before.label);
  await expect(whatIf(model, query, { remove: [needed] })).rejects.toThrow(/no flip\. Too few rows/);
  await expect(whatIf(model, query, { remove: [needed], redact: true })).rejects.toThrow(/no flip\.$/);
});

test("where no changed set can be fitted the record says so, and with no row changed it is an error", async () => {
  const model = await fitted(
    points(),
    needing(({ rows }) => rows.length === 90),
  );
  expect(await explain(model, query)).toMatchObject({
    status: "not-found",
    reason: expect.stringMatching(/could not fit/),
  });
  await expect(
    fitted(
      points(),
      needing(() => false),
    ),
  ).rejects.toThrow(/no row changed: Too few rows/);
});
