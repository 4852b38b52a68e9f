import type { Command } from "commander";
import { auditPrepared } from "../../api/audit.js";
import { badOption } from "../../base/options.js";
import { counted, integer } from "../../base/wording.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { writeFileAtomically } from "../../io/write-file.js";
import type { Model } from "../../model/model.js";
import { type Queries, sliceQueries } from "../../model/queries.js";
import { shownRow } from "../../query/evidence.js";
import type { SearchOptions } from "../../query/options.js";
import { planSearch } from "../../query/plan.js";
import { withThreshold } from "../../query/threshold.js";
import type { FlipRecord } from "../../record/record.js";
import { AuditTally } from "../../record/summary.js";
import { journalPathOf, openResults, type Results } from "../../results/results.js";
import { planOf } from "../../results/resume.js";
import { ControlsTally } from "../../telling/audit.js";
import { reportFailure } from "../failure.js";
import { checkOutputs, openModel, predicted, readTestFile } from "../files.js";
import {
  addExamples,
  addModelFlags,
  addOutputFlags,
  addSearchFlags,
  addTableFlags,
  inputFilesOf,
  type ModelFlags,
  type OutputFlags,
  parseCount,
  type SearchFlags,
  searchOptionsOf,
  type TableFlags,
} from "../flags.js";
import { duration } from "../format.js";
import { addJudgeFlags, frozenNote, type JudgeFlags, underJudge, withProgram } from "../judge.js";
import { namedFacts } from "../names.js";
import { describeProving, describeResample, describeRetraining, type SearchHooks, startProgress } from "../progress.js";
import { showSentences } from "../show-record.js";
import { showSummary, WarningTally } from "../show-summary.js";
import { cleaningUp } from "../signals.js";
import { notice, paragraph, print, printJson, safeText, warn } from "../terminal.js";

interface AuditFlags extends TableFlags, ModelFlags, SearchFlags, JudgeFlags, OutputFlags {
  output: string;
  limit?: number;
  resume?: boolean;
  queue?: string;
}

type Take = (record: FlipRecord) => void;

export function register(program: Command): void {
  const command = program
    .command("audit")
    .description("Find the set that flips each row of a file, save the records, and summarise them.")
    .argument("<model>", "a model file from flipset fit")
    .argument("<test>", 'a table of cases, with or without labels ("-" for standard input)')
    .requiredOption("-o, --output <results>", "the records: JSON Lines, or a flat table if it ends in .csv")
    .option("--limit <n>", "audit only the first rows", parseCount)
    .option("--resume", "finish an audit that was interrupted")
    .option("--queue <url>", "hand the work to flipset workers, through this Redis");
  addOutputFlags(command, "the summary");
  addSearchFlags(command);
  addJudgeFlags(command, "0");
  addTableFlags(command);
  addModelFlags(command);
  addExamples(command, [
    "flipset audit model.flipset test.csv -o results.jsonl --report audit.html",
    "flipset audit model.flipset test.csv -o results.jsonl --resume",
    "flipset audit model.flipset test.csv --matrix test.npy -o results.csv",
  ]);
  command.action((modelPath, testPath, flags) =>
    withProgram(flags, (program) => run(modelPath, testPath, flags, program)),
  );
}

async function* recordsOf(
  model: Model,
  queries: Queries,
  { onRetraining, ...options }: SearchOptions,
  queue: string | undefined,
) {
  if (queue === undefined) return yield* auditPrepared(model, queries, { ...options, onRetraining });
  const { auditOverQueue } = await import("../../queue/coordinator.js");
  yield* auditOverQueue(model, queries, queue, { ...options, onNotice: notice });
}

type Search = (hooks: SearchHooks) => AsyncIterable<FlipRecord>;

async function searchRest(search: Search, results: Results, total: number, take: Take) {
  const progress = startProgress("Auditing", results.count);
  progress.update({ done: results.count, total });
  try {
    const records = search({
      onRetraining: (each) => progress.note(describeRetraining(each)),
      onResample: (each) => progress.note(each.done < each.total ? describeResample(each) : ""),
      onProving: (each) => progress.note(describeProving(each)),
    });
    for await (const record of records) {
      results.append(record);
      take(record);
      progress.update({ done: results.count, total });
    }
  } finally {
    progress.stop();
  }
}

/** Runs the work, and says how to go on if a signal or a failure ends it. Returns whether it finished. */
async function keepingResults(results: Results, total: number, work: () => Promise<void>): Promise<boolean> {
  const leave = () => {
    results.close();
    if (results.count === 0 || results.journal === undefined) return;
    const kept = `${integer(results.count)} of ${counted(total, "record")} kept in ${results.journal}`;
    notice(`Stopped, with ${kept}. To finish, give the same command with --resume.`);
  };
  try {
    await cleaningUp(leave, work);
    return true;
  } catch (error) {
    process.exitCode = reportFailure(error);
    leave();
    return false;
  }
}

async function run(modelPath: string, testPath: string, flags: AuditFlags, program?: TrainerProgram): Promise<void> {
  const { output, report, redact } = flags;
  const outputs = { "-o": output, "--report": report };
  await checkOutputs(outputs, [modelPath, testPath, ...inputFilesOf(flags)], [journalPathOf(output)]);
  const options = await searchOptionsOf(flags);
  const opened = await openModel(modelPath, flags);
  if (flags.queue !== undefined && opened.summary.trainer)
    throw badOption("Workers retrain only flipset's own model, so --queue cannot go with a trainer. Leave it out.");
  const model = withThreshold(underJudge(opened, flags, program), flags);
  planSearch(model, options);
  const facts = namedFacts(model, flags);
  const queries = await readTestFile(model, testPath, flags);
  const total = queries.records.length;

  const tally = new AuditTally();
  const warnings = new WarningTally();
  const controls = new ControlsTally();
  const reported: FlipRecord[] = [];
  const take: Take = (record) => {
    tally.add(record);
    warnings.add(record);
    controls.add(record);
    if (report !== undefined) reported.push(record);
  };
  const plan = planOf(model, queries, options);
  const results = await openResults(output, plan, { resume: flags.resume, onKept: take });
  warn(results.warnings);
  if (results.count > 0) notice(`Resuming after ${integer(results.count)} of ${counted(total, "record")}.`);

  const work = async () => {
    if (results.count < total) {
      const rest = await predicted(model, results.count === 0 ? queries : sliceQueries(queries, results.count, total));
      // Doubts about the trainer, before hours are spent on it.
      warn(rest.warnings[0].filter((warning) => !queries.warnings[results.count].includes(warning)));
      const search: Search = (hooks) => recordsOf(model, rest, { ...options, ...hooks }, flags.queue);
      await searchRest(search, results, total, take);
    }
    if (report !== undefined) {
      const { auditReport } = await import("../../report/audit-report.js");
      await writeFileAtomically(
        report,
        await auditReport(model, reported, { redact, names: facts.names, modelPath, reportPath: report }),
      );
    }
    await results.finish();
  };
  if (!(await keepingResults(results, total, () => program?.quoting(work) ?? work()))) return;

  warn(warnings.messages());
  const frozen = frozenNote(model);
  if (frozen) notice(frozen);
  if (flags.json) return printJson(tally.summary());
  const wrote = `Wrote ${counted(total, "record")} to ${output}${report ? ` and a report to ${report}` : ""}`;
  const closing = paragraph(safeText(`${wrote}, in ${duration(process.uptime())}.`));
  const describe = (row: number) => shownRow(model, row, redact);
  const firmness = showSentences(controls.sentences());
  print(showSummary(tally.summary(), facts, describe), firmness.length > 0 ? ["", ...firmness] : [], "", closing);
}
