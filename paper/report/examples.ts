import { counted, integer } from "#src/base/wording.js";
import { probability } from "#src/cli/format.js";
import { truncate } from "#src/cli/layout.js";
import { METHODS, SETS } from "../experiments.js";
import { PAPER_EXAMPLES } from "../published.js";
import type { SavedExample } from "../saved.js";
import type { TaskResults } from "./load.js";

/** A table of texts, whose last column is the long one if it is `wordy`. */
export interface Listing {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly string[])[];
  readonly wordy?: boolean;
}

/** Every string may hold text from the data, so a renderer escapes them all. */
export interface ExampleSection {
  readonly title: string;
  readonly blocks: readonly (string | Listing)[];
}

type Answer = SavedExample["answers"][number] & { features: string; threshold: number };

const LISTED_ROWS = 3;
const excerpt = (text: string, width: number) => truncate(text.replace(/\s+/g, " ").trim(), width);

function answersOf(results: readonly TaskResults[]): Answer[] {
  return results.flatMap(({ task, facts, example }) =>
    METHODS.flatMap((method) => example?.answers.find((answer) => answer.method === method) ?? []).map((answer) => ({
      ...answer,
      features: task.features,
      threshold: Number(facts.inputs.threshold),
    })),
  );
}

function outcomeLine(
  { features, method, threshold, status, before, after, k, lowerBound, named }: Answer,
  isQuoted: boolean,
): string[] {
  const shown = (one: Answer["after"]) => (one ? `${one.label} (p = ${probability(one.probability, threshold)})` : "–");
  const size = k === null ? "–" : integer(k) + (status === "flipped" && lowerBound === k ? ", smallest" : "");
  const match = named ? `${isQuoted ? "yes" : "perhaps"}, ${named.id}` : "no";
  return [features, method, shown(before), status, size, shown(after), k === null ? "–" : match];
}

/** A row that several methods list is shown once. */
function rowLines(answers: readonly Answer[]): string[][] {
  const listed = new Map<string, { features: string; methods: string[]; row: Answer["rows"][number] }>();
  for (const { features, method, rows, named } of answers) {
    for (const row of [...rows.slice(0, LISTED_ROWS), ...(named ? [named] : [])]) {
      const entry = listed.get(`${features} ${row.id}`) ?? { features, methods: [], row };
      if (!entry.methods.includes(method)) entry.methods.push(method);
      listed.set(`${features} ${row.id}`, entry);
    }
  }
  return [...listed.values()].map(({ features, methods, row }) => [
    features,
    methods.join(", "),
    row.id,
    row.label,
    excerpt(row.text, 120),
  ]);
}

export function exampleSections(results: readonly TaskResults[]): ExampleSection[] {
  return SETS.flatMap((set) => {
    const own = results.filter(({ task }) => task.set === set);
    const [paper, query] = [PAPER_EXAMPLES[set], own.find(({ example }) => example)?.example?.query];
    if (!paper || !query) return [];
    const answers = answersOf(own);
    const label = query.label === paper.label ? "as in the paper" : `where the paper has ${paper.label}`;
    const cut = own.find(({ example, facts }) => example && facts.embedder?.maxTokens)?.facts.embedder?.maxTokens;
    const rows = rowLines(answers);
    const blocks: (string | Listing)[] = [
      `“${excerpt(query.text, 200)}”`,
      `This is row ${integer(query.row + 1)} of the ${set} test set, with the id ${query.id}. Its label is ${query.label}, ${label}.` +
        (cut ? ` BERT reads at most ${counted(cut, "token")} of a text.` : ""),
      `${paper.claim} ${paper.named.rule}`,
      {
        columns: ["Features", "Method", "Predicted", "Status", "k", "Retrained", "Paper's row"],
        rows: answers.map((answer) => outcomeLine(answer, paper.named.isQuoted)),
      },
    ];
    if (rows.length > 0) {
      blocks.push(`The first ${LISTED_ROWS} rows of each set, and any that fits the paper's:`);
      blocks.push({ columns: ["Features", "Listed for", "Id", "Label", "Text"], rows, wordy: true });
    }
    return [{ title: paper.title, blocks }];
  });
}
