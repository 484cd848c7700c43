// Numbers in a CSV file. Whether a comma is a decimal mark is settled for the whole file, and never by a guess.
import { CsvError } from './csv.ts';

export type NumberCell = { line: number; text: string };

/** NaN where the text is no number with that decimal mark. */
function read(text: string, mark: '.' | ','): number {
  const group = `[${mark === '.' ? ',' : '.'} '’\u00a0\u202f]`;
  const form = new RegExp(
    `^[-+−–]?(?:[1-9]\\d{0,2}(?:${group}\\d{3})+|\\d+|(?=[${mark}]\\d))(?:[${mark}]\\d*)?(?:e[-+]?\\d+)?$`,
    'i',
  );
  if (!form.test(text)) return NaN;
  const value = Number(text.replace(new RegExp(group, 'g'), '').replace(',', '.').replace(/[−–]/, '-'));
  return Number.isFinite(value) ? value : NaN;
}

/** `delimiter` is the file's: those who write `1.234` for a thousand separate their cells with semicolons. */
export function readNumbers(cells: NumberCell[], delimiter: string): number[] {
  const readings = cells.map((cell) => ({ ...cell, point: read(cell.text, '.'), comma: read(cell.text, ',') }));
  const bad = readings.find(({ point, comma }) => Number.isNaN(point) && Number.isNaN(comma));
  if (bad) throw new CsvError(bad.line, `the value "${bad.text}" is not a number. Give a finite number, with no unit.`);
  const withPoint = readings.find(({ comma }) => Number.isNaN(comma));
  const withComma = readings.find(({ point }) => Number.isNaN(point));
  if (withPoint && withComma) {
    const other = `line ${withPoint.line} ("${withPoint.text}") has a decimal point`;
    throw new CsvError(withComma.line, `the value "${withComma.text}" has a decimal comma, but ${other}. Use one.`);
  }
  const open = readings.find(({ text, point, comma }) => point !== comma && (delimiter === ';' || text.includes(',')));
  if (open && !withPoint && !withComma) {
    const fix = 'Save the file with commas between cells, decimal points and no thousands separators.';
    throw new CsvError(open.line, `the value "${open.text}" could be ${open.point} or ${open.comma}. ${fix}`);
  }
  return readings.map(({ point, comma }) => (withComma ? comma : point));
}
