import { spawnSync } from "node:child_process";
import {
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { checkWritable, writeFileAtomically } from "../../src/io/write-file.js";
import { expectRefusal } from "../features/sklearn.js";

let folder: string;
let path: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "flipset-"));
  path = join(folder, "out");
  writeFileSync(path, "old", { mode: 0o600 });
});
afterEach(() => rmSync(folder, { recursive: true }));

test("a write that fails midway leaves the old file, and nothing else", async () => {
  function* failing() {
    yield Buffer.from("new");
    throw Object.assign(new Error("full"), { code: "ENOSPC" });
  }
  await expect(writeFileAtomically(path, failing())).rejects.toThrow(/out: there is no room/);
  expect([readFileSync(path, "utf8"), readdirSync(folder)]).toEqual(["old", ["out"]]);
});

test.skipIf(process.platform === "win32")("a link stays a link, and a private file stays private", async () => {
  const link = join(folder, "link");
  symlinkSync(path, link);
  await writeFileAtomically(link, [Buffer.from("ne"), Buffer.from("w")]);
  expect([readFileSync(path, "utf8"), lstatSync(link).isSymbolicLink()]).toEqual(["new", true]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test.skipIf(process.platform === "win32")("links that lead to no file yet stay, and the file is made", async () => {
  const [first, second] = [join(folder, "first"), join(folder, "second")];
  symlinkSync("second", first);
  symlinkSync("new", second);
  await writeFileAtomically(first, "made");
  expect(readFileSync(join(folder, "new"), "utf8")).toBe("made");
  expect([first, second].map((link) => lstatSync(link).isSymbolicLink())).toEqual([true, true]);
  symlinkSync("absent/new", join(folder, "lost"));
  await expectRefusal(checkWritable(join(folder, "lost")), "unwritable-file", /folder does not exist/);
});

test.each(["n".repeat(255), "é".repeat(125)])("a name as long as the system allows is written (%#)", async (name) => {
  const long = join(folder, name);
  writeFileSync(long, "old", { mode: 0o600 });
  const { mode } = statSync(long);
  await writeFileAtomically(long, "new");
  expect([readFileSync(long, "utf8"), statSync(long).mode, readdirSync(folder).length]).toEqual(["new", mode, 2]);
});

test("paths that cannot be written are refused with the reason", async () => {
  await expectRefusal(checkWritable(join(folder, "absent", "out")), "unwritable-file", /folder does not exist/);
  await expectRefusal(checkWritable(join(path, "out")), "unwritable-file", /not a folder/);
  await expectRefusal(writeFileAtomically(folder, "x"), "unwritable-file", /is a folder/);
  await expectRefusal(writeFileAtomically("", "x"), "unwritable-file", /empty/);
});

test.skipIf(process.platform === "win32")("a signal during a save leaves the old file, and nothing else", () => {
  const program = `
    import { writeFileAtomically } from ${JSON.stringify(new URL("../../dist/io/write-file.js", import.meta.url))};
    function* interrupted() {
      yield Buffer.from("new");
      process.kill(process.pid, "SIGTERM");
      for (let piece = 0; piece < 10000; piece++) yield Buffer.from("more");
    }
    await writeFileAtomically(process.argv[1], interrupted());`;
  const { signal } = spawnSync(process.execPath, ["--input-type=module", "-e", program, path]);
  expect([signal, readFileSync(path, "utf8"), readdirSync(folder)]).toEqual(["SIGTERM", "old", ["out"]]);
});
