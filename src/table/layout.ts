/** Each option overrides what would be detected. */
export interface ReadOptions {
  /** The mark between cells, or its name, such as "tab". */
  delimiter?: string;
  /** Such as "windows-1251". */
  encoding?: string;
  /** A workbook's sheet, or the key that a JSON file's rows are under: by name or by position from 1. */
  sheet?: string | number;
  /** Whether the first row names the columns. */
  header?: boolean;
  /** Keeps the unnamed index that pandas and R write, as the column "id". */
  index?: boolean;
}

/** Each is also the usual ending of such a file's name. */
export type FileKind = "csv" | "tsv" | "json" | "jsonl" | "xlsx" | "parquet";

/** A column of the file that is not one of the table's. With neither field, it was empty. */
export interface SkippedColumn {
  /** Its position in the file, from 0. */
  readonly at: number;
  /** The column that it repeats. */
  readonly copyOf?: string;
  /** Row numbers: all of them, or the first where they count up by one. */
  readonly numbers?: readonly string[] | number;
}

/** What reading a file sets aside, and writing its table back needs. A model keeps it, outside its hash. */
export interface TableLayout {
  /** The file's name, without its folder. */
  readonly file: string;
  /** Every column's name as the file wrote it, if it has a header. */
  readonly header?: readonly string[];
  readonly skipped: readonly SkippedColumn[];
  /** How to read the model's copy of the file. Older models have no copy. */
  readonly original?: { readonly kind: FileKind; readonly options: ReadOptions };
  /** For a delimited file. Any other has typed cells, whose texts a spreadsheet would never have run. */
  readonly text?: {
    readonly delimiter: string;
    readonly lineEnd: "\n" | "\r\n";
    /** It began with a byte order mark or was not UTF-8, so its reader may need the mark to see UTF-8. */
    readonly marked: boolean;
  };
}
