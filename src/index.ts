import type * as rankings from "./api/rank.js";
import type * as records from "./record/record.js";
import type * as verdicts from "./verify/verify.js";

export { audit } from "./api/audit.js";
export { explain } from "./api/explain.js";
export { fit } from "./api/fit.js";
export { type RankMethod, type RankOptions, rank } from "./api/rank.js";
export { type RepairOptions, repair } from "./api/repair.js";
export { type ShiftOptions, shift } from "./api/shift.js";
export { type WhatIfOptions, whatIf } from "./api/whatif.js";
export { InputError, type InputErrorCode } from "./base/errors.js";
export type { MatrixInput } from "./features/ready-made.js";
export type { FitOptions } from "./fit/options.js";
export type { Case, GuideFeatures, Predictions, TrainedModel, Trainer, Training } from "./judge/trainer.js";
export type { Model, RegressionModel } from "./model/model.js";
export type { AuditOptions, ExplainOptions, Query } from "./query/options.js";
export type { ShiftRecord } from "./record/shift.js";
export type { Row, Table } from "./table/table.js";
export { type VerifyOptions, verify } from "./verify/verify.js";

export type FlipRecord = records.WithProbabilities<records.FlipRecord>;
export type WhatIfRecord = records.WithProbabilities<records.WhatIfRecord>;
export type RepairRecord = records.WithProbabilities<records.RepairRecord>;
export type Ranking = records.WithProbabilities<rankings.Ranking>;
export type Verification = records.WithProbabilities<verdicts.Verification>;
export type RegressionRecord = records.WithValues<records.FlipRecord>;
/** A record whose predictions may have a `score` in place of a `probability`. */
export type TrainerRecord = records.FlipRecord;
