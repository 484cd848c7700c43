import { quoteIfNeeded } from '../../system/shell.ts';
import { printable } from '../../system/text.ts';
import type { Context } from '../context.ts';

export function printWritten({ stdout }: Context, paths: string[], folder: string): void {
  stdout.write(
    printable(`${paths.map((path) => `Wrote ${path}\n`).join('')}\nNext: petri run ${quoteIfNeeded(folder)}\n`),
  );
}
