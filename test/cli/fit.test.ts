import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { encodeNpy } from "../../src/io/npy.js";
import { reviews } from "./example.js";
import { run, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const write = (name: string, content: string | Buffer) => writeFileSync(join(cwd, name), content);
const fit = (line: string, input?: string) => run(["fit", ...line.split(" ")], { cwd, input });

beforeAll(() => {
  write("train.csv", reviews(40, "r"));
  write("one-class.csv", reviews(40, "r").replaceAll(",bad,", ",good,"));
  write("old.flipset", "old");
});

test("says what it took from the file", async () => {
  const { status, stdout } = await fit("train.csv -o plain.flipset");
  expect(status).toBe(0);
  for (const line of [
    "40 rows from train.csv",
    "Positive  good (20 rows, 50%)",
    "17 word counts",
    "Not used  author",
  ]) {
    expect(stdout).toContain(line);
  }
});

test("reads standard input, and passes its flags on", async () => {
  const input = reviews(40, "r").replace(/^.*\n/, "").replaceAll(",", "\t");
  const columns = "--no-header --delimiter tab --label 2 --positive bad --text 3 --ignore 1,4";
  const flags = "--features tfidf --ngrams 1-2 --max-features 25 --C 4 --threshold 0.3 --class-weight balanced";
  const { stdout } = await fit(`- -o piped.flipset --json ${columns} ${flags}`, input);
  expect(JSON.parse(stdout)).toMatchObject({
    rows: 40,
    classes: { positive: { label: "bad" } },
    features: { kind: "tfidf", count: 25 },
    settings: { l2: 0.25, threshold: 0.3, classWeight: "balanced" },
  });
});

test("with ready-made features, a row of the file is explained by its own row of the matrix", async () => {
  write("labels.csv", "label\nno\nno\nyes\nyes\n");
  write("x.npy", Buffer.concat(encodeNpy(Float64Array.of(-2, -1, 1, 2), [4, 1])));
  await fit("labels.csv --matrix x.npy -o matrix.flipset");
  const { stdout } = await run("explain matrix.flipset --from labels.csv --row 2 --matrix x.npy --json".split(" "), {
    cwd,
  });
  expect(JSON.parse(stdout).query).toEqual({ id: "2", label: "yes", features: { data: [1] } });
});

test.concurrent.each([
  ["absent.csv -o old.flipset", "absent.csv"],
  ["one-class.csv -o old.flipset", "good"],
  ["train.csv -o old.flipset --label mood", "mood"],
  ["train.csv -o old.flipset --pooling first", "--encoder"],
  ["old.flipset -o ./old.flipset", "would replace the input"],
])("fit %s gets one message and exit 2, and leaves the old file", async (line, message) => {
  const { status, stdout, stderr } = await fit(line);
  expect([status, stdout, readFileSync(join(cwd, "old.flipset"), "utf8")]).toEqual([2, "", "old"]);
  expect(stderr).toContain(message);
  expect(stderr).toMatch(/^error: .*\n$/);
});
