// CSV as spreadsheets and scripts write it, read with line numbers and written so that no cell is a formula.
import { CsvError as ParseError, type Info, parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';

/** `line` is absent where the whole file is at fault. */
export class CsvError extends Error {
  override readonly name = 'CsvError';
  readonly line: number | undefined;

  constructor(line: number | undefined, message: string) {
    super(message);
    this.line = line;
  }
}

export type CsvRecord = { line: number; cells: string[] };

/** With every line ending made `\n`. */
export async function decode(bytes: Uint8Array): Promise<string> {
  const [{ default: chardet }, { default: iconv }] = await Promise.all([import('chardet'), import('iconv-lite')]);
  const encoding = chardet.detect(bytes) ?? '';
  if (!iconv.encodingExists(encoding)) throw new CsvError(undefined, 'is in an unknown encoding. Save it as UTF-8.');
  // Files joined with `cat` have byte-order marks in the middle, and DOS programs end theirs with Ctrl-Z.
  const text = iconv
    .decode(bytes, encoding)
    .replace(/\r*\n|\r/g, '\n')
    .replaceAll('\ufeff', '')
    .replace(/\cZ$/gm, '');
  const bad = /[\0\ufffd]/.exec(text);
  if (!bad) return text;
  throw new CsvError(
    text.slice(0, bad.index).split('\n').length,
    bad[0] === '\0'
      ? 'this is not text: it has a NUL byte. Save a workbook as CSV, unpack an archive, or save UTF-16 as UTF-8.'
      : 'a character here was lost in decoding (U+FFFD). Correct it, and save the file as UTF-8.',
  );
}

/** The one of `, ; |` and tab that separates the names in a header. */
export function delimiterOf(header: string): string {
  // `delimiter_auto` fails on quotes and on anything but ASCII, and may choose a letter, so it sees only the candidates.
  const marks = header.replace(/"[^"]*"/g, '').replace(/[^,;|\t]/g, '');
  const [cells = []] = parse(marks, { delimiter_auto: true });
  return marks[cells[0]?.length ?? 0] ?? ',';
}

/** Cells are trimmed, and records with nothing in them are left out. */
export function parseCsv(text: string, delimiter: string, firstLine = 1): CsvRecord[] {
  const records: CsvRecord[] = [];
  let line = firstLine;
  const keep = (cells: string[], { lines }: Pick<Info, 'lines'>): undefined => {
    if (cells.some((cell) => cell.trim())) records.push({ line, cells: cells.map((cell) => cell.trim()) });
    line = firstLine + lines;
  };
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
      on_record: keep,
    });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new CsvError(line, 'a quote is not closed, or text follows it. Within quotes, write " as "".');
  }
  return records;
}

/** What a spreadsheet takes for a formula, in full width too; and the guard itself, so that it can be undone. */
const needsGuard = /^'*\s*[-=+@＝＋－＠]/;

export function unguarded(cell: string): string {
  return cell.startsWith("'") && needsGuard.test(cell) ? cell.slice(1) : cell;
}

export function formatCsv(rows: (string | number | undefined)[][]): string {
  const guarded = rows.map((row) =>
    row.map((cell) => (typeof cell === 'string' && needsGuard.test(cell) ? `'${cell}` : cell)),
  );
  // Some spreadsheets split at a semicolon or a tab too.
  return stringify(guarded, { quoted_match: /[;\t\r]/ });
}

/** With each control or invisible character written as its code. One may stand for a sign, so none is dropped. */
export function visible(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|[\u00ad\u200b\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
