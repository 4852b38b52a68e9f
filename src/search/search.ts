import type { Flip } from "../goal/confirm.js";
import { hasThreshold, type SearchContext } from "../goal/context.js";
import { editOf, noSet, rowsOf, type SearchResult } from "../goal/spec.js";
import { byScore } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Intervals } from "../proof/intervals.js";
import { exchanged } from "./exchange.js";
import { Incumbent } from "./explorer.js";
import { closeGap } from "./gap.js";
import { closeNearMiss, polish, stepwise } from "./polish.js";
import { type Proof, prove } from "./prove.js";
import { preferenceOf, Rounds } from "./rounds.js";
import { SolverExplorer } from "./solver-explorer.js";
import { maskedDuplicates, predictedClass, smallerPaperSets } from "./starts.js";

/** On a large problem, the search ends after this many of the goal's variants in a row have brought no smaller set. */
const IDLE_VARIANTS = 2;

function* explore(explorer: SolverExplorer, incumbent: Incumbent, rounds: Rounds, firstInfluences: Vector): Task<void> {
  const { context } = explorer;
  const improvable = (): boolean => incumbent.size > 1 && !context.outOfTime();
  function* startFrom(units: readonly number[]): Task<void> {
    if (units.length === 0 || !improvable() || !context.classCounts.allows(units)) return;
    yield* incumbent.visit(units);
    yield* rounds.run();
  }

  const [affordable, known] = [explorer.spareTries, incumbent.size];
  yield* rounds.run();
  // A later variant that cannot beat the known set is dropped here, usually after one solve.
  if (Number.isFinite(known) && incumbent.size === known && affordable === 0) return;
  if (improvable()) {
    for (const units of yield* smallerPaperSets(explorer, firstInfluences, incumbent.size)) {
      // Tested exactly as the paper's methods test them, so that the two agree on whether it flips.
      if (units.length < incumbent.size && (yield* incumbent.test(units))) yield* startFrom(units);
    }
  }
  if (improvable())
    for (const units of maskedDuplicates(explorer, firstInfluences, incumbent.size)) yield* startFrom(units);
  if (!incumbent.units && !rounds.overLimit && improvable()) {
    const units = yield* predictedClass(context);
    if (units.length > 0 && (yield* incumbent.visit(units))) yield* rounds.run();
  }
  yield* closeNearMiss(explorer, incumbent);
  if (improvable() && incumbent.size <= 2 * affordable && (yield* stepwise(explorer, incumbent))) yield* rounds.run();
  if (incumbent.units && improvable()) yield* startFrom(exchanged(explorer, incumbent.units) ?? []);
  // The polish pays on small problems, and wherever the influences have proved unreliable.
  yield* polish(explorer, incumbent, Math.max(affordable, rounds.damped ? explorer.effort.swaps - 1 : 0));
}

/**
 * The smallest set that the search can confirm. It leaves each unit's influence at the trained model in
 * `firstInfluences`.
 */
function* findFlip(
  context: SearchContext,
  explorer: SolverExplorer,
  firstInfluences: Vector,
  preference?: Vector,
): Task<Flip | undefined> {
  const incumbent = new Incumbent(explorer);
  const influences = explorer.perUnit();
  do {
    let [idle, leading] = [0, context];
    for (const goal of context.goal.variants?.(context.before) ?? [context.goal]) {
      const known = incumbent.size;
      const rounds = new Rounds(explorer, incumbent, preference);
      explorer.context = { ...context, goal };
      incumbent.misses.clear();
      yield* explorer.restart();
      explorer.vectors.copy(influences, explorer.influences);
      yield* preference ? rounds.run() : explore(explorer, incumbent, rounds, influences);
      if (incumbent.size < known || !incumbent.units) explorer.vectors.copy(firstInfluences, influences);
      if (incumbent.size < known) leading = explorer.context;
      idle = incumbent.size < known ? 0 : idle + 1;
      if (incumbent.size === 1 || context.outOfTime() || idle >= IDLE_VARIANTS + explorer.spareTries) break;
    }
    explorer.context = leading;
    if (context.spec.rebuilding) yield* closeGap(explorer, incumbent, preference);
  } while (!(yield* incumbent.settle()));
  return incumbent.confirmed;
}

/** Our own method: see docs/method.md. Only a set that float64 retraining has confirmed is returned. */
export function* search(context: SearchContext, intervals?: Intervals): Task<SearchResult> {
  const { maxK = Number.POSITIVE_INFINITY, grouping, allowed } = context.spec;
  const explorer = new SolverExplorer(context);
  const rowCount = (flip: Flip): number => rowsOf(grouping, flip.units).length;
  const withinLimit = (flip: Flip | undefined): Flip | undefined => (flip && rowCount(flip) <= maxK ? flip : undefined);

  const firstInfluences = explorer.perUnit();
  const preference = preferenceOf(explorer, context.spec);
  const preferred = preference && withinLimit(yield* findFlip(context, explorer, firstInfluences, preference));
  const indifferent = { ...context, spec: { ...context.spec, preference: undefined } };
  const found = preferred ?? (yield* findFlip(preference ? indifferent : context, explorer, firstInfluences));
  let flip = withinLimit(found);
  if (found && !flip && grouping) {
    // The fewest groups hold too many rows, but more and smaller ones may not.
    const perRow = explorer.perUnit();
    perRow.values.set(Array.from(allowed, (_, group) => 1 / (grouping.starts[group + 1] - grouping.starts[group])));
    flip = withinLimit(yield* findFlip(context, explorer, firstInfluences, perRow));
  }

  const known = flip?.units.length ?? Number.POSITIVE_INFINITY;
  const proof: Proof =
    hasThreshold(context) && !preferred && !context.spec.rebuilding
      ? yield* prove(context, firstInfluences, known, intervals)
      : { lowerBound: 1 };
  const { lowerBound, warnings, proofLimit } = proof;
  flip = proof.flip ?? flip;
  if (flip) {
    const units = byScore(flip.units, firstInfluences.values);
    const [{ to }, { logits }] = [editOf({ ...context.spec, to: flip.to }, units), flip];
    return { status: "flipped", units, to, logits, lowerBound, iterations: explorer.moves, warnings, proofLimit };
  }
  const rows = found && rowCount(found);
  if (proof.exhausted) return noSet("impossible", "Every allowed set was ruled out.", explorer.moves, lowerBound);
  const reason = rows
    ? `The smallest set found has ${rows} rows, and the limit is ${maxK}.`
    : context.outOfTime()
      ? "The time limit passed before a set was found."
      : `The search found no allowed set${Number.isFinite(maxK) ? ` within the limit of ${maxK}` : ""} that ${context.goal.description}.`;
  return { ...noSet("not-found", reason, explorer.moves, lowerBound), warnings, proofLimit };
}
