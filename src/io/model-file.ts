import { createHash } from "node:crypto";
import { InputError } from "../base/errors.js";
import { typeName } from "../base/hash.js";
import { badOption, checkOptions, option, type Rules } from "../base/options.js";
import { isRow } from "../base/wording.js";
import * as z from "../base/zod.js";
import { type Embedder, isEmbedderRecipe, type Recipe } from "../features/recipe.js";
import { type Arrays, arrayEntries, type Manifest, NEWEST_FORMAT, withHashes } from "../model/manifest.js";
import { checkModel, Model } from "../model/model.js";
import { reopenEmbedder, SOURCE_OPTION } from "./encoders/load.js";
import { checkArrays, checkManifest, Damage } from "./model-file-checks.js";
import { decodeNpy, encodeNpy } from "./npy.js";
import { readWholeFile } from "./read-file.js";
import { writeFileAtomically } from "./write-file.js";
import { byteLengthOf, listZip, MOST_ZIP_BYTES, ZipError, type ZippedFile, zipChunks } from "./zip.js";

/** Where the word vectors or the encoder are now, if they have moved since the model was fitted. */
export interface LoadModelOptions {
  vectors?: string;
  encoder?: string;
}

const LOAD_RULES: Rules<LoadModelOptions> = {
  vectors: z.string().describe("a file's path"),
  encoder: z.string().describe("an encoder's name or folder"),
};

type Zip = ReadonlyMap<string, ZippedFile>;

const MANIFEST = "manifest.json";
const ROOM_FOR_HEADERS = 1 << 16;

const TYPES: Record<keyof Arrays, readonly string[]> = {
  data: ["float32", "float64"],
  indices: ["int32"],
  indptr: ["int32"],
  labels: ["uint8", "int32", "float64"],
  weights: ["float64"],
  ids: ["uint8"],
  id_lengths: ["int32"],
  cells: ["uint8"],
  cell_lengths: ["int32"],
  cell_types: ["uint8"],
  coefficients: ["float64"],
  deployed_coefficients: ["float64"],
  probe: ["float64"],
  original: ["uint8"],
};

/** Writes one file that holds the training rows, the features and the coefficients. */
export async function saveModel(model: Model, path: string): Promise<void> {
  await writeFileAtomically(path, chunksOf(model));
}

/** Reads a file that `saveModel` wrote. A damaged one, or one of a newer format, is refused. */
export async function loadModel(path: string, options: LoadModelOptions = {}): Promise<Model> {
  checkOptions("loadModel", options, LOAD_RULES);
  return modelFromBytes(await readWholeFile(path, MOST_ZIP_BYTES), path, options);
}

export function modelToBytes(model: Model): Buffer {
  return Buffer.concat(chunksOf(model));
}

/** The model keeps views of `bytes`, which must not change afterwards. */
export async function modelFromBytes(bytes: Uint8Array, name: string, options: LoadModelOptions = {}): Promise<Model> {
  try {
    const { manifest, arrays } = await readContent(await openZip(bytes), name);
    return Model.of(manifest, arrays, embedderFor(manifest.recipe, name, options));
  } catch (error) {
    if (!(error instanceof Damage || error instanceof ZipError)) throw error;
    const wayOut = "Check the path, or copy or fit the model again.";
    throw new InputError("damaged-model", `${name} is damaged, or is not a flipset model: ${error.message}. ${wayOut}`);
  }
}

function chunksOf(model: Model, withOriginal = true): Uint8Array[] {
  checkModel(model);
  const { manifest } = model;
  const arrays = withOriginal ? model.arrays : { ...model.arrays, original: undefined };
  const { format, hash, checksum, ...rest } = manifest;
  const shapes = shapesOf(manifest, arrays);
  const entries = [
    { name: MANIFEST, chunks: [Buffer.from(JSON.stringify({ format, hash, checksum, ...rest }))] },
    ...arrayEntries(arrays).map(([name, data]) => ({
      name: `${name}.npy`,
      chunks: encodeNpy(data, shapes[name as keyof Arrays]),
    })),
  ];
  const size = byteLengthOf(entries.flatMap((entry) => entry.chunks));
  if (size > MOST_ZIP_BYTES - ROOM_FOR_HEADERS) {
    if (arrays.original) return chunksOf(model, false);
    throw new InputError(
      "too-large",
      `The model has ${size} bytes, and a model file holds 4 GiB. Use fewer rows or features.`,
    );
  }
  return zipChunks(entries);
}

function shapesOf({ shape, columns, classes }: Manifest, arrays: Arrays): Record<keyof Arrays, readonly number[]> {
  const [rows, features] = shape;
  const coefficients = classes.length > 2 ? [classes.length, features + 1] : [features + 1];
  return {
    data: arrays.indptr ? [arrays.data.length] : shape,
    indices: [arrays.data.length],
    indptr: [rows + 1],
    labels: [rows],
    weights: [rows],
    ids: [arrays.ids.length],
    id_lengths: [rows],
    cells: [arrays.cells.length],
    cell_lengths: [columns.length, rows],
    cell_types: [columns.length, rows],
    coefficients,
    deployed_coefficients: coefficients,
    probe: [arrays.probe?.length ?? 0],
    original: [arrays.original?.length ?? 0],
  };
}

async function openZip(bytes: Uint8Array): Promise<Zip> {
  const files = await listZip(bytes);
  const zip = new Map(files.map((file) => [file.name, file]));
  if (zip.size < files.length) throw new Damage("two of its entries have one name");
  if (files.reduce((sum, { size }) => sum + size, 0) > MOST_ZIP_BYTES) throw new Damage("it would unpack to over 4 GB");
  return zip;
}

async function readContent(zip: Zip, name: string): Promise<Pick<Model, "manifest" | "arrays">> {
  const manifest = checkManifest(await readManifest(zip, name));
  const arrays = await readArrays(zip, manifest);
  checkArrays(manifest, arrays);
  const hashes = await withHashes(manifest, arrays, sha256);
  if (hashes.hash !== manifest.hash) throw new Damage("its rows, features or settings do not match its hash");
  if (hashes.checksum !== manifest.checksum) throw new Damage("its coefficients or summary do not match its checksum");
  return { manifest, arrays };
}

// Web Crypto would copy every block first, which takes longer than hashing it.
async function sha256(bytes: Uint8Array): Promise<string> {
  return createHash("sha256").update(bytes).digest("hex");
}

async function entryOf(zip: Zip, entry: string): Promise<Uint8Array> {
  const content = await zip.get(entry)?.read();
  if (!content) throw new Damage(`it has no ${entry}`);
  return new Uint8Array(content.buffer, content.byteOffset, content.length);
}

async function readManifest(zip: Zip, name: string): Promise<object> {
  const bytes = await entryOf(zip, MANIFEST);
  const json: unknown = orDamage("its manifest is not JSON", () => JSON.parse(new TextDecoder().decode(bytes)));
  if (!isRow(json)) throw new Damage("its manifest is not an object");
  if (typeof json.format === "number" && json.format > NEWEST_FORMAT) {
    throw new InputError(
      "newer-format",
      `${name} has model format ${json.format}, which is newer than the ${NEWEST_FORMAT} that this flipset reads. Upgrade flipset.`,
    );
  }
  // Formats 2 and 3 have room for other kinds of model, and none may be taken for one of these.
  const { trainer, softmax, regression } = isRow(json.settings) ? json.settings : { trainer: true, regression: true };
  if ((json.format === 2 && !trainer && !softmax) || (json.format === 3 && !regression)) {
    throw new InputError(
      "newer-format",
      `${name} holds a kind of model that this flipset does not know. Upgrade flipset.`,
    );
  }
  return json;
}

async function readArrays(zip: Zip, manifest: Manifest): Promise<Arrays> {
  const isSparse = zip.has("indptr.npy");
  const absent = [
    manifest.settings.trainer ? "coefficients" : "probe",
    ...(isSparse ? [] : ["indices", "indptr"]),
    ...["deployed_coefficients", "original"].filter((name) => !zip.has(`${name}.npy`)),
  ];
  const names = (Object.keys(TYPES) as (keyof Arrays)[]).filter((name) => !absent.includes(name));
  const entries = await Promise.all(names.map((name) => entryOf(zip, `${name}.npy`)));
  const decoded = names.map((name, at) => ({
    name,
    ...orDamage(`${name}.npy is not an array`, () => decodeNpy(entries[at], name)),
  }));
  const arrays = Object.fromEntries(decoded.map(({ name, data }) => [name, data])) as Arrays;
  const shapes = shapesOf(manifest, arrays);
  for (const { name, shape, data } of decoded) {
    if (!TYPES[name].includes(typeName(data)) || String(shape) !== String(shapes[name])) {
      throw new Damage(`${name}.npy has the wrong type or shape`);
    }
  }
  return arrays;
}

function orDamage<T>(fault: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Damage(fault, { cause: error });
  }
}

function embedderFor(recipe: Recipe, name: string, options: LoadModelOptions): Embedder | undefined {
  const own = isEmbedderRecipe(recipe) ? SOURCE_OPTION[recipe.kind] : undefined;
  const stray = Object.values(SOURCE_OPTION).find((other) => other !== own && options[other] !== undefined);
  if (stray) {
    throw badOption(`${option(stray)} has no use with ${name}, whose features are "${recipe.kind}". Leave it out.`);
  }
  return isEmbedderRecipe(recipe) ? reopenEmbedder(recipe, options.vectors ?? options.encoder) : undefined;
}
