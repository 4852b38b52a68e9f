import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { encodeNpy } from "../../src/io/npy.js";
import { seededRandom } from "../verify/random.js";

export const WORDS = "dull flat poor weak film plot cast scene good warm rich fine".split(" ");
export const REVIEW = "manages to transcend the sex drugs and show-tunes plot into something far richer";
export const NAMED_REVIEW = "An overstylized, puréed mélange of sex, psychology, drugs and philosophy.";
export const MARKUP = "<script>alert(1)</script> | [a](b) \u001b[31m";

interface Shape {
  train?: number;
  test?: number;
  seed?: number;
  matrices?: boolean;
  /** Puts the paper's film review last among the test rows, and its training row first. */
  example?: boolean;
}

/** Later words lean positive. */
export function writeSet(dataDir: string, set: string, shape: Shape = {}): void {
  const { train = 60, test = 12, seed = 1, matrices = false, example = false } = shape;
  const random = seededRandom(seed);
  mkdirSync(join(dataDir, set), { recursive: true });
  for (const [part, count] of Object.entries({ train, test })) {
    const rows = Array.from({ length: count }, (_, at) => {
      const words = Array.from({ length: 5 }, () => WORDS[Math.floor(random() * 10) + 2 * (at % 2)]);
      return { id: `${part}${at}`, text: words.join(" "), label: at % 2 };
    });
    if (example && part === "train") rows[0].text = `${NAMED_REVIEW} ${MARKUP}`;
    if (example && part === "test") rows[count - 1].text = `${REVIEW} ${MARKUP}`;
    writeFileSync(join(dataDir, set, `${part}.csv`), stringify(rows, { header: true }));
    if (!matrices) continue;
    const data = Float32Array.from(rows.flatMap(({ label }) => [0.5 * label + random(), random(), random()]));
    writeFileSync(join(dataDir, set, `${part}.npy`), Buffer.concat(encodeNpy(data, [count, 3])));
  }
}

export function writeWordVectors(path: string, scale = 1): void {
  writeFileSync(path, WORDS.map((word, at) => `${word} ${(scale * (at - 6)) / 2} ${at % 3}\n`).join(""));
}

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);

/** One field of a protocol buffer: a number, a text, or the bytes of a message. */
function field(tag: number, value: number | string | number[]): number[] {
  if (typeof value === "number") return [...varint(tag << 3), ...varint(value)];
  const bytes = typeof value === "string" ? [...Buffer.from(value)] : value;
  return [...varint((tag << 3) | 2), ...varint(bytes.length), ...bytes];
}

/** An ONNX encoder whose hidden state for a token is a row of a table. */
export function writeEncoder(folder: string, scale = 1): void {
  const tokens = ["[UNK]", ...WORDS];
  const weights = Float32Array.from(tokens.flatMap((_, at) => [scale * (at - 6), at % 3]));
  const [FLOAT, INT64] = [1, 7];
  const port = (name: string, type: number) => [...field(1, name), ...field(2, field(1, field(1, type)))];
  const table = [
    field(1, tokens.length),
    field(1, 2),
    field(2, FLOAT),
    field(8, "table"),
    field(9, [...new Uint8Array(weights.buffer)]),
  ];
  const graph = [
    field(1, [field(1, "table"), field(1, "input_ids"), field(2, "last_hidden_state"), field(4, "Gather")].flat()),
    field(2, "lookup"),
    field(5, table.flat()),
    field(11, port("input_ids", INT64)),
    field(12, port("last_hidden_state", FLOAT)),
  ];
  const vocab = Object.fromEntries(tokens.map((token, at) => [token, at]));
  const tokenizer = {
    ...{ added_tokens: [], normalizer: null, post_processor: null, decoder: null },
    pre_tokenizer: { type: "BertPreTokenizer" },
    model: { type: "WordPiece", unk_token: "[UNK]", continuing_subword_prefix: "##", vocab },
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, "model.onnx"),
    Buffer.from([field(1, 8), field(7, graph.flat()), field(8, field(2, 13))].flat()),
  );
  writeFileSync(join(folder, "tokenizer.json"), JSON.stringify(tokenizer));
}
