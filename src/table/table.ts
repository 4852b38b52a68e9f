/** One row, by column name. Cells are strings, numbers, bigints, booleans, dates, null or undefined. */
export type Row = Readonly<Record<string, unknown>>;

/** What a reader knows of a file beyond its rows. */
export interface TableSource {
  /** The file as the user named it, for messages. */
  readonly name: string;
  /** In file order. Without a header they are "1", "2" and so on. */
  readonly columns: readonly string[];
  readonly hasHeader: boolean;
  /** Where each row starts in the file, from 1. */
  readonly lines: ArrayLike<number>;
  /** How the file was read, with a count of whatever was skipped: short phrases for a person. */
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
  /** Set when the file as a whole shows which mark its numbers use. */
  readonly decimalMark?: "." | ",";
}

/** Any array of rows is a table. One read from a file also has a `source`, which is not enumerable. */
export interface Table extends ReadonlyArray<Row> {
  readonly source?: TableSource;
}

/** "train.csv, line 12", or "row 11" for rows given as values. */
export function placeOf(table: Table, row: number): string {
  return table.source ? `${table.source.name}, line ${table.source.lines[row]}` : `row ${row}`;
}
