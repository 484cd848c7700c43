// A CSV file as rows with named columns.
import { didYouMean } from '../../api/problems.ts';
import { CsvError, type CsvRecord, decode, delimiterOf, parseCsv, unguarded, visible } from './csv.ts';

/** A column that the file lacks is empty. */
export type CsvRow<Column extends string> = Record<Column, string> & { line: number };

export type Table<Column extends string> = { rows: CsvRow<Column>[]; headerLine: number; delimiter: string };

/** Rejects with a CsvError. `columns` are all that are read, the `required` ones too. */
export async function readTable<Column extends string>(
  bytes: Uint8Array,
  required: readonly Column[],
  columns: readonly Column[],
): Promise<Table<Column>> {
  const text = await decode(bytes);
  if (!text.trim()) throw new CsvError(undefined, `is empty. It needs the columns ${inWords(required)}.`);
  const lines = text.split('\n');
  const { at, delimiter } = findHeader(lines, required);
  const rows = rowsOf(parseCsv(lines.slice(at).join('\n'), delimiter, at + 1), columns);
  if (!rows.length) throw new CsvError(at + 1, 'there are no rows below the header.');
  return { rows, headerLine: at + 1, delimiter };
}

function inWords(names: readonly string[]): string {
  return `${names.slice(0, -1).join(', ')} and ${names.at(-1)}`;
}

/** The header may follow a title, comments or Excel's `sep=;`. It also settles the delimiter. */
function findHeader(lines: string[], required: readonly string[]): { at: number; delimiter: string } {
  const candidates = lines.slice(0, 50).map((line, at) => {
    const delimiter = delimiterOf(line);
    const names = line.split(delimiter).map((cell) => cell.replaceAll('"', '').trim().toLowerCase());
    return { at, delimiter, names, lacking: required.filter((name) => !names.includes(name)) };
  });
  const [best] = candidates.sort((a, b) => a.lacking.length - b.lacking.length);
  if (best && !best.lacking.length) return best;
  const wanted = `The header must name the columns ${inWords(required)}.`;
  const [lacking = ''] = best?.lacking ?? [];
  if (!best || best.lacking.length === required.length) throw new CsvError(1, `there is no header. ${wanted}`);
  const slip = best.names.find((name) => didYouMean(name, [lacking]));
  throw new CsvError(best.at + 1, `there is no column "${lacking}"${slip ? `, only "${slip}"` : ''}. ${wanted}`);
}

function rowsOf<Column extends string>(
  [header, ...records]: CsvRecord[],
  columns: readonly Column[],
): CsvRow<Column>[] {
  const names = header?.cells.map((cell) => cell.toLowerCase()) ?? [];
  const twice = columns.find((name) => names.indexOf(name) !== names.lastIndexOf(name));
  if (twice) throw new CsvError(header?.line, `there are two columns named "${twice}".`);
  // A comment, or the fence of a block pasted from Markdown.
  const isRemark = ({ cells }: CsvRecord): boolean => /^(#|```)/.test(cells[0] ?? '') && cells.length < names.length;
  const isHeader = ({ cells }: CsvRecord): boolean => cells.join().toLowerCase() === names.join();
  return records
    .filter((record) => !isHeader(record) && !isRemark(record))
    .map(({ line, cells }) => {
      if (cells.slice(names.length).some(Boolean)) {
        const fix = 'Put quotes around a cell that holds the separator.';
        throw new CsvError(line, `this row has ${cells.length} cells, and the header has ${names.length}. ${fix}`);
      }
      const cell = (name: string): string => unguarded(visible(cells[names.indexOf(name)] ?? '')).normalize();
      return { ...Object.fromEntries(columns.map((name) => [name, cell(name)])), line } as CsvRow<Column>;
    });
}

/** In the order of their first rows. One odd spelling would otherwise be a variant of its own, perhaps the baseline. */
export function namesIn<Column extends string>(rows: CsvRow<Column>[], column: Column): string[] {
  const counts = new Map<string, number>();
  for (const { [column]: name } of rows) counts.set(name, (counts.get(name) ?? 0) + 1);
  const commonest = new Map<string, [string, number]>();
  for (const [name, count] of [...counts].sort(([, a], [, b]) => b - a)) {
    const key = name
      .normalize('NFKC')
      .toLowerCase()
      .replace(/\s+|\.$/g, '');
    const [usual, often] = commonest.get(key) ?? [name, count];
    if (count < often) {
      const line = rows.find((row) => row[column] === name)?.line;
      throw new CsvError(line, `the ${column} "${name}" is spelled "${usual}" on other rows. Use one spelling.`);
    }
    commonest.set(key, [usual, often]);
  }
  return [...counts.keys()];
}
