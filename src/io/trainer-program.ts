// A trainer that is a program. It starts when it is first asked to train, and starts afresh if it has ended since.

import { TrainerError } from "../base/errors.js";
import { remoteTrainer, type TrainerRequest } from "../judge/remote.js";
import type { Trainer } from "../judge/trainer.js";
import { KEPT_CHARACTERS, type Reply, TrainerProcess } from "./trainer-process.js";

/** In seconds. Loading includes the program's start; later replies may take `TIMES_SLOWEST` times the slowest. */
const LIMITS = { load: 30, firstTraining: 3600, least: 120 };
const TIMES_SLOWEST = 20;

/** Its owner must `close` or `kill` it. Each worker has a copy of the program. */
export class TrainerProgram {
  readonly trainer: Trainer = (training) => {
    if (this.#isClosed) throw stopped();
    const copy = this.#copies.get(training.worker) ?? new Copy(this.command, this.timeout);
    this.#copies.set(training.worker, copy);
    return copy.trainer(training);
  };
  readonly #copies = new Map<number, Copy>();
  #isClosed = false;

  /** `command` is a line for the shell. `timeout` is the seconds that any one reply may take. */
  constructor(
    private readonly command: string,
    private readonly timeout?: number,
  ) {}

  /** Adds the first copy's last words to a failure that the library found in the replies. */
  async quoting<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      const first = this.#copies.get(0);
      throw first && error instanceof TrainerError && !quoted.has(error) ? await first.failure(error.message) : error;
    }
  }

  /** Lets a program that is idle finish by itself first. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#copies.values()].map((copy) => copy.end()?.close()));
  }

  /** Ends the programs and their children. Synchronous, for a process that is about to die. */
  kill(): void {
    this.#isClosed = true;
    for (const copy of this.#copies.values()) copy.end()?.kill();
  }
}

const stopped = (): TrainerError => new TrainerError("The trainer was stopped.");
/** The failures that have their program's last words already. */
const quoted = new WeakSet<Error>();

class Copy {
  readonly trainer = remoteTrainer((request) => this.#send(request));
  #process: TrainerProcess | undefined;
  #isClosed = false;
  /** What a fresh process must be told again: the rows, and the latest training of each name. */
  #load: TrainerRequest | undefined;
  readonly #trainings = new Map<string, TrainerRequest>();
  /** The requests that the present process has carried out. */
  #done = new WeakSet<TrainerRequest>();
  #slowest: number | undefined;

  constructor(
    private readonly command: string,
    private readonly timeout?: number,
  ) {}

  /** Takes no more requests, and gives the process that is left. */
  end(): TrainerProcess | undefined {
    this.#isClosed = true;
    return this.#process;
  }

  async #send(request: TrainerRequest): Promise<Reply> {
    if (this.#isClosed) throw stopped();
    if (!this.#process || this.#process.isOver)
      [this.#process, this.#done] = [new TrainerProcess(this.command), new WeakSet()];
    if (request.do === "load") this.#load = request;
    if (request.do === "train") this.#trainings.set(request.name, request);
    const training = request.do === "load" ? undefined : this.#trainings.get(request.name);
    for (const earlier of [this.#load, training])
      if (earlier && earlier !== request && !this.#done.has(earlier)) await this.#ask(this.#process, earlier);
    return this.#ask(this.#process, request);
  }

  async #ask(process: TrainerProcess, request: TrainerRequest): Promise<Reply> {
    const started = performance.now();
    const reply = await process.ask(request, this.#limitFor(request));
    if (typeof reply === "string") throw await this.failure(`The trainer ${reply}`);
    if (request.do !== "load") this.#slowest = Math.max(this.#slowest ?? 0, (performance.now() - started) / 1000);
    if ("error" in reply) {
      const words = typeof reply.error === "string" ? reply.error : JSON.stringify(reply.error);
      throw await this.failure(`The trainer failed at "${request.do}": ${words.slice(-KEPT_CHARACTERS)}`);
    }
    this.#done.add(request);
    return reply;
  }

  #limitFor(request: TrainerRequest): number {
    if (this.timeout !== undefined) return this.timeout;
    if (request.do === "load") return LIMITS.load;
    if (this.#slowest === undefined) return LIMITS.firstTraining;
    return Math.max(LIMITS.least, Math.ceil(TIMES_SLOWEST * this.#slowest));
  }

  async failure(message: string): Promise<TrainerError> {
    const error = new TrainerError(message + ((await this.#process?.lastWords()) ?? ""));
    quoted.add(error);
    return error;
  }
}
