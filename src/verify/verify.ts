import { InputError } from "../base/errors.js";
import {
  CALLBACK,
  CHECKED_LATER,
  checkOptions,
  type Progress,
  type Rules,
  SIGNAL,
  SWITCH,
  wholeFrom,
} from "../base/options.js";
import type { MatrixInput } from "../features/ready-made.js";
import { judged } from "../judge/choose.js";
import type { FindOptions } from "../judge/judge.js";
import type { Trainer } from "../judge/trainer.js";
import { checkModel, type Model, type RegressionModel } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { checkOnMatrix, checkTestMatrix, IDS } from "../query/options.js";
import { readQueries } from "../query/queries.js";
import { givenRows } from "../query/statistic.js";
import { withThreshold } from "../query/threshold.js";
import { requireRecord } from "../record/recognise.js";
import type { FlipRecord, WithProbabilities, WithValues } from "../record/record.js";
import type { Table } from "../table/table.js";
import type { GivenSamples } from "./check-shift.js";
import type { RecordVerdict } from "./record-checker.js";

export interface VerifyOptions {
  /** The rows that the queries came from. Each query must equal the row with its id. */
  test?: Table;
  /** Ready-made features, row for row with `test`. */
  testMatrix?: MatrixInput;
  /** The rows that a gap or a loss was measured on, and their ready-made features. Its record holds only their hash. */
  on?: Table;
  onMatrix?: MatrixInput;
  /** The ids that were protected. Needed to check a list that a record holds only as a hash. */
  protect?: readonly string[];
  /** The ids that were allowed, likewise. */
  only?: readonly string[];
  /** Also retrain with the features and balanced weights recomputed from the changed rows. */
  rebuildFeatures?: boolean;
  /** Also prove each `lowerBound` and each `impossible` again, and refute those that a flipping set contradicts. */
  prove?: boolean;
  /** The training that the model was fitted with. `fit`'s is used if none is given. */
  trainer?: Trainer;
  /** With a trainer, the reruns to make at once. Default 1. */
  jobs?: number;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

type PreparedVerifyOptions = Omit<VerifyOptions, "test" | "testMatrix" | "on" | "onMatrix"> &
  Pick<FindOptions, "onProving"> & { testQueries?: Queries; samples?: GivenSamples };

export interface Verification {
  /** Every record is of this model, every statistic was measured again, and none was refuted. */
  ok: boolean;
  confirmed: number;
  refuted: number;
  unknown: number;
  /** In the order given. */
  records: RecordVerdict[];
  /** About the model file. */
  warnings: string[];
}

export const VERIFY_RULES: Rules<VerifyOptions> = {
  test: CHECKED_LATER,
  testMatrix: CHECKED_LATER,
  on: CHECKED_LATER,
  onMatrix: CHECKED_LATER,
  protect: IDS,
  only: IDS,
  rebuildFeatures: SWITCH,
  prove: SWITCH,
  trainer: CALLBACK,
  jobs: wholeFrom(1),
  signal: SIGNAL,
  onProgress: CALLBACK,
};

type Records = object | Iterable<unknown> | AsyncIterable<unknown>;

/** Retrains from zero, with a solver of its own or the model's trainer, and confirms or refutes one record or several. */
export function verify(
  model: RegressionModel,
  records: Records,
  options?: VerifyOptions,
): Promise<WithValues<Verification>>;
export function verify(
  model: Model,
  records: Records,
  options: VerifyOptions & { trainer: Trainer },
): Promise<Verification>;
export function verify(
  model: Model,
  records: Records,
  options?: VerifyOptions,
): Promise<WithProbabilities<Verification>>;
export async function verify(model: Model, records: Records, options: VerifyOptions = {}): Promise<Verification> {
  checkOptions("verify", options, VERIFY_RULES);
  checkTestMatrix(options);
  checkOnMatrix(options.on, options.onMatrix, "onMatrix");
  checkModel(model);
  const read = async (name: "on" | "test") => {
    const matrixOption = `${name}Matrix` as const;
    const [table, matrix] = [options[name], options[matrixOption]];
    return table && givenRows(table, await readQueries(model, table, { matrix, matrixOption }), name);
  };
  const [on, test] = [await read("on"), await read("test")];
  return verifyPrepared(model, await listOf(records), {
    ...options,
    testQueries: test?.queries,
    samples: { on, test },
  });
}

export async function verifyPrepared(
  given: Model,
  records: readonly unknown[],
  options: PreparedVerifyOptions = {},
): Promise<Verification> {
  // For a built-in model, rebuilding is a further check and not a choice of judge.
  const model = judged(given, {
    trainer: options.trainer,
    jobs: options.jobs,
    rebuildFeatures: given.summary.trainer && options.rebuildFeatures,
  });
  if (records.length === 0) throw new InputError("bad-record", "There is no record to verify. Give at least one.");
  for (const [at, record] of records.entries()) requireRecord(record, `Item ${at}`);

  // Loaded here, so that a program that never verifies does not pay for a second solver and hasher.
  const { RecordChecker } = await import("./record-checker.js");
  const checkers = new Map([[model.threshold, new RecordChecker(model, options)]]);
  /** A regression's record sets its own threshold. */
  const checkerOf = (record: unknown) => {
    const asked = model.summary.settings.regression && (record as Partial<FlipRecord>).settings?.threshold;
    const to = typeof asked === "number" && Number.isFinite(asked) ? asked : model.threshold;
    const checker = checkers.get(to) ?? new RecordChecker(withThreshold(model, { to }), options);
    checkers.set(to, checker);
    return checker;
  };
  const verdicts: RecordVerdict[] = [];
  for (const record of records) {
    options.signal?.throwIfAborted();
    verdicts.push(await checkerOf(record).check(record));
    options.onProgress?.({ done: verdicts.length, total: records.length });
    // The solver never waits, so without this no timer or event could abort the signal.
    if (options.signal) await new Promise((resolve) => setTimeout(resolve));
  }

  const count = (wanted: RecordVerdict["verdict"]) => verdicts.filter(({ verdict }) => verdict === wanted).length;
  const wasChecked = (record: unknown, at: number): boolean => {
    const { model: hash, method } = record as Record<string, unknown>;
    return hash === model.hash && (method !== "shift" || verdicts[at].statistic !== undefined);
  };
  const stale =
    "The model's stored coefficients are not what its training rows give. They were not used. Fit it again.";
  return {
    ok: count("refuted") === 0 && records.every(wasChecked),
    confirmed: count("confirmed"),
    refuted: count("refuted"),
    unknown: count("unknown"),
    records: verdicts,
    warnings: [...checkers.values()].every((checker) => checker.storedCoefficientsAgree()) ? [] : [stale],
  };
}

async function listOf(records: unknown): Promise<unknown[]> {
  const many =
    typeof records === "object" && records !== null && (Symbol.iterator in records || Symbol.asyncIterator in records);
  if (!many) return [records];
  const list: unknown[] = [];
  for await (const record of records as AsyncIterable<unknown>) list.push(record);
  return list;
}
