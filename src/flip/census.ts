import type { Floats } from "../linalg/matrix.js";
import { forEachRowOf, type Question } from "./question.js";

/** Counts the rows left in each class as units join a set. A model needs both classes, so no set may empty one. */
export class Census {
  private constructor(
    private readonly question: Question,
    private readonly weights: Floats,
    private negatives: number,
    private positives: number,
  ) {}

  static of(question: Question, signedWeights: Floats): Census {
    const census = new Census(question, signedWeights, 0, 0);
    for (const weight of signedWeights) {
      if (weight > 0) census.positives++;
      else if (weight < 0) census.negatives++;
    }
    return census;
  }

  copy(): Census {
    return new Census(this.question, this.weights, this.negatives, this.positives);
  }

  /** Counts the unit in, unless that would empty a class. */
  admit(unit: number): boolean {
    this.count(unit, 1);
    if (this.hasBoth) return true;
    this.count(unit, -1);
    return false;
  }

  allows(units: readonly number[]): boolean {
    const census = this.copy();
    for (const unit of units) census.count(unit, 1);
    return census.hasBoth;
  }

  private get hasBoth(): boolean {
    return this.negatives > 0 && this.positives > 0;
  }

  private count(unit: number, times: number): void {
    const moved = this.question.action === "relabel" ? times : 0;
    forEachRowOf(this.question.grouping, unit, (row) => {
      if (this.weights[row] === 0) return;
      this.positives += this.weights[row] > 0 ? -times : moved;
      this.negatives += this.weights[row] < 0 ? -times : moved;
    });
  }
}
