// One run of a trainer's program, spoken to in JSON lines. docs/reference/trainer.md has the protocol.

import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { execa, execaSync } from "execa";
import { option } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import type { TrainerRequest } from "../judge/remote.js";

export type Reply = Readonly<Record<string, unknown>>;
type Step = TrainerRequest["do"];

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** For a program to end by itself once its input is closed. */
const FAREWELL_MS = 2000;
/** For it to act on SIGTERM, and for the last of its output to arrive. */
const GRACE_MS = 200;
export const KEPT_CHARACTERS = 4000;
const KEPT_LINES = 12;
/** What a shell exits with when the command is missing, or may not be run. */
const CANNOT_RUN = [126, 127];
const WINDOWS = process.platform === "win32";

const PRINT_ELSEWHERE = "Standard output is for replies alone: print anything else to standard error.";

/**
 * Runs the command "$1" beside a watcher, which ends their whole process group once descriptor 3 closes. The system
 * closes it however flipset ends, even by SIGKILL. The watcher is no child of the program, which may wait for all its own.
 */
const WATCHED = `
  ( (trap "" TERM; read -r _ <&3; kill -s TERM -- -$$; sleep ${GRACE_MS / 1000}; kill -s KILL -- -$$) >/dev/null 2>&1 & )
  exec /bin/sh -c "$1" 3<&-`;

function start(command: string) {
  const options = { buffer: false, reject: false, stdio: ["pipe", "pipe", "pipe", "pipe"] } as const;
  // In a process group of its own, the terminal's Ctrl-C passes it by.
  return WINDOWS
    ? execa(command, { ...options, shell: true })
    : execa("/bin/sh", ["-c", WATCHED, "sh", command], { ...options, detached: true });
}

/** In ASCII, so that neither the program's locale nor its idea of a line end can change a text. */
function lineOf(request: TrainerRequest): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(request).replace(/[\u007f-\uffff]/g, escaped)}\n`;
}

function objectIn(line: string): Reply | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return isRow(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The reply, or why the line is none. */
function replyIn(line: string, step: Step): Reply | string {
  const reply = objectIn(line);
  // A line of a JSON log must not pass for the end of a training.
  const isEmptyDue = reply?.error === undefined && (step === "load" || step === "train");
  if (reply && !(isEmptyDue && Object.keys(reply).length > 0)) return reply;
  // Python writes a number that is not finite as a bare word, which is not JSON.
  const word = /-?\b(?:NaN|Infinity)\b/g;
  const [odd] = line.match(word) ?? [];
  if (odd && objectIn(line.replace(word, "0"))) return `has ${odd} in its reply to "${step}". Give finite numbers.`;
  return `printed ${shown(line)} in place of a reply to "${step}". ${PRINT_ELSEWHERE}`;
}

export class TrainerProcess {
  readonly #child: ReturnType<typeof start>;
  readonly #exited: Promise<unknown>;
  #waiting: { step: Step; resolve(reply: Reply | string): void } | undefined;
  /** Why no further reply can be trusted. */
  #fault: string | undefined;
  /** Stray output between requests, which the next one must hear of. */
  #hasNews = false;
  #stderr = "";

  constructor(command: string) {
    const child = start(command);
    this.#child = child;
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_CHARACTERS);
    });
    const listened = this.#listen();
    // Its last reply may still be on the way when it exits, and a child of its own may hold the pipes open.
    const exited = new Promise((resolve) => child.on("exit", resolve)).then(() => delay(GRACE_MS));
    this.#exited = Promise.race([listened, exited]).then(() => {
      const { exitCode, signalCode } = child;
      const when = this.#waiting ? ` before it replied to "${this.#waiting.step}"` : "";
      if (child.pid === undefined || CANNOT_RUN.includes(exitCode ?? 0))
        this.kill(`could not start. Check the command ${shown(command)}.`);
      else this.kill(`${signalCode ? `was ended by ${signalCode}` : `exited with status ${exitCode}`}${when}.`);
    });
  }

  /** It has ended, and has nothing left to report. */
  get isOver(): boolean {
    return this.#fault !== undefined && !this.#hasNews;
  }

  /** The reply, or else what went wrong, as a phrase that follows "The trainer". A fault ends the process. */
  async ask(request: TrainerRequest, seconds: number): Promise<Reply | string> {
    this.#hasNews = false;
    if (this.#fault) return this.#fault;
    const step = request.do;
    const cause = step === "load" ? "The usual cause is a reply that was not flushed. If it" : "If it";
    const late = `gave no reply to "${step}" in ${seconds} s. ${cause} needs longer, set ${option("trainerTimeout", "SECONDS")}.`;
    const line = lineOf(request);
    const timer = setTimeout(() => this.kill(late), Math.min(1000 * seconds, LONGEST_TIMER_MS));
    return new Promise<Reply | string>((resolve) => {
      this.#waiting = { step, resolve };
      this.#child.stdin.write(line);
    }).finally(() => clearTimeout(timer));
  }

  /** The end of its standard error, to follow a message. */
  async lastWords(): Promise<string> {
    await delay(GRACE_MS);
    const lines = stripVTControlCharacters(this.#stderr)
      .split("\n")
      // Of a progress bar, only its last state.
      .map((line) => line.trimEnd().split("\r").at(-1))
      .filter(Boolean)
      .slice(-KEPT_LINES);
    return lines.length === 0 ? "" : `\nIts last words:\n${lines.map((line) => `  ${line}`).join("\n")}`;
  }

  /** Lets a program that is idle finish by itself first. */
  async close(): Promise<void> {
    if (!this.#waiting && !this.#fault) {
      this.#child.stdin.end();
      await Promise.race([this.#exited, delay(FAREWELL_MS, undefined, { ref: false })]);
    }
    this.kill();
  }

  /** Ends the program and its children. */
  kill(fault = "was stopped."): void {
    if (this.#fault) return;
    this.#fault = fault;
    this.#waiting?.resolve(fault);
    const { pid, stdio } = this.#child;
    if (WINDOWS && pid) execaSync("taskkill", ["/pid", String(pid), "/t", "/f"], { reject: false });
    stdio[3].destroy();
    // A child that has left the group could otherwise keep flipset alive by its pipes.
    void delay(GRACE_MS).then(() => stdio.map((stream) => stream.destroy()));
  }

  async #listen(): Promise<void> {
    for await (const line of this.#child) {
      if (!line.trim() || this.#fault) continue;
      const waiting = this.#waiting;
      const reply = waiting
        ? replyIn(line, waiting.step)
        : `printed ${shown(line)} when no reply was due. ${PRINT_ELSEWHERE}`;
      this.#hasNews = !waiting;
      if (typeof reply === "string") this.kill(reply);
      this.#waiting = undefined;
      waiting?.resolve(reply);
    }
  }
}
