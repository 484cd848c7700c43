// How the results that nobody has downloaded are named to the user.
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import { listUndownloaded, type Undownloaded } from './undownloaded.ts';

/** A Schedule can leave hundreds. */
const mostShown = 20;

/** Empty where there are none. */
export async function describeUndownloaded(stateDir: string): Promise<string> {
  return undownloadedText(await listUndownloaded(stateDir));
}

export function undownloadedText(entries: Undownloaded[]): string {
  if (entries.length === 0) return '';
  const rows = entries
    .slice(0, mostShown)
    .map(({ name, namespace, folder }) => [
      namespace === 'default' ? name : `${name} -n ${namespace}`,
      printable(folder),
    ]);
  const more =
    entries.length > mostShown ? `  and ${entries.length - mostShown} more, which petri ls --json lists\n` : '';
  return `These results are saved, and have not been downloaded. Get one with \`petri results NAME\`.\n${table(rows, '  ')}${more}`;
}

export function undownloadedJson(entries: Undownloaded[]): object[] {
  return entries.map(({ kind, name, namespace, uid, creationTimestamp: createdAt, folder: results }) => ({
    kind,
    name,
    namespace,
    uid,
    createdAt,
    results,
  }));
}
