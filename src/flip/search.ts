import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Case } from "./case.js";
import { Explorer } from "./explorer.js";
import { Incumbent } from "./incumbent.js";
import { closeNearMiss, polish } from "./polish.js";
import { prove } from "./prove.js";
import { type Finding, noSet, rowsOf } from "./question.js";
import { byScore } from "./ranking.js";
import { Rounds } from "./rounds.js";
import { maskedTwins, predictedClass, smallerPaperSets } from "./starts.js";

/** The polish pays on small problems, where tries are cheap, and wherever the gains have proved unreliable. */
const POLISH_WORK = 5e5;
const WARY_TRIES = 3;

function* explore(explorer: Explorer, incumbent: Incumbent, rounds: Rounds, firstGains: Vector): Task<void> {
  const { subject } = explorer;
  const improvable = (): boolean => incumbent.size > 1 && !subject.outOfTime();
  function* startFrom(units: readonly number[]): Task<void> {
    if (units.length === 0 || !improvable()) return;
    yield* incumbent.visit(units);
    yield* rounds.run();
  }

  yield* rounds.run();
  if (improvable()) {
    for (const units of yield* smallerPaperSets(explorer, firstGains, incumbent.size)) {
      // Tested exactly as the paper's methods test them, so that the search loses to neither.
      if (units.length < incumbent.size && (yield* incumbent.test(units))) yield* startFrom(units);
    }
  }
  if (improvable()) for (const units of maskedTwins(explorer, firstGains, incumbent.size)) yield* startFrom(units);
  if (!incumbent.units && !rounds.overLimit && improvable()) {
    const units = yield* predictedClass(subject);
    if (units.length > 0 && (yield* incumbent.visit(units))) yield* rounds.run();
  }
  yield* closeNearMiss(explorer, incumbent);
  const affordable = Math.floor(POLISH_WORK / subject.workspace.cost);
  yield* polish(explorer, incumbent, Math.max(affordable, rounds.wary ? WARY_TRIES : 0));
}

/** Our own method: see docs/method.md. Only a set that float64 retraining has confirmed is returned. */
export function* search(subject: Case): Task<Finding> {
  const explorer = new Explorer(subject);
  const incumbent = new Incumbent(explorer);
  const rounds = new Rounds(explorer, incumbent);
  const { vectors } = explorer.fit.space;
  const firstGains = subject.loan.take(vectors, explorer.gains.values.length);
  do {
    yield* explorer.restart();
    vectors.copy(firstGains, explorer.gains);
    yield* explore(explorer, incumbent, rounds, firstGains);
  } while (!(yield* incumbent.settle()));

  const proof = yield* prove(subject, firstGains, incumbent.size);
  if (proof.flip) incumbent.accept(proof.flip);
  const { confirmed } = incumbent;
  const { maxK = Number.POSITIVE_INFINITY, grouping } = subject.question;
  const { lowerBound } = proof;
  const rows = confirmed && rowsOf(grouping, confirmed.units).length;
  if (confirmed && rows && rows <= maxK) {
    const units = byScore(confirmed.units, firstGains.values);
    return { status: "flipped", units, logit: confirmed.logit, lowerBound, iterations: explorer.moves };
  }
  if (proof.exhausted) return noSet("impossible", "Every allowed set was ruled out.", explorer.moves, lowerBound);
  const reason = rows
    ? `The smallest set found has ${rows} rows, and the limit is ${maxK}.`
    : subject.outOfTime()
      ? "The time limit passed before a set was found."
      : `The search found no allowed set${Number.isFinite(maxK) ? ` within the limit of ${maxK}` : ""} that flips the prediction.`;
  return noSet("not-found", reason, explorer.moves, lowerBound);
}
