import { InputError } from "../base/errors.js";
import { checkMemory, LIMITS, sizeText, tooLarge } from "./limits.js";
import { reasonOf } from "./read-file.js";

export interface JsonValue {
  readonly value: unknown;
  readonly line: number;
  readonly isInList: boolean;
}

const [LF, CR, SPACE, QUOTE, COMMA, BACKSLASH] = [...'\n\r ",\\'].map((character) => character.charCodeAt(0));
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [..."[]{}"].map((character) => character.charCodeAt(0));
/** Parsed JSON takes up to about this many times the room of its text. */
const GROWTH = 12;
const MAY_NEED_MENDING = /\d{16}|NaN|Infinity/;
const STRING_OR_ODD_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])|NaN|-?Infinity/g;

/** Keeps every digit of a long integer, which is likely an id, and accepts the NaN and Infinity that Python writes. */
function mendNumber(token: string): string {
  if (token === "NaN") return "null";
  return token.startsWith('"') || Number.isSafeInteger(Number(token)) ? token : `"${token}"`;
}

/** Finds where values start and end without parsing them, so that each can be parsed alone. */
export class JsonScanner {
  at = 0;
  line = 1;

  constructor(private readonly bytes: Buffer) {}

  /** The next byte that is neither space nor a comma between values. */
  peek(): number | undefined {
    while (this.bytes[this.at] <= SPACE || this.bytes[this.at] === COMMA) this.step();
    return this.bytes[this.at];
  }

  skipValue(): void {
    let depth = 0;
    do {
      const byte = this.step();
      if (byte === QUOTE) this.skipString();
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      else if (depth === 0)
        while (this.bytes[this.at] > SPACE && ![COMMA, CLOSE_LIST].includes(this.bytes[this.at])) this.at++;
    } while (depth > 0 && this.at < this.bytes.length);
  }

  private skipString(): void {
    const { bytes } = this;
    let at = this.at;
    while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
    this.at = at + 1;
  }

  private step(): number {
    const byte = this.bytes[this.at++];
    if (byte === LF || (byte === CR && this.bytes[this.at] !== LF)) this.line++;
    return byte;
  }
}

/** Whether the text is one list of rows, and not a list on each line. */
function isOneList(bytes: Buffer): boolean {
  const scanner = new JsonScanner(bytes);
  if (scanner.peek() !== OPEN_LIST) return false;
  const start = scanner.at++;
  if (scanner.peek() === OPEN_OBJECT) return true;
  scanner.at = start;
  scanner.skipValue();
  return scanner.peek() === undefined;
}

function parseValue(bytes: Buffer, place: string): unknown {
  if (bytes.length > LIMITS.jsonValueBytes) {
    throw tooLarge(
      `${place}:`,
      `one value is larger than ${sizeText(LIMITS.jsonValueBytes)}`,
      "Save the rows as JSON Lines.",
    );
  }
  if (bytes.length > 2 ** 20) checkMemory(place, GROWTH * bytes.length);
  const text = bytes.toString();
  try {
    return JSON.parse(MAY_NEED_MENDING.test(text) ? text.replace(STRING_OR_ODD_NUMBER, mendNumber) : text);
  } catch (error) {
    throw new InputError(
      "unreadable-file",
      `${place}: this is not valid JSON (${reasonOf(error)}). Mend it, or save it again.`,
    );
  }
}

/** The items of a JSON list, or the values of JSON Lines, one at a time. */
export function* splitJson(bytes: Buffer, name: string): Generator<JsonValue, undefined> {
  const scanner = new JsonScanner(bytes);
  const isInList = isOneList(bytes);
  const end = isInList ? CLOSE_LIST : undefined;
  if (isInList) {
    scanner.peek();
    scanner.at++;
  }
  while (scanner.peek() !== end) {
    const { at, line } = scanner;
    if (at >= bytes.length) {
      throw new InputError(
        "unreadable-file",
        `${name} is cut short at line ${line}: its list is never closed. Save it again.`,
      );
    }
    scanner.skipValue();
    yield { value: parseValue(bytes.subarray(at, scanner.at), `${name}, line ${line}`), line, isInList };
  }
  scanner.at++;
  if (scanner.peek() === undefined) return;
  throw new InputError(
    "unreadable-file",
    `${name}, line ${scanner.line}: more follows the list of rows. Make it one list.`,
  );
}
