import stringWidth from 'string-width';

/** Rows with their columns aligned, each line ended. */
export function table(rows: string[][], indent = ''): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  const padded = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
  return rows.map((row) => `${indent}${row.map(padded).join('  ')}`.trimEnd() + '\n').join('');
}
