// Proves a record's lower bounds again. The proofs are the search's own, run afresh on the record's question.

import { shiftSamples } from "../api/shift.js";
import { counted } from "../base/wording.js";
import { judged, judgeOf } from "../judge/choose.js";
import type { FindOptions } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import type { SearchOptions } from "../query/options.js";
import { planSearch, planUnder } from "../query/plan.js";
import { queriesFromRecords } from "../query/queries.js";
import { recordHead, recordOf } from "../query/records.js";
import type { FlipRecord, Settings } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import type { KnownLists } from "./check-question.js";
import type { Samples } from "./check-shift.js";
import { type Findings, quote } from "./findings.js";

/** This machine may be slower than the one that made the record. */
const MORE_TIME = 4;
const MOST_NAMED = 10;

type Searched = FlipRecord | ShiftRecord;

/** Whether a record says anything of the sets that it does not list. */
export const claimsBound = ({ status, lowerBound, groups }: Searched): boolean =>
  status === "impossible" || lowerBound > 1 || (groups?.lowerBound ?? 1) > 1;

function isImplied(record: Searched, fresh: Searched): boolean {
  if (fresh.status === "impossible") return true;
  const groups = (each: Searched): number => each.groups?.lowerBound ?? 1;
  return record.status !== "impossible" && fresh.lowerBound >= record.lowerBound && groups(fresh) >= groups(record);
}

/** The field that a flipping set contradicts, if any. */
function contradicted(record: Searched, { status, rows, groups }: Searched): string | undefined {
  if (status !== "flipped") return undefined;
  if (record.status === "impossible") return "status";
  if (groups && groups.count < (record.groups?.lowerBound ?? 1)) return "groups.lowerBound";
  return rows.length < record.lowerBound ? "lowerBound" : undefined;
}

export interface BoundCheck extends Pick<FindOptions, "signal" | "onProving"> {
  readonly model: Model;
  readonly lists: KnownLists;
  /** The rows that a gap or a loss is measured on. */
  readonly on?: Samples["on"];
  /** Retrains for a set that the search found, as for any record. */
  confirms(fresh: Searched): Promise<boolean>;
}

async function answerAgain(record: Searched, check: BoundCheck, timeLimit?: number): Promise<Searched> {
  const settings: Partial<Settings> = record.settings;
  const action = record.action === "relabel" ? "relabel" : "remove";
  const { margin, target, maxK, groupBy, ungrouped, rebuildFeatures = false, repeats, retrainings } = settings;
  const { lists, signal, onProving } = check;
  const model = judged(check.model, { rebuildFeatures, repeats });
  const judge = judgeOf(model);
  const idsOf = (name: keyof KnownLists): string[] | undefined =>
    lists[name] ? [...lists[name]].map((row) => model.ids[row]) : (settings[name] as string[] | undefined);
  const options: SearchOptions = {
    ...{ margin, target, maxK, groupBy, timeLimit, only: idsOf("only") },
    protect: [...(idsOf("protect") ?? []), ...(idsOf("exclude") ?? [])],
    action,
    prove: judge.canProve?.(action),
    ...(judge.costly && { retrainings, controls: 0 }),
  };
  if (record.method === "shift") {
    const { kind, column, label, to } = record.statistic;
    const question = { gap: { gap: {}, target: label }, loss: { loss: true }, coefficient: { coefficient: column } }[
      kind
    ];
    const prove = options.prove && kind === "coefficient";
    return shiftSamples(model, { ...options, ...question, to, prove, on: check.on, signal, onProving });
  }
  const plan = planUnder(model, options, { ...planSearch(model, options).settings, ungrouped });
  const enough = record.status === "impossible" ? undefined : (record.groups?.lowerBound ?? record.lowerBound);
  const spec = { ...plan.spec, enough: groupBy === undefined ? enough : undefined };
  const queries = await queriesFromRecords(model, [record.query], { signal });
  const fresh: Searched[] = [];
  for await (const result of judge.findSets(queries, spec, { ...plan.settings, signal, onProving }))
    fresh.push(recordOf(model, recordHead(model, queries, 0), plan, result));
  return fresh[0];
}

/** For a record in which nothing else is wrong. */
export async function checkBounds(record: Searched, check: BoundCheck, findings: Findings): Promise<void> {
  const { settings, status, lowerBound } = record;
  const claim = status === "impossible" ? "That no set exists" : `The lower bound of ${lowerBound}`;
  const isHidden = (name: keyof KnownLists) => settings[name] && !Array.isArray(settings[name]) && !check.lists[name];
  const hidden = (["protect", "only", "exclude"] as const).find(isHidden);
  if (hidden) return findings.doubt(`${claim} cannot be proved without the list settings.${hidden}.`);
  if (record.action === "mixed") return findings.doubt(`${claim} cannot be proved for a mix of removals and relabels.`);

  let fresh = await answerAgain(record, check);
  if (!isImplied(record, fresh) && !contradicted(record, fresh) && settings.timeLimit)
    fresh = await answerAgain(record, check, MORE_TIME * settings.timeLimit);
  const field = contradicted(record, fresh);
  if (field && (await check.confirms(fresh))) {
    const named = `${quote(fresh.ids.slice(0, MOST_NAMED))}${fresh.ids.length > MOST_NAMED ? " and more" : ""}`;
    const stated = quote(field === "groups.lowerBound" ? record.groups?.lowerBound : record[field as "status"]);
    const message = `the record has ${stated}, but a set of ${counted(fresh.ids.length, "row")} ${record.method === "shift" ? "passes the line" : "flips the prediction"}: ${named}`;
    findings.require(false, field, message);
  } else if (!isImplied(record, fresh)) {
    findings.doubt(
      `${claim} could be neither proved nor refuted. The proof reached ${fresh.lowerBound}, and no set contradicts it.`,
    );
  }
}
