import type { Task } from "../linalg/lockstep.js";
import type { Case } from "./case.js";
import { confirm } from "./confirm.js";
import { Explorer, T } from "./explorer.js";
import { type Finding, noSet } from "./question.js";
import { descending } from "./ranking.js";

export function* search(subject: Case): Task<Finding> {
  const { loan, question, workspace } = subject;
  const { vectors, columns } = workspace.rough.space;
  const explorer = new Explorer(subject);
  const ranking = loan.take(vectors, question.allowed.length);
  const bestParameters = loan.take(vectors, columns);
  let best: readonly number[] | undefined;
  const seen = new Set<string>();
  yield* explorer.restart();
  let round = 0,
    since = 0;
  for (; round < 150 && since < (T.pat ?? 6); round++) {
    const { gains, units, margin } = explorer;
    const keep = round === 0 ? 0 : (T.damp ?? 0);
    vectors.scale(ranking, keep, ranking);
    vectors.addScaled(ranking, ranking, (1 - keep) / vectors.sumAbs(gains), gains);
    const held = units.reduce((sum, unit) => sum + gains.values[unit], 0);
    const aim = best || round >= (T.halves ?? 2) ? 1 : (T.aim ?? 0.5);
    const least = best ? 1 : round >= 3 ? Math.ceil(units.length * (T.grow ?? 1.1)) : units.length + 1;
    const most = best ? best.length - 1 : Math.max(T.first ?? 1e9, Math.ceil(units.length * (T.most ?? 3)));
    if (most === 0) break;
    const census = subject.census.copy();
    let next: number[] = [];
    let sum = 0;
    for (const unit of descending(ranking.values, question.allowed, units.length * 1.3 + 32)) {
      if (!census.admit(unit)) continue;
      next.push(unit);
      sum += gains.values[unit];
      if (next.length >= most || (next.length >= least && sum > held + aim * margin)) break;
    }
    if (!best && sum <= held + aim * margin && next.length < most)
      next = next.slice(0, Math.max(least, 2 * units.length, 8));
    const key = next.toSorted((a, b) => a - b).join();
    if (seen.has(key)) break;
    if (best) {
      const predicted = margin + held - sum;
      const marginal = gains.values[next[next.length - 1]];
      if (predicted > (T.hope ?? 1) * marginal && (margin < 0 || predicted > 0.7 * margin)) break;
      if (margin > 0 && predicted > (T.prog ?? 0.9) * margin) break;
    }
    seen.add(key);
    yield* explorer.moveTo(next);
    if (T.log)
      console.log(
        round,
        next.length,
        (explorer.margin * subject.scale).toFixed(4),
        ((margin + held - sum) * subject.scale).toFixed(4),
        next.filter((u) => !units.includes(u)).length,
      );
    if (best) since++;
    if (explorer.margin < 0) {
      best = next;
      since = 0;
      vectors.copy(bestParameters, explorer.fit.parameters);
    }
  }
  if (!best) return noSet("not-found", "The search found no set.", round);
  if (T.noconf) return { status: "flipped", units: best, lowerBound: 1, iterations: round };
  const verdict = yield* confirm(subject, best, { parameters: bestParameters, direction: explorer.direction });
  if (!verdict.flipped) return noSet("not-found", "The search found no set.", round);
  return { status: "flipped", units: best, logit: verdict.logit, lowerBound: 1, iterations: round };
}
