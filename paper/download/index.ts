import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { InputError } from "#src/base/errors.js";
import { integer } from "#src/base/wording.js";
import { baseAddress } from "#src/io/http.js";
import { quoted } from "#src/table/cells.js";
import { checkCount, type Example } from "./prepare.js";
import { fetchBytes } from "./remote.js";
import { isPresent, PARTS, prepareFolder, type SetFiles, saveSet } from "./save.js";
import { SOURCES, type Source } from "./sources.js";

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

function hostOf(mirror = "https://github.com"): URL {
  const host = baseAddress(mirror);
  if (host) return host;
  throw new InputError("bad-option", "The mirror must be an http or https address with no password.");
}

function csvOf(examples: readonly Example[]): string {
  return stringify([...examples], { header: true, record_delimiter: "windows", quoted_match: /[\r\n]/ });
}

async function fetchSet(source: Source, host: URL, signal?: AbortSignal): Promise<SetFiles> {
  const get = (path: string) => fetchBytes(new URL(`${source.repository}/${path}`, host), signal);
  const split = await source.prepare({
    file: (path) => get(`raw/${source.commit}/${path}`),
    archive: () => get(`archive/${source.commit}.zip`),
  });
  for (const part of PARTS) checkCount(`The prepared ${part}.csv`, split[part], source.rows[part]);
  return { train: csvOf(split.train), test: csvOf(split.test) };
}

function comparison({ digest }: Source, { train, test }: SetFiles): string {
  if (digest === undefined) return "";
  return createHash("sha256").update(train).update(test).digest("hex") === digest
    ? " They are identical to those behind flipset's published figures."
    : " Their content differs from that behind flipset's published figures, so results may differ.";
}

async function downloadSet(folder: string, set: string, host: URL, { onNotice, signal }: DownloadOptions) {
  const source = SOURCES.get(set);
  if (!source) {
    const known = [...SOURCES.keys()].join(", ");
    throw new InputError("bad-option", `flipset knows no public copy of ${quoted(set)}. It can download ${known}.`);
  }
  const { repository, credit, terms, caution, rows } = source;
  await prepareFolder(folder);
  onNotice(`${set}: downloading from ${host.host}/${repository}. Data by ${credit}. Terms: ${terms}.`);
  if (caution) onNotice(`${set}: ${caution}`);
  const files = await fetchSet(source, host, signal);
  signal?.throwIfAborted();
  await saveSet(folder, files);
  const saved = `saved ${integer(rows.train)} training and ${integer(rows.test)} test rows in ${folder}`;
  onNotice(`${set}: ${saved}.${comparison(source, files)}`);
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
