import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { featuresOfRecords, type Queries } from "../model/queries.js";
import { checkRecordQuery } from "../query/queries.js";
import { editOfRecord } from "../query/records.js";
import { type FlipRecord, type Prediction, REPAIR_RECORD, type RepairRecord } from "../record/record.js";
import { isRight } from "../record/repair.js";
import { SHIFT_RECORD, type ShiftRecord } from "../record/shift.js";
import type { Edit } from "../solver/problem.js";
import { type BoundCheck, checkBounds, claimsBound } from "./check-bounds.js";
import { checkDeployed } from "./check-probabilities.js";
import {
  ConstraintChecker,
  checkJudge,
  checkSameQuestion,
  isOfModel,
  type KnownLists,
  queryChecker,
} from "./check-question.js";
import { checkRepairStory, recordOfCase } from "./check-repair.js";
import { checkRerunCounts } from "./check-reruns.js";
import { checkConsistency, checkRows, isKnownStatus } from "./check-rows.js";
import { checkShiftStory, type GivenSamples, ShiftChecker, type StatisticVerdict, samplesFor } from "./check-shift.js";
import { SolverChecker } from "./check-solver.js";
import { TrainerChecker } from "./check-trainer.js";
import { type Difference, Findings, hasRecordShape, hasShape, quote } from "./findings.js";

export interface RecordVerdict {
  /** The query's id and the record's status; null where the record has none. */
  id: string | null;
  status: string | null;
  /** `unknown`: nothing untrue was found, but this version does not know what the status claims, or see `cause`. */
  verdict: "confirmed" | "refuted" | "unknown";
  /** Why retraining could not tell, as when the record is of another model, or a trainer does not repeat itself. */
  cause?: string;
  /** For a standing record that claims a lower bound above 1, or that no set exists: whether `prove` proved that. */
  boundsProved?: boolean;
  differences: Difference[];
  /** What the verdict does not cover, in sentences. */
  notChecked: string[];
  /** What retraining from zero gave. */
  before?: Prediction;
  after?: Prediction;
  /** For a repair: its cases, and how many it says are right afterwards. */
  cases?: { total: number; right: number };
  /** For a record of `shift`. */
  statistic?: StatisticVerdict;
  /** For a confirmed flip under `rebuildFeatures`. A flip that does not survive is not thereby refuted. */
  rebuilt?: { survives: boolean; after: Prediction };
}

interface CheckerOptions extends Pick<BoundCheck, "onProving"> {
  testQueries?: Queries;
  samples?: GivenSamples;
  protect?: readonly string[];
  only?: readonly string[];
  rebuildFeatures?: boolean;
  prove?: boolean;
  signal?: AbortSignal;
}

type Retrained = Pick<RecordVerdict, "before" | "after" | "rebuilt" | "cases" | "statistic">;

/** Codes that blame the record's query. Any other, such as a missing encoder, is no fault of the record. */
const QUERY_FAULTS: readonly string[] = ["bad-query", "bad-record", "bad-value", "bad-matrix", "missing-column"];

const TEXT_IS_A_CAPTION = "The query's features are ready-made, and nothing shows that they were made from its text.";

/** Checks records against one model. The model's stored coefficients play no part. */
export class RecordChecker {
  readonly #model: Model;
  readonly #solver: SolverChecker;
  readonly #trainer: TrainerChecker;
  readonly #constraints: ConstraintChecker;
  readonly #checkQuery: ReturnType<typeof queryChecker>;
  readonly #lists: KnownLists;
  readonly #options: CheckerOptions;

  constructor(model: Model, options: CheckerOptions) {
    this.#model = model;
    this.#solver = new SolverChecker(model);
    this.#trainer = new TrainerChecker(model, options.signal);
    this.#constraints = new ConstraintChecker(this.#model);
    this.#checkQuery = queryChecker(options.testQueries);
    this.#lists = {
      protect: this.#rowsOf(options.protect, option("protect")),
      only: this.#rowsOf(options.only, option("only")),
    };
    this.#options = options;
  }

  async check(record: unknown): Promise<RecordVerdict> {
    const findings = new Findings();
    const { method } = record as { method?: unknown };
    const readable = method !== "repair" && method !== "shift" && hasRecordShape(record, findings);
    const isShift = method === "shift" && hasShape(SHIFT_RECORD, record, findings);
    const retrained = readable
      ? await this.#checkWithAlternatives(record, findings)
      : isShift
        ? await this.#checkShift(record as ShiftRecord, findings)
        : method === "repair" &&
          hasShape(REPAIR_RECORD, record, findings) &&
          (await this.#checkRepair(record as RepairRecord, findings));
    const { differences, notChecked, doubts } = findings;
    const refuted = differences.length > 0;
    const found = readable ? [record, ...(record.alternatives ?? [])] : isShift ? [record as ShiftRecord] : [];
    const sets: (FlipRecord | ShiftRecord)[] = refuted ? [] : found;
    const known = sets.every(({ status }) => isKnownStatus(status));
    const { query, status } = record as { query?: { id?: unknown }; status?: unknown };
    return {
      id: typeof query?.id === "string" ? query.id : null,
      status: typeof status === "string" ? status : null,
      verdict: refuted ? "refuted" : known && doubts.size === 0 ? "confirmed" : "unknown",
      ...(!refuted && doubts.size > 0 && { cause: [...doubts].join(" ") }),
      ...(sets.some(claimsBound) && { boundsProved: Boolean(this.#options.prove) && doubts.size === 0 }),
      differences,
      notChecked: [...notChecked],
      ...retrained,
    };
  }

  storedCoefficientsAgree(): boolean {
    return this.#solver.storedCoefficientsAgree();
  }

  async #checkWithAlternatives(record: FlipRecord, findings: Findings): Promise<Retrained | undefined> {
    if (!isOfModel(this.#model, record, findings)) return undefined;
    this.#checkQuery(record.query, findings);
    const query = await this.#queryOf(record, findings);
    if (!query) return undefined;
    if (this.#model.recipe.kind === "matrix" && record.query.text !== undefined) findings.skip(TEXT_IS_A_CAPTION);
    const recheck = (fresh: FlipRecord, own: Findings) => this.#checkSet(fresh, query, {}, own);
    const { edit, ...retrained } = await this.#checkSet(record, query, this.#lists, findings);
    await this.#checkBounds(record, { lists: this.#lists }, recheck, findings);

    let exclude = new Set(record.rows);
    for (const [at, alternative] of (record.alternatives ?? []).entries()) {
      const own = new Findings(findings, `alternatives[${at}]`);
      if (!hasRecordShape(alternative, own)) continue;
      own.equal("model", alternative.model, this.#model.hash, "this model is");
      checkSameQuestion(record, alternative, own);
      await this.#checkSet(alternative, query, { ...this.#lists, exclude }, own);
      await this.#checkBounds(alternative, { lists: { ...this.#lists, exclude } }, recheck, own);
      exclude = new Set([...exclude, ...alternative.rows]);
    }

    if (!this.#options.rebuildFeatures || !edit || record.status !== "flipped" || findings.differences.length > 0) {
      return retrained;
    }
    return { ...retrained, rebuilt: await this.#solver.survival(record, edit, query, findings) };
  }

  async #checkRepair(repair: RepairRecord, findings: Findings): Promise<Retrained | undefined> {
    const model = this.#model;
    if (!isOfModel(model, repair, findings)) return undefined;
    const records = repair.cases.map((each) => recordOfCase(repair, each));
    const edit = checkRows(model, records[0], findings);
    if (!edit || !checkJudge(model, records[0], findings)) return undefined;
    this.#constraints.check(records[0], this.#lists, findings);
    checkRepairStory(model, repair, findings);
    const survivals: RecordVerdict["rebuilt"][] = [];
    for (const [at, record] of records.entries()) {
      this.#options.signal?.throwIfAborted();
      const own = new Findings(findings, `cases[${at}]`);
      this.#checkQuery(record.query, own);
      const query = await this.#queryOf(record, own);
      if (!query) continue;
      await this.#checkAnswers(record, edit, query, own);
      if (this.#options.rebuildFeatures && record.status === "flipped" && findings.differences.length === 0)
        survivals.push(await this.#solver.survival(record, edit, query, own));
    }
    if (repair.settings.trainer) await this.#trainer.checkRepairReruns(repair, edit, findings);
    const rebuilt = survivals.find((each) => !each?.survives) ?? survivals[0];
    return {
      cases: { total: records.length, right: repair.cases.filter(isRight).length },
      ...(rebuilt && { rebuilt }),
    };
  }

  async #checkShift(record: ShiftRecord, findings: Findings): Promise<Retrained | undefined> {
    const [model, { samples: given = {}, signal, rebuildFeatures }] = [this.#model, this.#options];
    if (!isOfModel(model, record, findings)) return undefined;
    checkShiftStory(model, record, findings);
    checkRerunCounts(record, findings);
    const edit = checkRows(model, record, findings);
    if (!edit || !checkJudge(model, record, findings)) return undefined;
    this.#constraints.checkLimits(record, this.#lists, findings);
    const samples = findings.differences.length === 0 && (await samplesFor(model, record, given, findings));
    if (!samples) return undefined;
    const statistic = await new ShiftChecker(model, record, samples, signal).check(edit, findings, rebuildFeatures);
    const { on } = samples;
    const recheck = async (fresh: ShiftRecord, own: Findings) =>
      new ShiftChecker(model, fresh, on ? { on } : {}, signal).check(editOfRecord(model, fresh), own);
    await this.#checkBounds(record, { lists: this.#lists, on }, recheck, findings);
    return statistic && { statistic };
  }

  async #checkSet(
    record: FlipRecord,
    query: Matrix,
    lists: KnownLists,
    findings: Findings,
  ): Promise<Retrained & { edit?: Edit }> {
    const model = this.#model;
    checkConsistency(record, findings);
    const edit = checkRows(model, record, findings);
    if (edit) this.#constraints.check(record, lists, findings);
    checkDeployed(model, record, query, findings);
    return checkJudge(model, record, findings) ? this.#checkAnswers(record, edit, query, findings) : {};
  }

  async #checkAnswers(
    record: FlipRecord,
    edit: Edit | undefined,
    query: Matrix,
    findings: Findings,
  ): Promise<Retrained & { edit?: Edit }> {
    return record.settings.trainer
      ? this.#trainer.check(record, edit, findings)
      : this.#solver.check(record, edit, query, findings);
  }

  /** `recheck` retrains for a set that contradicts the record. */
  async #checkBounds<Searched extends FlipRecord | ShiftRecord>(
    record: Searched,
    known: Pick<BoundCheck, "lists" | "on">,
    recheck: (fresh: Searched, findings: Findings) => Promise<unknown>,
    findings: Findings,
  ): Promise<void> {
    const { prove, signal, onProving } = this.#options;
    if (!prove) {
      const what = record.status === "impossible" ? 'That no set exists ("impossible") was' : "Lower bounds were";
      const wayOut = claimsBound(record) ? ` ${option("prove")} does that.` : "";
      return findings.skip(`${what} not proved again, so a${record.k ? " smaller" : ""} set may exist.${wayOut}`);
    }
    if (!claimsBound(record) || findings.differences.length > 0) return;
    if (!this.storedCoefficientsAgree())
      return findings.doubt("The proofs start from the model's stored coefficients, which its rows do not give.");
    const confirms = async (fresh: FlipRecord | ShiftRecord): Promise<boolean> => {
      const own = new Findings();
      await recheck(fresh as Searched, own);
      return own.differences.length === 0 && own.doubts.size === 0;
    };
    await checkBounds(record, { model: this.#model, ...known, signal, onProving, confirms }, findings);
  }

  async #queryOf(record: FlipRecord, findings: Findings): Promise<Matrix | undefined> {
    try {
      checkRecordQuery(this.#model, record.query);
      return (await featuresOfRecords(this.#model, [record.query])).features;
    } catch (error) {
      if (!(error instanceof InputError && QUERY_FAULTS.includes(error.code))) throw error;
      findings.require(false, "query", `it cannot be rebuilt: ${error.message}`);
      return undefined;
    }
  }

  #rowsOf(ids: readonly string[] | undefined, list: string): Set<number> | undefined {
    const rows = ids?.map((id) => {
      const row = this.#constraints.rowOf(id) ?? this.#constraints.rowOf(String(id).normalize().trim());
      if (row !== undefined) return row;
      throw new InputError(
        "bad-id",
        `${list} names the row ${quote(id)}, which the model does not have. Check the id.`,
      );
    });
    return rows && new Set(rows);
  }
}
