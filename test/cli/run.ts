import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";

/** The built command: `npm test` builds it first. */
export const COMMAND = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Standard input. */
  input?: string | Uint8Array;
}

export interface Outcome {
  /** Null when a signal ended it. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export function outcomeOf(child: ChildProcessWithoutNullStreams): Promise<Outcome> {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
    });
  }
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (status) => resolve({ status, ...output }));
  });
}

/** Starts the command, for tests that signal it or talk to it. */
export function start(args: readonly string[], { cwd, env, input }: RunOptions = {}) {
  const child = spawn(process.execPath, [COMMAND, ...args], { cwd, env: { ...process.env, COLUMNS: "100", ...env } });
  child.stdin.on("error", () => {}).end(input);
  return { child, outcome: outcomeOf(child) };
}

export function run(args: readonly string[], options?: RunOptions): Promise<Outcome> {
  return start(args, options).outcome;
}

/** A new folder, removed after the file's tests. Call it at the top of a test file. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "flipset-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
