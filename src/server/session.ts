import { explainPrepared } from "../api/explain.js";
import type { Model, Queries } from "../model/model.js";
import type { FlipRecord } from "../record/record.js";
import { BackgroundAudit } from "./background-audit.js";
import { Cases, fingerprintOf } from "./cases.js";
import { Predictions } from "./predictions.js";
import type { CaseQuery, SearchQuestion } from "./protocol.js";
import { Recent } from "./recent.js";
import { Turns } from "./turns.js";

/** What one server knows. It holds nothing of any client's: their marks come with each request. */
export class Session {
  readonly model: Model;
  readonly modelPath?: string;
  readonly tests?: Queries;
  readonly cases: Cases;
  readonly predictions: Predictions;
  readonly audit?: BackgroundAudit;
  readonly turns = new Turns();
  // A reload or a report asks the same question again.
  readonly #found = new Recent<FlipRecord>(64);

  constructor(model: Model, tests: Queries | undefined, modelPath?: string) {
    this.model = model;
    this.modelPath = modelPath;
    this.tests = tests;
    this.cases = new Cases(model, tests);
    this.predictions = new Predictions(model, tests);
    this.audit = tests && new BackgroundAudit(model, tests, this.predictions, this.turns);
  }

  search(query: CaseQuery, question: SearchQuestion, signal: AbortSignal): Promise<FlipRecord> {
    return this.#found.get(fingerprintOf([query, question]), async () =>
      explainPrepared(this.model, await this.cases.prepare(query), { ...question, signal, background: true }),
    );
  }
}
