import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";

export const hasRedis = spawnSync("redis-server", ["--version"]).status === 0;
export const PASSWORD = "s3cret/pa@ss";

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** The test's own time limit ends a wait that is in vain. */
export async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await sleep(10);
}

/** A name that a failover moves: new connections go to the port that `target` gives, and open ones stay where they are. */
export async function movingAddress(target: () => number) {
  const server = createServer((client) => {
    const redis = connect(target(), "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => redis.destroy());
    client.pipe(redis).pipe(client);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
}

/** A private Redis with a password, which saves nothing. */
export class TestRedis {
  readonly port: number;
  readonly client: Redis;
  #server?: ChildProcess;

  constructor(port: number) {
    this.port = port;
    const options = { port, host: "127.0.0.1", password: PASSWORD, lazyConnect: true, maxRetriesPerRequest: null };
    this.client = new Redis(options).on("error", () => {});
  }

  url(password = PASSWORD, port = this.port): string {
    return `redis://:${encodeURIComponent(password)}@127.0.0.1:${port}`;
  }

  async start(...more: string[]): Promise<void> {
    const flags = ["--port", String(this.port), "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD];
    const server = spawn("redis-server", [...flags, ...more], { stdio: ["ignore", "pipe", "ignore"] });
    this.#server = server;
    await new Promise((resolve, reject) => {
      server.stdout.on("data", (log) => String(log).includes("Ready to accept") && resolve(undefined));
      server.on("exit", () => reject(new Error("redis-server ended before it was ready")));
    });
  }

  /** Makes it a replica, of a primary that is not there. */
  async demote(): Promise<void> {
    await this.client.replicaof("127.0.0.1", await freePort());
  }

  async kill(): Promise<void> {
    if (this.#server?.kill("SIGKILL")) await once(this.#server, "exit");
  }

  /** Keys that hold a model, queries, records or a job, as opposed to the queue's own counters. */
  dataKeys(): Promise<string[]> {
    return this.client.keys("*").then((keys) => keys.filter((key) => /[0-9a-f]{64}/.test(key)));
  }
}
