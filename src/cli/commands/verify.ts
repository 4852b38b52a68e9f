import type { Command } from "commander";
import { counted, integer } from "../../base/wording.js";
import { type RecordFile, readRecords } from "../../io/read-records.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { rebuiltParts } from "../../judge/rebuilt.js";
import { checkOnMatrix, checkTestMatrix } from "../../query/options.js";
import type { FlipRecord, Prediction } from "../../record/record.js";
import { amount } from "../../telling/figures.js";
import type { StatisticVerdict } from "../../verify/check-shift.js";
import type { RecordVerdict } from "../../verify/record-checker.js";
import { type Verification, verifyPrepared } from "../../verify/verify.js";
import { openModel, readTestRows } from "../files.js";
import {
  addExamples,
  addModelFlags,
  addTableFlags,
  collect,
  type ModelFlags,
  readIdList,
  type TableFlags,
} from "../flags.js";
import { figures } from "../format.js";
import { addTrainerFlags, copiesFlag, type TrainerFlags, withProgram } from "../judge.js";
import { describeProving, withProgress } from "../progress.js";
import { paragraph, print, printJson, safeText, style, warn } from "../terminal.js";

interface VerifyFlags extends ModelFlags, TableFlags, TrainerFlags {
  test?: string;
  testMatrix?: string;
  on?: string;
  onMatrix?: string;
  protect?: string[];
  only?: string[];
  rebuildFeatures?: boolean;
  prove?: boolean;
  jobs?: number;
  json?: boolean;
}

type Placed = RecordVerdict & { place: string };
type Describe = (prediction: Prediction) => string;

const MOST_LISTED = 20;

export function register(program: Command): void {
  const command = program
    .command("verify")
    .description("Retrain from scratch with a separate solver or your trainer, and confirm or refute each record.")
    .argument("<model>", "the model file")
    .argument("<results>", 'JSON, JSON Lines or an HTML report; "-" reads standard input')
    .option("--test <file>", "also check each query against its row in this table")
    .option("--test-matrix <file>", "that table's ready-made features (or --matrix, without --on)")
    .option("--on <file>", "for a record of shift: the rows that its gap or loss was measured on")
    .option("--on-matrix <file>", "that table's ready-made features (or --matrix)")
    .option("--protect <ids>", "the rows that were protected: id,id,… or @FILE", collect)
    .option("--only <ids>", "the only rows that were allowed: id,id,… or @FILE", collect)
    .option("--rebuild-features", "also recompute the features without the rows, and see if the flip survives")
    .option("--prove", 'also prove each lower bound and each "impossible" again')
    .option("--json", "print the verdicts as JSON, and nothing else");
  addModelFlags(addTableFlags(addTrainerFlags(command).addOption(copiesFlag()))).action(
    (modelPath, resultsPath, flags) => withProgram(flags, (program) => run(modelPath, resultsPath, flags, program)),
  );
  addExamples(command, [
    "flipset verify model.flipset report.html",
    "flipset verify model.flipset results.jsonl --test test.csv --rebuild-features",
  ]);
}

async function run(
  modelPath: string,
  resultsPath: string,
  flags: VerifyFlags,
  program?: TrainerProgram,
): Promise<void> {
  // As in `shift`, --matrix goes with --on, if that is given.
  const onMatrix = flags.onMatrix ?? (flags.on === undefined ? undefined : flags.matrix);
  const testMatrix = flags.testMatrix ?? (flags.on === undefined ? flags.matrix : undefined);
  checkTestMatrix({ test: flags.test, testMatrix });
  checkOnMatrix(flags.on, onMatrix, "onMatrix");
  const model = await openModel(modelPath, flags);
  const file = await readRecords(resultsPath);
  const read = (path: string | undefined, matrix: string | undefined, matrixOption: string) =>
    path === undefined ? undefined : readTestRows(model, path, { ...flags, matrix, matrixOption });
  const samples = {
    on: await read(flags.on, onMatrix, "onMatrix"),
    test: await read(flags.test, testMatrix, "testMatrix"),
  };
  const options = {
    protect: await readIdList(flags.protect, "--protect"),
    only: await readIdList(flags.only, "--only"),
    testQueries: samples.test?.queries,
    samples,
    rebuildFeatures: flags.rebuildFeatures,
    prove: flags.prove,
    trainer: program?.trainer,
    jobs: flags.jobs,
  };
  const result = await withProgress("Verifying", (onProgress, note) => {
    if (program || flags.prove) onProgress({ done: 0, total: file.records.length });
    return verifyPrepared(model, file.records, {
      ...options,
      onProgress,
      onProving: (each) => note(describeProving(each)),
    });
  });
  if (!result.ok || result.records.some(({ cause }) => cause)) process.exitCode = 1;
  warn(result.warnings);
  if (flags.json) return printJson(result);

  const { classes } = model;
  const asked = model.summary.settings.regression && (file.records[0] as Partial<FlipRecord>).settings?.threshold;
  const threshold = typeof asked === "number" ? asked : model.threshold;
  const [{ before, after }] = result.records;
  const labels = classes.length > 2 && before ? [before.label, (after ?? before).label] : [classes[1]];
  const describe: Describe = (prediction) => safeText(`${prediction.label}, ${figures(prediction, labels, threshold)}`);
  const records = result.records.map((record, at) => ({ ...record, place: file.places[at] }));
  print(
    showRefuted(records),
    showUntold(records),
    showTotals(result, describe, program ? "with your trainer" : fromScratch(file.records)),
    flags.rebuildFeatures ? showRebuilt(records, describe, rebuiltParts(model)) : [],
    showNotChecked(records, file.kind),
  );
}

function nameOf({ id, place }: Placed): string {
  return safeText(id === null ? place : `${place} (query ${JSON.stringify(id)})`);
}

function listSome(records: readonly Placed[], show: (record: Placed) => string[]): string[] {
  const hidden = records.length - MOST_LISTED;
  const more = hidden > 0 ? [`… and ${integer(hidden)} more (--json lists all)`] : [];
  return [...records.slice(0, MOST_LISTED).flatMap(show), ...more];
}

function showRefuted(records: readonly Placed[]): string[] {
  const refuted = records.filter(({ verdict }) => verdict === "refuted");
  const lines = listSome(refuted, (record) => [
    `${style.red("Refuted:")} ${nameOf(record)}`,
    ...record.differences.flatMap(({ field, message }) => paragraph(safeText(`${field}: ${message}`), "  ")),
  ]);
  return lines.length > 0 ? [...lines, ""] : [];
}

function showUntold(records: readonly Placed[]): string[] {
  const causes = new Set(records.flatMap(({ cause }) => cause ?? []));
  const lines = [...causes].slice(0, MOST_LISTED).flatMap((cause) => {
    const [first, ...others] = records.filter((record) => record.cause === cause);
    const more = others.length > 0 ? `, and ${counted(others.length, "other record")}` : "";
    return [`${style.yellow("Cannot tell:")} ${nameOf(first)}${more}`, ...paragraph(safeText(cause), "  ")];
  });
  return lines.length > 0 ? [...lines, ""] : [];
}

function fromScratch(records: readonly unknown[]): string {
  const rebuilt = records.filter((record) => (record as Partial<FlipRecord>).settings?.rebuildFeatures).length;
  if (rebuilt === 0) return "from scratch";
  return `from scratch, with rebuilt features${rebuilt < records.length ? ` for ${integer(rebuilt)}` : ""}`;
}

function statisticText({ kind, to, before, after }: StatisticVerdict, status: string | null): string {
  if (after === null) return `the ${kind} is ${amount(before, to)} with no row changed`;
  const holds = status === "unstable" ? " in one training, but not in reruns" : "";
  return `the ${kind} goes from ${amount(before, to)} to ${amount(after, to)}, past ${to}${holds}`;
}

/** Says what was confirmed of records that all stand, and in the same breath what was not. */
function headline(records: readonly RecordVerdict[], how: string): string {
  const [total, isAlone] = [counted(records.length, "record"), records.length === 1];
  const count = (test: (record: RecordVerdict) => boolean): number => records.filter(test).length;
  const repairs = records.flatMap(({ cases }) => cases ?? []);
  const shifts = records.flatMap(({ statistic, status }) => (statistic ? statisticText(statistic, status) : []));
  const flips = count(({ status, cases, statistic }) => status === "flipped" && !cases && !statistic);
  const setless = count(({ after, cases, statistic }) => !after && !cases && !statistic);
  const held = records.length - flips - setless - repairs.length - shifts.length;
  const kinds = [
    [flips, isAlone ? "the set flips its prediction" : `${counted(flips, "set")} that flip${flips === 1 ? "s" : ""}`],
    [
      held,
      isAlone ? "the set does not flip its prediction" : `${integer(held)} that do${held === 1 ? "es" : ""} not flip`,
    ],
    ...repairs.map(
      ({ total, right }) => [1, `the repair leaves ${integer(right)} of ${counted(total, "case")} right`] as const,
    ),
    ...shifts.map((words) => [1, words] as const),
    [setless, isAlone ? "the first prediction is right" : `${counted(setless, "first prediction")} with no set`],
  ] as const;
  const isEvery = !isAlone && flips === records.length;
  const found = isEvery ? "every set flips its prediction" : kinds.flatMap(([n, words]) => (n ? words : [])).join(", ");
  const claimsWhere = (proved: boolean): string => {
    const impossible = count((record) => record.boundsProved === proved && record.status === "impossible");
    const bounds = count((record) => record.boundsProved === proved) - impossible;
    if (isAlone) return impossible ? "that no set exists" : bounds ? "the lower bound" : "";
    const claims = [
      bounds && counted(bounds, "lower bound"),
      impossible && `${counted(impossible, "claim")} that no set exists`,
    ];
    return claims.filter(Boolean).join(" and ");
  };
  const [proved, unproved] = [claimsWhere(true), claimsWhere(false)];
  if (unproved)
    return style.yellow(
      `Checked part of ${total} by retraining ${how}: ${found}. Not checked: ${unproved} (add --prove).`,
    );
  return style.green(`Confirmed ${total} by retraining ${how}: ${found}.${proved && ` Proved again: ${proved}.`}`);
}

function showTotals({ records, confirmed, refuted, unknown }: Verification, describe: Describe, how: string): string[] {
  const total = counted(records.length, "record");
  if (refuted > 0 || unknown > 0) {
    const why = records.some(({ cause }) => cause) ? "" : " (unknown status)";
    const others = unknown > 0 ? `, ${integer(unknown)} not vouched for${why}` : "";
    const line = `Of ${total}: ${integer(confirmed)} confirmed, ${integer(refuted)} refuted${others}.`;
    return [refuted > 0 ? style.red(line) : style.yellow(line)];
  }
  const { before, after } = records.length === 1 ? records[0] : ({} as Partial<RecordVerdict>);
  return [
    headline(records, how),
    ...(before ? [`  Before  ${describe(before)}`] : []),
    ...(after ? [`  After   ${describe(after)}`] : []),
  ];
}

function showRebuilt(records: readonly Placed[], describe: Describe, parts: readonly string[]): string[] {
  if (parts.length === 0)
    return ["", "There was nothing to rebuild: no feature or class weight of this model is refitted to its rows."];
  const { kind, survives } = (records.length === 1 && records[0].statistic) || {};
  const lead = `With the ${parts.join(" and the ")} rebuilt,`;
  if (survives !== undefined)
    return [
      "",
      survives
        ? style.green(`${lead} the ${kind} still passes the line.`)
        : style.yellow(`${lead} the ${kind} does not pass the line.`),
    ];
  const rebuilt = records.filter((record) => record.rebuilt);
  if (rebuilt.length === 0) return ["", "No flip was tried with rebuilt features."];
  const lost = rebuilt.filter((record) => !record.rebuilt?.survives);
  const outcome = ({ rebuilt }: Placed) => (rebuilt ? describe(rebuilt.after) : "");
  const paint = lost.length > 0 ? style.yellow : style.green;
  if (records.length === 1) {
    return ["", paint(`${lead} the flip ${lost.length > 0 ? "does not survive" : "survives"}: ${outcome(rebuilt[0])}`)];
  }
  return [
    "",
    paint(
      `${lead} the flip survives in ${integer(rebuilt.length - lost.length)} of ${counted(rebuilt.length, "record")}.`,
    ),
    ...listSome(lost, (record) => [`  Lost: ${nameOf(record)}: ${outcome(record)}`]),
  ];
}

function showNotChecked(records: readonly Placed[], kind: RecordFile["kind"]): string[] {
  const standing = records.filter(({ verdict }) => verdict !== "refuted");
  const notes = new Set(standing.flatMap(({ notChecked }) => notChecked));
  if (notes.size === 0 && standing.every(({ cause }) => cause)) return [];
  if (kind === "report") notes.add("The records inside the report were checked, not the text that a browser shows.");
  const lines = [...notes].flatMap((note) => paragraph(safeText(note), "  "));
  return ["", ...["Not vouched for:", ...lines].map(style.dim)];
}
