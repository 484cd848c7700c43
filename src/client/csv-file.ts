import { readFile } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { CsvError } from '../report/csv/csv.ts';
import { InputError } from '../system/errors.ts';

/** `-` is standard input. Whatever is wrong with the file becomes an InputError that names it, and the line. */
export async function withCsvFile<T>(
  file: string,
  stdin: () => Readable,
  read: (bytes: Buffer) => Promise<T>,
): Promise<T> {
  const name = file === '-' ? 'standard input' : file;
  const bytes = await (file === '-' ? buffer(stdin()) : readFile(file)).catch(({ code }: NodeJS.ErrnoException) => {
    const cause =
      code === 'ENOENT'
        ? 'does not exist'
        : code === 'EISDIR'
          ? 'is a folder, not a CSV file'
          : `cannot be read (${code})`;
    throw new InputError(`${name} ${cause}.`);
  });
  try {
    return await read(bytes);
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(`${name}${error.line ? `:${error.line}:` : ''} ${error.message}`);
  }
}
