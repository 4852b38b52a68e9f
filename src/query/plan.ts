import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils";
import { InputError } from "../base/errors.js";
import { badOption, option } from "../base/options.js";
import { FOLDS } from "../cause/doubt.js";
import type { DecisionRule } from "../goal/goal.js";
import { rowsOf, type SearchSpec } from "../goal/spec.js";
import { judgeOf } from "../judge/choose.js";
import type { Model } from "../model/model.js";
import { LONGEST_LISTED } from "../record/limits.js";
import type { IdList, Settings } from "../record/record.js";
import { cellText, quoted, quotedList } from "../table/cells.js";
import { findName } from "../table/labels.js";
import { groupingOf, groupSettings, type NamedGrouping } from "./groups.js";
import { checkSearchOptions, type SearchOptions } from "./options.js";

/** What the user asked for, as the search takes it and as a record states it. */
export interface SearchPlan {
  readonly spec: SearchSpec;
  readonly settings: Settings;
  readonly groups?: NamedGrouping;
  readonly redact: boolean;
  /** By training row, once `withPreference` has measured them. */
  readonly doubts?: Float64Array;
}

const rowsById = new WeakMap<readonly string[], Map<string, number>>();

/** The rows with these ids, in the order given and each once. */
export function rowsOfIds(model: Model, ids: readonly string[], optionName: string): number[] {
  const known = model.ids;
  const rowOf = rowsById.get(known) ?? new Map(known.map((id, row) => [id, row]));
  rowsById.set(known, rowOf);
  const rows = ids.map((id) => rowOf.get(id) ?? rowOf.get(cellText(id).trim()) ?? -1);
  const unknown = ids.filter((_, at) => rows[at] < 0);
  if (unknown.length === 0) return [...new Set(rows)];
  const message = `${optionName} names ${quotedList(unknown, 5)}, but no training row has such an id.`;
  throw new InputError("bad-id", `${message} The first ids are ${quotedList(known.slice(0, 3))}.`);
}

function idListOf(model: Model, rows: readonly number[]): IdList {
  const { ids } = model;
  const list = rows.toSorted((a, b) => a - b).map((row) => ids[row]);
  if (list.length <= LONGEST_LISTED) return list;
  return { count: list.length, hash: `sha256:${bytesToHex(sha256(utf8ToBytes(JSON.stringify(list))))}` };
}

function targetOf({ classes }: Model, given: string | number | boolean): string {
  const label = findName(cellText(given), classes);
  if (label !== undefined) return label;
  const labels = quotedList(classes, LONGEST_LISTED);
  throw badOption(`${option("target")} is ${quoted(cellText(given))}, but the model's labels are ${labels}.`);
}

/** What counts as a flip under a record's settings. */
export function ruleOf({ classes }: Model, { threshold, margin, target }: Settings): DecisionRule {
  return { threshold, margin, target: target === undefined ? undefined : classes.indexOf(target) };
}

export function settingsOf(model: Model, options: SearchOptions): Settings {
  checkSearchOptions(options);
  const { classes, threshold } = model;
  const { margin = 0, maxK, timeLimit, moveParameters, prove, protect, only, groupBy } = options;
  if (margin >= 1 && !model.summary.settings.regression)
    throw badOption(`${option("margin")} is ${margin}. It must be a probability from 0 to under 1.`);
  return {
    positive: classes[1],
    threshold,
    margin,
    ...(options.target !== undefined && { target: targetOf(model, options.target) }),
    ...judgeOf(model).settings,
    ...(options.prefer === "doubtful" && { prefer: options.prefer }),
    ...(options.resamples && { resamples: options.resamples }),
    ...(maxK !== undefined && { maxK }),
    ...(timeLimit !== undefined && { timeLimit }),
    ...(moveParameters && { moveParameters }),
    ...(prove && { prove }),
    ...(protect && protect.length > 0 && { protect: idListOf(model, rowsOfIds(model, protect, option("protect"))) }),
    ...(only && { only: idListOf(model, rowsOfIds(model, only, option("only"))) }),
    ...(groupBy !== undefined && groupSettings(model, groupBy)),
  };
}

const DEFAULT_RETRAININGS = 30;
export const DEFAULT_RERUNS = 10;

/** Refuses whatever the model's judge cannot do, before any training. */
function checkAbilities(model: Model, options: SearchOptions): void {
  const judge = judgeOf(model);
  const { method = "search", action = "remove", prove } = options;
  const stray = (["retrainings", "controls"] as const).find((name) => options[name] !== undefined);
  if (stray && !judge.costly && !options.rebuildFeatures)
    throw badOption(`${option(stray)} is for a search with ${option("trainer")}.`);
  const ofClasses =
    (action === "relabel" && option("action", action)) ||
    (options.prefer === "doubtful" && option("prefer", "doubtful")) ||
    (method !== "search" && option("method", method));
  if (ofClasses && model.summary.settings.regression)
    throw badOption(
      `${ofClasses} is for classes, and this model predicts a number. Leave it out, to remove the fewest rows.`,
    );
  const unfit = method !== "search" ? option("method", method) : prove && option("prove");
  if (!unfit) return;
  if (model.summary.settings.softmax)
    throw badOption(
      `${unfit} is defined for two classes only, and this model has ${model.classes.length}. Leave it out.`,
    );
  if (method === "search" ? judge.canProve?.(action) : !judge.costly && !judge.settings.rebuildFeatures) return;
  throw badOption(
    `${unfit} rests on the mathematics of flipset's own frozen model, so it cannot go with ` +
      `${option(judge.settings.trainer ? "trainer" : "rebuildFeatures")}. Leave it out.`,
  );
}

/** Only a costly judge has one. */
function budgetOf(
  model: Model,
  options: SearchOptions,
  defaultControls: number,
): Pick<Settings, "retrainings" | "controls"> {
  const { costly, training } = judgeOf(model);
  const { retrainings = DEFAULT_RETRAININGS, controls = training?.noisy ? DEFAULT_RERUNS : defaultControls } = options;
  if (!costly) return {};
  if (options.prefer === "doubtful" && retrainings < FOLDS.costly) {
    throw badOption(
      `Measuring doubt takes ${FOLDS.costly} trainings of its own, which is more than ${option("retrainings", String(retrainings))} ` +
        `would spend on the search. Raise it, or give ${option("prefer", "fewest")}.`,
    );
  }
  return { retrainings, controls };
}

export function planSearch(model: Model, options: SearchOptions, defaultControls = 0): SearchPlan {
  const settings = settingsOf(model, options);
  checkAbilities(model, options);
  return planUnder(model, options, { ...settings, ...budgetOf(model, options, defaultControls) });
}

/** For options that have been checked, and settings that may be a record's own. */
export function planUnder(model: Model, options: SearchOptions, settings: Settings): SearchPlan {
  const { maxK, timeLimit, moveParameters, prove } = settings;
  const { weights } = model.problem;
  const free = new Uint8Array(weights.length).fill(options.only ? 0 : 1);
  if (options.only) for (const row of rowsOfIds(model, options.only, option("only"))) free[row] = 1;
  if (options.protect) for (const row of rowsOfIds(model, options.protect, option("protect"))) free[row] = 0;

  const groups = groupingOf(model, settings);
  const grouping = groups && { starts: groups.starts, rows: groups.rows };
  // A row of no weight changes nothing, so no smallest set holds one.
  const allowed = groups
    ? Uint8Array.from(groups.values, (_, group) => {
        const rows = rowsOf(grouping, [group]);
        return Number(
          rows.every((row) => free[row]) && rows.some((row) => weights[row] > 0) && rows.length <= (maxK ?? Infinity),
        );
      })
    : free.map((isFree, row) => (weights[row] > 0 ? isFree : 0));
  const { method = "search", action = "remove", redact = false } = options;
  const spec = {
    method,
    action,
    ...ruleOf(model, settings),
    grouping,
    allowed,
    maxK,
    timeLimit,
    moveParameters,
    prove,
  };
  return { spec, settings, groups, redact };
}

/** The same plan, with these units ruled out. */
export function excluding(model: Model, plan: SearchPlan, units: readonly number[]): SearchPlan {
  const allowed = plan.spec.allowed.slice();
  for (const unit of units) allowed[unit] = 0;
  const exclude = idListOf(model, rowsOf(plan.groups, units));
  return { ...plan, spec: { ...plan.spec, allowed }, settings: { ...plan.settings, exclude } };
}
