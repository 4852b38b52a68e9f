import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { transformWithOxc } from "vite";
import { expect, vi } from "vitest";
import { shellWord } from "../../src/base/wording.js";
import { start } from "./run.js";

const PATIENCE = { timeout: 60_000 };

const linesOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : []);

/** Strips the trainer's types once, since a loader would cost more at each start than the work does. */
export async function buildTrainer(cwd: string): Promise<void> {
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  for (const name of ["cli/bayes-program", "verify/bayes"]) {
    const source = readFileSync(new URL(`../${name}.ts`, import.meta.url), "utf8");
    mkdirSync(join(cwd, dirname(name)));
    writeFileSync(join(cwd, `${name}.js`), (await transformWithOxc(source, `${name}.ts`)).code);
  }
}

/** Starts the command with bayes-program.ts as its trainer. The outcome comes once none of that one's processes is left. */
export function startWithTrainer(cwd: string, args: readonly string[], ...behaviour: readonly (string | number)[]) {
  const pidFile = join(cwd, randomUUID());
  const words = [process.execPath, "cli/bayes-program.js", pidFile, ...behaviour.map(String)];
  const { child, outcome } = start([...args, "--trainer", words.map(shellWord).join(" ")], { cwd });
  // A zombie has ended, and waits only for a container's first process to notice.
  const living = () =>
    linesOf(pidFile).filter((pid) =>
      /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString().trim()),
    );
  return {
    child,
    hanging: () => vi.waitFor(() => expect(linesOf(`${pidFile}.log`)).toContain("hang"), PATIENCE),
    outcome: outcome.then(async (result) => {
      await vi.waitFor(() => expect(living()).toEqual([]), PATIENCE);
      const copies = linesOf(pidFile).length / 2;
      return { ...result, copies, started: existsSync(pidFile), trainings: linesOf(`${pidFile}.log`).length };
    }),
  };
}

export const runWithTrainer = (...args: Parameters<typeof startWithTrainer>) => startWithTrainer(...args).outcome;
