import { cacheSize, type CacheSize, pruneCache } from '../../client/cache.ts';
import { formatValue } from '../../report/figures.ts';
import { table } from '../../system/table.ts';
import { type Context, printJson } from '../context.ts';

export type CacheFlags = { prune?: boolean; clear?: boolean; json?: boolean };

function sum({ parts }: CacheSize, field: 'bytes' | 'unusedBytes'): number {
  return parts.reduce((total, part) => total + part[field], 0);
}

export async function cache(context: Context, { prune, clear = false, json }: CacheFlags): Promise<number> {
  const before = cacheSize(context);
  const isTrimmed = prune || clear;
  if (isTrimmed) await pruneCache(context, { all: clear });
  const size = isTrimmed ? cacheSize(context) : before;
  const freedBytes = sum(before, 'bytes') - sum(size, 'bytes');
  if (json) {
    printJson(context, { ...size, bytes: sum(size, 'bytes'), freedBytes });
    return 0;
  }
  const shown = (bytes: number): string => formatValue(bytes, 'bytes');
  const rows = [...size.parts, { name: 'Total', bytes: sum(size, 'bytes'), unusedBytes: sum(size, 'unusedBytes') }].map(
    ({ name, bytes, unusedBytes }) => [name, shown(bytes), unusedBytes > 0 ? `${shown(unusedBytes)} unused` : ''],
  );
  const advice = sum(size, 'unusedBytes') > 0 ? 'To remove what is unused: petri cache --prune\n' : '';
  context.stdout.write(`${size.folder}\n${table(rows, '  ')}${isTrimmed ? `Freed ${shown(freedBytes)}.\n` : advice}`);
  return 0;
}
