import { access, constants, open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InputError } from "../base/errors.js";

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "its folder does not exist. Create the folder, or choose another path",
  ENOTDIR: "part of the path is not a folder. Choose another path",
  EISDIR: "it is a folder. Give a file name",
  EACCES: "permission is denied. Choose another path",
  EPERM: "permission is denied. Choose another path",
  EROFS: "the disk is read-only. Choose another path",
  ELOOP: "its links go round in a circle. Choose another path",
  ENAMETOOLONG: "the name is too long. Choose a shorter one",
};

/** Refuses a path that cannot be written, so that long work is not done for nothing. */
export async function checkWritable(path: string): Promise<void> {
  await findTarget(path);
}

/** Replaces the file only once the new one is whole and on the disk. */
export async function writeFileAtomically(
  path: string,
  data: string | Uint8Array | Iterable<Uint8Array>,
): Promise<void> {
  const target = await findTarget(path);
  // A device or a pipe has no old content to keep, and renaming over it would destroy it.
  if (target.isStream) return writeFile(path, data);
  const temporary = join(dirname(target.path), `.flipset-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);
  try {
    const file = await open(temporary, "wx", target.mode);
    try {
      await writeFile(file, data);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, target.path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw explained(path, error);
  }
}

async function findTarget(path: string): Promise<{ path: string; mode?: number; isStream?: boolean }> {
  if (typeof path !== "string" || path === "" || path.includes("\0")) {
    throw new InputError("unwritable-file", "The path to write to is empty or not a text. Give a file name.");
  }
  try {
    const existing = await stat(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if (existing?.isDirectory() || path.endsWith("/")) throw Object.assign(new Error(), { code: "EISDIR" });
    if (existing) await access(path, constants.W_OK);
    if (existing && !existing.isFile()) return { path, isStream: true };
    const resolved = existing ? await realpath(path) : path;
    await access(dirname(resolved), constants.W_OK);
    // A file that its owner made private stays private.
    return { path: resolved, mode: existing ? existing.mode & 0o777 : undefined };
  } catch (error) {
    throw explained(path, error);
  }
}

function explained(path: string, error: unknown): unknown {
  const code = (error as NodeJS.ErrnoException).code ?? "";
  if (code === "ENOSPC" || code === "EDQUOT" || code === "EFBIG") {
    const message = `Cannot write ${path}: there is no room for it. Any earlier file is unchanged.`;
    return Object.assign(new Error(message, { cause: error }), { code });
  }
  if (!Object.hasOwn(REASONS, code)) return error;
  return new InputError("unwritable-file", `Cannot write ${path}: ${REASONS[code]}.`, { cause: error });
}
