import { judgedMargin } from "../goal/goal.js";
import { PredictionGoal } from "../goal/prediction.js";
import { outcomeOf, positiveOf } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { predictionOf } from "../query/records.js";
import { rightDecision } from "../record/classes.js";
import { isTossUp } from "../record/controls.js";
import type { FlipRecord, RecordQuery, Status } from "../record/record.js";
import { FEW_ROWS } from "../record/summary.js";
import type { Outcome } from "../task/outcome.js";
import type { Facts } from "../telling/sentence.js";
import { previewerFor } from "./cases.js";
import { labelNamed, matcherFor } from "./matcher.js";
import type { AuditState, TestPrediction } from "./protocol.js";
import type { PredictionsRequest } from "./requests.js";

const MAX_POINTS = 1500;
const NO_SET = 2 ** 31 - 1;

/** The test file's predictions, and what the audit has found of each so far. Only sizes are kept, not sets. */
export class Predictions {
  readonly previewOf: (query: RecordQuery) => string;
  readonly #model: Model;
  readonly #facts: Facts;
  readonly #records: readonly RecordQuery[];
  readonly #outcomes: readonly Outcome[];
  readonly #margins: Float64Array;
  readonly #sizes: Int32Array;
  readonly #statuses: (Status | undefined)[];
  readonly #audited: number[] = [];
  readonly #tossUps = new Set<number>();
  readonly #wrong: number[];
  #byConfidence?: number[];
  #filtered?: { key: string; keep: Uint8Array };

  constructor(model: Model, tests: Queries | undefined, facts: Facts) {
    this.#facts = facts;
    this.#model = model;
    this.#records = tests?.records ?? [];
    this.previewOf = previewerFor(this.#records);
    this.#outcomes = tests?.records.map((_, at) => outcomeOf(model, tests, at)) ?? [];
    this.#margins = Float64Array.from(this.#outcomes, (outcome) =>
      judgedMargin(new PredictionGoal({ threshold: model.threshold, margin: 0 }, outcome.label), [outcome]),
    );
    this.#sizes = new Int32Array(this.#records.length);
    this.#statuses = this.#records.map(() => undefined);
    this.#wrong = [...this.#records.keys()].filter((at) => {
      const label = this.#rightLabel(at);
      return label !== undefined && label !== this.#before(at).label;
    });
  }

  isPending(position: number): boolean {
    return this.#statuses[position] === undefined;
  }

  add(position: number, record: FlipRecord): void {
    const { status, k } = record;
    if (this.isPending(position)) this.#audited.push(position);
    this.#statuses[position] = status;
    this.#sizes[position] = status === "flipped" && k !== null ? k : NO_SET;
    if (isTossUp(record)) this.#tossUps.add(position);
  }

  item(position: number): TestPrediction {
    const record = this.#records[position];
    const status = this.#statuses[position] ?? "pending";
    return {
      id: record.id,
      preview: this.previewOf(record),
      before: this.#before(position),
      label: this.#rightLabel(position) ?? null,
      status,
      k: status === "flipped" ? this.#sizes[position] : null,
      tossUp: this.#tossUps.has(position),
    };
  }

  /** The positions that pass the request's filters, in its order. */
  find({ sort, search, wrong }: PredictionsRequest): number[] {
    const ordered = this.#ordered(sort);
    if (!search.trim() && !wrong) return ordered;
    const key = JSON.stringify([search, wrong]);
    if (this.#filtered?.key !== key) this.#filtered = { key, keep: this.#passing(search, wrong) };
    const { keep } = this.#filtered;
    return ordered.filter((position) => keep[position]);
  }

  state(): Omit<AuditState, "error"> {
    const flipped = this.#audited.filter((position) => this.#statuses[position] === "flipped");
    const sizes = Int32Array.from(flipped, (position) => this.#sizes[position]).sort();
    // A power of two, so that the points shown stay put while the audit adds more.
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(flipped.length / MAX_POINTS)));
    const labelled = this.#records.filter(({ label }) => label !== undefined).length;
    return {
      total: this.#records.length,
      done: this.#audited.length,
      medianK: sizes.length > 0 ? (sizes[(sizes.length - 1) >> 1] + sizes[sizes.length >> 1]) / 2 : null,
      fragile: sizes.filter((size) => size <= FEW_ROWS).length,
      labelled,
      wrong: labelled > 0 ? this.#wrong.length : null,
      points: flipped.filter((_, at) => at % stride === 0).map((position) => this.item(position)),
      sampled: stride > 1,
    };
  }

  #rightLabel(position: number): string | undefined {
    return rightDecision(this.#records[position].label, this.#before(position), this.#model.threshold);
  }

  #before(position: number) {
    const outcome = this.#outcomes[position];
    return predictionOf(this.#model, outcome, positiveOf(this.#model, outcome));
  }

  #passing(search: string, wrongOnly: boolean): Uint8Array {
    const matches = matcherFor(search, Object.keys(this.#records[0]?.values ?? {}));
    const decided = labelNamed(search, this.#facts);
    const keep = new Uint8Array(this.#records.length);
    for (const position of wrongOnly ? this.#wrong : this.#records.keys()) {
      const passes =
        decided === undefined ? matches(this.#records[position]) : this.#before(position).label === decided;
      keep[position] = Number(passes);
    }
    return keep;
  }

  #ordered(sort: PredictionsRequest["sort"]): number[] {
    const all = [...this.#records.keys()];
    if (sort === "file") return all;
    const surerFirst = (a: number, b: number) => this.#margins[b] - this.#margins[a] || a - b;
    if (sort === "confident") {
      this.#byConfidence ??= all.sort(surerFirst);
      return this.#byConfidence;
    }
    const direction = sort === "fragile" ? 1 : -1;
    // A toss-up needs no row changed at all.
    const sizeOf = (position: number) => (this.#tossUps.has(position) ? 0 : this.#sizes[position]);
    return this.#audited
      .toSorted((a, b) => direction * (sizeOf(a) - sizeOf(b)) || surerFirst(a, b))
      .concat(all.filter((position) => this.isPending(position)));
  }
}
