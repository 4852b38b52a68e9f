import { labelOfRow } from "../model/labels.js";
import type { Model } from "../model/model.js";
import { newLabelsOf } from "../query/records.js";
import type { FlipRecord } from "../record/record.js";
import { WITHHELD_NUMBER } from "../record/redact.js";
import type { ShiftRecord } from "../record/shift.js";
import type { Edit } from "../solver/problem.js";
import { checkRerunCounts } from "./check-reruns.js";
import { checkTraits } from "./check-traits.js";
import { type Findings, quote } from "./findings.js";

const WITH_SET: readonly string[] = ["flipped", "unstable", "unconfirmed", "unchanged"];
const WITHOUT_SET: readonly string[] = ["not-found", "impossible"];
const METHODS: readonly string[] = ["search", "greedy", "iterative", "whatif"];
/** A later version may add statuses and methods, but only of this form. */
const NAME = /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/;

export function isKnownStatus(status: string): boolean {
  return WITH_SET.includes(status) || WITHOUT_SET.includes(status);
}

/** The status, the method, k and the bounds must tell one story. */
export function checkConsistency(record: FlipRecord, findings: Findings): void {
  const { status, method, k, rows, lowerBound, after, settings } = record;
  const checkName = (field: string, name: string, isKnown: boolean): void => {
    if (isKnown || !findings.require(NAME.test(name), field, `${quote(name)} is damaged: no version writes that`))
      return;
    findings.skip(`The ${field} ${quote(name)} is unknown to this version.`);
  };
  checkName("method", method, METHODS.includes(method));
  checkName("status", status, isKnownStatus(status));

  const mismatch = `the method ${quote(method)} never gives ${quote(status)}`;
  if (status === "unconfirmed") findings.require(method !== "search" && method !== "whatif", "status", mismatch);
  if (status === "unchanged") findings.require(method === "whatif" || !METHODS.includes(method), "status", mismatch);

  if (WITHOUT_SET.includes(status)) {
    findings.require(method !== "whatif", "status", mismatch);
    const empty = k === null && after === null && rows.length === 0;
    findings.require(empty, "status", `${quote(status)} has no set, yet the record has k, rows or after`);
    if (status === "not-found") findings.skip('The search was not run again for "not-found".');
  } else if (WITH_SET.includes(status) || k !== null) {
    findings.equal("k", k, rows.length, "its rows number");
  }
  if (WITH_SET.includes(status)) findings.require(after !== null, "after", `${quote(status)} needs a prediction`);

  checkRerunCounts(record, findings);
  if (status === "flipped" && rows.length > 0) {
    findings.require(lowerBound <= rows.length, "lowerBound", `${lowerBound} is more than the ${rows.length} listed`);
  }
  if (settings.maxK !== undefined) {
    const message = `the set has ${rows.length} rows, more than the limit of ${settings.maxK}`;
    findings.require(rows.length <= settings.maxK, "settings.maxK", message);
  }
}

/** Checks the rows, their ids and the changes, and returns what they ask for if that can be retrained. */
export function checkRows(model: Model, record: FlipRecord | ShiftRecord, findings: Findings): Edit | undefined {
  const { rows, ids } = record;
  const isShift = record.method === "shift";
  findings.equal("format", record.format, isShift || model.problem.units ? 2 : 1, "this model's records have");
  const outside = rows.find((row) => row >= model.ids.length);
  const range = `there is no row ${outside}: the model has rows 0 to ${model.ids.length - 1}`;
  if (!findings.require(outside === undefined, "rows", range)) return undefined;
  const seen = new Set<number>();
  const repeated = rows.find((row) => seen.size === seen.add(row).size);
  if (!findings.require(repeated === undefined, "rows", `row ${repeated} is listed twice`)) return undefined;

  if (findings.require(ids.length === rows.length, "ids", `there are ${ids.length} ids for ${rows.length} rows`)) {
    rows.every((row, at) => findings.equal(`ids[${at}]`, ids[at], model.ids[row], `row ${row} has the id`));
  }
  if (!isShift) checkEvidence(model, record, findings);
  checkStatistics(record, findings);
  checkTraits(model, record, isShift ? [] : [record.query], findings);
  return checkChanges(model, record, findings);
}

function checkStatistics(record: FlipRecord | ShiftRecord, findings: Findings): void {
  const { doubts, rows, settings } = record;
  const resampled = record.method === "shift" ? undefined : record.resampled;
  if (doubts) {
    findings.require(doubts.length === rows.length, "doubts", `there are ${doubts.length} for ${rows.length} rows`);
    findings.skip("Each row's doubt was not computed again.");
  }
  if (!resampled) return;
  findings.equal("resampled.models", resampled.models, settings.resamples, "settings.resamples is");
  findings.require(resampled.differ <= resampled.models, "resampled.differ", "it is more than the number of models");
  findings.skip("The resampled models were not trained again.");
}

function checkChanges(model: Model, record: FlipRecord | ShiftRecord, findings: Findings): Edit | undefined {
  const { rows, action, changes } = record;
  const onlyRemoves = action === "remove" && (changes ?? []).every((change) => change.action === "remove");
  if (!findings.require(onlyRemoves || !model.problem.units, "action", "a regression's rows can only be removed"))
    return undefined;
  if (!changes) {
    const needed = rows.length > 0 && (action !== "remove" || record.method === "whatif");
    if (!findings.require(!needed, "changes", "a relabelling or a what-if must list its changes")) return undefined;
    return { remove: rows };
  }
  const changed = new Set(changes.map(({ row }) => row));
  const sameRows = changes.length === rows.length && rows.every((row) => changed.has(row));
  if (!findings.require(sameRows, "changes", "they are not about the same rows as `rows`")) return undefined;

  const { classes, problem } = model;
  const possible = changes.every(({ row, action, to }, at) => {
    const others = classes.filter((_, label) => label !== problem.labels[row]);
    if (action === "relabel" && others.length > 1) {
      const message = `${quote(to)} is not one of the other labels that row ${row} could have`;
      return findings.require(to !== null && others.includes(to), `changes[${at}].to`, message);
    }
    return findings.equal(
      `changes[${at}].to`,
      to,
      action === "remove" ? null : others[0],
      `to ${action} row ${row} gives`,
    );
  });
  if (!possible && classes.length > 2) return undefined;
  const [remove, relabel] = ["remove", "relabel"].map((kind) =>
    changes.filter((change) => change.action === kind).map(({ row }) => row),
  );
  if (rows.length > 0) {
    const actual = relabel.length === 0 ? "remove" : remove.length === 0 ? "relabel" : "mixed";
    findings.equal("action", action, actual, "its changes amount to");
  }
  if (changes.some(({ reason }) => reason)) findings.skip("The reasons are the reviewer's own, and were not checked.");
  return { remove, relabel, to: newLabelsOf(model, changes) };
}

/** A reader judges a set by what its rows say, so the quoted content must be the model's. */
function checkEvidence(model: Model, { evidence, rows }: FlipRecord, findings: Findings): void {
  if (!evidence?.length) return;
  findings.skip("Each row's effect, leave-one-out probability and shared words were not computed again.");
  const inSet = new Set(rows);
  const texts = model.roles.text === undefined ? undefined : model.columns.get(model.roles.text);
  evidence.every(({ row, id, label, text, values }, at) => {
    const matches = (field: string, claimed: unknown, actual: unknown) =>
      findings.equal(`evidence[${at}].${field}`, claimed, actual, `row ${row} has`);
    return (
      findings.require(inSet.has(row), `evidence[${at}].row`, `row ${row} is not in the set`) &&
      matches("id", id, model.ids[row]) &&
      ((model.problem.units && label === WITHHELD_NUMBER) || matches("label", label, labelOfRow(model, row))) &&
      (text === undefined || matches("text", text, texts && String(texts[row] ?? ""))) &&
      Object.entries(values ?? {}).every(([name, cell]) => matches("values", cell, model.columns.get(name)?.[row]))
    );
  });
}
