import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { run, temporaryFolder } from "./cli/run.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (page: string) => readFileSync(join(root, page), "utf8");
const manual = readdirSync(join(root, "docs")).flatMap((name) => (name.endsWith(".md") ? [`docs/${name}`] : []));
const cwd = temporaryFolder();

test("every link between pages leads to a file, and the README lists every page", () => {
  const broken = ["README.md", "CONTRIBUTING.md", ...manual].flatMap((page) =>
    [...read(page).matchAll(/\]\(([\w./-]+)(?:#[^)]*)?\)/g)]
      .filter(([, target]) => !existsSync(join(root, dirname(page), target)))
      .map(([, target]) => `${page}: ${target}`),
  );
  expect(broken).toEqual([]);
  expect(manual.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("the manual's commands run as written, on the bundled example", async () => {
  const folder = join(cwd, "manual");
  await run(["demo", "--save", folder]);
  // The others wait for clients, or need the network; their own tests start them.
  const finite = /^flipset (fit|explain|audit|whatif|rank|verify) /;
  const lines = ["commands", "contesting", "rank", "verify"]
    .flatMap((page) => read(`docs/${page}.md`).replaceAll("\\\n", "").split("\n"))
    .filter((line) => finite.test(line));
  expect(lines.length).toBeGreaterThan(10);
  for (const line of lines) {
    const [, ...args] = Array.from(line.matchAll(/"([^"]*)"|\S+/g), ([word, quoted]) => quoted ?? word);
    const { status, stderr } = await run(args, { cwd: folder });
    expect(status, `${line}\n${stderr}`).toBe(0);
  }
});

test("the library's examples run as written", async () => {
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules", "flipset"), "junction");
  await run(["demo", "--save", "example"], { cwd });
  const examples = [...(read("README.md") + read("docs/library.md")).matchAll(/```js\n(.*?)```/gs)];
  const outputs = examples.map(([, input]) =>
    execFileSync(process.execPath, ["--input-type=module"], { cwd, input, encoding: "utf8" }),
  );
  expect(outputs).toEqual([
    expect.stringContaining("spam becomes ham"),
    expect.stringMatching(/leaveOneOut[\s\S]* true\n/),
    expect.stringMatching(/^\[ \d/),
  ]);
});
