import { existsSync, lstatSync, renameSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { InputError } from "#src/base/errors.js";
import { writeFileAtomically } from "#src/io/write-file.js";

export const PARTS = ["train", "test"] as const;
export type SetFiles = Readonly<Record<(typeof PARTS)[number], string>>;

const FILES = PARTS.map((part) => `${part}.csv`);

export function isPresent(folder: string): boolean {
  return FILES.every((file) => existsSync(join(folder, file)));
}

/** Half of a user's set beside half of ours would be neither. A broken link is the user's too. */
function checkVacant(folder: string): void {
  const taken = FILES.map((file) => join(folder, file)).find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken === undefined) return;
  throw new InputError(
    "unwritable-file",
    `${taken} exists, and a download never replaces a file. Move it away, or supply both ${FILES.join(" and ")}.`,
  );
}

function explained(error: unknown, folder: string): unknown {
  const { code } = error as NodeJS.ErrnoException;
  if (error instanceof InputError || typeof code !== "string") return error;
  const message = `Cannot save in ${folder} (${code}). Choose a folder that can be written to and has room.`;
  return new InputError("unwritable-file", message, { cause: error });
}

/** Refuses a folder that cannot take a set, before anything is fetched. */
export async function prepareFolder(folder: string): Promise<void> {
  try {
    checkVacant(folder);
    await mkdir(dirname(folder), { recursive: true });
  } catch (error) {
    throw explained(error, folder);
  }
}

/** Synchronous, so that no signal handler runs between the two files. */
function moveFiles(from: string, folder: string): void {
  checkVacant(folder);
  const [first, second] = FILES;
  renameSync(join(from, first), join(folder, first));
  try {
    renameSync(join(from, second), join(folder, second));
  } catch (error) {
    rmSync(join(folder, first));
    throw error;
  }
}

/** The files take their names only once both are whole. */
export async function saveSet(folder: string, files: SetFiles): Promise<void> {
  const exists = existsSync(folder);
  let scratch: string | undefined;
  try {
    scratch = await mkdtemp(join(exists ? folder : dirname(folder), ".flipset-"));
    // A temporary folder is private, so the set gets an ordinary one inside it.
    const unfinished = join(scratch, basename(folder));
    await mkdir(unfinished);
    for (const part of PARTS) await writeFileAtomically(join(unfinished, `${part}.csv`), files[part]);
    if (exists) moveFiles(unfinished, folder);
    else renameSync(unfinished, folder);
  } catch (error) {
    throw explained(error, folder);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}
