import type { Command } from "commander";
import { explainPrepared } from "../../api/explain.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { judgeOf } from "../../judge/choose.js";
import type { Model } from "../../model/model.js";
import { shownRow } from "../../query/evidence.js";
import { planSearch } from "../../query/plan.js";
import { withThreshold } from "../../query/threshold.js";
import type { FlipRecord } from "../../record/record.js";
import type { Facts } from "../../telling/sentence.js";
import { alternativeSentences } from "../../telling/size.js";
import { checkOutputs, openModel, readQuery, writeReport } from "../files.js";
import {
  addExamples,
  addModelFlags,
  addOutputFlags,
  addQueryFlags,
  addSearchFlags,
  inputFilesOf,
  type ModelFlags,
  type OutputFlags,
  parseCount,
  type QueryFlags,
  type SearchFlags,
  searchOptionsOf,
} from "../flags.js";
import { addJudgeFlags, frozenNote, type JudgeFlags, searchUntilStopped, underJudge, withProgram } from "../judge.js";
import { namedFacts } from "../names.js";
import { withRetrainings } from "../progress.js";
import { showRecord, showResult, showSentences } from "../show-record.js";
import { showLegend } from "../show-rows.js";
import { notice, print, printJson, style, warn } from "../terminal.js";

/** In stored feature values. Past this, evidence for the rows shown would take many seconds longer than the search. */
const LARGE_MODEL = 2e7;

interface ExplainFlags extends QueryFlags, ModelFlags, SearchFlags, JudgeFlags, OutputFlags {
  alternatives?: number;
  evidence?: boolean | number;
  all?: boolean;
}

const ROWS_SHOWN = 10;

export function register(program: Command): void {
  const command = program
    .command("explain")
    .description("Find the fewest training rows that flip one prediction, confirm it by retraining, and show them.")
    .argument("<model>", "a model file from flipset fit");
  addQueryFlags(command);
  addOutputFlags(command)
    .optionsGroup("Output:")
    .option("--all", `show every row of the set in full, not only the first ${ROWS_SHOWN}`)
    .option("--evidence [n]", "retrain for the evidence on every row, or the first n; adds it to --json", parseCount)
    .option("--no-evidence", "show rows without it, which is quicker on a large model");
  addSearchFlags(command)
    .optionsGroup("The search:")
    .option("--alternatives <n>", "look for further sets, none sharing a row with another", parseCount);
  addJudgeFlags(command, "5");
  addModelFlags(command);
  addExamples(command, [
    'flipset explain model.flipset "far richer than its plot"',
    "flipset explain model.flipset --from test.csv --row 17 --report appeal.html",
    `flipset explain loans.flipset --query '{"age": 41, "job": "nurse"}'`,
    'flipset explain model.flipset "dull" --action relabel --protect @ids.txt',
    'flipset explain topics.flipset "my parcel is late" --target billing',
    'flipset explain model.flipset "dull" --trainer "python trainer.py"',
  ]);
  command.action((modelPath, text, flags) => withProgram(flags, (program) => run(modelPath, text, flags, program)));
}

function show(model: Model, record: FlipRecord, facts: Facts, flags: ExplainFlags): string[] {
  const describe = (row: number) => shownRow(model, row, flags.redact);
  const viewOf = ({ rows, evidence = [] }: FlipRecord) => {
    const shown = flags.all ? rows : rows.slice(0, Math.max(ROWS_SHOWN, evidence.length));
    return {
      rows: shown.map((row, at) => evidence[at] ?? describe(row)),
      more: "--all shows them",
      uncut: flags.all,
      facts,
    };
  };
  const { alternatives = [] } = record;
  const others = alternatives.flatMap((other, at) => [
    "",
    style.bold(`Alternative ${at + 1}, with none of the rows above`),
    ...showResult({ ...other, resampled: undefined }, viewOf(other)),
  ]);
  const isFewer = record.status === "flipped" && alternatives.length < (flags.alternatives ?? 0);
  return [
    ...showRecord(record, viewOf(record)),
    ...others,
    ...(isFewer ? ["", ...showSentences(alternativeSentences(record))] : []),
    ...(record.evidence?.length || record.doubts?.length ? ["", ...showLegend(record, facts)] : []),
  ];
}

async function run(
  modelPath: string,
  text: string | undefined,
  flags: ExplainFlags,
  program?: TrainerProgram,
): Promise<void> {
  const { report, alternatives } = flags;
  await checkOutputs({ "--report": report }, [modelPath, flags.from, ...inputFilesOf(flags)]);
  const options = { ...(await searchOptionsOf(flags)), alternatives, evidence: flags.evidence };
  const model = withThreshold(underJudge(await openModel(modelPath, flags), flags, program), flags);
  planSearch(model, options);
  const facts = namedFacts(model, flags);
  const queries = await readQuery(model, text, flags);
  // Before a search that may take hours, and not after it.
  const [early] = queries.warnings;
  warn(early);
  const present = async (record: FlipRecord, notes: (string | false | undefined)[] = []) => {
    warn(record.warnings?.filter((warning) => !early.includes(warning)));
    await writeReport(model, record, modelPath, flags);
    if (flags.json) printJson(record);
    else print(show(model, record, facts, flags));
    for (const note of notes) if (note) notice(note);
    if (report !== undefined) notice(`Wrote the report to ${report}.`);
  };
  if (judgeOf(model).costly)
    return searchUntilStopped((hooks) => explainPrepared(model, queries, { ...options, ...hooks }), present);

  const tooLarge = flags.evidence === undefined && !flags.json && model.problem.features.data.length > LARGE_MODEL;
  const evidence = flags.evidence ?? (flags.json || tooLarge ? undefined : flags.all || ROWS_SHOWN);
  const record = await withRetrainings(({ onProving }) =>
    explainPrepared(model, queries, { ...options, evidence, onProving }),
  );
  const unmeasured = "Each row's own effect takes a retraining, and this model is large. --evidence adds them.";
  await present(record, [tooLarge && Boolean(record.k) && unmeasured, frozenNote(model)]);
}
