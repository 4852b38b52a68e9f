import { access, constants, realpath, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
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
  await checkedTarget(path);
}

/** Replaces the file only once the new one is whole and on the disk. A link is followed, and permissions are kept. */
export async function writeFileAtomically(
  path: string,
  data: string | Uint8Array | Iterable<Uint8Array>,
): Promise<void> {
  // A device or a pipe has no old content to keep, and renaming over it would destroy it.
  if ((await checkedTarget(path)) === "stream") return writeFile(path, data);
  const { default: writeAtomically } = await import("write-file-atomic");
  // The library's own write takes one buffer of under 2 GiB, and overlooks a short write to a full disk.
  await writeAtomically(path, "", { tmpfileCreated: (temporary) => writeFile(temporary, data) }).catch((error) => {
    throw explained(path, error);
  });
}

async function checkedTarget(path: string): Promise<"file" | "stream"> {
  if (typeof path !== "string" || path === "" || path.includes("\0")) {
    throw new InputError("unwritable-file", "The path to write to is empty or not a text. Give a file name.");
  }
  try {
    const existing = await stat(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if (existing?.isDirectory() || path.endsWith("/")) throw Object.assign(new Error(), { code: "EISDIR" });
    if (existing) await access(path, constants.W_OK);
    if (existing && !existing.isFile()) return "stream";
    await access(dirname(existing ? await realpath(path) : path), constants.W_OK);
    return "file";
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
