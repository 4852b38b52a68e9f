import { CommanderError } from "commander";
import { InputError } from "../base/errors.js";
import { printError } from "./terminal.js";

/** Says what went wrong, once and without a stack trace, and returns the exit status. */
export function reportFailure(error: unknown): number {
  // Commander has already printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  printError(error instanceof Error ? error.message : String(error));
  if (process.env.FLIPSET_DEBUG) console.error(error);
  return error instanceof InputError ? 2 : 1;
}

export function handleClosedPipes(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has had enough, which is no failure.
    if (error.code === "EPIPE") process.exit();
    printError(`Cannot write to standard output: ${error.message}`);
    process.exit(1);
  });
  // Losing the progress lines must not lose the work.
  process.stderr.on("error", () => {});
}
