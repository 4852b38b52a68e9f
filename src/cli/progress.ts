import { createRequire } from "node:module";
import type { SingleBar } from "cli-progress";
import type { Progress } from "../base/options.js";
import { counted, integer } from "../base/wording.js";
import type { ProofProgress } from "../engine/interval-cache.js";
import type { RetrainingProgress } from "../judge/judge.js";
import type { SearchOptions } from "../query/options.js";
import { duration } from "./format.js";
import { notice } from "./terminal.js";

const QUIET_MS = 300;
const LOG_EVERY_MS = 10_000;

export interface ProgressDisplay {
  update(progress: Progress): void;
  /** A few words after the count, on the item in hand. */
  note(text: string): void;
  /** Clears the bar. Safe to call twice. */
  stop(): void;
}

/** "120/872, 14 s left", at the pace of the work done since `doneAtStart`. */
export function describeProgress({ done, total }: Progress, seconds: number, doneAtStart = 0): string {
  const place = `${integer(done)}/${integer(total)}`;
  // Work comes in blocks, so the first few results say little about the pace.
  if (done - doneAtStart < Math.max(1, Math.min(50, (total - doneAtStart) / 10))) return place;
  return `${place}, ${duration(Math.ceil((seconds * (total - done)) / (done - doneAtStart)))} left`;
}

function createBar(label: string, describe: () => string): SingleBar {
  const { SingleBar }: typeof import("cli-progress") = createRequire(import.meta.url)("cli-progress");
  const format = (_: unknown, { progress }: { progress: number }) => {
    const columns = process.stderr.columns || 80;
    const size = Math.max(0, Math.min(30, columns - label.length - Math.max(42, describe().length + 3)));
    const filled = Math.round(progress * size);
    return `${label} ${"█".repeat(filled)}${"░".repeat(size - filled)} ${describe()}`.slice(0, columns - 1);
  };
  // `linewrap` leaves the terminal's modes alone, so that a killed process has nothing to restore.
  return new SingleBar({ format, clearOnComplete: true, linewrap: true, fps: 5 });
}

/** A bar on a terminal, an occasional line in a log, and nothing at all for quick work. */
export function startProgress(label: string, doneAtStart = 0): ProgressDisplay {
  const started = performance.now();
  let logged = started;
  let latest: Progress = { done: doneAtStart, total: 0 };
  let latestAt = started;
  let bar: SingleBar | undefined;
  let aside = "";
  const describe = () => describeProgress(latest, (latestAt - started) / 1000, doneAtStart) + aside;
  const draw = () => {
    if (!bar) {
      bar = createBar(label, describe);
      bar.start(latest.total, latest.done);
    }
    bar.setTotal(latest.total);
    bar.update(latest.done);
  };
  const firstDraw = setTimeout(() => process.stderr.isTTY && latest.total > 0 && draw(), QUIET_MS).unref();
  const show = () => {
    const now = performance.now();
    if (process.stderr.isTTY) {
      if (now - started >= QUIET_MS) draw();
    } else if (now - logged >= LOG_EVERY_MS) {
      logged = now;
      notice(`${label} ${describe()}`);
    }
  };
  return {
    update(progress) {
      latest = progress;
      latestAt = performance.now();
      show();
    },
    note(text) {
      aside = text && `; ${text}`;
      show();
    },
    stop() {
      clearTimeout(firstDraw);
      bar?.stop();
      bar = undefined;
    },
  };
}

export async function withProgress<T>(
  label: string,
  work: (onProgress: ProgressDisplay["update"], note: ProgressDisplay["note"]) => Promise<T>,
): Promise<T> {
  const display = startProgress(label);
  try {
    return await work(display.update, display.note);
  } finally {
    display.stop();
  }
}

export function describeRetraining({ stage, done, total, best }: RetrainingProgress): string {
  const place =
    stage === "search" ? `tried ${done} of up to ${counted(total, "set")}` : `control ${done + 1} of ${total}`;
  return `${place}, ${best ? `best k ${integer(best.length)}` : "no flip yet"}`;
}

export const describeResample = ({ done, total }: Progress): string =>
  `resample ${Math.min(done + 1, total)} of ${total}`;

/** Nothing at the end of a pass, since it may have been the last. */
export function describeProving({ pass, closed, done, total }: ProofProgress): string {
  const reached = closed > 0 ? `, ready for sets of ${integer(closed)}` : "";
  return done < total ? `proving, pass ${pass} at ${Math.floor((100 * done) / total)}%${reached}` : "";
}

export type SearchHooks = Required<Pick<SearchOptions, "onRetraining" | "onResample" | "onProving">>;

/** One search: a line that keeps changing on a terminal, and in a log one for each better set. */
export function withRetrainings<T>(work: (hooks: SearchHooks) => Promise<T>): Promise<T> {
  let logged: { at: number; k?: number } = { at: performance.now() };
  const show = (line: string, k?: number) => {
    const now = { at: performance.now(), k };
    if (process.stderr.isTTY) {
      const hint = k === undefined ? "" : " (Ctrl-C takes it)";
      process.stderr.write(`\r\x1b[K${(line + hint).slice(0, (process.stderr.columns || 80) - 1)}`);
    } else if (now.k !== logged.k || now.at - logged.at >= LOG_EVERY_MS) {
      logged = now;
      notice(line);
    }
  };
  return withStatus("Searching…", () =>
    work({
      onRetraining: (progress) => show(`Searching: ${describeRetraining(progress)}`, progress.best?.length),
      onResample: (progress) => show(`Training ${describeResample(progress)}`),
      onProving: (progress) => progress.done < progress.total && show(`Searching: ${describeProving(progress)}`),
    }),
  );
}

/** For work of unknown length: a word on a terminal, wiped when the work ends. */
export async function withStatus<T>(status: string, work: () => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work();
  process.stderr.write(status);
  try {
    return await work();
  } finally {
    process.stderr.write("\r\x1b[K");
  }
}
