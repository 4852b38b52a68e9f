import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { run } from "./run.js";

const page = (name: string) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
const COMMANDS = [
  "demo",
  "fit",
  "explain",
  "audit",
  "whatif",
  "repair",
  "shift",
  "rank",
  "verify",
  "serve",
  "worker",
  "reproduce",
];

test("the help lists the commands", async () => {
  const { status, stdout } = await run(["--help"]);
  expect(status).toBe(0);
  expect(stdout.split("Commands:")[1].match(/(?<=^ {2})\w+(?= {2})/gm)).toEqual(COMMANDS);
});

test.concurrent.each(COMMANDS)("the manual has every flag of %s", async (command) => {
  const { stdout } = await run(["help", command]);
  expect(stdout).toContain(`Usage: flipset ${command}`);
  const manual = page("reference/commands");
  const flags = stdout.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm) ?? [];
  expect(flags.filter((flag) => !new RegExp(`${flag}[ \`]`).test(manual))).toEqual([]);
});

test("a mistyped command gets a suggestion and exit 2", async () => {
  expect(await run(["explian"])).toMatchObject({ status: 2, stderr: expect.stringContaining("Did you mean explain?") });
});
