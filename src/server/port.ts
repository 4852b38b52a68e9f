/** Browsers keep saved work by port, so the default is a fixed one. */
export const DEFAULT_PORT = 3547;
