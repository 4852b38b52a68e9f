import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fit } from "../../src/api/fit.js";
import { readMatrixFile } from "../../src/cli/files.js";
import { encodeNpy } from "../../src/io/npy.js";
import { temporaryFolder } from "./run.js";

const path = join(temporaryFolder(), "features.npy");

test("a matrix read from a file is not copied again", async () => {
  writeFileSync(path, Buffer.concat(encodeNpy(Float32Array.of(-1, 1), [2, 1])));
  const matrix = await readMatrixFile(path);
  const model = await fit([{ label: 0 }, { label: 1 }], { matrix });
  expect(model.problem.features.data).toBe(matrix?.data);
});
