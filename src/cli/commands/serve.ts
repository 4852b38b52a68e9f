import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { InputError } from "../../base/errors.js";
import type { TrainerProgram } from "../../io/trainer-program.js";
import { judgeOf } from "../../judge/choose.js";
import type { Model } from "../../model/model.js";
import type { Queries } from "../../model/queries.js";
import { planSearch } from "../../query/plan.js";
import { withThreshold } from "../../query/threshold.js";
import { DEFAULT_PORT } from "../../server/port.js";
import type { SessionOptions } from "../../server/session.js";
import { openModel, predicted, readTestFile } from "../files.js";
import { addExamples, addModelFlags, addTableFlags, type ModelFlags, type TableFlags, toFlag } from "../flags.js";
import { addJudgeFlags, copiesFlag, type JudgeFlags, underJudge, withProgram } from "../judge.js";
import { addNamesFlag, type NameFlags, namedFacts } from "../names.js";
import { stoppable } from "../signals.js";
import { notice, print, warn } from "../terminal.js";

interface ServeFlags
  extends NameFlags,
    ModelFlags,
    TableFlags,
    JudgeFlags,
    Pick<SessionOptions, "retrainings" | "controls"> {
  port?: number;
  to?: number;
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("Give a port from 1 to 65535, or 0 for any free one.");
}

export async function serveUntilInterrupted(
  model: Model,
  queries: Queries | undefined,
  { port, ...options }: { port?: number } & SessionOptions,
): Promise<void> {
  const { startServer } = await import("../../server/server.js");
  const server = await startServer(model, queries, { ports: port === undefined ? undefined : [port], ...options });
  warn(server.warnings);
  await stoppable(["SIGINT", "SIGTERM"], async ({ signal }) => {
    print(`The review page is at ${server.url}`);
    notice(
      "Keep that address to yourself: its token opens the training rows to any user of this computer. Press Ctrl-C to stop.",
    );
    await once(signal, "abort");
    await server.close();
  });
}

async function serve(modelPath: string, test: string | undefined, flags: ServeFlags, program?: TrainerProgram) {
  const stray = (["matrix", "delimiter", "encoding", "sheet", "header", "index"] as const).find(
    (name) => name in flags,
  );
  if (test === undefined && stray) {
    throw new InputError("bad-option", `--${stray} describes a test file. Name one: flipset serve MODEL TEST.`);
  }
  const model = withThreshold(underJudge(await openModel(modelPath, flags), flags, program), flags);
  const { retrainings, controls, rebuildFeatures } = flags;
  planSearch(model, { retrainings, controls, rebuildFeatures });
  const { names } = namedFacts(model, flags);
  const budget = judgeOf(model).costly && { retrainings, controls };
  const queries = test === undefined ? undefined : await predicted(model, await readTestFile(model, test, flags));
  await serveUntilInterrupted(model, queries, { port: flags.port, modelPath, names, ...budget });
}

export function register(program: Command): void {
  const command = program
    .command("serve")
    .description("Open the review page and its JSON API, on this computer only.")
    .argument("<model>", "a model file made by flipset fit")
    .argument("[test]", "a table of cases whose predictions to browse")
    .option("--port <n>", `the port, or 0 for any free one (default: ${DEFAULT_PORT})`, parsePort)
    .addOption(toFlag())
    .action((modelPath, test, flags) => withProgram(flags, (program) => serve(modelPath, test, flags, program)));
  addNamesFlag(command);
  addModelFlags(addTableFlags(addJudgeFlags(command, "5").addOption(copiesFlag())));
  addExamples(command, ["flipset serve model.flipset test.csv", "flipset serve model.flipset --port 8080"]);
}
