import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, type TestContext, test } from "vitest";
import { blobOf, Store } from "../../src/queue/store.js";
import { tickets } from "../cli/example.js";
import { run, start, temporaryFolder } from "../cli/run.js";
import { freePort, hasRedis, movingAddress, PASSWORD, TestRedis, until } from "./redis.js";

const cwd = temporaryFolder();
const CASES = 500;
const AUDIT = ["audit", "model.flipset", "test.csv", "--margin", "0.01", "--protect", "0,1"];
const read = (name: string) => readFileSync(join(cwd, name), "utf8");

function tableOf(rows: number, seed: number): string {
  const texts = fc.sample(fc.array(fc.noBias(fc.nat(39)), { minLength: 4, maxLength: 8 }), { seed, numRuns: rows });
  const lines = texts.map(
    (words) => `${words.map((word) => `w${word}`).join(" ")},${words[0] + words[1] < 40 ? "no" : "yes"}`,
  );
  return `text,label\n${lines.join("\n")}\n`;
}

interface Setup {
  /** Where the commands look for Redis, if not at its own port. */
  port?: number;
  flags?: string[];
  env?: Record<string, string>;
}

/** A Redis of the test's own, and ways to start commands on it. All of them end with the test. */
async function cluster({ onTestFinished }: TestContext, { port, flags = [], env }: Setup = {}) {
  const redis = new TestRedis(await freePort());
  onTestFinished(() => {
    redis.client.disconnect();
    return redis.kill();
  });
  await redis.start(...flags);
  const launch = (args: string[], folder: string) => {
    const { child, outcome } = start([...args, "--queue", redis.url(PASSWORD, port)], {
      cwd: folder,
      env: { FLIPSET_DEBUG: "1", ...env },
    });
    let log = "";
    child.stderr.on("data", (text) => {
      log += text;
    });
    onTestFinished(async () => {
      child.kill("SIGKILL");
      const { stdout, stderr } = await outcome;
      expect(stdout + stderr).not.toContain("s3cret");
    });
    const says = (text: string) =>
      until(() => {
        if (!log.includes(text) && child.exitCode !== null) throw new Error(`Ended without "${text}":\n${log}`);
        return log.includes(text);
      });
    return { child, outcome, says };
  };
  const output = `results-${redis.port}.jsonl`;
  const audit = (...flags: string[]) => launch([...AUDIT, "-o", output, ...flags], cwd);
  const worker = (jobs = "1") => launch(["worker", "--jobs", jobs], mkdtempSync(join(cwd, "empty-")));
  /** Freezes a worker at a moment when it holds a block that it has not answered. Only it may be on the queue. */
  const freezeMidway = async ({ child, says }: ReturnType<typeof worker>) => {
    await says("Answered");
    await until(async () => {
      child.kill("SIGSTOP");
      const [lock] = await redis.client.keys("*:lock");
      const block = lock?.replace(/:(\w+):lock$/, ":block:$1");
      if (block && (await redis.client.hkeys(block)).join() === "queries") return true;
      child.kill("SIGCONT");
    });
  };
  const expectLocalRecords = async ({ outcome }: ReturnType<typeof audit>) => {
    const { status, stderr } = await outcome;
    expect(status, stderr).toBe(0);
    expect(read(output)).toBe(read("local.jsonl"));
  };
  return { redis, audit, worker, freezeMidway, expectLocalRecords };
}

beforeAll(async () => {
  writeFileSync(join(cwd, "train.csv"), tableOf(200, 1));
  writeFileSync(join(cwd, "test.csv"), tableOf(CASES, 2));
  expect(await run(["fit", "train.csv", "-o", "model.flipset"], { cwd })).toMatchObject({ status: 0 });
});

test.each([[["worker"]], [[...AUDIT, "-o", "none.jsonl"]]])(
  "with no Redis, %j says so, without the password",
  async (args) => {
    const address = `127.0.0.1:${await freePort()}`;
    const { status, stderr } = await run([...args, "--queue", `redis://:s3cret@${address}`], {
      cwd,
      env: { FLIPSET_DEBUG: "1" },
    });
    expect([status, stderr]).toEqual([
      1,
      expect.stringContaining(`Cannot connect to Redis at redis://${address} (ECONNREFUSED)`),
    ]);
    expect(stderr).not.toContain("s3cret");
  },
);

describe.skipIf(!hasRedis).concurrent("on a real Redis (needs redis-server)", { timeout: 300_000 }, () => {
  beforeAll(async () => {
    expect(await run([...AUDIT, "-o", "local.jsonl"], { cwd })).toMatchObject({ status: 0 });
    expect(read("local.jsonl").match(/"status":"flipped"/g)?.length).toBeGreaterThan(CASES / 2);
  });

  test("one of two workers is killed midway, and the records are those of a local run", async (context) => {
    const { redis, audit, worker, freezeMidway, expectLocalRecords } = await cluster(context);
    const [coordinator, doomed] = [audit(), worker()];
    await freezeMidway(doomed);
    const survivor = worker();
    await survivor.says("Waiting for work");
    doomed.child.kill("SIGKILL");
    await expectLocalRecords(coordinator);
    await survivor.says("Answered");
    await until(async () => (await redis.dataKeys()).length === 0);
  });

  test("a softmax model's target and new labels come back as in a local run", async (context) => {
    const { redis, worker } = await cluster(context);
    writeFileSync(join(cwd, "tickets.csv"), tickets(60, "t"));
    await run(["fit", "tickets.csv", "-o", "tickets.flipset"], { cwd });
    const audit = "audit tickets.flipset tickets.csv --limit 6 --action relabel --target billing -o".split(" ");
    worker();
    await run([...audit, "queued.jsonl", "--queue", redis.url(PASSWORD)], { cwd });
    await run([...audit, "here.jsonl", "--jobs", "1"], { cwd });
    expect(read("queued.jsonl")).toContain('"to":"billing"');
    expect(read("queued.jsonl")).toBe(read("here.jsonl"));
  });

  test("a coordinator that was killed resumes, and collects what was answered meanwhile", async (context) => {
    const { redis, audit, worker, freezeMidway, expectLocalRecords } = await cluster(context);
    const [first, only] = [audit(), worker()];
    await freezeMidway(only);
    first.child.kill("SIGKILL");
    await first.outcome;
    only.child.kill("SIGCONT");
    await only.says(`Answered ${CASES} cases`);
    const kept = (await redis.dataKeys()).filter((key) => /:(blob|block):/.test(key));
    expect(kept.length).toBeGreaterThan(2);
    for (const key of kept) expect(await redis.client.ttl(key)).toBeGreaterThan(0);
    await expectLocalRecords(audit("--resume"));
    only.child.kill("SIGTERM");
    const { status, stderr } = await only.outcome;
    expect(status).toBe(0);
    // Only a block that the first coordinator had taken but not yet written is answered twice.
    expect(Number(/Stopped after (\d+)/.exec(stderr)?.[1])).toBeLessThanOrEqual(CASES + 64);
  });

  test("Redis restarts empty, a worker leaves, another joins, and the audit goes on", async (context) => {
    const { redis, audit, worker, freezeMidway, expectLocalRecords } = await cluster(context);
    const [coordinator, leaver] = [audit(), worker()];
    await freezeMidway(leaver);
    await redis.kill();
    await coordinator.says("Lost Redis");
    await redis.start();
    leaver.child.kill("SIGCONT");
    await leaver.says("Redis is back");
    leaver.child.kill("SIGTERM");
    expect(await leaver.outcome).toMatchObject({ status: 0 });
    worker("3");
    await expectLocalRecords(coordinator);
  });

  test("after a failover both sides leave the read-only server for the new one", async (context) => {
    const { redis: promoted } = await cluster(context);
    const name = await movingAddress(() => current.port);
    context.onTestFinished(name.close);
    const { redis, audit, worker } = await cluster(context, { port: name.port });
    let current = redis;
    const only = worker();
    await only.says("Waiting for work");
    only.child.kill("SIGSTOP");
    const coordinator = audit("--limit", "3");
    await until(async () => (await redis.dataKeys()).length > 2);
    await redis.demote();
    only.child.kill("SIGCONT");
    await Promise.all([coordinator, only].map(({ says }) => says("read-only replica")));
    current = promoted;
    const { status, stderr } = await coordinator.outcome;
    expect(status, stderr).toBe(0);
    expect(read(`results-${redis.port}.jsonl`)).toBe(read("local.jsonl").match(/(.*\n){3}/)?.[0]);
    expect(stderr.match(/Lost Redis|is back/g)).toEqual(["Lost Redis", "is back"]);
  });

  test.for([
    ["--rename-command", "INFO", ""],
    ["--user", "default", "on", `>${PASSWORD}`, "~*", "+@all", "-info"],
  ])("a Redis without INFO works: %s", async (flags, context) => {
    const { audit, worker } = await cluster(context, { flags });
    worker();
    const outcome = await audit("--limit", "3").outcome;
    expect(outcome).toMatchObject({ status: 0, stderr: expect.not.stringMatching(/INFO|Could not/i) });
  });

  test("a forbidden command is the cause given, by the audit and by its cleaning up", async (context) => {
    const { redis, audit } = await cluster(context);
    await redis.client.acl("SETUSER", "default", "-@scripting");
    const { status, stderr } = await audit().outcome;
    expect(stderr).toMatch(/Could not remove .*NOPERM.*\n.*refused the work: NOPERM/);
    expect(status).toBe(1);
  });

  test("with no worker it says so, and Ctrl-C takes its data out of Redis", async (context) => {
    // As on Windows, where a signal that a process sends ends its target at once, whoever listens.
    const unconditional = "const{kill}=process;process.kill=(pid)=>kill(pid,9)";
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${unconditional}` };
    const { redis, audit } = await cluster(context, { env });
    const coordinator = audit();
    await coordinator.says("No worker");
    await until(async () => (await redis.dataKeys()).length > 2);
    coordinator.child.kill("SIGINT");
    expect(await coordinator.outcome).toMatchObject({ status: null, stderr: expect.not.stringContaining("error") });
    expect(await redis.dataKeys()).toEqual([]);
  });

  test("a block on which five workers died fails the audit, which cleans up", async (context) => {
    const { redis, audit, worker } = await cluster(context);
    const coordinator = audit("--limit", "3");
    const jobKey = async () => (await redis.dataKeys()).find((key) => !/:(blob|block):/.test(key)) ?? "";
    await until(jobKey);
    // BullMQ's count of the workers that died holding this job.
    await redis.client.hset(await jobKey(), "stc", 5);
    worker();
    expect(await coordinator.outcome).toMatchObject({ status: 1, stderr: expect.stringContaining("5 workers died") });
    await until(async () => (await redis.dataKeys()).length === 0);
  });

  test("a worker needs neither the files nor the word vectors", async (context) => {
    const { redis, worker } = await cluster(context);
    writeFileSync(
      join(cwd, "words.vec"),
      Array.from({ length: 40 }, (_, word) => `w${word} ${word / 9} ${word % 3}\n`).join(""),
    );
    await run(["fit", "train.csv", "--features", "vectors", "--vectors", "words.vec", "-o", "vectors.flipset"], {
      cwd,
    });
    const audit = ["audit", "vectors.flipset", "test.csv", "--limit", "5", "-o"];
    await run([...audit, "vectors-local.jsonl"], { cwd });
    const queued = run([...audit, "vectors-queued.jsonl", "--queue", redis.url()], { cwd });
    await until(async () => (await redis.dataKeys()).length > 0);
    rmSync(join(cwd, "words.vec"));
    worker();
    expect(await queued).toMatchObject({ status: 0 });
    expect(read("vectors-queued.jsonl")).toBe(read("vectors-local.jsonl"));
  });

  test("a wrong password, none, a wrong database and a replica are each named", async (context) => {
    const { redis } = await cluster(context);
    await redis.demote();
    for (const [url, message] of [
      [redis.url(`${PASSWORD}!`), "refused the user or password"],
      [redis.url(""), "needs a password"],
      [`${redis.url()}/99`, "refused the connection (ERR DB index is out of range)"],
      [redis.url(), "read-only replica"],
    ]) {
      const { stderr } = await run(["worker", "--queue", url], { env: { FLIPSET_DEBUG: "1" } });
      expect(stderr).toContain(message);
      expect(stderr).not.toContain("s3cret");
    }
  });

  test("a model of several chunks arrives whole, and a damaged one is never used", async (context) => {
    const { redis } = await cluster(context);
    const store = new Store(redis.client);
    const bytes = Buffer.alloc(9_000_000, "seven b");
    const blob = blobOf(bytes);
    await store.keepBlob(blob, context.signal);
    await redis.client.hset((await redis.dataKeys())[0], "1", "damaged");
    expect(await store.fetchBlob(blob.hash)).toBeUndefined();
    await store.keepBlob(blob, context.signal);
    expect(bytes.equals((await store.fetchBlob(blob.hash)) ?? new Uint8Array())).toBe(true);
  });
});
