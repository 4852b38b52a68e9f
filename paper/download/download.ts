import { createHash } from "node:crypto";
import { existsSync, lstatSync, renameSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { InputError } from "#src/base/errors.js";
import { integer } from "#src/base/wording.js";
import { baseAddress } from "#src/io/http.js";
import { writeFileAtomically } from "#src/io/write-file.js";
import { quoted } from "#src/table/cells.js";
import { fetchBytes } from "./remote.js";
import { checkCount, type PreparedRow, PUBLIC_SETS, type PublicSet } from "./sets.js";

export interface DownloadOptions {
  /** Stands in for https://github.com. */
  mirror?: string;
  onNotice: (message: string) => void;
  signal?: AbortSignal;
}

export interface DownloadResult {
  set: string;
  status: "downloaded" | "present" | "failed";
  reason?: string;
}

const PARTS = ["train", "test"] as const;
type SetFiles = Readonly<Record<(typeof PARTS)[number], string>>;

const FILES = PARTS.map((part) => `${part}.csv`);

function isPresent(folder: string): boolean {
  return FILES.every((file) => existsSync(join(folder, file)));
}

/** Half of a user's set beside half of ours would be neither. A broken link is the user's too. */
function checkVacant(folder: string): void {
  const taken = FILES.map((file) => join(folder, file)).find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken === undefined) return;
  throw new InputError(
    "unwritable-file",
    `${taken} exists, and a download never replaces a file. Move it away, or supply both ${FILES.join(" and ")}.`,
  );
}

function explained(error: unknown, folder: string): unknown {
  const { code } = error as NodeJS.ErrnoException;
  if (error instanceof InputError || typeof code !== "string") return error;
  const message = `Cannot save in ${folder} (${code}). Choose a folder that can be written to and has room.`;
  return new InputError("unwritable-file", message, { cause: error });
}

/** Refuses a folder that cannot take a set, before anything is fetched. */
async function prepareFolder(folder: string): Promise<void> {
  try {
    checkVacant(folder);
    await mkdir(dirname(folder), { recursive: true });
  } catch (error) {
    throw explained(error, folder);
  }
}

/** Synchronous, so that no signal handler runs between the two files. */
function moveFiles(from: string, folder: string): void {
  checkVacant(folder);
  const [first, second] = FILES;
  renameSync(join(from, first), join(folder, first));
  try {
    renameSync(join(from, second), join(folder, second));
  } catch (error) {
    rmSync(join(folder, first));
    throw error;
  }
}

/** The files take their names only once both are whole. */
async function saveSet(folder: string, files: SetFiles): Promise<void> {
  const exists = existsSync(folder);
  let scratch: string | undefined;
  try {
    scratch = await mkdtemp(join(exists ? folder : dirname(folder), ".flipset-"));
    // A temporary folder is private, so the set gets an ordinary one inside it.
    const unfinished = join(scratch, basename(folder));
    await mkdir(unfinished);
    for (const part of PARTS) await writeFileAtomically(join(unfinished, `${part}.csv`), files[part]);
    if (exists) moveFiles(unfinished, folder);
    else renameSync(unfinished, folder);
  } catch (error) {
    throw explained(error, folder);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

function hostOf(mirror = "https://github.com"): URL {
  const host = baseAddress(mirror);
  if (host) return host;
  throw new InputError("bad-option", "The mirror must be an http or https address with no password.");
}

function csvOf(examples: readonly PreparedRow[]): string {
  return stringify([...examples], { header: true, record_delimiter: "windows", quoted_match: /[\r\n]/ });
}

async function fetchSet(publicSet: PublicSet, host: URL, signal?: AbortSignal): Promise<SetFiles> {
  const get = (path: string) => fetchBytes(new URL(`${publicSet.repository}/${path}`, host), signal);
  const split = await publicSet.prepare({
    file: (path) => get(`raw/${publicSet.commit}/${path}`),
    archive: () => get(`archive/${publicSet.commit}.zip`),
  });
  for (const part of PARTS) checkCount(`The prepared ${part}.csv`, split[part], publicSet.rows[part]);
  return { train: csvOf(split.train), test: csvOf(split.test) };
}

function comparison({ digest }: PublicSet, { train, test }: SetFiles): string {
  if (digest === undefined) return "";
  return createHash("sha256").update(train).update(test).digest("hex") === digest
    ? " They are identical to those behind flipset's published figures."
    : " Their content differs from that behind flipset's published figures, so results may differ.";
}

async function downloadSet(folder: string, set: string, host: URL, { onNotice, signal }: DownloadOptions) {
  const publicSet = PUBLIC_SETS.get(set);
  if (!publicSet) {
    const known = [...PUBLIC_SETS.keys()].join(", ");
    throw new InputError("bad-option", `flipset knows no public copy of ${quoted(set)}. It can download ${known}.`);
  }
  const { repository, credit, terms, caution, rows } = publicSet;
  await prepareFolder(folder);
  onNotice(`${set}: downloading from ${host.host}/${repository}. Data by ${credit}. Terms: ${terms}.`);
  if (caution) onNotice(`${set}: ${caution}`);
  const files = await fetchSet(publicSet, host, signal);
  signal?.throwIfAborted();
  await saveSet(folder, files);
  const saved = `saved ${integer(rows.train)} training and ${integer(rows.test)} test rows in ${folder}`;
  onNotice(`${set}: ${saved}.${comparison(publicSet, files)}`);
  if (PARTS.some((part) => existsSync(join(folder, `${part}.npy`)))) {
    onNotice(
      `${set}: the .npy files in ${folder} are older than these rows. Move them away unless they match row for row.`,
    );
  }
}

/**
 * Writes `<dataDir>/<set>/{train,test}.csv` for each set that lacks them. A set that fails leaves no file, and
 * the others go on. An abort throws the signal's reason, and keeps the finished sets.
 */
export async function downloadSets(
  dataDir: string,
  sets: readonly string[],
  options: DownloadOptions,
): Promise<DownloadResult[]> {
  const host = hostOf(options.mirror);
  const results: DownloadResult[] = [];
  for (const set of sets) {
    options.signal?.throwIfAborted();
    const folder = join(dataDir, set);
    const status = isPresent(folder) ? "present" : "downloaded";
    try {
      if (status === "downloaded") await downloadSet(folder, set, host, options);
      results.push({ set, status });
    } catch (error) {
      options.signal?.throwIfAborted();
      if (!(error instanceof InputError)) throw error;
      results.push({ set, status: "failed", reason: error.message });
    }
  }
  return results;
}
