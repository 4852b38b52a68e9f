import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { build } from "vite";
import { describe, expect, test } from "vitest";
import { audit, explain, verify } from "../../src/index.js";
import { dense, modelOf, randomData, sparse } from "../reference.js";
import { expectTrueFlip } from "../search/checks.js";

const data = randomData(1, 500, 20, { zeros: 0.5 });
data.groups = data.y.map((_, row) => `author ${row % 97}`);
const queries = Array.from({ length: 90 }, data.draw);
const rows = queries.map(() => ({}));
const model = await modelOf(data);
const [query] = queries;

async function collect(records) {
  const all = [];
  for await (const record of records) all.push(record);
  return all;
}

describe("explain", () => {
  test("a margin takes more rows, and one out of reach is impossible", async () => {
    const record = await explain(model, query, { margin: 0.1 });
    expectTrueFlip(record, data, query);
    expect(record.k).toBeGreaterThan((await explain(model, query)).k);
    expect((await explain(model, query, { margin: 0.5 })).status).toBe("impossible");
  });

  test.each(["search", "greedy", "iterative"])("%s keeps to maxK", async (method) => {
    const { k, rows } = await explain(model, query, { method });
    expect((await explain(model, query, { method, maxK: k })).rows).toEqual(rows);
    expect(await explain(model, query, { method, maxK: k - 1 })).toMatchObject({
      k: null,
      rows: [],
      settings: { maxK: k - 1 },
    });
  });

  test("a time limit that has already passed gives no set, and says so", async () => {
    expect(await explain(model, query, { timeLimit: 1e-9 })).toMatchObject({
      status: "not-found",
      reason: /time limit/,
    });
  });

  test("relabelling takes fewer rows, and lists its changes", async () => {
    const record = await explain(model, query, { action: "relabel" });
    expectTrueFlip(record, data, query);
    expect(record.k).toBeLessThan((await explain(model, query)).k);
    expect(record.changes.map(({ to }) => to)).toEqual(record.rows.map((row) => String(1 - data.y[row])));
  });

  test("alternatives share no row, and each flips", async () => {
    const record = await explain(model, query, { alternatives: 2, groupBy: "group" });
    const sets = [record, ...record.alternatives];
    expect(sets).toHaveLength(3);
    for (const set of sets) expectTrueFlip(set, data, query);
    expect(new Set(sets.flatMap((set) => set.rows)).size).toBe(sets.reduce((sum, set) => sum + set.k, 0));
    expect(await verify(model, record)).toMatchObject({ refuted: 0 });
  });

  test.each([
    [{ margin: -1 }, "bad-option"],
    [{ maxK: 0.5 }, "bad-option"],
    [{ method: "best" }, "bad-option"],
    [{ moveParameters: true }, "bad-option"],
    [{ protcet: ["1"] }, "bad-option"],
    [{ protect: ["nobody"] }, "bad-id"],
    [{ groupBy: "nothing" }, "missing-column"],
  ])("refuses %o", async (options, code) => {
    await expect(explain(model, query, options)).rejects.toMatchObject({ name: "InputError", code });
  });
});

describe("audit", () => {
  test.each([dense, sparse])("%o records are the same whatever the threads or the other queries", async (layout) => {
    const model = await modelOf(data, { layout });
    const run = (options) => collect(audit(model, rows, { matrix: layout(queries), ...options }));
    const records = await run({ jobs: 1 });
    expect(await run({ jobs: 3 })).toEqual(records);
    expect(await run({ limit: 7 })).toEqual(records.slice(0, 7));
    // An audit does not look for traits.
    const { common, rowsByLabel, ...alone } = await explain(model, queries[41]);
    expect({ ...alone, query: null }).toEqual({ ...records[41], query: null });
    model.dispose();
  });

  test("a thread that dies while idle does not end the process, or the next audit", async () => {
    const model = await modelOf(data);
    const run = () => collect(audit(model, rows, { matrix: dense(queries), jobs: 2 }));
    const [[thread], records] = await Promise.all([once(process, "worker"), run()]);
    // As Node tells of an uncaught error in a thread.
    thread.emit("error", new Error("out of memory"));
    expect(await run()).toEqual(records);
    model.dispose();
  });

  test("reports progress, and stops when aborted", async () => {
    const controller = new AbortController();
    const seen = [];
    const onProgress = ({ done }) => seen.push(done) === 3 && controller.abort();
    const records = audit(model, rows, { matrix: dense(queries), jobs: 2, signal: controller.signal, onProgress });
    await expect(collect(records)).rejects.toMatchObject({ name: "AbortError" });
    expect(seen).toEqual([1, 2, 3]);
  });
});

const PROGRAM = `
  const rows = Array.from({ length: 40 }, (_, at) => ({ text: "w" + (at % 7) + " v" + (at % 5), label: at % 3 ? "a" : "b" }));
  const statuses = new Set();
  for await (const record of audit(await fit(rows), rows, { jobs: 2, method: "greedy" })) statuses.add(record.status);
  console.log(statuses.has("flipped"));`;
const node = (input) =>
  execFileSync(process.execPath, ["--input-type=module"], { input, encoding: "utf8", timeout: 60_000 });

test("idle threads let the process end", () => {
  expect(node(`import { audit, fit } from "flipset"; ${PROGRAM}`)).toBe("true\n");
});

test("the main entry bundles for a browser, and runs there on one thread", async () => {
  const lib = { entry: "dist/index.js", formats: ["iife"], name: "flipset" };
  const [{ output }] = await build({
    configFile: false,
    logLevel: "silent",
    build: { lib, write: false, minify: false },
  });
  expect(output[0].moduleIds.filter((id) => /browser-external|piscina/.test(id))).toEqual([]);
  const hideNode = "const [process, Buffer, setImmediate] = []; globalThis.SharedArrayBuffer = undefined;";
  expect(node(`${hideNode} ${output[0].code}; const { audit, fit } = flipset; ${PROGRAM}`)).toBe("true\n");
});
