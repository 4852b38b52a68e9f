import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "#src/base/zod.js";
import { writeFileAtomically } from "#src/io/write-file.js";
import { readSaved, save } from "../saved.js";
import { notesCsv, tableCsv } from "./cells.js";
import { examplesMarkdown, pageOf, tablesMarkdown } from "./documents.js";
import { exampleSections } from "./examples.js";
import { drawingsOf } from "./figures.js";
import type { TaskResults } from "./load.js";
import { notesOn } from "./notes.js";
import { tablesOf } from "./tables.js";

const LEDGER_NAME = ".flipset-outputs.json";

/** The fingerprints of what was written under each name. No name can lead out of the folder. */
const LEDGER = z.object({
  format: z.literal(1),
  files: z.record(z.string().regex(/^(tables\/|figures\/)?[\w-]+\.\w+$/), z.array(z.string())),
});

const fingerprintOf = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");

/** A fingerprint, "absent", or "other" for a folder, a link, or a file where the folder should be. */
function stateOf(path: string): string {
  if (statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory() === false) return "other";
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return "absent";
  return found.isFile() ? fingerprintOf(readFileSync(path)) : "other";
}

/**
 * Writes the files, and removes those of an earlier run that no longer have any results behind them.
 * A file that we did not write, or that somebody has edited since, stays as it is and is returned as `blocked`.
 */
async function publish(folder: string, files: ReadonlyMap<string, string>) {
  const ledgerPath = join(folder, LEDGER_NAME);
  const earlier = new Map(Object.entries(readSaved(ledgerPath, LEDGER)?.files ?? {}));
  const entries = [...new Set([...files.keys(), ...earlier.keys()])].map((name) => {
    const [path, content] = [join(folder, name), files.get(name)];
    const [state, next] = [stateOf(path), content === undefined ? "absent" : fingerprintOf(content)];
    const isOurs = state === "absent" || state === next || earlier.get(name)?.includes(state);
    return { name, path, content, state, next, isOurs };
  });
  const ours = entries.filter(({ isOurs }) => isOurs);
  // Both the old content and the new are claimed first, so that a killed run leaves no file disowned.
  const claims = ours.map(
    ({ name, state, next }) => [name, [...new Set([state, next])].filter((one) => one !== "absent")] as const,
  );
  await save(ledgerPath, { format: 1, files: Object.fromEntries(claims.filter(([, known]) => known.length > 0)) });
  for (const { path, content } of ours.filter(({ state, next }) => state !== next)) {
    if (content === undefined) rmSync(path);
    else {
      mkdirSync(dirname(path), { recursive: true });
      await writeFileAtomically(path, content);
    }
  }
  const wanted = entries.filter(({ content }) => content !== undefined);
  return {
    written: wanted.filter(({ isOurs }) => isOurs).map(({ name }) => name),
    blocked: wanted.filter(({ isOurs }) => !isOurs).map(({ name }) => name),
  };
}

/** Makes every table and figure anew. Text from the data goes only into examples.md and the page. */
export async function writeReport(outputDir: string, results: readonly TaskResults[], leftOut: readonly string[]) {
  const notes = [...notesOn(results), ...leftOut];
  const [tables, drawings, examples] = [tablesOf(results), drawingsOf(results), exampleSections(results)];
  const files = new Map([
    ["index.html", pageOf({ notes, tables, drawings, examples })],
    ["tables.md", tablesMarkdown(tables, notes)],
    ["tables/notes.csv", notesCsv(notes)],
  ]);
  if (examples.length > 0) files.set("examples.md", examplesMarkdown(examples));
  for (const table of tables) files.set(`tables/${table.name}.csv`, tableCsv(table));
  for (const { name, svg } of drawings) files.set(`figures/${name}.svg`, svg);
  return { notes, tables, examples, ...(await publish(outputDir, files)) };
}
