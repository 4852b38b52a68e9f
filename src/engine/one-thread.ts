// Stands in for threads.ts outside Node, where all work runs on the calling thread.
import type * as threads from "../threads/pool.js";

export const cores: typeof threads.cores = () => 1;
export const openPool: typeof threads.openPool = async () => undefined;
