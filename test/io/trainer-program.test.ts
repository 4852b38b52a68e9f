import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { shellWord } from "../../src/base/wording.js";
import { TrainerProgram } from "../../src/io/trainer-program.js";
import { temporaryFolder } from "../cli/run.js";

const folder = temporaryFolder();
const script = join(folder, "counting.cjs");
// Scores a case by the number of rows that its model was trained on, and does what a case's text says.
writeFileSync(
  script,
  `const sizes = {};
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const request = JSON.parse(line);
    require("node:fs").appendFileSync(process.argv[2], request.do + " ");
    if (request.do === "train") sizes[request.name] = request.rows.length;
    const text = request.cases?.[0].text;
    if (text === "crash") process.exit(3);
    console.log(JSON.stringify(request.cases ? { scores: [sizes[request.name]] } : {}) + (text === "chat" ? "\\nhello" : ""));
  });`,
);

async function started(name: string) {
  const log = join(folder, name);
  const program = new TrainerProgram([process.execPath, script, log].map(shellWord).join(" "));
  onTestFinished(() => program.close());
  const rows = [0, 1, 2].map((row) => ({ row, id: String(row), text: "" }));
  const model = await program.trainer({ rows, labels: ["a", "b", "a"], classes: ["a", "b"], seed: 0, name: "first" });
  const predict = async (text: string) => model.predict([{ id: "query", text }]);
  return { program, predict, steps: () => readFileSync(log, "utf8").trim() };
}

test("a program that has ended starts afresh, with its rows and the model that is asked for", async () => {
  const { predict, steps } = await started("crash");
  await expect(predict("crash")).rejects.toThrow('exited with status 3 before it replied to "predict"');
  expect(await predict("")).toEqual({ scores: [3] });
  expect(await predict("")).toEqual({ scores: [3] });
  expect(steps()).toBe("load train predict load train predict predict");
});

test("stray output after a reply is reported before the program starts again", async () => {
  const { predict } = await started("chat");
  await predict("chat");
  await expect(predict("")).rejects.toThrow('printed "hello"');
  expect(await predict("")).toEqual({ scores: [3] });
});

test("a program that was closed stays closed", async () => {
  const { program, predict, steps } = await started("closed");
  await program.close();
  await expect(predict("")).rejects.toThrow("was stopped");
  expect(steps()).toBe("load train");
});
