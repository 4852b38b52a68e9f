import { whatIfPrepared } from "../api/whatif.js";
import { rowsOfIds } from "../query/inquiry.js";
import { explainReport } from "../report/explain-report.js";
import type { ReportRequest } from "./requests.js";
import type { Session } from "./session.js";

export const REPORT_NAME = "flipset-report.html";

/** The record is computed here, never taken from the client, so a report says only what retraining showed. */
export async function reviewReport(session: Session, request: ReportRequest, signal: AbortSignal): Promise<string> {
  const { model, modelPath, tests, cases } = session;
  const { query, changes, search = {}, reasons = {}, redact } = request;
  rowsOfIds(model, Object.keys(reasons), '"reasons"');
  const running = { signal, background: true };
  const record = changes
    ? await whatIfPrepared(model, await cases.prepare(query), { ...changes, ...running, reasons, testQueries: tests })
    : await session.search(query, search, signal);
  return explainReport(model, record, { ...running, reasons, redact, modelPath, reportPath: REPORT_NAME });
}
