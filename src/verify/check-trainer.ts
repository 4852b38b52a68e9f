import { judged, judgeOf } from "../judge/choose.js";
import { outcomeOf, positiveOf } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { queriesFromRecords } from "../query/queries.js";
import { predictionOf } from "../query/records.js";
import type { FlipRecord, Prediction, RepairRecord, Settings } from "../record/record.js";
import { isRight } from "../record/repair.js";
import type { Edit } from "../solver/problem.js";
import { checkFigureFields } from "./check-probabilities.js";
import { hasReruns, repeatReruns } from "./check-reruns.js";
import { Findings, quote } from "./findings.js";

/** A record chooses its own `repeats`, and each is a training. */
export const MOST_REPEATS = 100;
/** A trainer in single precision answers a case alone a little otherwise than among others. */
const TOLERANCE = 1e-5;

type Outcome = ReturnType<typeof outcomeOf>;

interface Answers {
  before?: Prediction;
  after?: Prediction;
}

/** Checks records by the user's own training, with judges that remember nothing of the search. */
export class TrainerChecker {
  readonly #handles = new Map<number, Model>();

  /** `model` has its trainer already. */
  constructor(
    private readonly model: Model,
    private readonly signal?: AbortSignal,
  ) {}

  async check(record: FlipRecord, edit: Edit | undefined, findings: Findings): Promise<Answers> {
    const { repeats = 1 } = record.settings;
    this.#checkOwnStory(record, findings);
    if (findings.differences.length > 0) return {};
    if (repeats > MOST_REPEATS) {
      findings.doubt(`The record asks for ${repeats} trainings of each set, and at most ${MOST_REPEATS} are made.`);
      return {};
    }

    const handle = this.#handle(repeats);
    const { first, last, query } = await this.#retrain(handle, record, edit);
    const before = predictionOf(handle, first, positiveOf(handle, first));
    if (last === null) {
      findings.require(false, "rows", "no model can be trained after these changes");
      return { before };
    }
    const lead = last ? leadOf(handle, record.settings, first, last) : 0;
    const flipped = lead > 0;
    const after = last && predictionOf(handle, last, positiveOf(handle, first));
    const answers = { before, ...(after && { after }) };
    const own = new Findings();
    compare(record, answers, first.scale, own);
    if (after && ["flipped", "unstable", "unchanged"].includes(record.status)) {
      const message = `the record has ${quote(record.status)}, but the trainer's answer is ${flipped ? "a" : "no"} flip`;
      own.require(record.status === "unchanged" ? lead <= TOLERANCE : flipped, "status", message);
    }
    if (edit && hasReruns(record) && own.differences.length === 0) {
      const claim = {
        cases: query,
        edit,
        holds: ([each]: readonly Outcome[]) => leadOf(handle, record.settings, first, each) > 0,
      };
      await repeatReruns(handle, record, claim, ([{ label }]) => label !== first.label, this.signal, own);
    }
    if (
      record.status === "flipped" &&
      judgeOf(handle).training?.noisy &&
      !(hasReruns(record) && record.controls?.tried)
    )
      findings.skip("The trainer is noisy, and this flip was not held to reruns. It concerns the one seed alone.");
    for (const cause of own.doubts) findings.doubt(cause);
    if (own.differences.length === 0) return answers;

    const cause = await this.#causeForDoubt(record, edit, query, [first, last]);
    if (cause === undefined) for (const { field, message } of own.differences) findings.require(false, field, message);
    else {
      const outcome = after ? ` This time the set ${flipped ? "flipped" : "did not flip"} the prediction.` : "";
      findings.doubt(`${cause}, so the record's figures can be neither confirmed nor refuted.${outcome}`);
    }
    return answers;
  }

  /** A repair's reruns count only if all the cases that it got right stay right together. */
  async checkRepairReruns(repair: RepairRecord, edit: Edit, findings: Findings): Promise<void> {
    if (!hasReruns(repair) || findings.differences.length + findings.doubts.size > 0) return;
    const { model, signal } = this;
    const { margin, threshold, repeats = 1 } = repair.settings;
    const handle = this.#handle(repeats);
    const cases = await queriesFromRecords(
      handle,
      repair.cases.map(({ query }) => query),
      { signal },
    );
    const holds = (outcomes: readonly Outcome[]): boolean =>
      repair.cases.every((each, at) => {
        const target = each.query.label;
        const other = { label: Number(target === model.classes[0]) };
        return !isRight(each) || leadOf(model, { margin, threshold, target }, other, outcomes[at]) > 0;
      });
    await repeatReruns(handle, repair, { cases, edit, holds }, holds, signal, findings);
  }

  /** What no trainer could have given, however random. */
  #checkOwnStory({ before, after, status }: FlipRecord, findings: Findings): void {
    const { classes, summary } = this.model;
    const all = summary.trainer?.gives ?? "probabilities";
    const one = { probabilities: "probability", scores: "score", values: "value" }[all];
    for (const [field, claimed] of Object.entries({ before, after })) {
      if (!claimed) continue;
      checkFigureFields(field, claimed, classes.length > 2 ? [one, all] : [one], findings);
      findings.require(classes.includes(claimed.label), `${field}.label`, `the model has no ${quote(claimed.label)}`);
    }
    const unmoved = (status === "flipped" || status === "unstable") && after?.label === before.label;
    findings.require(!unmoved, "status", `the record has ${quote(status)}, but the same label before and after`);
  }

  #handle(repeats: number): Model {
    const handle = this.#handles.get(repeats) ?? judged(this.model, { repeats }, true);
    this.#handles.set(repeats, handle);
    return handle;
  }

  async #retrain(handle: Model, record: FlipRecord, edit: Edit | undefined) {
    const { signal } = this;
    const query = await queriesFromRecords(handle, [record.query], { signal });
    const trials = edit && record.after ? [{ edit, queries: [query] }] : [];
    const [outcomes] = await judgeOf(handle).retrain(trials, { signal });
    return { query, first: outcomeOf(handle, query, 0), last: outcomes && (outcomes[0] as Outcome | undefined) };
  }

  /** Why a difference need not be the record's fault, if there is a reason. */
  async #causeForDoubt(record: FlipRecord, edit: Edit | undefined, query: Queries, seen: (Outcome | undefined)[]) {
    const random = "The trainer gives different models from the same rows";
    if (!this.model.summary.trainer?.repeatable) return random;
    // Training rows alone may not show it: a random tree decides all of those alike every time.
    const again = await this.#retrain(judged(this.model, { repeats: record.settings.repeats }, true), record, edit);
    const repeated = [again.first, again.last].every(
      (outcome, at) => !outcome || outcome.scores.every((score, of) => isClose(score, seen[at]?.scores[of])),
    );
    if (!repeated) return random;
    // The judge warns of a trainer that no longer answers as it did at `fit`.
    const { warnings } = await judgeOf(this.#handle(1)).prepare({ ...query, warnings: [[]] }, { signal: this.signal });
    return warnings[0].length > 0 ? "This trainer does not answer as the one that fitted the model did" : undefined;
  }
}

/** How far an outcome is past all that a flip needs. It is positive only for a flip. */
function leadOf(
  { classes }: Model,
  { threshold, margin, target }: Pick<Settings, "threshold" | "margin" | "target">,
  first: Pick<Outcome, "label">,
  last: Outcome,
): number {
  const { label, probabilities, scores, declared, scale = 1 } = last;
  if (label === first.label || classes[label] !== (target ?? classes[label])) return 0;
  if (declared && margin === 0) return Number.POSITIVE_INFINITY;
  const figures = probabilities ?? scores;
  const line = last.threshold ?? (probabilities?.length === 2 ? threshold : undefined);
  if (line !== undefined) return (label === 1 ? 1 : -1) * (figures[1] - line) - margin / scale;
  const [highest, second] = figures.toSorted((a, b) => b - a);
  return figures[first.label] === highest ? 0 : highest - second - margin;
}

function isClose(actual: number, claimed: number | undefined, scale = 1): boolean {
  return claimed !== undefined && Math.abs(claimed - actual) <= TOLERANCE * Math.max(scale, Math.abs(actual));
}

function compare(record: FlipRecord, answers: Answers, scale: number | undefined, findings: Findings): void {
  for (const field of ["before", "after"] as const) {
    const [claimed, actual] = [record[field], answers[field]];
    if (!claimed || !actual) continue;
    const expect = (same: boolean, name: keyof Prediction) =>
      findings.require(
        same,
        `${field}.${name}`,
        `the record has ${quote(claimed[name])}, but the trainer gives ${quote(actual[name])}`,
      );
    expect(claimed.label === actual.label, "label");
    for (const name of ["probability", "score", "value"] as const) {
      const figure = actual[name];
      expect(figure === undefined ? claimed[name] === undefined : isClose(figure, claimed[name], scale), name);
    }
    // Older records leave it out.
    if (claimed.threshold !== undefined) expect(isClose(claimed.threshold, actual.threshold), "threshold");
    for (const name of ["probabilities", "scores"] as const) {
      const [stated, figures] = [claimed[name], actual[name]].map((each) => new Map(Object.entries(each ?? {})));
      const same = [...figures].every(([label, figure]) => isClose(figure, stated.get(label)));
      expect(same && stated.size === figures.size, name);
    }
  }
}
