import { notesCsv, tableCsv } from "./csv.js";
import { exampleSections } from "./examples.js";
import { drawingsOf } from "./figures.js";
import type { TaskResults } from "./load.js";
import { examplesMarkdown, tablesMarkdown } from "./markdown.js";
import { notesOn } from "./notes.js";
import { pageOf } from "./page.js";
import { publish } from "./publish.js";
import { tablesOf } from "./tables.js";

export { loadResults } from "./load.js";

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
