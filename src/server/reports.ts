// A report's record is computed here, never taken from the client, so it says only what retraining showed.
import { isDeepStrictEqual } from "node:util";
import { changesOf } from "../query/changes.js";
import { rowsOfIds } from "../query/plan.js";
import type { FlipRecord } from "../record/record.js";
import { explainReport } from "../report/explain-report.js";
import { fileStemOf } from "./cases.js";
import type { ReportRequest } from "./requests.js";
import type { Session } from "./session.js";

/** The record of the set that the reader saw. One that the server no longer knows is retrained as a what-if. */
async function recordOfSet(session: Session, request: ReportRequest, signal: AbortSignal): Promise<FlipRecord> {
  const { query, search = {}, found, to, reasons } = request;
  const answered = found && (await session.answered(query, search, found));
  if (answered) return answered;
  if (!found?.length) return session.search(query, search, signal);
  const again = session.costly ? undefined : await session.search(query, search, signal);
  if (again && isDeepStrictEqual(again.ids, found)) return again;
  const relabel = found.map((id) => (to && Object.hasOwn(to, id) ? `${id}=${to[id]}` : id));
  const changes = search.action === "relabel" ? { relabel } : { remove: found };
  return session.whatIf(
    query,
    { ...changes, target: search.target, to: search.to, margin: search.margin, reasons },
    false,
    signal,
  );
}

/** Where the marks are just the set, the page has shown which other decisions they change. */
async function withOthers(session: Session, record: FlipRecord, request: ReportRequest, signal: AbortSignal) {
  const { query, marks = {} } = request;
  const marked = changesOf(session.model, marks);
  const inSet = new Set(record.rows);
  const newLabels = new Map(record.changes?.map(({ row, to }) => [row, to]));
  const isSame = marked.every(
    ({ row, action, to }) => inSet.has(row) && action === record.action && to === (newLabels.get(row) ?? to),
  );
  if (marked.length === 0 || marked.length !== inSet.size || !isSame) return record;
  const { others } = await session.whatIf(
    query,
    { ...marks, target: record.settings.target, to: request.search?.to },
    "if cheap",
    signal,
  );
  return { ...record, ...(others && { others }) };
}

export async function reportFile(session: Session, request: ReportRequest, signal: AbortSignal): Promise<Response> {
  const { model } = session;
  const { modelPath, fromPython, names } = session.options;
  const { query, changes, marks = changes, resamples, reasons = {}, redact } = request;
  rowsOfIds(model, Object.keys(reasons), '"reasons"');
  const record = changes
    ? await session.whatIf(query, { ...changes, reasons }, "if cheap", signal)
    : await withOthers(session, await recordOfSet(session, request, signal), request, signal);
  const context = resamples && {
    settings: { ...record.settings, resamples },
    ...(await session.resample(query, { resamples, to: request.search?.to }, signal)),
  };
  const name = `flipset-${fileStemOf(record.query)}-${changes ? "changes" : "search"}${redact ? "-redacted" : ""}.html`;
  const options = { reasons, marks, redact, names, modelPath, fromPython, reportPath: name, signal, background: true };
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-disposition": `attachment; filename="${name}"`,
  };
  return new Response(await explainReport(model, { ...record, ...context }, options), { headers });
}
