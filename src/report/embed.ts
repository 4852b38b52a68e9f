const OPENING = '<script type="application/json" id="flipset-records">';
const CLOSING = "</script>";

/** A data block that no browser runs. With every "<" escaped, no text in a record can close it. */
export function embedRecords(records: readonly unknown[]): string {
  const lines = records.map((record) => JSON.stringify(record).replaceAll("<", "\\u003c"));
  return `${OPENING}[\n${lines.join(",\n")}\n]${CLOSING}`;
}

/** The JSON of each block of records in a page. A report has exactly one. */
export function embeddedBlocks(page: string): string[] {
  const blocks = page.split(OPENING).slice(1);
  return blocks.map((rest) => rest.split(CLOSING, 1)[0]);
}
