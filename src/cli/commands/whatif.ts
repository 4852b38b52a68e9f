import type { Command } from "commander";
import { whatIfPrepared } from "../../api/whatif.js";
import { InputError } from "../../base/errors.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { judgeOf } from "../../judge/choose.js";
import { changesOf } from "../../query/changes.js";
import { rowEvidence, shownRow } from "../../query/evidence.js";
import { checkTestMatrix } from "../../query/options.js";
import { settingsOf } from "../../query/plan.js";
import { actionsOf } from "../../query/records.js";
import { withThreshold } from "../../query/threshold.js";
import { checkOutputs, openModel, predicted, readQuery, readTestFile, writeReport } from "../files.js";
import {
  addExamples,
  addModelFlags,
  addOutputFlags,
  addQueryFlags,
  collect,
  idFilesOf,
  type ModelFlags,
  type OutputFlags,
  parseCount,
  parseNumber,
  type QueryFlags,
  readIdList,
  toFlag,
} from "../flags.js";
import { addJudgeFlags, copiesFlag, frozenNote, type JudgeFlags, underJudge, withProgram } from "../judge.js";
import { namedFacts } from "../names.js";
import { withStatus } from "../progress.js";
import { showOthers } from "../show-others.js";
import { showRecord } from "../show-record.js";
import { showLegend } from "../show-rows.js";
import { notice, print, printJson, warn } from "../terminal.js";

interface WhatIfFlags extends ModelFlags, QueryFlags, JudgeFlags, OutputFlags {
  remove?: string[];
  relabel?: string[];
  reason?: string[];
  target?: string;
  to?: number;
  margin?: number;
  controls?: number;
  jobs?: number;
  test?: string;
  testMatrix?: string;
}

const MOST_SHOWN = 20;

export function register(program: Command): void {
  const command = program
    .command("whatif")
    .description("Retrain with your own removals and relabels, and see what becomes of one prediction.")
    .argument("<model>", "the model file");
  addQueryFlags(command)
    .optionsGroup("The changes:")
    .option("--remove <ids>", "rows to remove: id,id,… or @FILE", collect)
    .option("--relabel <ids>", "rows to give the other label: id,id,… or @FILE; of many classes, ID=LABEL", collect)
    .option("--reason <id=text>", "why a row is changed; repeat it for more rows", collect)
    .option("--target <label>", "count a flip only if this label then wins")
    .addOption(toFlag())
    .option("--margin <p>", "count a flip only this far past the threshold, or the runner-up", parseNumber)
    .option("--controls <n>", "under a noisy trainer: the reruns that a flip must hold in (default: 10)", parseCount)
    .addOption(copiesFlag())
    .optionsGroup("Other cases:")
    .option("--test <file>", "list the decisions in this table that change too")
    .option("--test-matrix <file>", "that table's ready-made features");
  addModelFlags(addJudgeFlags(addOutputFlags(command))).action((modelPath, text, flags) =>
    withProgram(flags, (program) => run(modelPath, text, flags, program)),
  );
  addExamples(command, [
    'flipset whatif model.flipset "free offer inside" --remove 17,402 --relabel 951',
    'flipset whatif model.flipset --from test.csv --row q7 --relabel m17 --reason "m17=not spam" --test test.csv',
    'flipset whatif topics.flipset "my parcel is late" --relabel 17=delivery,402=billing',
  ]);
}

async function run(
  modelPath: string,
  text: string | undefined,
  flags: WhatIfFlags,
  program?: TrainerProgram,
): Promise<void> {
  const { test, testMatrix, report, redact, target, margin, controls } = flags;
  const remove = (await readIdList(flags.remove, "--remove")) ?? [];
  const relabel = (await readIdList(flags.relabel, "--relabel")) ?? [];
  if (remove.length + relabel.length === 0) {
    throw new InputError("bad-option", "No row is changed. Name some with --remove IDS or --relabel IDS.");
  }
  checkTestMatrix(flags);
  const inputs = [modelPath, flags.from, flags.matrix, test, testMatrix, ...idFilesOf(flags.remove, flags.relabel)];
  await checkOutputs({ "--report": report }, inputs);

  const model = withThreshold(underJudge(await openModel(modelPath, flags), flags, program), flags);
  settingsOf(model, { target, margin });
  const facts = namedFacts(model, flags);
  const ids = changesOf(model, { remove, relabel }).map(({ row }) => model.ids[row]);
  const reasons = reasonsOf(
    flags.reason ?? [],
    new Set([...ids, ...remove, ...(model.classes.length > 2 ? [] : relabel)]),
  );
  const tests =
    test === undefined
      ? undefined
      : await readTestFile(model, test, { ...flags, matrix: testMatrix, matrixOption: "testMatrix" });
  const queries = await readQuery(model, text, flags);
  const testQueries = tests && (await predicted(model, tests));
  const record = await withStatus("Retraining…", () =>
    whatIfPrepared(model, queries, { remove, relabel, reasons, target, margin, controls, redact, testQueries }),
  );
  warn(record.warnings);

  if (flags.json) {
    printJson(record);
  } else {
    const shown = record.rows.slice(0, MOST_SHOWN);
    const { costly } = judgeOf(model);
    const rows = costly
      ? shown.map((row) => shownRow(model, row, redact))
      : await rowEvidence(model, queries, shown, { action: actionsOf(record), changes: record.changes, redact });
    const others = showOthers(record, facts);
    print(
      showRecord(record, { facts, rows, more: "--report shows them" }),
      costly ? [] : ["", ...showLegend(record, facts)],
      others,
    );
  }
  await writeReport(model, record, modelPath, flags);
  const frozen = frozenNote(model);
  if (frozen) notice(frozen);
  if (report !== undefined) notice(`Wrote the report to ${report}.`);
}

/** An id may itself hold "=", so each is cut at the first "=" that follows a changed row's id. */
function reasonsOf(values: readonly string[], changed: ReadonlySet<string>): Record<string, string> {
  const reasons = new Map<string, string>();
  for (const value of values) {
    const cut = [...value.matchAll(/=/g)].find(({ index }) => changed.has(value.slice(0, index).trim()))?.index;
    if (cut === undefined) {
      const example = JSON.stringify(`${[...changed][0]}=the label is wrong`);
      const problem = `--reason ${JSON.stringify(value)} does not start with the id of a changed row`;
      throw new InputError("bad-option", `${problem}. Write it as --reason ${example}.`);
    }
    const id = value.slice(0, cut).trim();
    if (reasons.has(id)) throw new InputError("bad-option", `--reason is given twice for row "${id}". Join the two.`);
    reasons.set(id, value.slice(cut + 1));
  }
  return Object.fromEntries(reasons);
}
