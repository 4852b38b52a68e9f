import { counted } from "../base/wording.js";
import type { FlipRecord } from "../record/record.js";

const SHOWN = 5;

/** Gathers the warnings of many records, so that each is said once and not for every row. */
export class WarningTally {
  readonly #seen = new Map<string, { id: string; rows: number }>();
  #unlisted = 0;

  add({ query, warnings = [] }: FlipRecord): void {
    for (const warning of warnings) {
      const seen = this.#seen.get(warning);
      if (seen) seen.rows++;
      else if (this.#seen.size < SHOWN) this.#seen.set(warning, { id: query.id, rows: 1 });
      else this.#unlisted++;
    }
  }

  messages(): string[] {
    const listed = [...this.#seen].map(
      ([warning, { id, rows }]) => `Row "${id}"${rows > 1 ? ` and ${counted(rows - 1, "other")}` : ""}: ${warning}`,
    );
    return this.#unlisted === 0 ? listed : [...listed, `The records hold ${counted(this.#unlisted, "more warning")}.`];
  }
}
