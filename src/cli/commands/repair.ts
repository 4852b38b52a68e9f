import { type Command, Option } from "commander";
import { planRepair, repairQueries } from "../../api/repair.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { judgeOf } from "../../judge/choose.js";
import type { Model } from "../../model/model.js";
import { checkTestMatrix } from "../../query/options.js";
import type { RepairRecord } from "../../record/record.js";
import { checkTablePath } from "../../results/corrected-table.js";
import { firstRows, ROWS_SHOWN, writeCorrected } from "../corrected.js";
import { checkOutputs, openModel, readTestFile } from "../files.js";
import {
  addExamples,
  addLimitFlags,
  addModelFlags,
  addTableFlags,
  inputFilesOf,
  type ModelFlags,
  type SearchFlags,
  searchOptionsOf,
  type TableFlags,
} from "../flags.js";
import { addJudgeFlags, frozenNote, type JudgeFlags, searchUntilStopped, underJudge, withProgram } from "../judge.js";
import { addNamesFlag, type NameFlags, namedFacts } from "../names.js";
import { withStatus } from "../progress.js";
import { showRepair } from "../show-repair.js";
import { WarningTally } from "../show-summary.js";
import { notice, print, printJson, warn } from "../terminal.js";

interface RepairFlags extends TableFlags, ModelFlags, SearchFlags, JudgeFlags, NameFlags {
  output?: string;
  test?: string;
  testMatrix?: string;
  all?: boolean;
  json?: boolean;
}

export function register(program: Command): void {
  const action = new Option("--action <name>", "correct the rows' labels (default), or remove the rows");
  const prefer = new Option("--prefer <name>", "rows whose labels look wrong (default), or the fewest");
  const command = program
    .command("repair")
    .description("Find one set of training rows that corrects several cases, and write the corrected table.")
    .argument("<model>", "a model file from flipset fit")
    .argument("<cases>", 'a table of cases with their right labels ("-" for standard input)')
    .optionsGroup("Output:")
    .option("-o, --output <file>", "write the corrected training table; the training file's ending keeps its form")
    .option("--test <file>", "list the decisions in this table that change too")
    .option("--test-matrix <file>", "that table's ready-made features")
    .option("--all", `show every case and row in full, not only the first ${ROWS_SHOWN}`)
    .option("--redact", "leave the content of training rows out of what is printed")
    .option("--json", "print the record as JSON, and nothing else")
    .optionsGroup("The search:")
    .addOption(action.choices(["relabel", "remove"]))
    .addOption(prefer.choices(["doubtful", "fewest"]));
  addNamesFlag(command.optionsGroup("Output:")).optionsGroup("The search:");
  addLimitFlags(command, "for the whole repair").option("--group-by <column>", "change whole groups of rows");
  addModelFlags(addTableFlags(addJudgeFlags(command, "5")));
  addExamples(command, [
    "flipset repair model.flipset cases.csv --test test.csv -o corrected.csv",
    "flipset repair model.flipset cases.csv --prefer fewest --action remove",
  ]);
  command.action((modelPath, casesPath, flags) =>
    withProgram(flags, (program) => run(modelPath, casesPath, flags, program)),
  );
}

async function present(model: Model, record: RepairRecord, flags: RepairFlags): Promise<void> {
  const { output, json } = flags;
  const ofCases = new WarningTally();
  for (const each of record.cases) ofCases.add(each);
  warn([...ofCases.messages(), ...(record.warnings ?? [])]);
  if (json) printJson(record);
  else print(showRepair(record, firstRows(model, record, flags)));
  if (output === undefined) return;
  if (record.k === 0 && record.status !== "unchanged")
    return notice(`Nothing was corrected, so ${output} was not written.`);
  await writeCorrected(model, record, output);
}

async function run(modelPath: string, casesPath: string, flags: RepairFlags, program?: TrainerProgram): Promise<void> {
  const { output, test, testMatrix } = flags;
  checkTestMatrix(flags);
  await checkOutputs({ "-o": output }, [modelPath, casesPath, test, testMatrix, ...inputFilesOf(flags)]);
  const asked = await searchOptionsOf(flags);
  const model = underJudge(await openModel(modelPath, flags), flags, program);
  planRepair(model, asked);
  namedFacts(model, flags);
  if (output !== undefined) await checkTablePath(model, output);
  const cases = await readTestFile(model, casesPath, flags);
  const testQueries =
    test === undefined
      ? undefined
      : await readTestFile(model, test, { ...flags, matrix: testMatrix, matrixOption: "testMatrix" });
  const options = { ...asked, testQueries };
  if (judgeOf(model).costly) {
    return searchUntilStopped(
      (hooks) => repairQueries(model, cases, { ...options, ...hooks }),
      (record) => present(model, record, flags),
    );
  }
  await present(model, await withStatus("Searching…", () => repairQueries(model, cases, options)), flags);
  const frozen = frozenNote(model);
  if (frozen) notice(frozen);
}
