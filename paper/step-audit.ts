import { availableParallelism } from "node:os";
import { auditPrepared } from "#src/api/audit.js";
import { counted, integer } from "#src/base/wording.js";
import { settingsOf } from "#src/query/inquiry.js";
import { sliceQueries } from "#src/query/queries.js";
import type { Method } from "#src/record/record.js";
import { journalPathOf, openResults } from "#src/results/results.js";
import type { Setting, Step } from "./fitted.js";
import { showing } from "./job.js";
import { countLines, readSaved, save, TIMES } from "./saved.js";
import { nameOf } from "./tasks.js";

const SAVE_EVERY_MS = 1000;

/** Adds this run's wall time to that of the runs whose records are kept. A killed run loses about a second. */
function startClock(path: string, from: number, threads: number) {
  const earlier = readSaved(path, TIMES)?.runs.filter((run) => run.from < from) ?? [];
  const started = performance.now();
  let savedAt = Number.NEGATIVE_INFINITY;
  return async (isLast: boolean) => {
    const now = performance.now();
    if (!isLast && now - savedAt < SAVE_EVERY_MS) return;
    savedAt = now;
    await save(path, { format: 1, runs: [...earlier, { from, seconds: (now - started) / 1000, threads }] });
  };
}

/** One method on the first test rows. The records are those of `flipset audit`. */
export function auditStep({ task, files, test, display, jobs }: Setting, method: Method, limit: number): Step {
  const path = files.records(method);
  const label = `${nameOf(task)}: ${method}`;
  return {
    name: method,
    isDone: () => countLines(path) >= limit,
    async run({ model, first }) {
      // An interrupted run under a higher limit keeps all that it found.
      const total = Math.min(test.length, Math.max(limit, countLines(journalPathOf(path))));
      const queries = await first(total);
      const settings = settingsOf(model, { method });
      const plan = { model: model.hash, method, action: "remove", settings, queries: queries.records } as const;
      const results = await openResults(path, plan, { resume: true, onKept() {} });
      try {
        const kept = results.count;
        display.warn(results.warnings);
        if (kept > 0) display.notice(`${label} resumes after ${integer(kept)} of ${counted(total, "row")}.`);
        const tick = startClock(files.times(method), kept, jobs ?? availableParallelism());
        const searchRest = async (onProgress: (progress: { done: number; total: number }) => void) => {
          for await (const record of auditPrepared(model, sliceQueries(queries, kept, total), { method, jobs })) {
            await tick(results.count + 1 === total);
            results.append(record);
            onProgress({ done: results.count, total });
          }
        };
        await showing(display, label, searchRest, kept);
        await results.finish();
      } finally {
        results.close();
      }
    },
  };
}
