import { comparisons } from '../../api/comparison/comparison.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { isVacated } from '../../api/experiment/status.ts';
import { annotations } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import { schedules } from '../../api/schedule.ts';
import { clearAfterDeadHub } from '../../client/dead-hub.ts';
import { type Hub, openLocalHub, settingsFor } from '../../client/hub.ts';
import { forgetEmpty, listUndownloaded } from '../../client/results/undownloaded.ts';
import { follow, requestEnd } from '../../client/run/follow.ts';
import { keyOf } from '../../kube/objects.ts';
import { describeItems } from '../../lifecycle/receipt.ts';
import { down as removeLab } from '../../local-hub/choice.ts';
import { messageOf } from '../../system/errors.ts';
import { within } from '../../system/wait.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { Progress } from '../output/progress.ts';
import { printable } from '../output/terminal.ts';
import { undownloadedJson, undownloadedText } from '../output/undownloaded.ts';

/** Long enough for a workflow that is being stopped to use up its pods' default grace period. */
const collectionMs = 45_000;

export async function down(context: Context, options: { json?: boolean }): Promise<number> {
  const progress = new Progress(context);
  // A hub that is too broken to answer is removed all the same.
  const hub = await within(30_000, 'the hub', openLocalHub(context, {})).catch(() => undefined);
  const outside = hub
    ? await endRunsOutside(hub, progress).catch((error: unknown) => [
        `Clusters outside the lab were not checked: ${messageOf(error)}`,
      ])
    : [];
  if (hub) await awaitCollection(hub, progress).catch(() => undefined);
  const scheduled = hub ? await within(10_000, 'the hub', hub.kube.list(schedules)).catch(() => []) : [];
  hub?.kube.close();
  const settings = settingsFor(context, {});
  const receipt = await removeLab(settings);
  const abandoned = await clearAfterDeadHub(settings.stateDir, { retry: true });
  await hub?.close();
  progress.stop();
  await forgetEmpty(settings.stateDir);
  const saved = await listUndownloaded(settings.stateDir);

  const removed = [
    ...scheduled.map(({ metadata }) => `Schedule ${keyOf(metadata)}`),
    ...receipt.removed,
    ...abandoned.removed,
  ];
  const leftovers = [...outside, ...receipt.leftovers, ...abandoned.leftovers];
  const list = (title: string, lines: string[]): string =>
    lines.length > 0 ? `${title}\n${lines.map((line) => `  ${printable(line)}\n`).join('')}` : '';
  if (options.json) printJson(context, { removed, leftovers, undownloaded: undownloadedJson(saved) });
  else
    context.stdout.write(
      list('Removed', removed) + list('LEFT BEHIND', leftovers) + undownloadedText(saved) ||
        'No local hub is running, and nothing is left of one.\n',
    );
  return leftovers.length > 0 ? exitCodes.leftovers : 0;
}

/** A run that has just ended is saved as soon as its results are collected, which needs the hub. */
async function awaitCollection(hub: Hub, progress: Progress): Promise<void> {
  const isCollected = ({ status }: Experiment): boolean => status?.timeline?.collected !== undefined;
  const isEnding = ({ metadata, status }: Experiment): boolean =>
    status?.workflowStatus !== undefined &&
    (status.timeline?.ended ?? metadata.annotations?.[annotations.end]) !== undefined;
  const runs = await within(10_000, 'the hub', hub.kube.list(experiments));
  const ending = runs.filter((run) => isEnding(run) && !isCollected(run));
  const deadline = AbortSignal.timeout(collectionMs);
  await Promise.allSettled(ending.map((run) => follow(hub, run, progress, isCollected, deadline)));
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
