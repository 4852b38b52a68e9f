// What release 0.1.0 promised. If these fail, users' files or programs have broken: mend the code, not the fixtures.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, onTestFinished, test } from "vitest";
import { run, temporaryFolder } from "./cli/run.js";
import { serve, textModel } from "./server/fixture.js";

const cwd = fileURLToPath(new URL("fixtures/release-0.1/", import.meta.url));
const scratch = temporaryFolder();
const surface: { exports: Record<string, string[]>; flags: Record<string, string>; routes: string[] } = JSON.parse(
  readFileSync(join(cwd, "surface.json"), "utf8"),
);

test.each([
  ["text.flipset", "explain.html", 1],
  ["table.flipset", "redacted.html", 1],
  ["table.flipset", "whatif.html", 1],
  ["matrix.flipset", "audit.html", 4],
  ["matrix.flipset", "audit.jsonl", 4],
])("%s opens, and confirms %s", async (model, results, confirmed) => {
  const { stdout } = await run(["verify", model, results, "--json"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, confirmed, warnings: [] });
});

test.each([
  ["../record-format-1/train.csv", "7ad9ab1a073d584c8e3f1a742cc812f00665b9a56df0d870afee8d46883a4eee"],
  ["table.csv --class-weight balanced", "0b54cf9e13a56ff8c676a083d08ab4a0773301cdbb37df2aebdce1fd8372640b"],
  [
    "matrix.csv --matrix matrix.npy --weight weight --l2 2 --penalize-intercept",
    "c1aead069c43ebe1080ade8f66fd5e8c65a673b612a4ad4a5de51c58e658b45e",
  ],
])("fit %s gives the released hash", async (args, hash) => {
  const { stdout } = await run(["fit", ...args.split(" "), "-o", join(scratch, "model.flipset"), "--json"], { cwd });
  expect(JSON.parse(stdout).model).toBe(`sha256:${hash}`);
});

test.each(Object.entries(surface.exports))("the entry %s keeps its exports", async (entry, released) => {
  const path = (ending: string) => fileURLToPath(new URL(`../dist/${entry}${ending}`, import.meta.url));
  const values = Object.keys(await import(path(".js")));
  const program = ts.createProgram([path(".d.ts")], { noResolve: true, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const declared = program
    .getSourceFiles()
    .flatMap((file) => checker.getSymbolAtLocation(file) ?? [])
    .flatMap((module) => checker.getExportsOfModule(module))
    .map(({ name }) => `type ${name}`);
  expect([...values, ...declared]).toEqual(expect.arrayContaining(released));
});

test.each(Object.entries(surface.flags))("%s keeps its flags", async (command, released) => {
  const { stdout } = await run([command, "--help"]);
  const flags = stdout.match(/^ {2}(-\w, )?--[\w-]+/gm)?.flatMap((line) => line.trim().split(", "));
  expect(flags).toEqual(expect.arrayContaining(released.split(" ")));
});

test("the server keeps its routes", async () => {
  const server = await serve((await textModel()).model);
  onTestFinished(server.close);
  for (const route of surface.routes) {
    const [method, path] = route.split(" ");
    const { status } = await fetch(new URL(path, server.url), {
      method,
      headers: { authorization: `Bearer ${server.token}` },
    });
    // A route that is there refuses a POST without JSON; one that is gone gives 404.
    expect(status, route).toBe(method === "GET" ? 200 : 415);
  }
});
