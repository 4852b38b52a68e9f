import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "#src/base/errors.js";
import type { Embedder } from "#src/features/recipe.js";
import type { FitOptions } from "#src/fit/options.js";
import { readEncoderFolder } from "#src/io/encoders/folder.js";
import { loadEncoder, loadVectors } from "#src/io/encoders/load.js";
import { readMatrix } from "#src/io/read-matrix.js";
import type { Matrix } from "#src/linalg/matrix.js";
import { chunksOf } from "#src/results/lines.js";
import type { Display, Job } from "./job.js";
import type { Facts } from "./saved.js";
import { modelSettingsOf, type SetName, type Task } from "./tasks.js";

const DATA_FILES = ["train.csv", "test.csv", "train.npy", "test.npy"];

/** Where a task's features come from. */
export interface Source {
  /** As far as they are known: with `lacks`, not all are. */
  readonly inputs: Facts["inputs"];
  /** Why nothing can be computed, and the way out. */
  readonly lacks?: string;
  open(): Promise<{ options: FitOptions; testMatrix?: Matrix; embedder?: Facts["embedder"] }>;
}

/** A run's files and embedders. Each is fingerprinted once, and loaded only if there is work for it. */
export class Sources {
  readonly #job: Job;
  readonly #display: Display;
  readonly #fingerprints = new Map<string, string>();
  readonly #encoders = new Map<number | undefined, Promise<Embedder>>();
  #encoderIdentity: Promise<string> | undefined;
  #vectors: Promise<Embedder> | undefined;

  constructor(job: Job, display: Display) {
    this.#job = job;
    this.#display = display;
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

  async of(task: Task): Promise<Source> {
    const inputs = { ...this.#files(task.set, "train.csv", "test.csv"), ...modelSettingsOf(task) };
    const source = await this.#features(task);
    return { ...source, inputs: { ...inputs, ...source.inputs } };
  }

  #features({ set, features }: Task): Source | Promise<Source> {
    if (features === "counts") return { inputs: {}, open: async () => ({ options: { features: "counts" } }) };
    return features === "vectors" ? this.#wordVectors(set) : this.#bert(set);
  }

  #wordVectors(set: SetName): Source {
    const [train, test] = [this.path(set, "train.npy"), this.path(set, "test.npy")];
    const { vectors } = this.#job;
    if (existsSync(train) !== existsSync(test)) {
      const [present, absent] = existsSync(train) ? [train, test] : [test, train];
      throw new InputError("file-not-found", `${present} has no ${basename(absent)} beside it. Give both, or neither.`);
    }
    if (existsSync(train)) {
      const open = async () => {
        if (vectors !== undefined)
          this.#display.notice(`${set} has train.npy and test.npy, so it does not use --vectors.`);
        return { options: { matrix: await readMatrix(train) }, testMatrix: await readMatrix(test) };
      };
      return { inputs: this.#files(set, "train.npy", "test.npy"), open };
    }
    if (vectors === undefined)
      return lacking(`no word vectors. Add --vectors FILE, or put ${train} and test.npy there`);
    const open = async () => {
      this.#vectors ??= loadVectors(vectors);
      this.#display.notice(
        `${set} takes its word vectors from ${vectors}. They differ from the paper's and flipset's.`,
      );
      return { options: { vectors: await this.#vectors }, embedder: { name: basename(vectors) } };
    };
    return { inputs: { "--vectors": this.#fingerprint(vectors) }, open };
  }

  async #bert(set: SetName): Promise<Source> {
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
        this.#encoders.get(maxTokens) ??
        loadEncoder(encoder, { pooling: "mean", maxTokens, onNotice: this.#display.notice });
      this.#encoders.set(maxTokens, loading);
      const loaded = await loading;
      const { recipe } = loaded;
      const name = basename(recipe.source);
      return {
        options: { encoder: loaded },
        embedder: { name, ...("maxTokens" in recipe && { maxTokens: recipe.maxTokens }) },
      };
    };
    return {
      inputs: { "--encoder": await this.#encoderIdentity, ...(maxTokens && { "--essay-tokens": maxTokens }) },
      open,
    };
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

function lacking(lacks: string): Source {
  return { inputs: {}, lacks, open: () => Promise.reject(new InputError("bad-option", `There is ${lacks}.`)) };
}
