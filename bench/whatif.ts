// Times a what-if through the JSON API on sst2, as the page sends it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { FlipRecord } from "../src/record/record.js";
import type { AuditState, PredictionPage } from "../src/server/protocol.js";
import { COMMAND, fitTask, type Task } from "./harness.js";

const CASES = 20;
/** Long enough for the audit to resume between two of a person's clicks. */
const THINKING_MS = 300;

async function ask<Answer>(url: string, path: string, body?: object): Promise<Answer> {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${url}api/${path}`, post);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Removes each case's whole set, which is the most that a reviewer does in one click. */
async function timeWhatIfs(url: string, sets: readonly FlipRecord[]) {
  const times: number[] = [];
  for (const { query, ids } of sets) {
    await sleep(THINKING_MS);
    const started = performance.now();
    const { status } = await ask<FlipRecord>(url, "whatif", { query: { test: query.id }, remove: ids, others: true });
    times.push(performance.now() - started);
    if (status !== "flipped") throw new Error(`Removing the set of ${query.id} did not flip it.`);
  }
  times.sort((a, b) => a - b);
  const at = (share: number) => Math.round(times[Math.ceil(share * times.length) - 1]);
  return { "median ms": at(0.5), "90% ms": at(0.9), "slowest ms": at(1) };
}

async function measure(url: string, task: string) {
  const { predictions } = await ask<PredictionPage>(url, `predictions?sort=file&limit=${CASES}`);
  const sets: FlipRecord[] = [];
  for (const { id } of predictions) sets.push(await ask(url, "explain", { query: { test: id } }));
  const isAuditing = async () => {
    const { done, total, error } = await ask<AuditState>(url, "audit");
    if (error) throw new Error(error);
    return done < total;
  };
  const early = await timeWhatIfs(url, sets);
  const audit = (await isAuditing()) ? "running" : "ended midway";
  while (await isAuditing()) await sleep(500);
  return [
    { task, audit, ...early },
    { task, audit: "finished", ...(await timeWhatIfs(url, sets)) },
  ];
}

async function benchmark({ name, model, test, testMatrix }: Task) {
  const matrix = testMatrix ? ["--matrix", testMatrix] : [];
  const server = spawn(process.execPath, [COMMAND, "serve", model, test, ...matrix, "--port", "0"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    const [greeting] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
    if (server.exitCode !== null) throw new Error("flipset serve did not start.");
    return await measure(/http:\S+/.exec(greeting)?.[0] ?? "", name);
  } finally {
    server.kill();
  }
}

const [counts, vectors] = ["sst2-counts", "sst2-vectors"].map((name) => fitTask(name));
console.table([...(await benchmark(counts)), ...(await benchmark(vectors))]);
