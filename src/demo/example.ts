import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "../base/errors.js";
import { writeFileAtomically } from "../io/write-file.js";

const FILES = ["train.csv", "test.csv", "CREDIT.md"] as const;

/** The build derives these files, and puts them beside this module. */
export function examplePath(name: (typeof FILES)[number]): string {
  return fileURLToPath(new URL(`example/${name}`, import.meta.url));
}

/** Copies the example into a folder. Writes nothing if that would replace a different file of the same name. */
export async function saveExample(folder: string): Promise<void> {
  const copies = await Promise.all(
    FILES.map(async (name) => ({ path: join(folder, name), content: await readFile(examplePath(name)) })),
  );
  for (const { path, content } of copies) {
    const existing = await readFile(path).catch(() => undefined);
    if (existing && !existing.equals(content)) {
      throw new InputError("unwritable-file", `${path} exists, and is not the example's. Choose another folder.`);
    }
  }
  await mkdir(folder, { recursive: true }).catch((cause: NodeJS.ErrnoException) => {
    const message = `Cannot make the folder "${folder}" (${cause.code}). Choose another.`;
    throw new InputError("unwritable-file", message, { cause });
  });
  for (const { path, content } of copies) await writeFileAtomically(path, content);
}
