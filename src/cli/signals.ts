const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
/** `npx` passes on the Ctrl-C that the terminal has already sent, which is not a second one. */
const ECHO_MS = 150;

const cleanups: (() => void)[] = [];
let graceful: { signals: readonly NodeJS.Signals[]; stop: AbortController } | undefined;
let stoppedAt = Number.NEGATIVE_INFINITY;

function cleanUp(): void {
  for (const cleanup of cleanups.splice(0).reverse()) cleanup();
}

function onSignal(signal: NodeJS.Signals): void {
  if (graceful?.signals.includes(signal)) {
    graceful.stop.abort();
    graceful = undefined;
    stoppedAt = performance.now();
  } else if (signal !== "SIGINT" || performance.now() - stoppedAt > ECHO_MS) {
    cleanUp();
    listen("off");
    // Another listener has cleaning up to do, and on Windows `kill` would not wait for it.
    if (process.listenerCount(signal) > 0) process.emit(signal, signal);
    // Dying of the signal, and not just exiting, also stops a shell's loop.
    else process.kill(process.pid, signal);
  }
}

function listen(way: "on" | "off"): void {
  for (const signal of SIGNALS) process[way](signal, onSignal);
  process[way]("exit", cleanUp);
}

/** Runs `cleanup` if a signal or an exit ends the process during the work. */
export async function cleaningUp<T>(cleanup: () => void, work: () => Promise<T>): Promise<T> {
  if (cleanups.push(cleanup) === 1) listen("on");
  try {
    return await work();
  } finally {
    cleanups.pop();
    if (cleanups.length === 0) listen("off");
  }
}

/** The first of these signals only aborts `stop`, and the next ends the process. */
export function stoppable<T>(
  signals: readonly NodeJS.Signals[],
  work: (stop: AbortController) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  graceful = { signals, stop };
  return cleaningUp(
    () => {},
    () => work(stop),
  ).finally(() => {
    graceful = undefined;
  });
}
