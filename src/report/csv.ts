// CSV as spreadsheets and scripts write it, read with line numbers and written so that no cell is a formula.
import { encodingOf } from '../api/encoding.ts';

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
export function decode(bytes: Uint8Array): string {
  let text: string;
  try {
    text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    // What Excel on Windows calls plain "CSV".
    text = new TextDecoder('windows-1252').decode(bytes);
  }
  if (text.includes('\0')) throw new CsvError(undefined, 'is not text. Save a workbook as CSV, or unpack an archive.');
  // Files joined with `cat` have byte-order marks in the middle, and DOS programs end theirs with Ctrl-Z.
  return text
    .replace(/\r*\n|\r/g, '\n')
    .replaceAll('\ufeff', '')
    .replaceAll('\u001a', '');
}

/** Cells are trimmed, and records with nothing in them are left out. `delimiter` is one of `, ; |` and tab. */
export function parseCsv(text: string, delimiter: string, firstLine = 1): CsvRecord[] {
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|(?! *")([^${delimiter}\\n]*))([${delimiter}\\n]|$)`, 'y');
  const records: CsvRecord[] = [];
  let record: CsvRecord = { line: firstLine, cells: [] };
  for (let line = firstLine; ;) {
    const match = cell.exec(text);
    if (!match) throw new CsvError(line, 'a quote is not closed, or text follows it. Within quotes, write " as "".');
    const [whole, quoted, bare = '', end] = match;
    record.cells.push((quoted?.replaceAll('""', '"') ?? bare).trim());
    line += whole.split('\n').length - 1;
    if (end === delimiter) continue;
    if (record.cells.some(Boolean)) records.push(record);
    if (!end) return records;
    record = { line, cells: [] };
  }
}

/** What a spreadsheet takes for a formula, in full width too; and the guard itself, so that it can be undone. */
const needsGuard = /^'*\s*[-=+@＝＋－＠]/;

export function unguarded(cell: string): string {
  return cell.startsWith("'") && needsGuard.test(cell) ? cell.slice(1) : cell;
}

function formatCell(cell: string | number | undefined): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  const text = needsGuard.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function formatCsv(rows: (string | number | undefined)[][]): string {
  return rows.map((row) => `${row.map(formatCell).join(',')}\n`).join('');
}
