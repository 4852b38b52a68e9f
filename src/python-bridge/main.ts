// The process behind one model of the Python package. python/flipset/_engine.py is the other end of its pipes.

import { InputError, TrainerError } from "../base/errors.js";
import { type OptionSpelling, spellOptionsAs } from "../base/options.js";
import { remoteTrainer } from "../judge/remote.js";
import { enableFusedArithmetic } from "../threads/fused-arithmetic.js";
import { type Call, Calls } from "./calls.js";
import { type Arrays, readFrames } from "./frames.js";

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

/** The latest request to the trainer. There is never more than one open. */
let asked = { id: 0, resolve: (_value: object): void => {}, reject: (_error: Error): void => {} };

const calls = new Calls(
  remoteTrainer(async (request) => {
    // Python has the rows already.
    if (request.do === "load") return {};
    return new Promise((resolve, reject) => {
      asked = { id: asked.id + 1, resolve, reject };
      send({ type: "ask", id: asked.id, request });
    });
  }),
);
const running = new Map<number, AbortController>();

function failureOf(error: unknown): object {
  if (error instanceof InputError) return { kind: "input", message: error.message, code: error.code };
  if (error instanceof TrainerError) return { kind: "trainer", message: error.message };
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
      // The interrupt may have struck anywhere, so the open request may never be answered.
      asked.reject(new TrainerError("The training was interrupted."));
      send({ type: "stopped", id: message.id, running: running.has(message.id) });
    } else if (message.id === asked.id) {
      if (message.failure === undefined) asked.resolve({ ...message.value, ...arrays });
      else asked.reject(new TrainerError(message.failure));
    }
  }
  // The pipe closes however Python ends, and nothing here is worth finishing without it.
  process.exit();
}

spellOptionsAs(asKeyword);
enableFusedArithmetic();
// Ctrl-C is Python's to handle, though Windows gives it to every process of a console.
process.on("SIGINT", () => {});
// Not awaited: once bundled, a chunk that imports from this module would wait for it for ever.
void listen();
