import { isIP } from "node:net";
import type { Redis } from "ioredis";
import { InputError } from "../base/errors.js";
import { PREFIX } from "./protocol.js";

export type Notice = (message: string) => void;

const CONNECT_MS = 10_000;
const RECONNECT_MS = 500;
/** A connection that owes an answer for this long is taken for dead, and opened again. */
const SILENCE_MS = 30_000;

/** After a failover the old primary answers the first, and a server that is starting the second. */
const NOT_SERVING = /\b(READONLY|LOADING|MASTERDOWN|UNBLOCKED)\b/;

/** For BullMQ's queues and workers. Its check of the version needs INFO, which a server may forbid. */
export const QUEUE_OPTIONS = { prefix: PREFIX, skipVersionCheck: true };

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
  if (/\bREADONLY\b/.test(reason)) return "it is a read-only replica";
  return password ? reason.replaceAll(password, "***") : reason;
}

/** Redis itself answered with this error. */
export const isRefusal = (error: unknown): boolean => Object(error).name === "ReplyError";

/** The connection is being opened again because of this, or has cut a transaction short. */
export function isOutage(error: unknown): boolean {
  const { name, message, syscall, command } = Object(error);
  return syscall !== undefined || (name === "AbortError" && command !== undefined) || NOT_SERVING.test(message);
}

/** Tells of each new error that is not part of an outage, which has been told already. */
export function troubleReporter(redis: Redis, address: Address, onNotice: Notice, stop: AbortSignal) {
  let last = "";
  return (error: unknown): void => {
    const reason = reasonOf(error, address);
    const isNews = redis.status === "ready" && !isOutage(error) && !stop.aborted && reason !== last;
    if (isNews) onNotice(`Trouble with the queue: ${reason}`);
    last = reason;
  };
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
  if (isRefusal(error))
    return new Error(`Redis at ${address.shown} refused the connection (${reason}). Check --queue.`);
  return new Error(`Cannot connect to Redis at ${address.shown} (${reason}). Start it, or correct --queue.`);
}

interface Watcher {
  onLost(reason: string): void;
  onBack(): void;
}

/** The first attempt must succeed. After that, a lost connection is retried until `disconnect` is called. */
export async function connect(address: Address, watcher: Watcher): Promise<Redis> {
  const { Redis } = await importLibraries();
  const { host, port, db, username, password } = address;
  let isUp: boolean | undefined;
  let cause: unknown;
  const redis = new Redis({
    ...{ host, port, db, username, password },
    tls: address.isTls ? { servername: isIP(host) ? undefined : host } : undefined,
    lazyConnect: true,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 100,
    maxRetriesPerRequest: null,
    retryStrategy: () => (isUp === undefined ? null : RECONNECT_MS),
    // A new connection looks the name up again, and so finds the new primary.
    reconnectOnError(error) {
      if (NOT_SERVING.test(error.message)) cause = error;
      return cause === error;
    },
    // That check needs INFO, and passes a replica. A write that changes nothing takes its place.
    enableReadyCheck: false,
  });
  const tryWriting = () => redis.unlink(`${PREFIX}:nothing`);
  // Any error fails the first attempt: ioredis would answer a bad database number by using database 0.
  const firstError = new Promise<never>((_, reject) => redis.on("error", reject));
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error("no answer")), CONNECT_MS);
  try {
    await unlessAborted(Promise.race([firstError, redis.connect().then(tryWriting)]), deadline.signal);
  } catch (error) {
    redis.disconnect();
    throw connectionFailure(error, address);
  } finally {
    clearTimeout(timer);
  }
  isUp = true;
  redis.on("reconnecting", () => {
    if (isUp) watcher.onLost(reasonOf(cause ?? "the connection closed", address));
    isUp = false;
  });
  redis.on("ready", async () => {
    // Any other refusal will meet the next command too, and be told there.
    if (await tryWriting().then(() => false, isOutage)) return;
    if (!isUp) watcher.onBack();
    [isUp, cause] = [true, undefined];
  });
  return redis;
}
