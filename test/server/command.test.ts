import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { saveModel } from "../../dist/io/model-file.js";
import { startServer } from "../../dist/server/server.js";
import { run, temporaryFolder } from "../cli/run.js";
import { serve, textModel } from "./fixture.js";

const { model } = await textModel();
const modelPath = join(temporaryFolder(), "model.flipset");
await saveModel(model, modelPath);

test("a port in use is refused by name, unless there is another to try", async () => {
  const first = await serve(model);
  onTestFinished(first.close);
  const refused = await run(["serve", modelPath, "--port", String(first.port)]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining(`Port ${first.port} is in use`) });

  const second = await startServer(model, undefined, { ports: [first.port, 0] });
  onTestFinished(second.close);
  expect(second.port).not.toBe(first.port);
  expect((await fetch(second.url)).status).toBe(200);
});

test.each([
  [["--port", "70000"], "65535"],
  [["--matrix", "test.npy"], "--matrix describes a test file"],
])("serve %j is bad usage", async (flags, words) => {
  expect(await run(["serve", modelPath, ...flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(words),
  });
});
