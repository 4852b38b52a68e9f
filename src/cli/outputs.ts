import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../base/errors.js";
import { checkWritable } from "../io/write-file.js";

/** The same for two names of one file, through links too. */
function identityOf(path: string): string {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return resolve(path);
  }
}

/** Before any work: each output, given by its flag, can be written and is neither an input nor another output. */
export async function checkOutputs(
  outputs: Readonly<Record<string, string | undefined>>,
  inputs: readonly (string | undefined)[],
  workFiles: readonly string[] = [],
): Promise<void> {
  const taken = new Map<string, string>();
  for (const input of inputs) if (input !== undefined) taken.set(identityOf(input), `the input ${input}`);
  for (const [flag, path] of Object.entries(outputs)) {
    if (path === undefined) continue;
    if (path === "" || path === "-") throw new InputError("bad-option", `${flag} needs a file's name, not "${path}".`);
    const clash = taken.get(identityOf(path));
    if (clash) throw new InputError("unwritable-file", `${flag} ${path} would replace ${clash}. Choose another name.`);
    taken.set(identityOf(path), `the file that ${flag} writes`);
    await checkWritable(path);
  }
  for (const path of workFiles) {
    const clash = taken.get(identityOf(path));
    if (clash)
      throw new InputError("unwritable-file", `The work in progress would replace ${clash}. Choose another -o.`);
  }
}
