import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils";
import { option } from "../base/options.js";
import { frozenParts } from "../judge/rebuilt.js";
import { estimatorOf, groupCells } from "../model/attached.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { FlipRecord, IdList, RecordQuery } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { isMissing } from "../table/cells.js";
import { hasReruns } from "./check-reruns.js";
import { canonical, type Findings, quote } from "./findings.js";

type ListName = "protect" | "only" | "exclude";

/** The rows that each list is known to hold, apart from anything the record says. */
export type KnownLists = Partial<Record<ListName, ReadonlySet<number>>>;

/** Checks the settings, and that the set keeps to them. */
export class ConstraintChecker {
  readonly #model: Model;
  readonly #hashes = new WeakMap<ReadonlySet<number>, string>();
  #rowOfId: Map<string, number> | undefined;

  constructor(model: Model) {
    this.#model = model;
  }

  rowOf(id: string): number | undefined {
    this.#rowOfId ??= new Map(this.#model.ids.map((each, row) => [each, row]));
    return this.#rowOfId.get(id);
  }

  check(record: FlipRecord, known: KnownLists, findings: Findings): void {
    const { classes, threshold } = this.#model;
    const [positive, source] =
      classes.length > 2 ? [record.before.label, "it first predicts"] : [classes[1], "the model has"];
    findings.equal("settings.positive", record.settings.positive, positive, source);
    findings.equal("settings.threshold", record.settings.threshold, threshold, "the model has");
    const { target, margin } = record.settings;
    const { regression, threshold: passMark } = this.#model.summary.settings;
    findings.require(margin < 1 || Boolean(regression), "settings.margin", `${margin} is not a probability under 1`);
    if (!Number.isNaN(passMark) && threshold !== passMark)
      findings.skip(
        `The record is about passing ${threshold}, and says nothing of the model's pass mark, ${passMark}.`,
      );
    findings.require(
      target === undefined || classes.includes(target),
      "settings.target",
      `the model has no ${quote(target)}`,
    );
    this.checkLimits(record, known, findings);
  }

  /** The rows and the groups that the set had to keep to. */
  checkLimits(record: FlipRecord | ShiftRecord, known: KnownLists, findings: Findings): void {
    const { ids } = this.#model;
    for (const name of ["protect", "only", "exclude"] as const) {
      const listed = this.#rowsOf(name, record.settings[name], known[name], findings);
      const barred = listed && record.rows.find((row) => listed.has(row) !== (name === "only"));
      if (barred === undefined) continue;
      const why = { protect: "is protected", only: "is not among the allowed rows", exclude: "is in an earlier set" };
      findings.require(false, `settings.${name}`, `row ${quote(ids[barred])} is in the set, but ${why[name]}`);
    }
    checkGroups(this.#model, record, findings);
  }

  #rowsOf(name: ListName, list: IdList | undefined, known: ReadonlySet<number> | undefined, findings: Findings) {
    const field = `settings.${name}`;
    if (known) {
      const source =
        name === "exclude" ? "the rows of the earlier sets" : `the ${known.size} ids given with ${option(name)}`;
      const same = list ? this.#isListOf(list, known) : known.size === 0 && name !== "only";
      findings.require(same, field, list ? `it does not match ${source}` : `the record leaves out ${source}`);
      return known;
    }
    if (!list) return undefined;
    if (!Array.isArray(list)) {
      const wayOut =
        name === "exclude" ? "Verify the record that holds this alternative." : `Give it with ${option(name)}.`;
      findings.skip(`The list ${field} is there only as a hash, so it was not checked. ${wayOut}`);
      return undefined;
    }
    const unknown = list.find((id) => this.rowOf(id) === undefined);
    findings.require(unknown === undefined, field, `the model has no row ${quote(unknown)}`);
    return new Set(list.map((id) => this.rowOf(id)));
  }

  #isListOf(list: IdList, rows: ReadonlySet<number>): boolean {
    if (Array.isArray(list)) {
      return new Set(list).size === rows.size && list.every((id) => rows.has(this.rowOf(id) ?? -1));
    }
    if (!this.#hashes.has(rows)) {
      const ids = this.#model.ids.filter((_, row) => rows.has(row));
      this.#hashes.set(rows, `sha256:${bytesToHex(sha256(utf8ToBytes(JSON.stringify(ids))))}`);
    }
    return list.count === rows.size && list.hash === this.#hashes.get(rows);
  }
}

/** Whether the record is of this model. Of another model's record, this one can say nothing, true or false. */
export function isOfModel(
  model: Model,
  record: Pick<FlipRecord, "model" | "rows" | "ids">,
  findings: Findings,
): boolean {
  if (record.model === model.hash) return true;
  const hasMoved = (id: string, at: number) => model.ids[record.rows[at]] !== id;
  const ids = new Set(model.ids);
  const isReordered = record.ids.some(hasMoved) && record.ids.every((id) => ids.has(id));
  findings.doubt(
    "The record is of another model, so this one cannot check it. " +
      (isReordered ? "This model has the record's rows, but at other positions. " : "") +
      "Use the model that it was made with, or fit the same rows, in the same order and with the same settings.",
  );
  return false;
}

/** Whether the record's judge is one that this model can have. */
export function checkJudge(model: Model, record: FlipRecord | ShiftRecord, findings: Findings): boolean {
  const { trainer, rebuildFeatures, repeats } = record.settings;
  const fitted = `the model was fitted ${model.summary.trainer ? "with" : "without"} a trainer`;
  const suits = [
    findings.require(Boolean(trainer) === Boolean(model.summary.trainer), "settings.trainer", fitted),
    findings.require(
      !rebuildFeatures || frozenParts(model).length > 0,
      "settings.rebuildFeatures",
      "the model has nothing to rebuild",
    ),
    findings.require(repeats === undefined || Boolean(trainer), "settings.repeats", "only a trainer has seeds"),
  ];
  if (trainer || rebuildFeatures) {
    const isPapers = record.method === "greedy" || record.method === "iterative";
    findings.require(!isPapers, "method", "the paper's methods need flipset's own frozen model");
  }
  if (record.controls && !hasReruns(record)) findings.skip("The controls were not run again.");
  else if (record.controls?.randomFlips) findings.skip("The random sets were not tried again.");
  if (record.retrainings !== undefined) findings.skip("The number of retrainings was not checked.");
  checkEstimator(model, record, findings);
  return suits.every(Boolean);
}

/** Retraining alone decides, since other settings or versions may give the same model. A difference may explain a refusal. */
function checkEstimator(model: Model, { estimator: claimed }: Pick<FlipRecord, "estimator">, findings: Findings): void {
  if (!claimed) return;
  const { estimator } = estimatorOf(model);
  for (const field of ["name", "settings", "seeds", "fitParams", "frozen", "libraries"] as const) {
    const [stated, actual] = [claimed[field], estimator?.[field]].map((each) => canonical(each) ?? "none");
    if (stated !== actual)
      findings.skip(`The record's estimator.${field} is ${stated}, but this model's is ${actual}.`);
  }
}

function checkGroups(
  model: Model,
  { groups, settings, rows, status }: FlipRecord | ShiftRecord,
  findings: Findings,
): void {
  const column = settings.groupBy;
  if (groups && !findings.equal("groups.column", groups.column, column, "settings.groupBy is")) return;
  if (column === undefined) return;
  const cells = groupCells(model, column);
  if (!findings.require(cells !== undefined, "settings.groupBy", `the model has no column ${quote(column)}`)) return;
  findings.require(Boolean(groups) || rows.length === 0, "groups", "a set found by group must name its groups");
  if (!groups || !cells) return;

  // A row that stands alone is known by its position.
  const groupOf = (row: number): string | number =>
    settings.ungrouped && isMissing(cells[row])
      ? row
      : String(cells[row] ?? "")
          .normalize("NFC")
          .trim();
  const values = new Set(rows.map(groupOf));
  const inSet = new Set(rows);
  const left = cells.findIndex((_, row) => !inSet.has(row) && values.has(groupOf(row)));
  findings.require(left < 0, "groups", `a group is not whole: its row ${quote(model.ids[left])} is not in the set`);
  findings.equal("groups.count", groups.count, values.size, "the groups of its rows number");
  if (groups.values.length > 0) {
    const names = [...values].map((value) => (typeof value === "string" ? value : ""));
    findings.equal("groups.values", groups.values.toSorted(), names.sort(), "its rows belong to");
  }
  if (status === "flipped") {
    const message = `${groups.lowerBound} is not between 1 and the ${values.size} groups of the set`;
    findings.require(groups.lowerBound >= 1 && groups.lowerBound <= values.size, "groups.lowerBound", message);
  }
}

/** An alternative answers the same question as the first set, so it must not undercut what was proved of that. */
export function checkSameQuestion(first: FlipRecord, alternative: FlipRecord, findings: Findings): void {
  const question = ({ settings }: FlipRecord) => canonical({ ...settings, exclude: undefined });
  findings.require(canonical(alternative.query) === canonical(first.query), "query", "it is not the first set's query");
  findings.require(question(alternative) === question(first), "settings", "they are not those of the first set");
  findings.equal("action", alternative.action, first.action, "the first set has");
  findings.require(!alternative.alternatives?.length, "alternatives", "an alternative has none of its own");
  if (alternative.status !== "flipped") return;
  const undercuts =
    first.status === "impossible" ||
    alternative.rows.length < first.lowerBound ||
    (alternative.groups?.count ?? 0) < (first.groups?.lowerBound ?? 0);
  findings.require(!undercuts, "k", "it is smaller than the first set's lower bound allows");
}

/** A record rebuilds its own query, so only the test file can show that it is the case it claims to be. */
export function queryChecker(tests: Queries | undefined): (query: RecordQuery, findings: Findings) => void {
  const byId = new Map(tests?.records.map((query) => [query.id, query]));
  return (query, findings) => {
    if (!tests) {
      findings.skip(
        `The query was taken from the record. If it is a row of a test file, ${option("test")} checks its id, content and label.`,
      );
      return;
    }
    const original = byId.get(query.id);
    if (!original) {
      findings.require(false, "query.id", `the test file has no row ${quote(query.id)}`);
      return;
    }
    for (const field of ["text", "values", "features", "label"] as const) {
      findings.equal(`query.${field}`, query[field], original[field], "the test file has");
    }
  };
}
