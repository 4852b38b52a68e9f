import { createHash } from "node:crypto";
import { explainPrepared } from "../api/explain.js";
import { InputError } from "../base/errors.js";
import { Recent } from "../base/memo.js";
import { judgeOf } from "../judge/choose.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import { inquiryOf } from "../query/inquiry.js";
import { prepareQuery } from "../query/queries.js";
import type { FlipRecord } from "../record/record.js";
import { BackgroundAudit, Turns } from "./background-audit.js";
import { Predictions } from "./predictions.js";
import type { CaseQuery, SearchQuestion } from "./requests.js";

export interface SessionOptions {
  /** For the page's title and the commands in a report. */
  modelPath?: string;
  /** With a trainer or rebuilt features: the most sets that a search tries, and how many times it runs each control. */
  retrainings?: number;
  controls?: number;
}

/** What one server knows. It holds nothing of any client's: their marks come with each request. */
export class Session {
  readonly model: Model;
  readonly modelPath?: string;
  readonly tests?: Queries;
  readonly predictions: Predictions;
  readonly audit?: BackgroundAudit;
  readonly turns = new Turns();
  readonly #budget: Omit<SessionOptions, "modelPath">;
  readonly #testPositions: Map<string, number>;
  // Every tick of a box sends the case again, and embedding it can take longer than the retraining.
  readonly #typed = new Recent<Queries>(32);
  // A reload or a report asks the same question again.
  readonly #found = new Recent<FlipRecord>(64);

  constructor(model: Model, tests: Queries | undefined, { modelPath, retrainings, controls }: SessionOptions) {
    this.#budget = { retrainings, controls };
    inquiryOf(model, this.#budget);
    this.model = model;
    this.modelPath = modelPath;
    this.tests = tests;
    this.#testPositions = new Map(tests?.records.map(({ id }, position) => [id, position]));
    this.predictions = new Predictions(model, tests);
    if (tests && !judgeOf(model).costly) this.audit = new BackgroundAudit(model, tests, this.predictions, this.turns);
  }

  /** Turns a request's query into features. */
  async prepare(query: CaseQuery): Promise<Queries> {
    if ("test" in query) return this.#testRow(query.test);
    const given = "text" in query ? query.text : "values" in query ? query.values : query.features;
    return this.#typed.get(fingerprintOf(query), () => prepareQuery(this.model, given));
  }

  search(query: CaseQuery, question: SearchQuestion, signal: AbortSignal): Promise<FlipRecord> {
    return this.#found.get(fingerprintOf([query, question]), async () =>
      explainPrepared(this.model, await this.prepare(query), {
        ...question,
        ...this.#budget,
        signal,
        background: true,
      }),
    );
  }

  #testRow(id: string): Queries {
    const position = this.#testPositions.get(id);
    if (this.tests && position !== undefined) return sliceQueries(this.tests, position, position + 1);
    const wayOut = this.tests ? "Pick one from the list of decisions." : "Start flipset serve with a test file.";
    throw new InputError("bad-id", `There is no test row ${JSON.stringify(id)}. ${wayOut}`);
  }
}

export function fingerprintOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}
