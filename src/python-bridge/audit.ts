import { auditPrepared } from "../api/audit.js";
import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { shown } from "../base/wording.js";
import { checkWritable } from "../io/write-file.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import { recordHead } from "../query/records.js";
import { figureIn } from "../record/classes.js";
import { isTossUp } from "../record/controls.js";
import type { FlipRecord } from "../record/record.js";
import { openResults } from "../results/results.js";
import { planOf } from "../results/resume.js";

type Options = NonNullable<Parameters<typeof auditPrepared>[2]>;

export interface ResultsFile {
  output?: string;
  resume?: boolean;
}

type Answer = Pick<FlipRecord, "query" | "before" | "estimator">;

/** The model's hash is of its rows alone. Settings do not show the code of a function, so the answers count too. */
function whyAnotherEstimator({ summary }: Model, kept: Answer, now: Answer): string | undefined {
  if (kept.estimator && kept.estimator.settings !== now.estimator?.settings) return kept.estimator.settings;
  const [was, is] = [kept, now].map(({ before }) => figureIn(before));
  const isSame = kept.before.label === now.before.label && Math.abs(was - is) <= 1e-6 * Math.max(1, Math.abs(was));
  return isSame || !summary.trainer?.repeatable ? undefined : `which answered ${shown(kept.query.id)} otherwise`;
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
  const onKept = (record: FlipRecord) => {
    const why = whyAnotherEstimator(model, record, recordHead(model, queries, kept++));
    const refusal = `Cannot resume ${output}: it came from another estimator, ${why}.`;
    if (why) throw new InputError("cannot-resume", `${refusal} Use that one, or choose another ${option("output")}.`);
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
