// What "#threads" gives outside Node, where all work runs on the calling thread. In Node it is threads/pool.ts.
import type { StoredOptimum } from "../solver/stored-optimum.js";
import type { Pool } from "./work.js";

/** What every thread is given. */
export interface Shared {
  readonly memory: WebAssembly.Memory;
  /** Absent for the threads that help to store it. */
  readonly stored?: StoredOptimum;
}

export const cores = (): number => 1;
export const openPool = async (_shared: Shared, _threads: number): Promise<Pool | undefined> => undefined;
