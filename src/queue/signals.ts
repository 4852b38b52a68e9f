const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Holds back death by Ctrl-C or SIGTERM until `cleanUp` has ended. Returns a function that withdraws it. */
export function beforeDying(cleanUp: () => Promise<void>): () => void {
  const withdraw = () => {
    for (const name of SIGNALS) process.off(name, onSignal);
  };
  function onSignal(name: NodeJS.Signals): void {
    cleanUp().finally(() => {
      withdraw();
      process.kill(process.pid, name);
    });
  }
  for (const name of SIGNALS) process.on(name, onSignal);
  return withdraw;
}
