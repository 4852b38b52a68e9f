// The process behind one model of the Python package. python/flipset/_engine.py is the other end of its pipes.

import { InputError, TrainerError } from "../base/errors.js";
import { type OptionSpelling, spellOptionsAs } from "../base/options.js";
import { enableFusedArithmetic } from "../threads/fused-arithmetic.js";
import { type Call, Calls } from "./calls.js";
import { type Arrays, readFrames } from "./frames.js";
import { pythonTrainer } from "./trainer.js";

type Message =
  | { type: "call"; id: number; name: keyof Calls; given: never }
  | { type: "stop"; id: number }
  | { type: "answer"; id: number; value?: object; failure?: string };

const PYTHON_VALUES: Record<string, string> = { true: "True", false: "False" };

const asKeyword: OptionSpelling = (name, value) => {
  const keyword = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  if (value === undefined || /^[A-Z]+$/.test(value)) return `\`${keyword}\``;
  return `\`${keyword}=${PYTHON_VALUES[value] ?? (/^[a-z]/.test(value) ? JSON.stringify(value) : value)}\``;
};

const send = (message: object): boolean => process.stdout.write(`${JSON.stringify(message)}\n`);

/** The requests that Python has yet to answer. */
const asked = new Map<number, { resolve(value: object): void; reject(error: Error): void }>();
let asks = 0;

function ask<Answer extends object>(request: object): Promise<Answer> {
  const id = ++asks;
  return new Promise<Answer>((resolve, reject) => {
    asked.set(id, { resolve, reject });
    send({ type: "ask", id, request });
  }).finally(() => asked.delete(id));
}

const calls = new Calls(pythonTrainer(ask), (changes) => ask({ do: "correct", changes }));
const running = new Map<number, AbortController>();

function failureOf(error: unknown): object {
  if (error instanceof InputError) return { kind: "input", message: error.message, code: error.code };
  if (error instanceof TrainerError) return { kind: "trainer", message: error.message };
  const { code } = ((error instanceof Error && error.cause) || {}) as NodeJS.ErrnoException;
  // What the system refused, such as a write to a full disk, is an OSError to Python.
  if (error instanceof Error && /^E[A-Z]+$/.test(code ?? "")) return { kind: "file", message: error.message, code };
  return { kind: "engine", message: error instanceof Error ? error.stack : String(error) };
}

async function run({ id, name, given }: Message & { type: "call" }, arrays: Arrays): Promise<void> {
  const controller = new AbortController();
  running.set(id, controller);
  const call: Call = { arrays, signal: controller.signal, tell: (value) => send({ type: "news", id, value }) };
  try {
    send({ type: "result", id, value: (await calls[name](given, call)) ?? null });
  } catch (error) {
    send({ type: "result", id, failure: failureOf(error) });
  } finally {
    running.delete(id);
  }
}

async function listen(): Promise<void> {
  for await (const [message, arrays] of readFrames<Message>(process.stdin)) {
    if (message.type === "call") void run(message, arrays);
    else if (message.type === "stop") {
      running.get(message.id)?.abort();
      // The interrupt may have struck anywhere, so an open request may never be answered.
      for (const { reject } of asked.values()) reject(new TrainerError("The training was interrupted."));
      send({ type: "stopped", id: message.id, running: running.has(message.id) });
    } else if (message.failure === undefined) asked.get(message.id)?.resolve({ ...message.value, ...arrays });
    else asked.get(message.id)?.reject(new TrainerError(message.failure));
  }
  // The pipe closes however Python ends, and nothing here is worth finishing without it.
  process.exit();
}

spellOptionsAs(asKeyword);
enableFusedArithmetic();
// Ctrl-C is Python's to handle, though Windows gives it to every process of a console.
process.on("SIGINT", () => {});
// A file that passes the limit on its size is then an error of that write, and not the end of the model.
process.on("SIGXFSZ", () => {});
// Not awaited: once bundled, a chunk that imports from this module would wait for it for ever.
void listen();
