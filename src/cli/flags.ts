import { type Command, InvalidArgumentError, Option } from "commander";
import { InputError } from "../base/errors.js";
import { toUtf8 } from "../io/encoding.js";
import { LIMITS } from "../io/limits.js";
import { readWholeFile } from "../io/read-file.js";
import type { SearchOptions } from "../query/options.js";
import { addNamesFlag, type NameFlags } from "./names.js";

export interface TableFlags {
  matrix?: string;
  delimiter?: string;
  encoding?: string;
  sheet?: string;
  header?: boolean;
  index?: boolean;
}

export interface ModelFlags {
  vectors?: string;
  encoder?: string;
}

export interface QueryFlags extends TableFlags {
  query?: string;
  from?: string;
  row?: string;
}

export interface OutputFlags extends NameFlags {
  report?: string;
  redact?: boolean;
  json?: boolean;
}

/** `protect` and `only` are as typed: `searchOptionsOf` turns them into ids. */
export type SearchFlags = Omit<SearchOptions, "signal" | "trainer" | "onRetraining" | "onResample" | "onProving">;

/** For commander. Ranges are left to the library, which checks them for every caller. */
export function parseNumber(text: string): number {
  const value = Number(text);
  if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) || !Number.isFinite(value)) {
    throw new InvalidArgumentError("Give a number, such as 0.25.");
  }
  return value;
}

/** For commander: a whole number from 0. */
export function parseCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number, such as 10.");
  return Number(text);
}

/** For commander: a flag that adds up when it is repeated. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

async function readIdFile(path: string, flag: string): Promise<string[]> {
  const bytes = await readWholeFile(path, LIMITS.tableBytes).catch((cause: InputError) => {
    const missing = "there is no such file. Name a file with one id a line.";
    const fault = cause.code === "file-not-found" ? missing : cause.message;
    throw new InputError(cause.code, `${flag} @${path}: ${fault}`, { cause });
  });
  // A wrong guess at the encoding needs no warning: it gives ids that the model refuses.
  const text = await toUtf8(bytes, path, { remarks: { notes: [], warnings: [] } });
  return text.toString().split(/[\r\n]+/);
}

/** IDS: comma-separated, or @FILE with one a line. Takes one value, or those that `collect` gathered. */
export async function readIdList(
  values: string | readonly string[] | undefined,
  flag: string,
): Promise<string[] | undefined> {
  if (values === undefined) return undefined;
  const lists = [values]
    .flat()
    .map((value) => (value[0] === "@" ? readIdFile(value.slice(1), flag) : value.split(",")));
  return (await Promise.all(lists)).flatMap((ids) => ids.map((id) => id.trim()).filter(Boolean));
}

export function addTableFlags(command: Command): Command {
  return command
    .optionsGroup("Reading the table:")
    .option("--matrix <file>", "ready-made features (.npy, or SciPy's sparse .npz), row for row with the table")
    .option("--delimiter <char>", 'the character between cells, or "tab" (default: detected)')
    .option("--encoding <name>", "such as utf-8 or windows-1252 (default: detected)")
    .option("--sheet <name>", "the sheet of an .xlsx file, or the key of a JSON file's rows")
    .option("--header", "the first row names the columns (default: detected)")
    .option("--no-header", "the first row is data; name columns by position from 1")
    .option("--index", "take ids from the unnamed index that pandas and R write")
    .optionsGroup("Options:");
}

/** Adds the MODEL argument's flags. */
export function addModelFlags(command: Command): Command {
  return command
    .optionsGroup("If what the model embeds text with has moved:")
    .option("--vectors <file>", "where its word vectors are now")
    .option("--encoder <name|dir>", "where its encoder is now")
    .optionsGroup("Options:");
}

/** Adds the optional [text] argument, the other ways to give a query, and the table flags. Call it after MODEL. */
export function addQueryFlags(command: Command): Command {
  command
    .argument("[text]", "the case to look at, in quotes")
    .optionsGroup("The case, if not a text:")
    .option("--query <json>", `its columns, as in '{"age": 41, "job": "nurse"}'`)
    .option("--from <file>", "a table that holds it")
    .option("--row <id>", "its id in that table, or without ids its position from 0");
  return addTableFlags(command);
}

/** What any search may be held to. `timed` says what the time limit is for. */
export function addLimitFlags(command: Command, timed: string, hasMargin = true): Command {
  command
    .option("--protect <ids>", "rows that no set may hold: id,id,… or @FILE", collect)
    .option("--only <ids>", "the only rows that a set may hold: id,id,… or @FILE", collect);
  const margin = "carry the probability or value this far past the threshold, or the runner-up";
  if (hasMargin) command.option("--margin <p>", margin, parseNumber);
  return command
    .option("--max-k <n>", "the most rows a set may have", parseCount)
    .option("--time-limit <seconds>", `${timed}; gives the best confirmed set so far`, parseNumber)
    .option("--jobs <n>", "threads to use (default: all cores), or copies of a trainer (default: 1)", parseCount);
}

export const toFlag = (): Option =>
  new Option("--to <x>", "for a regression: the value to pass (default: its pass mark)").argParser(parseNumber);

export function addSearchFlags(command: Command): Command {
  const method = new Option("--method <name>", "search (default), or the paper's greedy or iterative");
  const action = new Option("--action <name>", "remove rows (default), or correct their labels");
  const prefer = new Option("--prefer <name>", "the fewest rows (default), or those whose labels look wrong");
  command
    .optionsGroup("The search:")
    .addOption(action.choices(["remove", "relabel"]))
    .addOption(prefer.choices(["fewest", "doubtful"]));
  return addLimitFlags(command, "for each query")
    .option("--group-by <column>", "change whole groups of rows, and as few as possible")
    .option("--target <label>", "the label that must win (default: any other)")
    .addOption(toFlag())
    .option("--prove", "spend time on proving that no smaller set exists")
    .addOption(method.choices(["search", "greedy", "iterative"]))
    .option("--move-parameters", "with iterative: move the parameters on each pass, as the paper prints it")
    .option("--resamples <n>", "also count how many of n models on resampled rows decide otherwise", parseCount)
    .optionsGroup("Options:");
}

/** Adds --names, --report, --redact and --json. */
export function addOutputFlags(command: Command, jsonValue = "the record"): Command {
  return addNamesFlag(command.optionsGroup("Output:"))
    .option("--report <file.html>", "also write a self-contained report")
    .option("--redact", "leave out the content of training rows")
    .option("--json", `print ${jsonValue} as JSON, and nothing else`)
    .optionsGroup("Options:");
}

export function addExamples(command: Command, examples: readonly string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}

export async function searchOptionsOf(flags: SearchFlags): Promise<SearchOptions> {
  const { method, moveParameters, margin, maxK, timeLimit, action, groupBy, prove, redact, jobs } = flags;
  const protect = await readIdList(flags.protect, "--protect");
  const only = await readIdList(flags.only, "--only");
  const { target, to, prefer, resamples, retrainings, controls, rebuildFeatures } = flags;
  const question = { method, moveParameters, margin, maxK, timeLimit, action, protect, only, groupBy, prove };
  return { ...question, target, to, prefer, resamples, retrainings, controls, rebuildFeatures, redact, jobs };
}

/** The files behind @FILE values, which an output must not replace. */
export function idFilesOf(...lists: readonly (readonly string[] | undefined)[]): string[] {
  return lists.flatMap((list) => list ?? []).flatMap((value) => (value[0] === "@" ? [value.slice(1)] : []));
}

/** The files that the shared flags read. */
export function inputFilesOf(flags: TableFlags & ModelFlags & SearchFlags): (string | undefined)[] {
  return [flags.matrix, flags.vectors, ...idFilesOf(flags.protect, flags.only)];
}
