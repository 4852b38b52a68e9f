// Reading back what an earlier run wrote, and checking that it belongs to this audit.

import { isDeepStrictEqual } from "node:util";
import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { fileLines, isWhole } from "../io/read-file.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { SearchOptions } from "../query/options.js";
import { planSearch } from "../query/plan.js";
import { recordHead } from "../query/records.js";
import { isRecord } from "../record/recognise.js";
import type { FlipRecord, RecordQuery } from "../record/record.js";

/** What every record of one audit has in common, and its queries in order. */
export interface AuditPlan extends Pick<FlipRecord, "model" | "method" | "action" | "settings"> {
  readonly queries: readonly RecordQuery[];
  readonly redact?: boolean;
  /** The positive label is then the one first predicted, and so no part of the question. */
  readonly manyClasses?: boolean;
  /** The deployed model's probability for a query, if there is one. The model's hash leaves its coefficients out. */
  readonly deployedAt?: (query: number) => number | undefined;
}

export function planOf(model: Model, queries: Queries, options: SearchOptions): AuditPlan {
  return {
    model: model.hash,
    method: options.method ?? "search",
    action: options.action ?? "remove",
    settings: planSearch(model, options).settings,
    redact: options.redact,
    deployedAt: (query) => model.summary.deployed && recordHead(model, queries, query).deployed?.probability,
    manyClasses: model.classes.length > 2,
    queries: queries.records,
  };
}

type AuditTerms = Pick<AuditPlan, "model" | "method" | "action" | "settings">;

export interface Kept {
  count: number;
  bytes: number;
  warnings: string[];
}

const ROUNDING = 1e-12;

/** As it would come back from a file: no undefined fields, and no negative zero. */
const asJson = <T>(value: T): T => JSON.parse(JSON.stringify(value));

function refusal(path: string, why: string, ask = "Ask what was asked when it was started"): InputError {
  const wayOut = `${ask}, or choose another ${option("output")}`;
  return new InputError("cannot-resume", `Cannot resume ${path}: ${why}. ${wayOut}.`);
}

function checkTerms(path: string, found: AuditTerms, plan: AuditPlan): void {
  if (found.model !== plan.model) throw refusal(path, "it came from another model");
  if (plan.settings.rebuildFeatures && !found.settings.rebuildFeatures && found.method === plan.method) {
    const wayOut = `Finish it so with ${option("rebuildFeatures", "false")}`;
    throw refusal(path, "its records are about frozen features", wayOut);
  }
  const flatten = ({ method, action, settings }: AuditTerms) =>
    new Map(Object.entries({ method, action, ...settings }));
  const [was, now] = [flatten(found), flatten(plan)];
  const shown = (value: unknown) => JSON.stringify(value)?.slice(0, 80) ?? "not set";
  for (const name of new Set([...was.keys(), ...now.keys()])) {
    if (name === "positive" && plan.manyClasses) continue;
    // Older records of rebuilt features name a budget, which was no part of their question.
    if (plan.settings.rebuildFeatures && (name === "retrainings" || name === "controls")) continue;
    if (isDeepStrictEqual(was.get(name), now.get(name))) continue;
    const change = `${name} was ${shown(was.get(name))}, and is now ${shown(now.get(name))}`;
    throw refusal(path, `it came from other settings (${change})`);
  }
}

function checkQuery(path: string, at: number, plan: AuditPlan, matches: (query: RecordQuery) => boolean): void {
  if (at >= plan.queries.length) {
    throw refusal(
      path,
      `it has more than the ${plan.queries.length} records of these test rows and ${option("limit")}`,
    );
  }
  if (matches(plan.queries[at])) return;
  throw refusal(path, `it came from another test file (record ${at + 1} is not the row "${plan.queries[at].id}")`);
}

function checkDeployed(path: string, at: number, plan: AuditPlan, found: number | undefined): void {
  const expected = plan.deployedAt?.(at);
  if (found === expected || Math.abs(Number(found) - Number(expected)) <= ROUNDING) return;
  throw refusal(path, "it came from a model fitted with another --deployed");
}

/** In a file from before records said that they were redacted, only the names of groups can tell. */
function checkRedaction(path: string, { redacted, groups }: FlipRecord, { redact = false }: AuditPlan): void {
  const wasRedacted = redacted ?? (groups?.count ? groups.values.length === 0 : redact);
  if (wasRedacted === redact) return;
  throw refusal(path, `it came from other settings (it was made ${redact ? "without" : "with"} ${option("redact")})`);
}

function parseRecord(line: Buffer): FlipRecord | undefined {
  try {
    const record: unknown = JSON.parse(line.toString());
    return isRecord(record) ? record : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Passes on the whole records at the start of a JSON Lines file, and changes nothing. A record states its model,
 * settings and query, so each is checked against the plan: what is kept is what a fresh run would have written.
 */
export function keptRecords(path: string, plan: AuditPlan, onRecord: (record: FlipRecord) => void): Kept {
  const kept: Kept = { count: 0, bytes: 0, warnings: [] };
  const expected = { ...plan, settings: asJson(plan.settings) };
  for (const line of fileLines(path)) {
    const record = isWhole(line) ? parseRecord(line) : undefined;
    if (!record) {
      const torn =
        !isWhole(line) &&
        ['{"format":1,', '{"format":2,'].some((start) => start.startsWith(line.subarray(0, 12).toString()));
      if (!torn && kept.count === 0) throw refusal(path, "it does not hold an audit's records");
      if (!torn) kept.warnings.push(`${path}, line ${kept.count + 1} is damaged, so the audit goes on from there.`);
      break;
    }
    checkTerms(path, record, expected);
    checkQuery(path, kept.count, plan, (query) => isDeepStrictEqual(record.query, asJson(query)));
    checkDeployed(path, kept.count, plan, record.deployed?.probability);
    checkRedaction(path, record, plan);
    onRecord(record);
    kept.count++;
    kept.bytes += line.length;
  }
  return kept;
}

/** A flat table cannot be turned back into records, but it must not be replaced by another audit's. */
export async function checkFinishedCsv(path: string, plan: AuditPlan): Promise<void> {
  const { inertCell, readCsvRows } = await import("./csv.js");
  // Release 0.1.0 made fewer cells inert.
  const isSame = (written?: string, cell?: string) => inertCell(written) === inertCell(cell);
  const expected = { ...plan, settings: asJson(plan.settings) };
  let at = 0;
  for await (const row of readCsvRows(path)) {
    let terms: AuditTerms;
    try {
      terms = { ...row, settings: JSON.parse(row.settings ?? "") } as AuditTerms;
    } catch {
      throw refusal(path, "it does not hold an audit's records");
    }
    checkTerms(path, terms, expected);
    checkQuery(path, at, plan, ({ id, text }) => isSame(row.id, id) && isSame(row.text, text));
    checkDeployed(path, at++, plan, row.deployed_probability ? Number(row.deployed_probability) : undefined);
  }
}
