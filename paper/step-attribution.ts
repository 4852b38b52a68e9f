import { appendFileSync, existsSync, statSync, truncateSync } from "node:fs";
import { z } from "zod";
import { counted, integer } from "#src/base/wording.js";
import { writeFileAtomically } from "#src/io/write-file.js";
import { sliceQueries } from "#src/query/queries.js";
import { attributionSizes, measureAttribution, RANK_METHODS } from "./attribution.js";
import type { Setting, Step } from "./fitted.js";
import { showing } from "./job.js";
import { checkModel, parseSaved, unusable, wholeLines } from "./saved.js";
import { nameOf } from "./tasks.js";

const SEED = 0;
const HEADER = z.object({
  format: z.literal(1),
  model: z.string(),
  sizes: z.array(z.number()).min(1),
  seed: z.number(),
});

/** The file is a header line, and then a line for each test row, in order. */
export function readAttribution(path: string) {
  if (!existsSync(path)) return undefined;
  const lines = [...wholeLines(path)];
  const header = parseSaved(path, String(lines[0]), HEADER);
  const changes = z.record(z.enum(RANK_METHODS), z.array(z.number()).length(header.sizes.length));
  const result = z.object({ id: z.string(), changes });
  const results = lines.slice(1).map((line) => parseSaved(path, String(line), result));
  return { ...header, results, bytes: lines.reduce((sum, line) => sum + line.length, 0) };
}

/** Two runs that both appended would count rows twice, so the one that finds the file changed gives way. */
function appenderTo(path: string): (value: unknown) => void {
  let bytes = statSync(path).size;
  return (value) => {
    if (statSync(path, { throwIfNoEntry: false })?.size !== bytes) {
      throw new Error(`Something else has changed ${path}. Is another run writing to it?`);
    }
    const line = Buffer.from(`${JSON.stringify(value)}\n`);
    appendFileSync(path, line);
    bytes += line.length;
  };
}

/** Figure A.1, on the first test rows. */
export function attributionStep({ task, files, display, jobs }: Setting, total: number): Step {
  const path = files.attribution;
  const label = `${nameOf(task)}: attribution`;
  return {
    name: "attribution",
    isDone: () => (readAttribution(path)?.results.length ?? 0) >= total,
    async run({ model, first }) {
      const queries = await first(total);
      const saved = readAttribution(path);
      // A longer run keeps the sizes and the seed that it started with.
      const { sizes, seed } = saved ?? { sizes: attributionSizes(model.summary.rows), seed: SEED };
      const kept = saved?.results.length ?? 0;
      if (saved) {
        checkModel(path, saved.model, model.hash);
        if (saved.results.some(({ id }, at) => id !== queries.records[at].id)) {
          throw unusable(path, "does not follow the test file row for row");
        }
        truncateSync(path, saved.bytes);
      } else await writeFileAtomically(path, `${JSON.stringify({ format: 1, model: model.hash, sizes, seed })}\n`);
      const append = appenderTo(path);
      if (kept > 0) display.notice(`${label} resumes after ${integer(kept)} of ${counted(total, "row")}.`);

      const measureRest = async (onProgress: (progress: { done: number; total: number }) => void) => {
        let done = kept;
        for await (const result of measureAttribution(model, sliceQueries(queries, kept, total), {
          sizes,
          seed,
          jobs,
        })) {
          append(result);
          onProgress({ done: ++done, total });
        }
      };
      await showing(display, label, measureRest, kept);
    },
  };
}
