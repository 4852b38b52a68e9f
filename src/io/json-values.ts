import { Tokenizer, TokenParser, TokenType } from "@streamparser/json";
import { checkMemory } from "./limits.js";
import { CHUNK_BYTES } from "./read-file.js";

export type JsonKey = string | number;

/** A whole value at any depth, and where the text has it. */
export interface JsonValue {
  readonly value: unknown;
  /** The keys that lead to it. The first is the position of its outermost value, since JSON Lines has many. */
  readonly path: readonly JsonKey[];
  /** Offsets in bytes. In an object, `memberStart` is that of the value's key. */
  readonly start: number;
  readonly end: number;
  readonly memberStart: number;
  /** Takes the value out of the list that it is in, so that a long list is never held whole. */
  release(): void;
}

/** The text is not JSON at this offset. */
export class JsonError extends Error {
  constructor(
    reason: string,
    readonly offset: number,
  ) {
    super(reason);
  }
}

type Token = Parameters<TokenParser["write"]>[0] & { offset: number };

const { LEFT_BRACE, LEFT_BRACKET, RIGHT_BRACE, RIGHT_BRACKET, COLON, COMMA, NUMBER } = TokenType;
const [LF, CR, SPACE, MINUS] = Buffer.from("\n\r -");
/** Python writes these, though JSON has no such numbers. */
const PYTHON_WORDS = ["NaN", "Infinity"];
/** The character that the tokenizer did not expect and its offset, or the token that the parser did not. */
const UNEXPECTED = /^Unexpected \w* ?\(?(".{0,60}?"|[^)]{1,60})(?: at chunk .*absolute position "(\d+)|.*\) in state)/s;

/** The offset of the next byte that is not white space, in either direction. */
export function skipSpace(bytes: Buffer, from: number, step = 1): number {
  let at = from;
  while (bytes[at] <= SPACE) at += step;
  return at;
}

/** Gives the line of an offset, from 1. Ask in ascending order. */
export function lineCounter(bytes: Buffer): (offset: number) => number {
  const lineEnd = bytes.includes(LF) ? LF : CR;
  let [line, next] = [1, bytes.indexOf(lineEnd)];
  return (offset) => {
    for (; next >= 0 && next < offset; line++) next = bytes.indexOf(lineEnd, next + 1);
    return line;
  };
}

class ExactTokenizer extends Tokenizer {
  constructor() {
    super({ stringBufferSize: 2 ** 16 });
    // The library's own decoder drops a U+FEFF from inside a string.
    const { bufferedString } = this as unknown as { bufferedString: object };
    Object.assign(bufferedString, { decoder: new TextDecoder("utf-8", { ignoreBOM: true }) });
  }

  /** An integer too long for a float is likely an id, so it keeps its digits, as a string. */
  protected override parseNumber(text: string): number {
    const value = Number(text);
    return (text.length > 15 && !Number.isSafeInteger(value) && /^-?\d+$/.test(text) ? text : value) as number;
  }
}

/** Parses JSON or JSON Lines in UTF-8, and reports each value down to `depth` keys, inner ones first. */
export function parseJson(bytes: Buffer, name: string, depth: number, onValue: (found: JsonValue) => void): void {
  const [tokenizer, parser] = [new ExactTokenizer(), new TokenParser({ separator: "" })];
  const [starts, memberStarts]: number[][] = [[], []];
  let [outermost, level, end] = [0, 0, 0];
  let last: Token | undefined;

  parser.onValue = ({ value, key, parent, stack }) => {
    if (level < depth) {
      const path = [outermost, ...stack.slice(1).map((outer) => outer.key), ...(level > 0 ? [key] : [])] as JsonKey[];
      const start = starts[level];
      const memberStart = level > 0 ? skipSpace(bytes, memberStarts[level]) : start;
      onValue({ value, path, start, end, memberStart, release: () => (parent as unknown[]).pop() });
    }
    if (level === 0) outermost++;
  };
  // Tokens come with no length, so each waits for the next, where it ends.
  const passOn = (nextOffset: number) => {
    if (!last || (last.token === COMMA && level === 0)) return;
    const { token, offset } = last;
    end = skipSpace(bytes, nextOffset - 1, -1) + 1;
    if (token === RIGHT_BRACE || token === RIGHT_BRACKET) level--;
    else starts[level] = offset;
    const opens = token === LEFT_BRACE || token === LEFT_BRACKET;
    if (opens) level++;
    if (opens || token === COMMA) memberStarts[level] = offset + 1;
    const word = token === NUMBER && last.value === 0 ? bytes.toString("latin1", offset, end) : "";
    parser.write(/[NI]/.test(word) ? ({ token, value: word === "NaN" ? null : word } as Token) : last);
  };
  tokenizer.onToken = (token) => {
    passOn(token.offset);
    last = token;
  };

  /** Whether a value may start here, which it cannot inside a string. */
  const startsValue = (at: number) =>
    last !== undefined &&
    [COLON, COMMA, LEFT_BRACKET].includes(last.token) &&
    skipSpace(bytes, last.offset + 1) === at - Number(bytes[at - 1] === MINUS);

  try {
    const wordsAt = PYTHON_WORDS.map((word) => bytes.indexOf(word));
    for (let at = 0; at < bytes.length; ) {
      const stop = Math.min(at + CHUNK_BYTES, bytes.length, ...wordsAt.filter((next) => next >= 0));
      tokenizer.write(bytes.subarray(at, stop));
      at = stop;
      const which = wordsAt.indexOf(at);
      if (which < 0) checkMemory(name);
      else {
        // A zero, padded to the same length, stands in for the word.
        const word = PYTHON_WORDS[which];
        tokenizer.write(startsValue(at) ? "0".padEnd(word.length) : word);
        at += word.length;
        wordsAt[which] = bytes.indexOf(word, at);
      }
    }
    tokenizer.end();
    passOn(bytes.length);
    parser.end();
  } catch (error) {
    // The library says what is wrong, and where, only in its message.
    const { message } = error as Error;
    if (/^\w+ ended in /.test(message)) throw new JsonError("it is cut short", skipSpace(bytes, bytes.length - 1, -1));
    const [, found, position] = UNEXPECTED.exec(message) ?? [];
    if (found === undefined) throw error;
    throw new JsonError(`it has an unexpected ${found.replace(/[\r\n]/, "\\n")}`, Number(position ?? last?.offset));
  }
}
