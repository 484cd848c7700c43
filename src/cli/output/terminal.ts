import { stripVTControlCharacters } from 'node:util';
import type { Output } from '../context.ts';

const codes = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;

export type Colour = keyof typeof codes;
export type Paint = (colour: Colour, text: string) => string;

export function painter(output: Output, env: NodeJS.ProcessEnv): Paint {
  const plain = !output.isTTY || env.NO_COLOR || env.TERM === 'dumb';
  return (colour, text) => (plain ? text : `\u001b[${codes[colour]}m${text}\u001b[0m`);
}

/** Logs and messages come from workloads, which must not be able to drive the terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

/** Rows with their columns aligned, each line ended. */
export function table(rows: string[][], indent = ''): string {
  const width = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, width(cell));
  const padded = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - width(cell));
  return rows.map((row) => `${indent}${row.map(padded).join('  ')}`.trimEnd() + '\n').join('');
}
