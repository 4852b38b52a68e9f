const OPENING = '<script type="application/json" id="flipset-records">';
const CLOSING = "</script>";

/** JSON that is also a Python string literal, with nothing in it that a browser or a terminal would act on. */
export function inertJson(value: unknown): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[<\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, escaped);
}

/** A data block that no browser runs. With every "<" escaped, no text in a record can close it. */
export function embedRecords(records: readonly unknown[]): string {
  return `${OPENING}[\n${records.map(inertJson).join(",\n")}\n]${CLOSING}`;
}

/** The JSON of each block of records in a page, as views of its bytes. A report has exactly one. */
export function embeddedBlocks(page: Buffer): Buffer[] {
  const blocks: Buffer[] = [];
  for (let at = page.indexOf(OPENING); at >= 0; at = page.indexOf(OPENING, at + 1)) {
    const end = page.indexOf(CLOSING, at);
    blocks.push(page.subarray(at + OPENING.length, end < 0 ? undefined : end));
  }
  return blocks;
}
