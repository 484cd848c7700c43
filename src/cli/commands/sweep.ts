import { setTimeout as sleep } from 'node:timers/promises';
import { parseDuration } from '../../api/duration.ts';
import { openHub } from '../../client/hub.ts';
import { keyOf } from '../../kube/objects.ts';
import { findOrphans, type Orphan, removeOrphans, type Survey } from '../../operator/sweep.ts';
import { remoteProviders } from '../../providers/registry.ts';
import { backoffMs } from '../../runtime/controller.ts';
import { InputError } from '../../system/errors.ts';
import { type Context, exitCodes, type HubOptions, printJson } from '../context.ts';
import { Progress } from '../output/progress.ts';
import { printable, table } from '../output/terminal.ts';

export type SweepOptions = HubOptions & { json?: boolean; delete?: boolean; timeout: string };

export async function sweep(context: Context, options: SweepOptions): Promise<number> {
  const deadline = Date.now() + parseDuration(options.timeout);
  if (Number.isNaN(deadline)) throw new InputError(`--timeout: "${options.timeout}" is not a duration such as 20m.`);
  const hub = await openHub(context, options);
  const progress = new Progress(context);
  let found: Survey = { orphans: [], errors: [] };
  let left = found;
  try {
    if (hub) {
      if (options.delete) hub.snapshots?.use(options.namespace ?? 'default');
      const providers = remoteProviders({ hub: hub.kube, config: await hub.config(), env: context.env });
      left = found = await findOrphans(hub.kube, providers);
      for (let round = 1; options.delete && left.orphans.length > 0 && Date.now() < deadline; round++) {
        const errors = await removeOrphans(left.orphans, Date.now());
        progress.show('Removing', [`${left.orphans.length} to go`, ...errors].join('; '));
        await sleep(Math.min(backoffMs(round), 3000));
        left = await findOrphans(hub.kube, providers);
      }
    }
  } finally {
    progress.stop();
    await hub?.close();
  }
  const isLeft = (orphan: Orphan): boolean =>
    left.orphans.some((each) => cellsOf(each).join() === cellsOf(orphan).join());
  // A search that failed confirms nothing gone.
  print(context, options, left.errors.length > 0 ? [] : found.orphans.filter((each) => !isLeft(each)), left);
  if (options.delete && left.orphans.length > 0) return exitCodes.leftovers;
  return left.errors.length > 0 ? exitCodes.error : 0;
}

function print(context: Context, options: SweepOptions, removed: Orphan[], { orphans, errors }: Survey): void {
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
