/** The kind of mistake. Codes are stable: more may be added, and none is renamed. */
export type InputErrorCode =
  | "file-not-found"
  | "unreadable-file"
  | "unwritable-file"
  | "ambiguous-file"
  | "too-large"
  | "missing-column"
  | "bad-labels"
  | "bad-id"
  | "bad-value"
  | "bad-matrix"
  | "no-features"
  | "bad-option"
  | "bad-query"
  | "bad-record"
  | "damaged-model"
  | "newer-format"
  | "disposed-model"
  | "not-reproducible"
  | "cannot-resume"
  | "missing-dependency";

/** A mistake that the caller can mend. The message gives the place, the value and the way out. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly code: InputErrorCode;

  constructor(code: InputErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The solver stopped short of the optimum, so there is no result to give. */
export class ConvergenceError extends Error {
  override readonly name = "ConvergenceError";
}

/** The user's trainer failed, or gave an answer that makes no sense. */
export class TrainerError extends Error {
  override readonly name = "TrainerError";
}
