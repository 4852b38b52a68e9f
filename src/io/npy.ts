import { InputError } from "../base/errors.js";

export type NpyData =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** An array whose 64-bit integers have become float64, and whose float16 has become float32. */
export type NpyNumbers = Exclude<NpyData, BigInt64Array | BigUint64Array>;

export interface NpyArray {
  readonly shape: number[];
  /** In row order. A view of the given bytes where their type, order and alignment allow. */
  readonly data: NpyNumbers;
}

interface ArrayType {
  readonly BYTES_PER_ELEMENT: number;
  new (buffer: ArrayBufferLike, offset: number, length: number): NpyData;
}

const MAGIC = "\x93NUMPY";
const TYPES = new Map<string, ArrayType>([
  ["f4", Float32Array],
  ["f8", Float64Array],
  ["i1", Int8Array],
  ["i2", Int16Array],
  ["i4", Int32Array],
  ["i8", BigInt64Array],
  ["u1", Uint8Array],
  ["u2", Uint16Array],
  ["u4", Uint32Array],
  ["u8", BigUint64Array],
  ["b1", Uint8Array],
  ["f2", Uint16Array],
]);
const LONGEST_HEADER = 65_535;

export function isNpy(bytes: Uint8Array): boolean {
  return String.fromCharCode(...bytes.subarray(0, MAGIC.length)) === MAGIC;
}

/** The header, then a view of the data. Written one after the other, they are a .npy file. */
export function encodeNpy(data: NpyData, shape: readonly number[]): Uint8Array[] {
  const [type] = [...TYPES].find(([, Type]) => data instanceof Type) ?? [];
  const descr = `${data.BYTES_PER_ELEMENT === 1 ? "|" : "<"}${type}`;
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${sizes}), }`;
  // NumPy starts the data at a multiple of 64 bytes.
  const length = Math.ceil((fields.length + 11) / 64) * 64 - 10;
  const header = `${MAGIC}\x01\x00${String.fromCharCode(length & 255, length >> 8)}${fields.padEnd(length - 1)}\n`;
  return [
    Uint8Array.from(header, (character) => character.charCodeAt(0)),
    new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
  ];
}

function notReadable(name: string, reason: string): InputError {
  return new InputError("bad-matrix", `${name} ${reason}. Save it with numpy.save(path, array.astype("float32")).`);
}

/** The header's fields, and the bytes after it. */
export function splitNpy(bytes: Uint8Array, name: string) {
  if (!isNpy(bytes) || bytes.length < 12) throw notReadable(name, "is not a NumPy array");
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [start, length] = bytes[6] === 1 ? [10, view.getUint16(8, true)] : [12, view.getUint32(8, true)];
  const header = new TextDecoder().decode(bytes.subarray(start, start + Math.min(length, LONGEST_HEADER)));
  if (/['"]descr['"]:\s*\[/.test(header)) throw notReadable(name, "holds records with named fields, not plain numbers");
  const descr = /['"]descr['"]:\s*['"]([<>|=]?)([\w[\]]+)['"]/.exec(header);
  const order = /['"]fortran_order['"]:\s*(True|False)/.exec(header);
  const sizes = /['"]shape['"]:\s*\(([\dL, ]*)\)/.exec(header);
  if (!descr || !order || !sizes || start + length > bytes.length) throw notReadable(name, "has a damaged header");
  return {
    type: descr[2],
    isBigEndian: descr[1] === ">",
    isFortran: order[1] === "True",
    shape: (sizes[1].match(/\d+/g) ?? []).map(Number),
    body: bytes.subarray(start + length),
  };
}

function halfToFloat(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return exponent === 0 ? sign * fraction * 2 ** -24 : sign * (1024 + fraction) * 2 ** (exponent - 25);
}

function widen(data: NpyData, type: string): NpyNumbers {
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    return new Float64Array(data.length).map((_, at) => Number(data[at]));
  }
  if (type !== "f2") return data;
  const floats = Float32Array.from({ length: 2 ** 16 }, (_, bits) => halfToFloat(bits));
  return new Float32Array(data.length).map((_, at) => floats[data[at]]);
}

function toRowOrder(data: NpyNumbers, [rows, columns]: readonly number[]): NpyNumbers {
  const ordered = data.slice();
  // Bands of rows keep both the reads and the writes in cache.
  for (let band = 0; band < rows; band += 64) {
    const end = Math.min(band + 64, rows);
    for (let column = 0; column < columns; column++) {
      for (let row = band; row < end; row++) ordered[row * columns + column] = data[column * rows + row];
    }
  }
  return ordered;
}

/** Reads floats, integers and booleans, in either order and of either endianness. `name` is for messages. */
export function decodeNpy(bytes: Uint8Array, name: string): NpyArray {
  const { type, isBigEndian, isFortran, shape, body } = splitNpy(bytes, name);
  const Type = TYPES.get(type);
  if (type === "O") {
    throw notReadable(name, "holds pickled Python objects (for a sparse matrix, use scipy.sparse.save_npz)");
  }
  if (!Type) throw notReadable(name, `holds values of type "${type}", not integers or floats of up to 64 bits`);
  const width = Type.BYTES_PER_ELEMENT;
  const count = shape.reduce((product, size) => product * size, 1);
  if (count * width !== body.length) {
    const found = `its shape (${shape.join(", ")}) needs ${count * width} bytes of data, and it has ${body.length}`;
    throw notReadable(name, `is damaged or cut short: ${found}`);
  }
  if (isFortran && shape.length > 2) throw notReadable(name, `has ${shape.length} dimensions, not rows and columns`);
  const own = isBigEndian || body.byteOffset % width !== 0 ? new Uint8Array(body) : body;
  if (isBigEndian && width > 1) Buffer.from(own.buffer)[`swap${(8 * width) as 16 | 32 | 64}`]();
  const data = widen(new Type(own.buffer, own.byteOffset, count), type);
  return { shape, data: isFortran && shape.length === 2 && count > 0 ? toRowOrder(data, shape) : data };
}
