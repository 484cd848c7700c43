import { comparisons } from '../../api/comparison.ts';
import type { Experiment } from '../../api/experiment.ts';
import { experiments } from '../../api/resources.ts';
import { isVacated } from '../../api/status.ts';
import { messageOf } from '../../kube/errors.ts';
import { down as removeLab } from '../../lab/kind-hub/choice.ts';
import { describeItems } from '../../lifecycle/receipt.ts';
import { within } from '../../runtime/deadline.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { follow, requestEnd } from '../follow.ts';
import { type Hub, openHub, settingsFor } from '../hub.ts';
import { Progress } from '../progress.ts';
import { printable } from '../terminal.ts';

export async function down(context: Context, options: { json?: boolean }): Promise<number> {
  const progress = new Progress(context);
  // A hub that is too broken to answer is removed all the same.
  const hub = await within(30_000, 'the hub', openHub(context, {})).catch(() => undefined);
  const outside = hub
    ? await endRunsOutside(hub, progress).catch((error: unknown) => [
        `Clusters outside the lab were not checked: ${messageOf(error)}`,
      ])
    : [];
  hub?.kube.close();
  const receipt = await removeLab(settingsFor(context, {}));
  await hub?.close();
  progress.stop();

  const leftovers = [...outside, ...receipt.leftovers];
  const list = (title: string, lines: string[]): string =>
    lines.length > 0 ? `${title}\n${lines.map((line) => `  ${printable(line)}\n`).join('')}` : '';
  if (options.json) printJson(context, { removed: receipt.removed, leftovers });
  else
    context.stdout.write(
      list('Removed', receipt.removed) + list('LEFT BEHIND', leftovers) ||
        'No local hub is running, and nothing is left of one.\n',
    );
  return leftovers.length > 0 ? exitCodes.leftovers : 0;
}

/** Local clusters go with the lab. Any other kind needs its operator, so those runs are ended first. */
async function endRunsOutside(hub: Hub, progress: Progress): Promise<string[]> {
  const reachesOutside = ({ spec, status }: Experiment): boolean =>
    !status?.timeline?.cleanedUp &&
    spec.targets.some(({ cluster }) => cluster.type !== 'local' && cluster.type !== 'hub');
  if (!(await hub.kube.list(experiments)).some(reachesOutside)) return [];
  for (const comparison of await hub.kube.list(comparisons))
    await requestEnd(hub, comparisons, comparison, 'petri down');
  const runs = (await hub.kube.list(experiments)).filter(reachesOutside);
  for (const run of runs) await requestEnd(hub, experiments, run, 'petri down');
  const ended = await Promise.all(runs.map((run) => follow(hub, run, progress, ({ status }) => isVacated(status))));
  return ended.flatMap(({ status }) => (status?.cleanup?.leftovers ?? []).map((item) => describeItems([item])));
}
