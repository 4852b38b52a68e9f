import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "#src/base/errors.js";
import { notice } from "#src/cli/terminal.js";
import type { Embedder } from "#src/features/recipe.js";
import type { FitOptions } from "#src/fit/options.js";
import { readEncoderFolder } from "#src/io/encoders/folder.js";
import { loadEncoder, loadVectors } from "#src/io/encoders/load.js";
import { chunksOf } from "#src/io/read-file.js";
import { readMatrix } from "#src/io/read-matrix.js";
import type { Matrix } from "#src/linalg/matrix.js";
import { type Job, modelSettingsOf, type SetName, type Task } from "./experiments.js";
import type { Facts } from "./saved.js";

const DATA_FILES = ["train.csv", "test.csv", "train.npy", "test.npy"];

/** What a task's model is made from. */
export interface TaskInputs {
  /** Fingerprints and settings, as far as they are known: with `lacks`, not all are. */
  readonly identity: Facts["inputs"];
  /** Why nothing can be computed, and the way out. */
  readonly lacks?: string;
  open(): Promise<{ options: FitOptions; testMatrix?: Matrix; embedder?: Facts["embedder"] }>;
}

/** A run's files and embedders. Each is fingerprinted once, and loaded only if there is work for it. */
export class Inputs {
  readonly #job: Job;
  readonly #fingerprints = new Map<string, string>();
  readonly #encoders = new Map<number | undefined, Promise<Embedder>>();
  #encoderIdentity: Promise<string> | undefined;
  #vectors: Promise<Embedder> | undefined;

  constructor(job: Job) {
    this.#job = job;
  }

  path(set: SetName, file: string): string {
    return join(this.#job.dataDir, set, file);
  }

  /** The first data file that is no longer what these results came from. */
  changedFile(set: SetName, { inputs }: Facts): string | undefined {
    return DATA_FILES.find((file) => {
      const path = this.path(set, file);
      return file in inputs && existsSync(path) && this.#fingerprint(path) !== inputs[file];
    });
  }

  async of(task: Task): Promise<TaskInputs> {
    const common = { ...this.#files(task.set, "train.csv", "test.csv"), ...modelSettingsOf(task) };
    const own = await this.#features(task);
    return { ...own, identity: { ...common, ...own.identity } };
  }

  #features({ set, features }: Task): TaskInputs | Promise<TaskInputs> {
    if (features === "counts") return { identity: {}, open: async () => ({ options: { features: "counts" } }) };
    return features === "vectors" ? this.#wordVectors(set) : this.#bert(set);
  }

  #wordVectors(set: SetName): TaskInputs {
    const [train, test] = [this.path(set, "train.npy"), this.path(set, "test.npy")];
    const { vectors } = this.#job;
    if (existsSync(train) !== existsSync(test)) {
      const [present, absent] = existsSync(train) ? [train, test] : [test, train];
      throw new InputError("file-not-found", `${present} has no ${basename(absent)} beside it. Give both, or neither.`);
    }
    if (existsSync(train)) {
      const open = async () => {
        if (vectors !== undefined) notice(`${set} has train.npy and test.npy, so it does not use --vectors.`);
        return { options: { matrix: await readMatrix(train) }, testMatrix: await readMatrix(test) };
      };
      return { identity: this.#files(set, "train.npy", "test.npy"), open };
    }
    if (vectors === undefined)
      return lacking(`no word vectors. Add --vectors FILE, or put ${train} and test.npy there`);
    const open = async () => {
      this.#vectors ??= loadVectors(vectors);
      notice(`${set} takes its word vectors from ${vectors}. They differ from the paper's and flipset's.`);
      return { options: { vectors: await this.#vectors }, embedder: { name: basename(vectors) } };
    };
    return { identity: { "--vectors": this.#fingerprint(vectors) }, open };
  }

  async #bert(set: SetName): Promise<TaskInputs> {
    const { encoder, essayTokens } = this.#job;
    if (encoder === undefined) {
      return lacking("no encoder. Export bert-base-uncased as docs/guide/fitting.md shows, and add --encoder DIR");
    }
    this.#encoderIdentity ??= statSync(encoder, { throwIfNoEntry: false })?.isDirectory()
      ? readEncoderFolder(encoder).then(({ fingerprint }) => fingerprint)
      : Promise.resolve(encoder);
    const maxTokens = set === "essays" ? essayTokens : undefined;
    const open = async () => {
      const loading =
        this.#encoders.get(maxTokens) ?? loadEncoder(encoder, { pooling: "mean", maxTokens, onNotice: notice });
      this.#encoders.set(maxTokens, loading);
      const loaded = await loading;
      const { recipe } = loaded;
      const embedder = { name: basename(recipe.source), ...("maxTokens" in recipe && { maxTokens: recipe.maxTokens }) };
      return { options: { encoder: loaded }, embedder };
    };
    const identity = { "--encoder": await this.#encoderIdentity, ...(maxTokens && { "--essay-tokens": maxTokens }) };
    return { identity, open };
  }

  #files(set: SetName, ...files: string[]): Facts["inputs"] {
    return Object.fromEntries(files.map((file) => [file, this.#fingerprint(this.path(set, file))]));
  }

  #fingerprint(path: string): string {
    const known = this.#fingerprints.get(path);
    if (known) return known;
    const hash = createHash("sha256");
    try {
      for (const chunk of chunksOf(path)) hash.update(chunk);
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      throw new InputError("unreadable-file", `Cannot read ${path} (${code}). Check that it is a file.`, { cause });
    }
    const fingerprint = `sha256:${hash.digest("hex")}`;
    this.#fingerprints.set(path, fingerprint);
    return fingerprint;
  }
}

function lacking(lacks: string): TaskInputs {
  return { identity: {}, lacks, open: () => Promise.reject(new InputError("bad-option", `There is ${lacks}.`)) };
}
