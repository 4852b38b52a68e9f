import { createHash } from "node:crypto";
import { InputError } from "../base/errors.js";
import type { Model, Queries } from "../model/model.js";
import { prepareQuery, sliceQueries } from "../query/queries.js";
import type { RecordQuery } from "../record/record.js";
import type { CaseQuery } from "./protocol.js";
import { Recent } from "./recent.js";

const PREVIEW_LENGTH = 160;

export function fingerprintOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}

/** One line that tells a case from the others. */
export function previewOf({ id, text, values = {} }: RecordQuery): string {
  const cells = Object.entries(values).filter(([, value]) => value !== null && value !== "");
  const line = text?.trim() || cells.map(([name, value]) => `${name} ${value}`).join(" · ") || `Case ${id}`;
  const start = line.slice(0, PREVIEW_LENGTH).replace(/\s+/g, " ");
  return line.length > PREVIEW_LENGTH ? `${start.replace(/\p{Surrogate}$/u, "")}…` : start;
}

/** Turns a request's query into features. */
export class Cases {
  readonly #model: Model;
  readonly #tests?: Queries;
  readonly #positions: Map<string, number>;
  // Every tick of a box sends the case again, and embedding it can take longer than the retraining.
  readonly #typed = new Recent<Queries>(32);

  constructor(model: Model, tests?: Queries) {
    this.#model = model;
    this.#tests = tests;
    this.#positions = new Map(tests?.records.map(({ id }, position) => [id, position]));
  }

  async prepare(query: CaseQuery): Promise<Queries> {
    if ("test" in query) return this.#testRow(query.test);
    const given = "text" in query ? query.text : "values" in query ? query.values : query.features;
    return this.#typed.get(fingerprintOf(query), () => prepareQuery(this.#model, given));
  }

  #testRow(id: string): Queries {
    const position = this.#positions.get(id);
    if (this.#tests && position !== undefined) return sliceQueries(this.#tests, position, position + 1);
    const wayOut = this.#tests ? "Pick one from the list of decisions." : "Start flipset serve with a test file.";
    throw new InputError("bad-id", `There is no test row ${JSON.stringify(id)}. ${wayOut}`);
  }
}
