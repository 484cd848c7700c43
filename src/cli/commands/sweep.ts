import type { HubOptions } from '../../client/session.ts';
import { sweepHub, type SweepOptions } from '../../client/sweep.ts';
import { keyOf } from '../../kube/objects.ts';
import type { Orphan, Survey } from '../../operator/sweep.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export type SweepFlags = HubOptions & SweepOptions & { json?: boolean };

export async function sweep(context: Context, options: SweepFlags): Promise<number> {
  const { removed, ...left } = await withSession(context, options, (session) => sweepHub(session, options));
  print(context, options, removed, left);
  if (options.delete && left.orphans.length > 0) return exitCodes.leftovers;
  return left.errors.length > 0 ? exitCodes.error : 0;
}

function print(context: Context, options: SweepFlags, removed: Orphan[], { orphans, errors }: Survey): void {
  const plain = ({ kind, name, namespace, owner }: Orphan): object => ({
    kind,
    name,
    namespace,
    experiment: keyOf(owner),
  });
  if (options.json) return printJson(context, { orphans: orphans.map(plain), removed: removed.map(plain), errors });
  const list = (title: string, items: Orphan[]): string =>
    items.length > 0 ? `${title}\n${table(items.map(cellsOf), '  ')}` : '';
  const title = options.delete ? 'LEFT BEHIND' : 'These belong to no live Experiment. Remove them with --delete.';
  for (const error of errors) context.stderr.write(`Could not search ${printable(error)}\n`);
  context.stdout.write(
    list('Removed', removed) + list(title, orphans) || (errors.length > 0 ? '' : 'Nothing is left behind.\n'),
  );
}

function cellsOf(orphan: Orphan): string[] {
  return [orphan.kind, keyOf(orphan), printable(`of ${keyOf(orphan.owner)}`)];
}
