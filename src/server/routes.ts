import { type Context, Hono } from "hono";
import { badOption } from "../base/options.js";
import type * as z from "../base/zod.js";
import { changesOf } from "../query/changes.js";
import { rowEvidence } from "../query/evidence.js";
import { recordHead } from "../query/records.js";
import { contentKeyOf, fileStemOf, fingerprintOf } from "./cases.js";
import { type Env, readJson } from "./guards.js";
import { modelInfo } from "./model-info.js";
import type { AuditState, CaseInfo, CasesInfo, PredictionPage } from "./protocol.js";
import { repairCases, retrainWith } from "./repairs.js";
import { reportFile } from "./reports.js";
import * as requests from "./requests.js";
import { type Session, searchKey } from "./session.js";
import { correctedFile, rowDoubts, rowsById, rowsByTrait, rowsInOrder, searchRows } from "./training-rows.js";

/** Aborts when the client cancels or leaves. */
function signalOf(c: Context<Env>): AbortSignal {
  const cancel = new AbortController();
  const { outgoing } = c.env;
  outgoing.once("close", () => outgoing.writableFinished || cancel.abort());
  return cancel.signal;
}

async function caseInfo(session: Session, asked: requests.CaseQuery): Promise<CaseInfo> {
  const { query, before, warnings, deployed } = recordHead(session.model, await session.prepare(asked), 0);
  return {
    query,
    before,
    warnings,
    deployed,
    fingerprint: fingerprintOf(query),
    key: contentKeyOf(query),
    isTest: session.positionOf(asked) >= 0,
    fileStem: fileStemOf(query),
    preview: session.predictions.previewOf(query),
  };
}

function placeOfSearch({ searches, repairs }: Session, body: z.output<typeof requests.runningRequest>) {
  if ("cases" in body) return { searches: repairs, key: fingerprintOf(body) };
  const { query, ...question } = body;
  return { searches, key: searchKey(query, question) };
}

export function apiRoutes(session: Session): Hono<Env> {
  const { model, predictions, audit, turns } = session;
  const { corrected } = session.options;
  const info = modelInfo(session);
  const api = new Hono<Env>();

  function post<Body>(
    path: string,
    schema: z.ZodType<Body>,
    answer: (body: Body, signal: AbortSignal) => Promise<object>,
  ): void {
    api.post(path, async (c) => {
      const signal = signalOf(c);
      const body = requests.validated(schema, await readJson(c));
      const result = await turns.forPerson(() => answer(body, signal));
      return result instanceof Response ? result : c.json(result);
    });
  }

  api.get("/model", (c) => c.json(info));

  api.get("/audit", (c) => c.json({ ...predictions.state(), error: audit?.error ?? null } satisfies AuditState));

  api.get("/predictions", (c) => {
    const request = requests.validated(requests.predictionsRequest, c.req.query());
    const found = predictions.find(request);
    const page = found.slice(request.offset, request.offset + request.limit);
    audit?.prefer(page);
    return c.json({
      matching: found.length,
      predictions: page.map((at) => predictions.item(at)),
    } satisfies PredictionPage);
  });

  post("/predict", requests.predictRequest, ({ query }) => caseInfo(session, query));

  post("/cases", requests.casesRequest, async (body): Promise<CasesInfo> => {
    const cases: CaseInfo[] = [];
    for (const query of body.cases) cases.push(await caseInfo(session, query));
    return { key: fingerprintOf(cases.map(({ key, query }) => [key, query.label]).sort()), cases };
  });

  post("/explain", requests.explainRequest, ({ query, ...question }, signal) =>
    session.search(query, question, signal),
  );

  post("/repair", requests.repairRequest, (body, signal) => repairCases(session, body, signal));

  post("/retrain", requests.retrainRequest, (body, signal) => retrainWith(session, body, signal));

  post("/progress", requests.runningRequest, async (body) => {
    const { searches, key } = placeOfSearch(session, body);
    return searches.progress(key);
  });

  post("/stop", requests.runningRequest, async (body) => {
    const { searches, key } = placeOfSearch(session, body);
    return { stopped: searches.stop(key) };
  });

  post("/rows", requests.rowsRequest, async (body, signal) =>
    "ids" in body ? rowsById(model, body.ids) : searchRows(model, body.search, signal),
  );

  post("/trait", requests.traitRequest, async (trait) => rowsByTrait(model, trait));

  post("/doubts", requests.doubtsRequest, async ({ ids }, signal) => {
    const rows = rowsInOrder(model, ids);
    return { rows: rowDoubts(model, rows, await session.doubts(signal)) };
  });

  post("/resample", requests.resampleRequest, ({ query, ...asked }, signal) => session.resample(query, asked, signal));

  post(
    "/corrected",
    requests.correctedRequest,
    async (marks) => corrected?.(changesOf(model, marks)) ?? correctedFile(model, marks),
  );

  post("/evidence", requests.evidenceRequest, async ({ query, ids, action, to = {} }, signal) => {
    if (action === "relabel" && model.summary.settings.regression)
      throw badOption('"relabel" is for classes, and this model predicts a number.');
    const needsLabels = action === "relabel" && model.classes.length > 2;
    if (needsLabels && !ids.every((id) => Object.hasOwn(to, id))) {
      throw badOption('With more than two classes, a relabelled row needs its new label. Give each in "to", by id.');
    }
    const changes = needsLabels ? changesOf(model, { relabel: ids.map((id) => `${id}=${to[id]}`) }) : undefined;
    const options = { action, changes, signal, background: true };
    return { rows: await rowEvidence(model, await session.prepare(query), rowsInOrder(model, ids), options) };
  });

  post("/whatif", requests.whatIfRequest, ({ query, others = false, ...changes }, signal) =>
    session.whatIf(query, changes, others, signal),
  );

  post("/report", requests.reportRequest, (body, signal) => reportFile(session, body, signal));

  return api;
}
