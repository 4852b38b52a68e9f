import type { Command } from "commander";
import { counted } from "../../base/wording.js";
import { serveQueue } from "../../queue/serve-queue.js";
import { addExamples, parseCount } from "../flags.js";
import { notice, warn } from "../terminal.js";

export function register(program: Command): void {
  const command = program
    .command("worker")
    .description("Take audit work from a queue until stopped. It needs no files: the model comes through Redis.")
    .requiredOption("--queue <url>", "the Redis of flipset audit --queue; a password may be in FLIPSET_QUEUE_PASSWORD")
    .option("--jobs <n>", "threads to use (default: all cores)", parseCount);
  addExamples(command, ["flipset worker --queue redis://localhost:6379"]).action(run);
}

async function run(flags: { queue: string; jobs?: number }): Promise<void> {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
  let records = 0;
  await serveQueue(flags.queue, {
    jobs: flags.jobs,
    signal: stop.signal,
    onNotice: notice,
    onOutcome(outcome) {
      if ("failure" in outcome) return warn(outcome.failure);
      records += outcome.records.length;
      notice(`Answered ${counted(records, "case")} so far.`);
    },
  });
  notice(`Stopped after ${counted(records, "case")}.`);
  // BullMQ may still be retrying a Redis that has gone, which would keep the process alive.
  setTimeout(() => process.exit(), 500).unref();
}
