import { type Command, Option } from "commander";
import { planShift, samplesOf, shiftSamples } from "../../api/shift.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { judgeOf } from "../../judge/choose.js";
import type { Model } from "../../model/model.js";
import { checkOnMatrix, checkTestMatrix } from "../../query/options.js";
import type { ShiftRecord } from "../../record/shift.js";
import { checkTablePath } from "../../results/corrected-table.js";
import { on } from "../../telling/sentence.js";
import { tell } from "../../telling/tell.js";
import { firstRows, ROWS_SHOWN, writeCorrected } from "../corrected.js";
import { checkOutputs, openModel, readTestRows, writeReport } from "../files.js";
import {
  addExamples,
  addLimitFlags,
  addModelFlags,
  addOutputFlags,
  addTableFlags,
  inputFilesOf,
  type ModelFlags,
  type OutputFlags,
  parseNumber,
  type SearchFlags,
  searchOptionsOf,
  type TableFlags,
} from "../flags.js";
import { addJudgeFlags, frozenNote, type JudgeFlags, searchUntilStopped, underJudge, withProgram } from "../judge.js";
import { namedFacts } from "../names.js";
import { withRetrainings } from "../progress.js";
import { showGroups, showSentences, showSet, showTold } from "../show-record.js";
import { DOUBT_LEGEND } from "../show-rows.js";
import { footnotes, notice, print, printJson, warn } from "../terminal.js";

interface ShiftFlags extends TableFlags, ModelFlags, SearchFlags, JudgeFlags, OutputFlags {
  gap?: string;
  loss?: boolean;
  coefficient?: string;
  on?: string;
  test?: string;
  testMatrix?: string;
  output?: string;
  all?: boolean;
}

export function register(program: Command): void {
  const action = new Option("--action <name>", "remove rows (default), or change their labels");
  const prefer = new Option("--prefer <name>", "the fewest rows (default), or those whose labels look wrong");
  const command = program
    .command("shift")
    .description("Find the fewest training rows that carry a gap, a loss or a coefficient past a line.")
    .argument("<model>", "a model file from flipset fit")
    .optionsGroup("The statistic:")
    .option("--gap <column=value>", "the share of such rows that get the positive label, less the others' share")
    .option("--target <label>", "the label whose share a gap is in, if not the positive one")
    .option("--loss", "the mean log loss, or a regression's mean squared error")
    .option("--coefficient <column>", "a number column's coefficient, in its own units")
    .option("--on <file>", "the rows that a gap or a loss is measured on")
    .option("--to <x>", "the line that it must pass (default: 0; a loss needs one)", parseNumber)
    .option("--test <file>", "also measure it, and the accuracy, on rows that the search never sees")
    .option("--test-matrix <file>", "that table's ready-made features");
  addOutputFlags(command)
    .optionsGroup("Output:")
    .option("-o, --output <file>", "write the corrected training table; the training file's ending keeps its form")
    .option("--all", `show every row of the set in full, not only the first ${ROWS_SHOWN}`)
    .optionsGroup("The search:")
    .addOption(action.choices(["remove", "relabel"]))
    .addOption(prefer.choices(["fewest", "doubtful"]));
  addLimitFlags(command, "for the search", false)
    .option("--group-by <column>", "change whole groups of rows, and as few as possible")
    .option("--prove", "for a coefficient: spend time on proving that no smaller set exists");
  addModelFlags(addTableFlags(addJudgeFlags(command, "5")));
  addExamples(command, [
    "flipset shift model.flipset --gap sex=Male --on valid.csv --to 0.08 --test test.csv",
    "flipset shift model.flipset --loss --on valid.csv --to 0.35 --action relabel -o corrected.csv",
    "flipset shift trial.flipset --coefficient treatment --group-by village --prove",
  ]);
  command.action((modelPath, flags) => withProgram(flags, (program) => run(modelPath, flags, program)));
}

function show(model: Model, record: ShiftRecord, flags: ShiftFlags): string[] {
  const view = firstRows(model, record, flags);
  const told = tell(record, view.facts);
  const heldOut = showSentences(on(told, "others"));
  return [
    ...showTold(record, told),
    ...(heldOut.length > 0 ? ["", ...heldOut] : []),
    ...showGroups(record),
    ...showSet(record, view),
    ...(record.doubts?.length ? footnotes([DOUBT_LEGEND]) : []),
  ];
}

async function run(modelPath: string, flags: ShiftFlags, program?: TrainerProgram): Promise<void> {
  const { gap, loss, coefficient, output, report, testMatrix } = flags;
  checkTestMatrix(flags);
  checkOnMatrix(flags.on, flags.matrix, "matrix");
  const inputs = [modelPath, flags.on, flags.test, testMatrix, ...inputFilesOf(flags)];
  await checkOutputs({ "-o": output, "--report": report }, inputs);
  const question = { ...(await searchOptionsOf(flags)), gap, loss, coefficient };
  const model = underJudge(await openModel(modelPath, flags), flags, program);
  planShift(model, question, flags.on !== undefined);
  namedFacts(model, flags);
  if (output !== undefined) await checkTablePath(model, output);
  const read = (path: string | undefined, matrixOption: "matrix" | "testMatrix") =>
    path === undefined ? undefined : readTestRows(model, path, { ...flags, matrix: flags[matrixOption], matrixOption });
  const samples = samplesOf(question, await read(flags.on, "matrix"), await read(flags.test, "testMatrix"));
  const options = { ...question, ...samples };

  const present = async (record: ShiftRecord): Promise<void> => {
    warn(record.warnings);
    await writeReport(model, record, modelPath, flags);
    if (flags.json) printJson(record);
    else print(show(model, record, flags));
    if (report !== undefined) notice(`Wrote the report to ${report}.`);
    if (output === undefined) return;
    if (record.k === null) notice(`There is no set, so ${output} was not written.`);
    else await writeCorrected(model, record, output);
  };
  if (judgeOf(model).costly)
    return searchUntilStopped((hooks) => shiftSamples(model, { ...options, ...hooks }), present);
  await present(await withRetrainings(({ onProving }) => shiftSamples(model, { ...options, onProving })));
  const frozen = frozenNote(model);
  if (frozen) notice(frozen);
}
