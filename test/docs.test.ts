import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { run, temporaryFolder } from "./cli/run.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (page: string) => readFileSync(join(root, page), "utf8");
const manual = readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name.replaceAll(sep, "/")}`);
const cwd = temporaryFolder();

const proseOf = (page: string) => read(page).replace(/```.*?```/gs, "");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  return Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

/** A page's commands. Those left out wait for clients, or need the network; their own tests start them. */
function commandsOf(page: string): string[] {
  return read(page)
    .replaceAll("\\\n", "")
    .split("\n")
    .filter(
      (line) => /^flipset (fit|explain|audit|whatif|repair|shift|rank|verify) /.test(line) && !line.includes("--queue"),
    );
}

function blocksOf(page: string, language: string): string[] {
  return Array.from(read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs")), ([, block]) => block);
}

/** The lines that a page shows as output, and that none of its commands printed. */
function neverPrinted(page: string, outputs: string[]): string[] {
  const printed = new Set([...outputs.join("\n").split("\n"), "…"]);
  return blocksOf(page, "text").flatMap((block) => block.split("\n").filter((line) => !printed.has(line)));
}

async function outputOf(line: string, folder: string): Promise<string> {
  const [, ...args] = Array.from(line.matchAll(/"([^"]*)"|\S+/g), ([word, quoted]) => quoted ?? word);
  const { status, stdout, stderr } = await run(args, { cwd: folder });
  expect(status, `${line}\n${stderr}`).toBe(0);
  return stdout;
}

test("every link between pages leads to a file and a heading, and the README lists every page", () => {
  const broken = ["README.md", "CONTRIBUTING.md", ...manual].flatMap((page) =>
    [...proseOf(page).matchAll(/\]\(([\w./-]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
  expect(manual.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("the Node that we ask for is the one that the build needs", () => {
  const [ours, vites] = ["package.json", "node_modules/vite/package.json"].map(
    (path) => JSON.parse(read(path)).engines.node,
  );
  expect(ours).toBe(vites);
  expect(
    read("README.md")
      .match(/Node \d.*/)?.[0]
      .match(/\d+\.\d+/g),
  ).toEqual(ours.match(/\d+\.\d+/g));
});

test("the manual's commands run as written, on the bundled example", async () => {
  const folder = join(cwd, "manual");
  await run(["demo", "--save", folder]);
  const pages = [
    "reference/commands",
    "guide/fitting",
    "guide/contesting",
    "guide/auditing",
    "guide/verifying",
    "guide/own-training",
  ];
  const outputs: string[] = [];
  const lines = pages
    .flatMap((page) => commandsOf(`docs/${page}.md`))
    .filter((line) => !/--(vectors|encoder|trainer) /.test(line));
  expect(lines.length).toBeGreaterThan(10);
  for (const line of lines) outputs.push(await outputOf(line, folder));
  for (const guide of ["contesting", "auditing", "verifying"])
    expect(neverPrinted(`docs/guide/${guide}.md`, outputs)).toEqual([]);
});

test("the guide to repair leads from a wrong prediction to a model that gets it right", async () => {
  const [page, folder] = ["docs/guide/repairing.md", join(cwd, "repair")];
  await run(["demo", "--save", folder]);
  writeFileSync(join(folder, "cases.csv"), blocksOf(page, "csv")[0]);
  const outputs: string[] = [];
  for (const line of ["flipset fit train.csv -o model.flipset", ...commandsOf(page)])
    outputs.push(await outputOf(line, folder));
  expect(neverPrinted(page, outputs)).toEqual([]);
  const [, wrong, first, second, , right] = outputs;
  expect(wrong).toMatch(/Before +spam/);
  expect([first, second].map((output) => /m1885|m2734/.test(output))).toEqual([true, false]);
  expect(right).toMatch(/Before +ham/);
});

const python = process.env.FLIPSET_PYTHON;

test.skipIf(!python)("the guide to regression prints what it shows (needs FLIPSET_PYTHON)", async () => {
  const [page, folder] = ["docs/guide/regression.md", join(cwd, "regression")];
  mkdirSync(folder);
  execFileSync(python ?? "", ["-c", blocksOf(page, "python")[0]], { cwd: folder });
  const outputs: string[] = [];
  for (const line of commandsOf(page)) outputs.push(await outputOf(line, folder));
  expect(outputs).toHaveLength(4);
  expect(neverPrinted(page, outputs)).toEqual([]);
});

const data = process.env.FLIPSET_DATA;

test.skipIf(!data)(
  "the guide to the whole model prints what it shows (needs FLIPSET_DATA)",
  async () => {
    const [page, folder] = ["docs/guide/whole-model.md", join(cwd, "whole-model")];
    mkdirSync(folder);
    // As published, the training file has no header, and the test file has a remark in its place.
    const [train, tests] = ["train", "test"].map((name) =>
      readFileSync(join(data ?? "", "adult", `${name}.csv`), "utf8"),
    );
    writeFileSync(join(folder, "adult.data"), train.slice(train.indexOf("\n") + 1));
    writeFileSync(join(folder, "adult.test"), tests);
    execFileSync("sh", ["-c", blocksOf(page, "sh")[0]], { cwd: folder });
    const outputs: string[] = [];
    for (const line of commandsOf(page)) outputs.push(await outputOf(line, folder));
    expect(neverPrinted(page, outputs)).toEqual([]);
  },
  300_000,
);

test("the method's worked example has the figures that its commands print", async () => {
  const [, example] = read("docs/method.md").split(/^## /m);
  const [, table] = example.split(/```(?:csv)?\n/);
  writeFileSync(join(cwd, "tiny.csv"), table);
  const outputs: string[] = [];
  for (const line of commandsOf("docs/method.md")) outputs.push(await outputOf(line, cwd));
  const [, firstOrder, greedy, withLeverage, search] = outputs;
  const scoreOf = (id: string, ranking: string) =>
    Number(ranking.match(new RegExp(`^ +${id} +spam +(\\S+)`, "m"))?.[1]).toFixed(3);
  const probabilities = (output: string) => output.match(/(?<=P\(spam\) = )\S+/g) ?? [];

  expect(example.match(/\b0\.\d{3}\b/g)).toEqual([
    probabilities(search)[0],
    scoreOf("c", firstOrder),
    scoreOf("b", firstOrder),
    probabilities(greedy)[1],
    scoreOf("c", withLeverage),
    probabilities(search)[1],
  ]);
  expect(greedy.match(/(?<=^ +)\w(?= +spam)/gm)).toEqual(["c", "b"]);
  expect(search.match(/(?<=^ +)\w(?= +spam)/gm)).toEqual(["c"]);
});

test("the library's examples run as written", async () => {
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules", "flipset"), "junction");
  await run(["demo", "--save", "example"], { cwd });
  const pages = ["README.md", "docs/reference/library.md", "docs/guide/own-training.md"];
  const examples = [
    ...pages
      .map(read)
      .join("")
      .matchAll(/```js\n(.*?)```/gs),
  ];
  const outputs = examples.map(([, input]) =>
    execFileSync(process.execPath, ["--input-type=module"], { cwd, input, encoding: "utf8" }),
  );
  expect(outputs).toEqual([
    expect.stringContaining("spam becomes ham"),
    expect.stringMatching(/leaveOneOut[\s\S]* true\n/),
    expect.stringMatching(/^\[ \d/),
    expect.stringMatching(/^flipped \d+ \{ tried: 5/),
  ]);
});
