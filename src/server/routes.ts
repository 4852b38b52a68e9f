import { type Context, Hono } from "hono";
import { badOption } from "../base/options.js";
import type * as z from "../base/zod.js";
import { changesOf } from "../query/changes.js";
import { rowEvidence } from "../query/evidence.js";
import { rowsOfIds } from "../query/inquiry.js";
import { recordHead } from "../query/records.js";
import { explainReport } from "../report/explain-report.js";
import { contentKeyOf, fileStemOf, fingerprintOf } from "./cases.js";
import { type Env, readJson } from "./guards.js";
import { modelInfo } from "./model-info.js";
import type { AuditState, CaseInfo, PredictionPage, SearchProgress } from "./protocol.js";
import * as requests from "./requests.js";
import { forgottenSet } from "./searches.js";
import { type Session, searchKey } from "./session.js";
import { correctedFile, rowDoubts, rowsById, rowsByTrait, rowsInOrder, searchRows } from "./training-rows.js";

/** Aborts when the client cancels or leaves. */
function signalOf(c: Context<Env>): AbortSignal {
  const cancel = new AbortController();
  const { outgoing } = c.env;
  outgoing.once("close", () => outgoing.writableFinished || cancel.abort());
  return cancel.signal;
}

export function apiRoutes(session: Session): Hono<Env> {
  const { model, predictions, audit, turns, searches } = session;
  const { modelPath, fromPython, corrected } = session.options;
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

  post("/predict", requests.predictRequest, async (body): Promise<CaseInfo> => {
    const { query, before, warnings, deployed } = recordHead(model, await session.prepare(body.query), 0);
    return {
      query,
      before,
      warnings,
      deployed,
      fingerprint: fingerprintOf(query),
      key: contentKeyOf(query),
      isTest: session.positionOf(body.query) >= 0,
      fileStem: fileStemOf(query),
      preview: predictions.previewOf(query),
    };
  });

  post("/explain", requests.explainRequest, ({ query, ...question }, signal) =>
    session.search(query, question, signal),
  );

  post(
    "/progress",
    requests.explainRequest,
    async ({ query, ...question }): Promise<SearchProgress> => ({
      progress: searches.progress(searchKey(query, question)),
    }),
  );

  post("/stop", requests.explainRequest, async ({ query, ...question }) => ({
    stopped: searches.stop(searchKey(query, question)),
  }));

  post("/rows", requests.rowsRequest, async (body, signal) =>
    "ids" in body ? rowsById(model, body.ids) : searchRows(model, body.search, signal),
  );

  post("/trait", requests.traitRequest, async (trait) => rowsByTrait(model, trait));

  post("/doubts", requests.doubtsRequest, async ({ ids }, signal) => {
    const rows = rowsInOrder(model, ids);
    return { rows: rowDoubts(model, rows, await session.doubts(signal)) };
  });

  post("/resample", requests.resampleRequest, ({ query, resamples }, signal) =>
    session.resample(query, resamples, signal),
  );

  post(
    "/corrected",
    requests.correctedRequest,
    async (marks) => corrected?.(changesOf(model, marks)) ?? correctedFile(model, marks),
  );

  post("/evidence", requests.evidenceRequest, async ({ query, ids, action, to = {} }, signal) => {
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

  // The record is computed here, never taken from the client, so a report says only what retraining showed.
  post("/report", requests.reportRequest, async (body, signal) => {
    const { query, changes, marks = changes, search = {}, found, resamples, reasons = {}, redact } = body;
    rowsOfIds(model, Object.keys(reasons), '"reasons"');
    const options = { reasons, marks, signal, background: true };
    const record = changes
      ? await session.whatIf(query, { ...changes, reasons }, "if cheap", signal)
      : found && session.costly
        ? searches.answered(searchKey(query, search), found)
        : await session.search(query, search, signal);
    if (found && String(found) !== String(record.ids)) throw forgottenSet();
    const context = resamples && {
      settings: { ...record.settings, resamples },
      ...(await session.resample(query, resamples, signal)),
    };
    const name = `flipset-${fileStemOf(record.query)}-${changes ? "changes" : "search"}${redact ? "-redacted" : ""}.html`;
    const page = await explainReport(
      model,
      { ...record, ...context },
      { ...options, redact, modelPath, fromPython, reportPath: name },
    );
    const headers = {
      "content-type": "text/html; charset=utf-8",
      "content-disposition": `attachment; filename="${name}"`,
    };
    return new Response(page, { headers });
  });

  return api;
}
