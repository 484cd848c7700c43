import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';

export function unlessAbsent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** A small JSON file that only its owner can read, and that is replaced in one step. */
export class RecordFile<T> {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  read(): T | undefined {
    // Only a power cut leaves an empty record, and what it described went with the power.
    const text = unlessAbsent(() => readFileSync(this.path, 'utf8'));
    return text ? (JSON.parse(text) as T) : undefined;
  }

  write(record: T): void {
    mkdirSync(join(this.path, '..'), { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(this.path, JSON.stringify(record), { mode: 0o600, fsync: false });
  }

  amend(changes: Partial<T>): void {
    const record = this.read();
    if (!record) throw new Error(`${this.path} was removed while it was in use`);
    this.write({ ...record, ...changes });
  }
}
