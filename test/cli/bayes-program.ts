// A trainer for the command's tests: bayes-program.ts PID_FILE GIVES [FAULT [TRAININGS_BEFORE_IT]]

import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { TrainerRequest } from "../../src/judge/remote.js";
import type { Case, TrainedModel } from "../../src/judge/trainer.js";
import { bayes } from "../verify/bayes.js";

const [pidFile, gives, fault, soundTrainings = "0"] = process.argv.slice(2);
const trainer = bayes(gives === "scores" ? gives : "probabilities", () =>
  fault === "random" ? Math.random() / 10 : 0,
);

// A child that holds the pipes open and ignores SIGTERM, as a stuck data loader would.
const child = spawn("sh", ["-c", "trap '' TERM; exec sleep 300"], { stdio: ["ignore", "inherit", "inherit"] });
child.unref();
appendFileSync(pidFile, `${process.pid}\n${child.pid}\n`);
console.error("10%\r\x1b[31mready\x1b[0m \u202e");

const FAULTY_REPLIES: Record<string, (cases: readonly Case[]) => string> = {
  nan: (cases) => `{"scores": [${cases.map(() => "NaN")}]}`,
  shape: (cases) => JSON.stringify({ scores: cases.map(() => [1, 2, 3, 4]) }),
  label: (cases) => JSON.stringify({ scores: cases.map(() => 1), labels: cases.map(() => "maybe") }),
  error: () => JSON.stringify({ error: "out of memory" }),
};

const models = new Map<string, TrainedModel>();
let loaded: { rows: readonly Case[]; classes: readonly string[] } = { rows: [], classes: [] };
let trainings = 0;

async function replyTo(request: TrainerRequest): Promise<string | undefined> {
  if (request.do === "load") {
    loaded = request;
    return fault === "unflushed" ? undefined : "{}";
  }
  if (request.do === "train") trainings++;
  const due = trainings > Number(soundTrainings) ? fault : "";
  if (request.do === "train") {
    appendFileSync(`${pidFile}.log`, `${due || "train"}\n`);
    if (due === "crash") process.exit(3);
    if (due === "hang") return undefined;
    if (due === "stray") console.log("epoch 1");
    if (due === "log") console.log('{"loss": 0.3}');
    const rows = request.rows.map((row) => loaded.rows[row]);
    models.set(request.name, await trainer({ ...request, rows, classes: loaded.classes }));
    return "{}";
  }
  if (request.do === "features") return "{}";
  const cases = request.cases.map((each) => (typeof each === "number" ? loaded.rows[each] : each));
  return FAULTY_REPLIES[due]?.(cases) ?? JSON.stringify(await models.get(request.name)?.predict(cases));
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await replyTo(JSON.parse(line));
  if (reply !== undefined) console.log(reply);
}
