// What the library's types promise. `npm run typecheck` compiles this, and nothing runs it.
import type { FlipRecord, RegressionModel, RegressionRecord, Table } from "../src/index.js";
import { audit, explain, fit, verify, whatIf } from "../src/index.js";
import { loadModel } from "../src/node.js";

export async function classifier(rows: Table): Promise<number[]> {
  const record: FlipRecord = await explain(await fit(rows), "a text");
  return [record.before.probability, (await whatIf(await loadModel("model.flipset"), "a text")).after.probability];
}

export async function regression(rows: Table): Promise<(number | undefined)[]> {
  const model: RegressionModel = await fit(rows, { regression: true, threshold: 60 });
  const record: RegressionRecord = await explain(model, "a text");
  const asked = await whatIf(await loadModel("model.flipset"), "a text", { to: 60 });
  const values: number[] = [record.before.value, asked.after.value];
  for await (const { before } of audit(model, rows)) values.push(before.value);
  // @ts-expect-error A regression has no probability.
  values.push(record.before.probability);
  const [{ before }] = (await verify(model, record)).records;
  return [...values, before?.probability satisfies undefined];
}
