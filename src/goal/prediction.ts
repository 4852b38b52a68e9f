import { logistic } from "../loss/logistic.js";
import { TIE } from "../record/flip.js";
import { bestClass } from "../task/outcome.js";
import type { DecisionRule, Goal, GoalValue, Outcomes, Threshold } from "./goal.js";
import { shortfallGradient, shortfallOf } from "./shortfall.js";

const logitOf = (probability: number): number => logistic.logitOf(Math.min(Math.max(probability, 0), 1));

/** To undo one case's decision for the class `decided`. Given a `rival`, it aims for that class until another has won. */
export class PredictionGoal implements Goal {
  readonly kind = "prediction";
  readonly description = "flips the prediction";
  private readonly rule: DecisionRule;

  constructor(
    { threshold, margin, target }: DecisionRule,
    readonly decided: number,
    private readonly rival?: number,
  ) {
    this.rule = { threshold, margin, target };
  }

  at([{ scores, probabilities, threshold, scale }]: Outcomes): GoalValue {
    if (probabilities?.length === 2 || threshold !== undefined) {
      const { toward, wanted } = this.crossing(threshold, scale);
      const line = probabilities ? logitOf(wanted) : wanted;
      return { margin: toward * (line - (scores[1] - scores[0])), gradient: [[toward, -toward]] };
    }
    // Without probabilities, the rule's margin is a lead in scores.
    const [lead, scoreLead] = probabilities ? [this.rule.margin, 0] : [0, this.rule.margin];
    const { target } = this.rule;
    const best = target ?? bestClass(scores, this.decided);
    const winner = this.rival === undefined || shortfallOf(scores, best, lead) < 0 ? best : this.rival;
    return {
      margin: shortfallOf(scores, winner, lead) + scoreLead,
      gradient: [shortfallGradient(scores, winner, lead, target !== undefined || lead > 0)],
    };
  }

  marginError(_: Outcomes, error: number): number {
    return error;
  }

  isMet([{ label, declared, unproved }]: Outcomes, margin: number): boolean {
    if (label === this.decided || label !== (this.rule.target ?? label)) return false;
    return (declared && this.rule.margin === 0) || (margin < -TIE && !unproved);
  }

  whyUnreachable(before: Outcomes): string | undefined {
    if (this.rule.target === this.decided) return "The target is the label that the model already predicts.";
    if (Number.isFinite(this.at(before).margin)) return undefined;
    return "The threshold and the margin ask for a probability outside 0 to 1.";
  }

  /** One for each class that may win, the likeliest first. */
  variants([{ scores }]: Outcomes): Goal[] {
    if (scores.length <= 2 || this.rule.target !== undefined) return [this];
    return [...scores.keys()]
      .filter((rival) => rival !== this.decided)
      .sort((a, b) => scores[b] - scores[a])
      .map((rival) => new PredictionGoal(this.rule, this.decided, rival));
  }

  threshold([{ scores, probabilities, threshold, scale }]: Outcomes): Threshold | undefined {
    const { toward, wanted } = this.crossing(threshold, scale);
    if (scale !== undefined) return { toward, line: wanted, linearMargin: Math.abs(scores[1] - wanted) };
    if (probabilities?.length !== 2) return undefined;
    const slope = logistic.probabilitySlope(scores[1] - scores[0]);
    return { toward, line: logitOf(wanted), linearMargin: Math.abs(probabilities[1] - wanted) / slope };
  }

  /** Of two classes: the way to go, and the probability or score to pass. A regression's margin is in its label's units. */
  private crossing(threshold = this.rule.threshold, scale = 1): Record<"toward" | "wanted", number> {
    const toward = this.decided === 1 ? -1 : 1;
    return { toward, wanted: threshold + (toward * this.rule.margin) / scale };
  }
}
