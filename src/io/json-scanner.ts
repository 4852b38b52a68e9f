/** The text of one value, and the line where it starts. */
interface JsonText {
  readonly bytes: Buffer;
  readonly line: number;
}

/** How a reader refuses a list. Without `badCommas`, commas may be missing or spare. */
interface ListFaults {
  neverClosed(line: number): Error;
  moreFollows(line: number): Error;
  badCommas?(line: number): Error;
}

const [LF, CR, SPACE, QUOTE, COMMA, BACKSLASH] = [...'\n\r ",\\'].map((character) => character.charCodeAt(0));
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [..."[]{}"].map((character) => character.charCodeAt(0));

/** Finds where values start and end without parsing them, so that each can be parsed alone. */
class JsonScanner {
  at = 0;
  line = 1;

  constructor(private readonly bytes: Buffer) {}

  /** The next byte that is neither space nor a comma between values. */
  peek(): number | undefined {
    while (this.bytes[this.at] <= SPACE || this.bytes[this.at] === COMMA) this.step();
    return this.bytes[this.at];
  }

  takeValue(): JsonText {
    const { at: start, line } = this;
    let depth = 0;
    do {
      const byte = this.step();
      if (byte === QUOTE) this.skipString();
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      else if (depth === 0)
        while (this.bytes[this.at] > SPACE && ![COMMA, CLOSE_LIST].includes(this.bytes[this.at])) this.at++;
    } while (depth > 0 && this.at < this.bytes.length);
    return { bytes: this.bytes.subarray(start, this.at), line };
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
export function isOneList(bytes: Buffer): boolean {
  const scanner = new JsonScanner(bytes);
  if (scanner.peek() !== OPEN_LIST) return false;
  const start = scanner.at++;
  if (scanner.peek() === OPEN_OBJECT) return true;
  scanner.at = start;
  scanner.takeValue();
  return scanner.peek() === undefined;
}

/** Values that follow one another, as in JSON Lines. */
export function* jsonValues(bytes: Buffer): Generator<JsonText> {
  const scanner = new JsonScanner(bytes);
  while (scanner.peek() !== undefined) yield scanner.takeValue();
}

/** The items of a list, one at a time, so that V8's longest string is no limit. */
export function* listItems(bytes: Buffer, faults: ListFaults): Generator<JsonText> {
  const scanner = new JsonScanner(bytes);
  const passMark = (mark: string) => {
    const from = scanner.at;
    const next = scanner.peek();
    const expected = next === CLOSE_LIST || next === undefined ? "" : mark;
    if (faults.badCommas && bytes.toString("latin1", from, scanner.at).replace(/[ \t\r\n]+/g, "") !== expected) {
      throw faults.badCommas(scanner.line);
    }
    return next;
  };
  passMark("");
  scanner.at++;
  for (let mark = ""; passMark(mark) !== CLOSE_LIST; mark = ",") {
    if (scanner.at >= bytes.length) throw faults.neverClosed(scanner.line);
    yield scanner.takeValue();
  }
  scanner.at++;
  if (passMark("") !== undefined) throw faults.moreFollows(scanner.line);
}
