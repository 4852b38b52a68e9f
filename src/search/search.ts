import type { Flip } from "../goal/confirm.js";
import { type Contest, isBinary } from "../goal/contest.js";
import { type Finding, noSet, rowsOf } from "../goal/question.js";
import { byScore } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Intervals } from "../proof/ladder.js";
import { Incumbent } from "./explorer.js";
import { closeNearMiss, polish, stepwise } from "./polish.js";
import { type Proof, prove } from "./prove.js";
import { rivalsOf } from "./rivals.js";
import { preferenceOf, Rounds } from "./rounds.js";
import { SolverExplorer } from "./solver-explorer.js";
import { maskedTwins, predictedClass, smallerPaperSets } from "./starts.js";

/** On a large problem, the search ends after this many rivals in a row have brought no smaller set. */
const IDLE_RIVALS = 2;

function* explore(explorer: SolverExplorer, incumbent: Incumbent, rounds: Rounds, firstGains: Vector): Task<void> {
  const { contest } = explorer;
  const improvable = (): boolean => incumbent.size > 1 && !contest.outOfTime();
  function* startFrom(units: readonly number[]): Task<void> {
    if (units.length === 0 || !improvable() || !contest.classCounts.allows(units)) return;
    yield* incumbent.visit(units);
    yield* rounds.run();
  }

  const [affordable, known] = [explorer.spareTries, incumbent.size];
  yield* rounds.run();
  // A later rival that cannot beat the known set is dropped here, usually after one solve.
  if (Number.isFinite(known) && incumbent.size === known && affordable === 0) return;
  if (improvable()) {
    for (const units of yield* smallerPaperSets(explorer, firstGains, incumbent.size)) {
      // Tested exactly as the paper's methods test them, so that the two agree on whether it flips.
      if (units.length < incumbent.size && (yield* incumbent.test(units))) yield* startFrom(units);
    }
  }
  if (improvable()) for (const units of maskedTwins(explorer, firstGains, incumbent.size)) yield* startFrom(units);
  if (!incumbent.units && !rounds.overLimit && improvable()) {
    const units = yield* predictedClass(contest);
    if (units.length > 0 && (yield* incumbent.visit(units))) yield* rounds.run();
  }
  yield* closeNearMiss(explorer, incumbent);
  if (improvable() && incumbent.size <= 2 * affordable && (yield* stepwise(explorer, incumbent))) yield* rounds.run();
  // The polish pays on small problems, and wherever the gains have proved unreliable.
  yield* polish(explorer, incumbent, Math.max(affordable, rounds.wary ? explorer.effort.swaps - 1 : 0));
}

/** The smallest set that the search can confirm. It leaves each unit's gain at the trained model in `firstGains`. */
function* findFlip(
  contest: Contest,
  explorer: SolverExplorer,
  firstGains: Vector,
  preference?: Vector,
): Task<Flip | undefined> {
  const incumbent = new Incumbent(explorer);
  const gains = explorer.perUnit();
  do {
    let idle = 0;
    for (const rival of rivalsOf(contest)) {
      const known = incumbent.size;
      const rounds = new Rounds(explorer, incumbent, preference);
      explorer.contest = rival;
      incumbent.misses.clear();
      yield* explorer.restart();
      explorer.vectors.copy(gains, explorer.gains);
      yield* preference ? rounds.run() : explore(explorer, incumbent, rounds, gains);
      if (incumbent.size < known || !incumbent.units) explorer.vectors.copy(firstGains, gains);
      idle = incumbent.size < known ? 0 : idle + 1;
      if (incumbent.size === 1 || contest.outOfTime() || idle >= IDLE_RIVALS + explorer.spareTries) break;
    }
  } while (!(yield* incumbent.settle()));
  return incumbent.confirmed;
}

/** Our own method: see docs/method.md. Only a set that float64 retraining has confirmed is returned. */
export function* search(contest: Contest, intervals?: Intervals): Task<Finding> {
  const { maxK = Number.POSITIVE_INFINITY, grouping, allowed } = contest.question;
  const explorer = new SolverExplorer(contest);
  const rowCount = (flip: Flip): number => rowsOf(grouping, flip.units).length;
  const withinLimit = (flip: Flip | undefined): Flip | undefined => (flip && rowCount(flip) <= maxK ? flip : undefined);

  const firstGains = explorer.perUnit();
  const preference = preferenceOf(explorer, contest.question);
  const preferred = preference && withinLimit(yield* findFlip(contest, explorer, firstGains, preference));
  const indifferent = { ...contest, question: { ...contest.question, preference: undefined } };
  const found = preferred ?? (yield* findFlip(preference ? indifferent : contest, explorer, firstGains));
  let flip = withinLimit(found);
  if (found && !flip && grouping) {
    // The fewest groups hold too many rows, but more and smaller ones may not.
    const perRow = explorer.perUnit();
    perRow.values.set(Array.from(allowed, (_, group) => 1 / (grouping.starts[group + 1] - grouping.starts[group])));
    flip = withinLimit(yield* findFlip(contest, explorer, firstGains, perRow));
  }

  const known = flip?.units.length ?? Number.POSITIVE_INFINITY;
  const proof: Proof =
    isBinary(contest) && !preferred ? yield* prove(contest, firstGains, known, intervals) : { lowerBound: 1 };
  const { lowerBound, warnings, proofLimit } = proof;
  flip = proof.flip ?? flip;
  if (flip) {
    const units = byScore(flip.units, firstGains.values);
    const { to: labels, logits } = flip;
    const to = labels && Object.fromEntries(rowsOf(grouping, units).map((row) => [row, labels[row]]));
    return { status: "flipped", units, to, logits, lowerBound, iterations: explorer.moves, warnings, proofLimit };
  }
  const rows = found && rowCount(found);
  if (proof.exhausted) return noSet("impossible", "Every allowed set was ruled out.", explorer.moves, lowerBound);
  const reason = rows
    ? `The smallest set found has ${rows} rows, and the limit is ${maxK}.`
    : contest.outOfTime()
      ? "The time limit passed before a set was found."
      : `The search found no allowed set${Number.isFinite(maxK) ? ` within the limit of ${maxK}` : ""} that flips the prediction.`;
  return { ...noSet("not-found", reason, explorer.moves, lowerBound), warnings, proofLimit };
}
