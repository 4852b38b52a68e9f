// A trainer that is a program. It starts when it is first asked to train, and starts afresh if it has ended since.

import { TrainerError } from "../base/errors.js";
import { remoteTrainer, type TrainerRequest } from "../judge/remote.js";
import { KEPT_CHARACTERS, type Reply, TrainerProcess } from "./trainer-process.js";

/** In seconds. Loading includes the program's start; later replies may take `TIMES_SLOWEST` times the slowest. */
const LIMITS = { load: 30, firstTraining: 3600, least: 120 };
const TIMES_SLOWEST = 20;

/** Its owner must `close` or `kill` it. */
export class TrainerProgram {
  readonly trainer = remoteTrainer((request) => this.#send(request));
  #process: TrainerProcess | undefined;
  #isClosed = false;
  /** What a fresh process must be told again: the rows, and the latest training of each name. */
  #load: TrainerRequest | undefined;
  readonly #trainings = new Map<string, TrainerRequest>();
  /** The requests that the present process has carried out. */
  #done = new WeakSet<TrainerRequest>();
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
    this.#isClosed = true;
    await this.#process?.close();
  }

  /** Ends the program and its children. Synchronous, for a process that is about to die. */
  kill(): void {
    this.#isClosed = true;
    this.#process?.kill();
  }

  async #send(request: TrainerRequest): Promise<Reply> {
    if (this.#isClosed) throw new TrainerError("The trainer was stopped.");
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
    if (typeof reply === "string") throw await this.#failure(`The trainer ${reply}`);
    if (request.do !== "load") this.#slowest = Math.max(this.#slowest ?? 0, (performance.now() - started) / 1000);
    if ("error" in reply) {
      const words = typeof reply.error === "string" ? reply.error : JSON.stringify(reply.error);
      throw await this.#failure(`The trainer failed at "${request.do}": ${words.slice(-KEPT_CHARACTERS)}`);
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

  async #failure(message: string): Promise<TrainerError> {
    const error = new TrainerError(message + ((await this.#process?.lastWords()) ?? ""));
    this.#quoted.add(error);
    return error;
  }
}
