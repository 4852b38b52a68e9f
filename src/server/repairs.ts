// Several cases at once: one set that corrects them all, and what a reviewer's own changes do to them.
import { repairQueries } from "../api/repair.js";
import { badOption } from "../base/options.js";
import { judgeOf } from "../judge/choose.js";
import { Controller } from "../judge/controls.js";
import { type FindOptions, outcomeOf, positiveOf } from "../judge/judge.js";
import type { Queries } from "../model/queries.js";
import { type ChangeOptions, changesOf } from "../query/changes.js";
import { otherDecisions } from "../query/others.js";
import { DEFAULT_RERUNS } from "../query/plan.js";
import { editOfRecord, predictionOf } from "../query/records.js";
import { holdsIn } from "../record/controls.js";
import type { RepairRecord } from "../record/record.js";
import type { Edit } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { fingerprintOf, gatherQueries } from "./cases.js";
import type { Retrained } from "./protocol.js";
import type { CaseQuery, RepairRequest } from "./requests.js";
import type { Session } from "./session.js";

/** The cases, and the rest of the test file if there is any. */
async function split(session: Session, cases: readonly CaseQuery[]): Promise<{ picked: Queries; rest?: Queries }> {
  const { model, tests } = session;
  const places: [Queries, number][] = [];
  for (const query of cases) places.push([await session.prepare(query), 0]);
  const taken = new Set(cases.map((query) => session.positionOf(query)));
  const left = tests?.records.flatMap((_, at) => (taken.has(at) ? [] : [[tests, at] as const])) ?? [];
  return { picked: gatherQueries(model, places), rest: left.length > 0 ? gatherQueries(model, left) : undefined };
}

export function repairCases(session: Session, request: RepairRequest, signal: AbortSignal): Promise<RepairRecord> {
  const { cases, ...question } = request;
  const repair = async (options: FindOptions) => {
    const { picked, rest } = await split(session, cases);
    return repairQueries(session.model, picked, { ...question, ...session.budget, ...options, testQueries: rest });
  };
  if (!session.costly) return repair({ signal, background: true });
  return session.repairs.answer(fingerprintOf(request), repair, signal);
}

/** Whether the cases that an edit makes right stay so. Only a noisy trainer needs this, and only if it corrects some. */
async function rerunsOf(
  { model, budget: { controls: asked = DEFAULT_RERUNS } }: Session,
  { cases, edit, outcomes }: { cases: Queries; edit: Edit; outcomes: readonly Outcome[] },
  signal: AbortSignal,
): Promise<Retrained["reruns"]> {
  const judge = judgeOf(model);
  const firsts = cases.records.map((_, at) => outcomeOf(model, cases, at).label);
  const right = cases.records.flatMap(({ label }, at) => (label === model.classes[outcomes[at].label] ? at : []));
  if (!judge.training?.noisy || right.every((at) => firsts[at] === outcomes[at].label)) return undefined;
  const holds = (rerun: readonly Outcome[]) => right.every((at) => rerun[at].label === outcomes[at].label);
  const controller = new Controller(judge, model.problem, { controls: asked, signal });
  const controls = await controller.ofUnchecked({ cases, edit, holds }, holds);
  const rows = [...(edit.remove ?? []), ...(edit.relabel ?? [])];
  const status = holdsIn(controls, asked) ? "flipped" : "unstable";
  return { status, rows, controls, settings: { trainer: true, controls: asked } };
}

export async function retrainWith(
  session: Session,
  { cases = [], ...marks }: ChangeOptions & { cases?: CaseQuery[] },
  signal: AbortSignal,
): Promise<Retrained> {
  const { model } = session;
  const changes = changesOf(model, marks);
  const rows = changes.map(({ row }) => row);
  const edit = editOfRecord(model, { rows, action: "mixed", changes });
  const { picked, rest } = await split(session, cases);
  const queries = [picked, rest].filter((each): each is Queries => Boolean(each?.records.length));
  const [outcomes] = await judgeOf(model).retrain([{ edit, queries }], { signal, background: true });
  if (!outcomes) throw badOption("No model can be trained with these changes, as when they leave a label no row.");
  return {
    cases: picked.records.map(({ id, label }, at) => ({
      id,
      label,
      after: predictionOf(model, outcomes[at], positiveOf(model, outcomeOf(model, picked, at))),
    })),
    others: rest && otherDecisions(model, rest, outcomes.slice(cases.length), undefined),
    reruns: await rerunsOf(session, { cases: picked, edit, outcomes }, signal),
  };
}
