import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { access, constants, readlink, rename, stat, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, sep } from "node:path";
import { InputError } from "../base/errors.js";

const LONGEST_NAME_BYTES = 255;
const LONGEST_TEMPORARY_ENDING = `.${2 ** 32}`;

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
  const { target, existing } = await checkedTarget(path);
  // A device or a pipe has no old content to keep, and renaming over it would destroy it.
  if (existing && !existing.isFile()) return writeFile(path, data);
  const { default: writeAtomically } = await import("write-file-atomic");
  // The library names its temporary file by adding to the name, so a long name is reached by way of a shorter one.
  const shorter = withRoomFor(target, LONGEST_TEMPORARY_ENDING);
  try {
    await writeAtomically(shorter, "", {
      mode: existing?.mode,
      chown: existing && process.getuid && { uid: existing.uid, gid: existing.gid },
      // The library's own write takes one buffer of under 2 GiB, and overlooks a short write to a full disk.
      tmpfileCreated: (temporary) => writeFile(temporary, data),
    });
    if (shorter !== target) await rename(shorter, target);
  } catch (error) {
    throw explained(path, error);
  }
}

/** The path, or if its name would be too long with this ending, a shorter one beside it that is always the same. */
export function withRoomFor(path: string, ending: string): string {
  const name = basename(path);
  if (Buffer.byteLength(name + ending) <= LONGEST_NAME_BYTES) return path;
  const start = [...name].slice(0, 40).join("");
  return `${path.slice(0, -name.length)}${start}-${createHash("sha256").update(name).digest("hex").slice(0, 16)}`;
}

/** Where a chain of links ends, whether or not a file is there yet. */
async function endOfLinks(path: string): Promise<string> {
  const next = await readlink(path).catch(() => undefined);
  if (next === undefined) return path;
  // Not `join`, which would cancel ".." against a folder that is itself a link.
  return endOfLinks(isAbsolute(next) ? next : dirname(path) + sep + next);
}

async function checkedTarget(path: string): Promise<{ target: string; existing?: Stats }> {
  if (typeof path !== "string" || path === "" || path.includes("\0")) {
    throw new InputError("unwritable-file", "The path to write to is empty or not a text. Give a file name.");
  }
  try {
    const existing = await stat(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
      return undefined;
    });
    if (existing?.isDirectory() || path.endsWith("/")) throw Object.assign(new Error(), { code: "EISDIR" });
    if (existing) await access(path, constants.W_OK);
    if (existing && !existing.isFile()) return { target: path, existing };
    const target = await endOfLinks(path);
    await access(dirname(target), constants.W_OK);
    return { target, existing };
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
