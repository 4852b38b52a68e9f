import { auditPrepared } from "../api/audit.js";
import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { shown } from "../base/wording.js";
import { checkWritable } from "../io/write-file.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import { recordHead } from "../query/records.js";
import { isTossUp } from "../record/controls.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { openResults } from "../results/results.js";
import { planOf } from "../results/resume.js";

type Options = NonNullable<Parameters<typeof auditPrepared>[2]>;

export interface ResultsFile {
  output?: string;
  resume?: boolean;
}

function isSamePrediction(first: Prediction, second: Prediction): boolean {
  const [was, is] = [first, second].map(({ probability, score }) => probability ?? Number(score));
  return first.label === second.label && Math.abs(was - is) <= 1e-6 * Math.max(1, Math.abs(was));
}

/** Tells each record in order, kept ones first, and each only once it is in the file. Gives the warnings. */
export async function audit(
  model: Model,
  queries: Queries,
  options: Options,
  { output, resume }: ResultsFile,
  tell: (news: object) => void,
): Promise<readonly string[]> {
  const take = (record: FlipRecord) => tell({ record, tossUp: isTossUp(record) });
  let kept = 0;
  // The model's hash is of its rows alone, so only its answers can show that the estimator has changed.
  const onKept = (record: FlipRecord) => {
    const { before } = recordHead(model, queries, kept++);
    if (model.summary.trainer?.repeatable && !isSamePrediction(record.before, before)) {
      const why = `it came from another estimator, which answered query ${shown(record.query.id)} otherwise`;
      throw new InputError("cannot-resume", `Cannot resume ${output}: ${why}. Choose another ${option("output")}.`);
    }
    take(record);
  };
  if (output) await checkWritable(output);
  const results = output ? await openResults(output, planOf(model, queries, options), { resume, onKept }) : undefined;
  try {
    const total = queries.records.length;
    const rest = kept === 0 ? queries : sliceQueries(queries, kept, total);
    for await (const record of kept < total ? auditPrepared(model, rest, options) : []) {
      results?.append(record);
      take(record);
    }
    await results?.finish();
  } finally {
    results?.close();
  }
  return results?.warnings ?? [];
}
