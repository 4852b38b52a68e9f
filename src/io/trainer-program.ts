// A trainer that is a program, spoken to in JSON lines. docs/reference/trainer.md has the protocol.

import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { TrainerError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import { remoteTrainer, type TrainerRequest } from "../judge/remote.js";

type Reply = Readonly<Record<string, unknown>>;
type Step = TrainerRequest["do"];

/** In seconds. Loading includes the program's start; later replies may take `TIMES_SLOWEST` times the slowest. */
const LIMITS = { load: 30, firstTraining: 3600, least: 120 };
const TIMES_SLOWEST = 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** For a program to end by itself once its input is closed. */
const FAREWELL_MS = 2000;
/** For it to act on SIGTERM, and for the last of its output to arrive. */
const GRACE_MS = 200;
const KEPT_CHARACTERS = 4000;
const KEPT_LINES = 12;
/** What a shell exits with when the command is missing, or may not be run. */
const CANNOT_RUN = [126, 127];
const WINDOWS = process.platform === "win32";

const PRINT_ELSEWHERE = "Standard output is for replies alone: print anything else to standard error.";

const stopped = async () => new TrainerError("The trainer was stopped.");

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

/** Why a line is no reply. Python writes a number that is not finite as a bare word, which is not JSON. */
function faultOf(line: string, step: Step): string {
  const word = /-?\b(?:NaN|Infinity)\b/g;
  const [odd] = line.match(word) ?? [];
  if (odd && objectIn(line.replace(word, "0"))) return `has ${odd} in its reply to "${step}". Give finite numbers.`;
  return `printed ${shown(line)} in place of a reply to "${step}". ${PRINT_ELSEWHERE}`;
}

function lastWordsIn(stderr: string): string {
  const lines = stripVTControlCharacters(stderr)
    .split("\n")
    // Of a progress bar, only its last state.
    .map((line) => line.trimEnd().split("\r").at(-1))
    .filter(Boolean)
    .slice(-KEPT_LINES);
  return lines.length === 0 ? "" : `\nIts last words:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

/** Whether any process of the group was left to signal. */
function signalGroup(leader: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-leader, signal);
  } catch {
    return false;
  }
}

/** One long-lived program, which starts when it is first asked to train. Its owner must `close` or `kill` it. */
export class TrainerProgram {
  readonly trainer = remoteTrainer(async (request) => {
    const reply = await this.#send(request);
    if (!("error" in reply)) return reply;
    const words = typeof reply.error === "string" ? reply.error : JSON.stringify(reply.error);
    throw await this.#failure(`The trainer failed at "${request.do}": ${words.slice(-KEPT_CHARACTERS)}`);
  });
  #child: ChildProcessWithoutNullStreams | undefined;
  #exited: Promise<unknown> | undefined;
  #waiting: { step: Step; resolve(reply: Reply): void; reject(error: TrainerError): void } | undefined;
  /** Once set, no reply can be trusted to belong to its request. */
  #broken: Promise<TrainerError> | undefined;
  #stderr = "";
  #slowest: number | undefined;
  readonly #quoted = new WeakSet<Error>();

  /** `command` is a line for the shell. `timeout` is the seconds that any one reply may take. */
  constructor(
    private readonly command: string,
    private readonly timeout?: number,
  ) {}

  /** Adds the program's last words to a failure that the library found in its replies. */
  async quoting<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      throw error instanceof TrainerError && !this.#quoted.has(error) ? await this.#failure(error.message) : error;
    }
  }

  /** Lets a program that is idle finish by itself first. */
  async close(): Promise<void> {
    if (this.#child && !this.#waiting && !this.#broken) {
      this.#broken = stopped();
      this.#child.stdin.end();
      await Promise.race([this.#exited, delay(FAREWELL_MS, undefined, { ref: false })]);
    }
    this.kill();
  }

  /** Ends the program and its children. Synchronous, for a process that is about to die. */
  kill(): void {
    const child = this.#child;
    this.#child = undefined;
    this.#broken ??= stopped();
    if (this.#waiting) this.#broken.then(this.#waiting.reject);
    if (child?.pid === undefined) return;
    if (WINDOWS) spawnSync("taskkill", ["/pid", String(child.pid), "/t", "/f"]);
    else if (signalGroup(child.pid, "SIGTERM")) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, GRACE_MS);
      signalGroup(child.pid, "SIGKILL");
    }
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
  }

  #start(): ChildProcessWithoutNullStreams {
    // In a process group of its own, the terminal's Ctrl-C passes it by, and its children can be ended with it.
    const child = spawn(this.command, { shell: true, detached: !WINDOWS });
    const closed = new Promise((resolve) => child.on("close", resolve));
    this.#exited = new Promise((resolve) => child.on("exit", resolve));
    child.on("error", (error) => this.#break(`could not start: ${error.message}.`));
    child.on("exit", async (status, signal) => {
      // Its last reply may still be on the way, and a child of its own may hold the pipes open.
      await Promise.race([closed, delay(GRACE_MS, undefined, { ref: false })]);
      const when = this.#waiting ? ` before it replied to "${this.#waiting.step}"` : "";
      if (CANNOT_RUN.includes(status ?? 0)) this.#break(`could not start. Check the command ${shown(this.command)}.`);
      else this.#break(`${signal ? `was ended by ${signal}` : `exited with status ${status}`}${when}.`);
    });
    // A program that has stopped reading is reported when it exits, or when its time is up.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_CHARACTERS);
    });
    createInterface({ input: child.stdout }).on("line", (line) => line.trim() && this.#receive(line));
    return child;
  }

  async #send(request: TrainerRequest): Promise<Reply> {
    if (this.#broken) throw await this.#broken;
    const line = lineOf(request);
    this.#child ??= this.#start();
    const { stdin } = this.#child;
    const step = request.do;
    const limit = this.#limitFor(step);
    const cause = step === "load" ? "The usual cause is a reply that was not flushed. If it" : "If it";
    const late = `gave no reply to "${step}" in ${limit} s. ${cause} needs longer, set ${option("trainerTimeout", "SECONDS")}.`;
    const timer = setTimeout(() => this.#break(late), Math.min(1000 * limit, LONGEST_TIMER_MS));
    const started = performance.now();
    try {
      const reply = await new Promise<Reply>((resolve, reject) => {
        this.#waiting = { step, resolve, reject };
        stdin.write(line);
      });
      if (step !== "load") this.#slowest = Math.max(this.#slowest ?? 0, (performance.now() - started) / 1000);
      return reply;
    } finally {
      clearTimeout(timer);
      this.#waiting = undefined;
    }
  }

  #limitFor(step: Step): number {
    if (this.timeout !== undefined) return this.timeout;
    if (step === "load") return LIMITS.load;
    if (this.#slowest === undefined) return LIMITS.firstTraining;
    return Math.max(LIMITS.least, Math.ceil(TIMES_SLOWEST * this.#slowest));
  }

  #receive(line: string): void {
    const waiting = this.#waiting;
    if (this.#broken) return;
    if (!waiting) {
      this.#break(`printed ${shown(line)} when no reply was due. ${PRINT_ELSEWHERE}`);
      return;
    }
    const { step } = waiting;
    const reply = objectIn(line);
    // A line of a JSON log must not pass for the end of a training.
    const isEmptyDue = reply?.error === undefined && (step === "load" || step === "train");
    if (!reply || (isEmptyDue && Object.keys(reply).length > 0)) {
      this.#break(faultOf(line, step));
      return;
    }
    this.#waiting = undefined;
    waiting.resolve(reply);
  }

  #break(fault: string): void {
    if (this.#broken) return;
    this.#broken = this.#failure(`The trainer ${fault}`);
    this.#broken.then(() => this.kill());
  }

  async #failure(message: string): Promise<TrainerError> {
    await delay(GRACE_MS);
    const error = new TrainerError(message + lastWordsIn(this.#stderr));
    this.#quoted.add(error);
    return error;
  }
}
