import { type Command, InvalidArgumentError, Option } from "commander";
import { fit } from "../../api/fit.js";
import { InputError } from "../../base/errors.js";
import type { Embedder, Pooling } from "../../features/recipe.js";
import type { FitOptions } from "../../fit/options.js";
import { saveModel } from "../../io/model-file.js";
import { columnsOf, findColumn, type Table } from "../../table/table.js";
import { checkOutputs, readMatrixFile, readTableFile } from "../files.js";
import { addExamples, addTableFlags, collect, parseCount, parseNumber, type TableFlags } from "../flags.js";
import { addTrainerFlags, type TrainerFlags, withProgram } from "../judge.js";
import { withProgress, withStatus } from "../progress.js";
import { showModel } from "../show-model.js";
import { notice, paragraph, print, printJson, safeText, warn } from "../terminal.js";

/** The options that a flag gives just as the library takes them. */
type PlainOptions = Omit<FitOptions, keyof FileFlags | "matrix" | "ignore" | "categorical" | "trainer">;

interface EmbedderFlags {
  vectors?: string;
  encoder?: string;
  pooling?: Pooling;
  maxTokens?: number;
  cache?: string | false;
}

interface FileFlags extends EmbedderFlags {
  output: string;
  deployed?: string;
}

interface FitFlags extends PlainOptions, FileFlags, TableFlags, TrainerFlags {
  ignore?: string[];
  categorical?: string[];
  json?: boolean;
}

function parseNgrams(text: string): number | [number, number] {
  const [, fewest, most] = /^(?:(\d+)[,-])?(\d+)$/.exec(text) ?? [];
  if (most === undefined) throw new InvalidArgumentError("Give the longest, such as 2, or a range, such as 2-3.");
  return fewest === undefined ? Number(most) : [Number(fewest), Number(most)];
}

function parseThreshold(text: string): number | "f1" {
  if (text.toLowerCase() === "f1") return "f1";
  if (Number.isNaN(Number(text))) throw new InvalidArgumentError("Give a number, such as 0.25, or f1.");
  return parseNumber(text);
}

function addColumnFlags(command: Command): void {
  command
    .optionsGroup("Columns, by header or by position from 1:")
    .option("--label <column>", 'the class of each row, or its number (default: "label")')
    .option(
      "--positive <label>",
      "the positive class (default: the later in sort order); of many, this against the rest",
    )
    .option("--id <column>", 'names each row (default: "id", else its position from 0)')
    .option("--text <column>", 'the text (default: "text")')
    .option("--weight <column>", "each row's weight")
    .option("--ignore <columns>", "keep these out of the features: a,b,…", collect)
    .option("--categorical <columns>", "read these as categories, even if they hold numbers", collect)
    .option("--not-missing <mark>", "a mark such as NA is a label or a category; may be repeated", collect);
}

function addFeatureFlags(command: Command): void {
  const kinds = ["counts", "tfidf", "table", "vectors", "transformer"];
  command
    .optionsGroup("Features:")
    .addOption(new Option("--features <kind>", "by default counts with a text column, else table").choices(kinds))
    .option("--ngrams <n>", "terms of up to n words, or a range such as 2-3", parseNgrams)
    .option("--min-df <n>", "keep terms that are in this many rows; below 1, this share", parseNumber)
    .option("--max-features <n>", "keep only the commonest terms", parseCount)
    .option("--binary", "count a term at most once in a text")
    .addOption(new Option("--tokenizer <name>", "Chinese, Thai and Hindi need unicode").choices(["sklearn", "unicode"]))
    .option("--vectors <file>", "the mean of word vectors from a GloVe, word2vec or fastText text file")
    .option("--encoder <name|dir>", "a BERT-family ONNX model, by hub name or folder")
    .addOption(new Option("--pooling <kind>", "of its tokens; by default its own, or mean").choices(["mean", "first"]))
    .option("--max-tokens <n>", "the encoder cuts longer texts (default: its own limit, or 512)", parseCount)
    .option("--cache <folder>", "where the encoder keeps downloads and embeddings")
    .option("--no-cache", "do not keep embeddings");
}

function addTrainingFlags(command: Command): void {
  command
    .optionsGroup("The model:")
    .option("--regression", "the label is a number: predict it by least squares")
    .option("--l2 <strength>", "the penalty (default: 1); a regression may have 0", parseNumber)
    .option("--C <value>", "scikit-learn's name for 1 / l2", parseNumber)
    .option(
      "--threshold <p|f1>",
      "of two classes, positive above this (default: 0.5); f1 picks the best on the training rows; for a regression, a pass mark",
      parseThreshold,
    )
    .addOption(new Option("--class-weight <kind>", "weigh the classes equally").choices(["balanced"]))
    .option("--penalize-intercept", "as liblinear and the paper do")
    .option("--deployed <file>", "reproduce a production scikit-learn model, with its settings");
}

export function register(program: Command): void {
  const command = program
    .command("fit")
    .description(
      "Train an L2 logistic regression, a least-squares one or your own model, say how the file was read, and save one model file.",
    )
    .argument("<train>", 'CSV, TSV, JSON, JSON Lines, xlsx or Parquet ("-" for standard input)')
    .requiredOption("-o, --output <model>", "the model file to write; it holds a copy of the training data")
    .option("--json", "print the model's summary as JSON, and nothing else");
  addColumnFlags(command);
  addFeatureFlags(command);
  addTrainingFlags(command);
  addTrainerFlags(command);
  addTableFlags(command);
  addExamples(command, [
    "flipset fit reviews.csv --text review --label sentiment -o reviews.flipset",
    "flipset fit loans.xlsx --label approved --ignore name -o loans.flipset",
    "flipset fit essays.csv --label score --regression --threshold 60 -o essays.flipset",
    "flipset fit train.csv --encoder Xenova/all-MiniLM-L6-v2 -o model.flipset",
    "flipset fit labels.csv --matrix train.npy --l2 10 -o model.flipset",
    'flipset fit train.csv --trainer "python trainer.py" -o model.flipset',
  ]);
  command.action(run);
}

async function loadEmbedders(flags: EmbedderFlags): Promise<{ vectors?: Embedder; encoder?: Embedder }> {
  const { vectors, encoder, pooling, maxTokens, cache } = flags;
  if (encoder === undefined && (pooling ?? maxTokens ?? cache) !== undefined) {
    throw new InputError("bad-option", "--pooling, --max-tokens and --cache are for an encoder. Add --encoder NAME.");
  }
  if (vectors === undefined && encoder === undefined) return {};
  const { loadEncoder, loadVectors } = await import("../../io/encoders/load.js");
  return {
    vectors: vectors === undefined ? undefined : await loadVectors(vectors),
    encoder:
      encoder === undefined ? undefined : await loadEncoder(encoder, { pooling, maxTokens, cache, onNotice: notice }),
  };
}

/** Splits at commas, unless the whole value is a column's name. */
function columnList(table: Table, values: readonly string[] | undefined): string[] | undefined {
  return values?.flatMap((value) => (findColumn(columnsOf(table), value) === undefined ? value.split(",") : [value]));
}

async function run(trainPath: string, flags: FitFlags): Promise<void> {
  const { output, json, matrix, deployed, ignore, categorical, trainer, trainerTimeout, ...others } = flags;
  const { delimiter, encoding, sheet, header, index, vectors, encoder, pooling, maxTokens, cache, ...plain } = others;
  await checkOutputs({ "-o": output }, [trainPath, matrix, vectors, deployed]);
  const table = await readTableFile(trainPath, { delimiter, encoding, sheet, header, index });
  const options: FitOptions = {
    ...plain,
    ignore: columnList(table, ignore),
    categorical: columnList(table, categorical),
    matrix: await readMatrixFile(matrix),
    deployed:
      deployed === undefined ? undefined : await (await import("../../io/read-deployed.js")).readDeployed(deployed),
    ...(await loadEmbedders({ vectors, encoder, pooling, maxTokens, cache })),
  };
  const model = await withProgram({ trainer, trainerTimeout }, (program) =>
    withProgress("Embedding", (onProgress) => {
      const fitting = () => fit(table, { ...options, trainer: program?.trainer, onProgress });
      return program ? withStatus("Training twice, to see whether the answers repeat…", fitting) : fitting();
    }),
  );
  await saveModel(model, output);
  warn(model.warnings);
  if (json) return printJson({ model: model.hash, ...model.summary, warnings: model.warnings });
  const saved = `Saved ${output}. It holds a copy of the training data, so share it as you would the data.`;
  const again = trainer === undefined ? "" : " It does not hold the trainer: give --trainer to each command.";
  print(showModel(model.summary, table.source?.name ?? trainPath), "", paragraph(safeText(saved + again)));
}
