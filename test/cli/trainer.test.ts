import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { readJsonLines, reviews } from "./example.js";
import { run, temporaryFolder } from "./run.js";
import { buildTrainer, runWithTrainer, startWithTrainer } from "./trainer.js";

const cwd = temporaryFolder();
const read = (name: string) => readFileSync(join(cwd, name), "utf8");
const QUERY = "warm plot dull";

beforeAll(async () => {
  await buildTrainer(cwd);
  const mixed = (csv: string) => csv.replace(/^(\w*[05]),\w+,\w+/gm, "$1,mixed,odd");
  writeFileSync(join(cwd, "two.csv"), reviews(120, "r"));
  writeFileSync(join(cwd, "three.csv"), mixed(reviews(120, "r")));
  writeFileSync(join(cwd, "test.csv"), reviews(4, "q", 7));
});

describe.each([
  { name: "two", gives: "scores", facts: /Positive +good.*gives scores; /s, figure: "score", relabel: "r1" },
  { name: "three", gives: "probabilities", facts: /Classes +bad .*, good .*, mixed/, figure: "P", relabel: "r1=mixed" },
])("$name classes with $gives", ({ name, gives, facts, figure, relabel }) => {
  const model = `${name}.flipset`;
  const flipset = (...args: string[]) => runWithTrainer(cwd, args, gives);

  test("fit describes the trainer's model", async () => {
    const { stdout } = await flipset("fit", `${name}.csv`, "-o", model);
    expect(stdout).toMatch(facts);
    expect(stdout).not.toContain("l2");
  });

  test("explain shows the set and its controls, and verify confirms its report", async () => {
    const budget = ["--retrainings", "8", "--controls", "2"];
    const { stdout, stderr, trainings } = await flipset("explain", model, QUERY, ...budget, "--report", `${name}.html`);
    expect(stdout).toMatch(/confirmed by retraining with the model’s own trainer.*of 2 random sets.*of 2 trials/s);
    expect(new Set(stdout.match(/\w+(?=\(\w+\) = )|P(?=robability of)/g))).toEqual(new Set([figure]));
    expect(stdout).not.toMatch(/--prove|effect/);
    expect(stderr).toMatch(/tried \d of up to 8 sets, best k \d/);
    expect(trainings).toBeLessThanOrEqual(1 + 8 + 2 * 2);
    const verified = await flipset("verify", model, `${name}.html`);
    expect(verified).toMatchObject({ status: 0, trainings: 2 });
    expect(verified.stdout).toContain("Confirmed 1 record by retraining with your trainer");
  });

  test("whatif retrains once", async () => {
    const changes = ["--remove", "r2", "--relabel", relabel, "--reason", "r1=misread"];
    const { stdout, trainings } = await flipset("whatif", model, QUERY, ...changes, "--test", "test.csv");
    expect(stdout).toMatch(/r1 +bad → (good|mixed).*misread.*of 4 decisions/s);
    expect(trainings).toBe(2);
  });

  test("an audit resumes under the same budget only", async () => {
    const audit = (...more: string[]) => flipset("audit", model, "test.csv", "-o", `${name}.jsonl`, ...more);
    await audit("--limit", "3", "--retrainings", "6");
    const other = await audit("--resume");
    expect(other).toMatchObject({ status: 2, started: false, stderr: expect.stringContaining("retrainings was 6") });
    const { stdout, stderr } = await audit("--resume", "--retrainings", "6");
    expect(stderr).toContain("Resuming after 3 of 4");
    expect(stdout.includes("confidence")).toBe(gives === "probabilities");
    const positives = new Set(readJsonLines(join(cwd, `${name}.jsonl`)).map(({ settings }) => settings.positive));
    expect(positives.size > 1).toBe(name === "three");
    const verified = await flipset("verify", model, `${name}.jsonl`, "--test", "test.csv", "--json");
    expect(JSON.parse(verified.stdout).confirmed).toBe(4);
  });
});

test("a flat table has the scores, retrainings and controls", async () => {
  const args = ["audit", "two.flipset", "test.csv", "-o", "flat.csv", "--limit", "1", "--controls", "1"];
  expect((await runWithTrainer(cwd, args, "scores")).stdout).toContain("of 1 flip may be luck");
  expect(read("flat.csv")).toMatch(
    /,model,before_score,.*,controls_held,.*\n.*sha256:\w+(,-?[\d.]+){2},\d+,1,[01],[01],+\n$/,
  );
});

test("verify cannot tell by a random trainer", async () => {
  const { status, stdout } = await runWithTrainer(cwd, ["verify", "two.flipset", "two.html"], "scores", "random");
  expect(stdout).toMatch(/Cannot tell.*different models.*0 confirmed, 0 refuted/s);
  expect(status).toBe(1);
});

test("a warning of another trainer comes once, before the search", async () => {
  const args = ["explain", "two.flipset", QUERY, "--retrainings", "4", "--controls", "0"];
  const { stderr } = await runWithTrainer(cwd, args, "scores", "random");
  expect(stderr.match(/other answers|best k/g)?.slice(0, 2)).toEqual(["other answers", "best k"]);
  expect(stderr.match(/other answers/g)).toHaveLength(1);
});

test("serve passes its budget on, and ends the trainer with itself", async () => {
  const args = ["serve", "two.flipset", "--port", "0", "--retrainings", "4", "--controls", "1"];
  const { child, outcome } = startWithTrainer(cwd, args, "scores");
  const [url] = String(await once(child.stdout, "data")).match(/http:\S+/) ?? [];
  const authorization = `Bearer ${new URL(url).searchParams.get("token")}`;
  const headers = { "content-type": "application/json", authorization };
  const body = JSON.stringify({ query: { text: QUERY } });
  const response = await fetch(new URL("/api/explain", url), { method: "POST", headers, body });
  expect(await response.json()).toMatchObject({ settings: { trainer: true, retrainings: 4, controls: 1 } });
  child.kill("SIGTERM");
  expect((await outcome).status).toBe(0);
});

test.each([
  [["explain", "two.flipset", QUERY, "--prove"], "--prove"],
  [["explain", "two.flipset", QUERY, "--method", "greedy"], "--method greedy"],
  [["audit", "two.flipset", "test.csv", "-o", "no.jsonl", "--queue", "unused"], "--queue"],
  [["verify", "two.flipset", "two.html", "--rebuild-features"], "built-in"],
  [["whatif", "three.flipset", QUERY, "--relabel", "r1"], "ID=LABEL"],
  [["fit", "two.csv", "-o", "no.flipset", "--l2", "3"], "--l2"],
])("%j is refused before the program starts", async (args, words) => {
  const outcome = await runWithTrainer(cwd, args, "scores");
  expect(outcome).toMatchObject({ status: 2, started: false, stderr: expect.stringContaining(words) });
});

test("a built-in model rebuilds its features, or names what is frozen", async () => {
  await run(["fit", "two.csv", "--ignore", "author", "--features", "tfidf", "-o", "tfidf.flipset"], { cwd });
  const frozen = await run(["explain", "tfidf.flipset", QUERY, "--no-rebuild-features"], { cwd });
  expect(frozen.stderr).toMatch(/^.*TF-IDF weights.*--no-rebuild-features.*\n$/);
  const rebuilt = await run(["explain", "tfidf.flipset", QUERY, "--json"], { cwd });
  expect(rebuilt.stderr).not.toContain("Frozen");
  const { stdout } = await run(["verify", "tfidf.flipset", "-"], { cwd, input: rebuilt.stdout });
  expect(stdout).toContain("Confirmed 1 record by retraining from scratch, with rebuilt features");
});

test("a saved model of format 2 and its record still verify, and never without --trainer", async () => {
  const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/model-file/${name}`, import.meta.url));
  const args = ["verify", fixture("format-2.flipset"), fixture("format-2.jsonl")];
  expect((await runWithTrainer(cwd, args, "probabilities")).stdout).toContain("Confirmed 1 record");
  expect(await run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining("--trainer COMMAND") });
});

const python = process.env.FLIPSET_PYTHON;

test.skipIf(!python)("the reference's program runs as written", async () => {
  const page = readFileSync(new URL("../../docs/reference/trainer.md", import.meta.url), "utf8");
  writeFileSync(join(cwd, "trainer.py"), page.split("```python\n")[1].split("```")[0]);
  const trainer = ["--trainer", `"${python}" trainer.py`];
  await run(["fit", "three.csv", "-o", "page.flipset", ...trainer], { cwd });
  const { stdout } = await run(["explain", "page.flipset", QUERY, "--controls", "0", "--json", ...trainer], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ status: "flipped" });
});

test("--jobs runs that many copies of the trainer, to the same records", async () => {
  await runWithTrainer(cwd, ["fit", "two.csv", "-o", "copies.flipset"], "scores");
  const audit = (jobs: number) => ["audit", "copies.flipset", "test.csv", "--retrainings", "6", "--jobs", `${jobs}`];
  const [one, two] = await Promise.all(
    [1, 2].map((jobs) => runWithTrainer(cwd, [...audit(jobs), "-o", `jobs-${jobs}.jsonl`], "scores")),
  );
  expect([one.copies, two.copies]).toEqual([1, 2]);
  expect(read("jobs-2.jsonl")).toContain('"flipped"');
  expect(read("jobs-2.jsonl")).toBe(read("jobs-1.jsonl"));
});
