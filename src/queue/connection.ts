import { isIP } from "node:net";
import type { Redis } from "ioredis";
import { InputError } from "../base/errors.js";

export type Notice = (message: string) => void;

const CONNECT_MS = 10_000;
const RECONNECT_MS = 500;
/** A connection that owes an answer for this long is taken for dead, and opened again. */
const SILENCE_MS = 30_000;

export interface Address {
  /** The URL without its user and password: the only form that may be printed. */
  readonly shown: string;
  readonly host: string;
  readonly port: number;
  readonly db: number;
  readonly isTls: boolean;
  readonly username?: string;
  readonly password?: string;
}

/** The value is never repeated: in a malformed URL, any part could be the password. */
function malformed(): InputError {
  return new InputError(
    "bad-option",
    "--queue is not a Redis URL. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS, " +
      "and percent-encode any / ? # or % in the password.",
  );
}

function decoded(part: string): string | undefined {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    throw malformed();
  }
}

export function parseAddress(text: string): Address {
  if (!URL.canParse(text) || /[?#]/.test(text)) throw malformed();
  const url = new URL(text);
  if (!/^rediss?:$/.test(url.protocol) || !url.hostname || !/^\/?\d{0,5}$/.test(url.pathname)) throw malformed();
  const port = Number(url.port || 6379);
  const db = Number(url.pathname.slice(1));
  return {
    shown: `${url.protocol}//${url.hostname}:${port}${db === 0 ? "" : `/${db}`}`,
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port,
    db,
    isTls: url.protocol === "rediss:",
    username: decoded(url.username),
    password: decoded(url.password) ?? (process.env.FLIPSET_QUEUE_PASSWORD || undefined),
  };
}

/** What went wrong, fit to print. Redis quotes a command's arguments when it does not know the command. */
export function reasonOf(error: unknown, { password }: Address): string {
  const { code, message } = Object(error) as NodeJS.ErrnoException;
  const reason = String(code ?? message ?? error).replace(/,? with args beginning with.*/s, "");
  return password ? reason.replaceAll(password, "***") : reason;
}

export async function importLibraries(): Promise<{ bullmq: typeof import("bullmq"); Redis: typeof Redis }> {
  try {
    const [bullmq, { Redis }] = await Promise.all([import("bullmq"), import("ioredis")]);
    return { bullmq, Redis };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const message = "--queue needs BullMQ and ioredis. Install them beside flipset: npm install bullmq@5 ioredis@5";
    throw new InputError("missing-dependency", message, { cause });
  }
}

/** Settles like `work`, or rejects as soon as `signal` aborts. While Redis is away, its commands just wait. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** The library's error is not kept as the cause, because it holds the arguments of AUTH. */
function connectionFailure(error: unknown, address: Address): Error {
  const reason = reasonOf(error, address);
  if (/^(NOAUTH|WRONGPASS|ERR invalid password)/.test((error as Error).message)) {
    const problem = address.password ? "refused the user or password" : "needs a password";
    const advice = "Give it as redis://:PASSWORD@HOST, or in FLIPSET_QUEUE_PASSWORD.";
    return new InputError("bad-option", `Redis at ${address.shown} ${problem}. ${advice}`);
  }
  return new Error(`Cannot connect to Redis at ${address.shown} (${reason}). Start it, or correct --queue.`);
}

interface Watcher {
  onLost(): void;
  onBack(): void;
}

/** The first attempt must succeed. After that, a lost connection is retried until `disconnect` is called. */
export async function connect(address: Address, watcher: Watcher): Promise<Redis> {
  const { Redis } = await importLibraries();
  const { host, port, db, username, password } = address;
  let isUp: boolean | undefined;
  const redis = new Redis({
    ...{ host, port, db, username, password },
    tls: address.isTls ? { servername: isIP(host) ? undefined : host } : undefined,
    lazyConnect: true,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 100,
    maxRetriesPerRequest: null,
    retryStrategy: () => (isUp === undefined ? null : RECONNECT_MS),
  });
  // Any error fails the first attempt: ioredis would answer a bad database number by using database 0.
  const firstError = new Promise<never>((_, reject) => redis.on("error", reject));
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error("no answer")), CONNECT_MS);
  try {
    await unlessAborted(Promise.race([firstError, redis.connect().then(() => redis.ping())]), deadline.signal);
  } catch (error) {
    redis.disconnect();
    throw connectionFailure(error, address);
  } finally {
    clearTimeout(timer);
  }
  isUp = true;
  redis.on("reconnecting", () => {
    if (isUp) watcher.onLost();
    isUp = false;
  });
  redis.on("ready", () => {
    if (!isUp) watcher.onBack();
    isUp = true;
  });
  return redis;
}
