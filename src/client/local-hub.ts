// `petri up` and `petri down`.
import { comparisons } from '../api/comparison/comparison.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import { areTargetsRemoved } from '../api/experiment/status.ts';
import { annotations } from '../api/names.ts';
import { experiments } from '../api/resources.ts';
import { schedules } from '../api/schedule.ts';
import { keyOf } from '../kube/objects.ts';
import { describeItems } from '../lifecycle/receipt.ts';
import type { HubType, Removal } from '../local-hub/backend.ts';
import { down } from '../local-hub/client.ts';
import { messageOf } from '../system/errors.ts';
import { within } from '../system/wait.ts';
import { clearAfterDeadHub } from './dead-hub.ts';
import { type HubConnection, openLocalHub, startHub } from './hub.ts';
import { forgetEmpty, listUndownloaded, type Undownloaded } from './results/undownloaded.ts';
import { follow, requestEnd } from './run/follow.ts';
import { goesWithHub } from './run/followed.ts';
import { type Session, settingsFor } from './session.ts';

/** Long enough for a workflow that is being stopped to use up its pods' default grace period. */
const collectionMs = 45_000;

/** Starts the local hub, which stays until `removeLocalHub`. Resolves with its API server's address. */
export async function keepLocalHub(session: Session, type: HubType | undefined): Promise<string | undefined> {
  const hub = await startHub(session, { type, keep: true, signal: session.signal, progress: session.progress });
  await hub.close();
  return hub.credentials?.server;
}

export async function removeLocalHub(session: Session): Promise<Removal & { undownloaded: Undownloaded[] }> {
  // A hub that is too broken to answer is removed all the same.
  const hub = await within(30_000, 'the hub', openLocalHub(session)).catch(() => undefined);
  const outside = hub
    ? await endRunsOutside(hub, session).catch((error: unknown) => [
        `Clusters outside the lab were not checked: ${messageOf(error)}`,
      ])
    : [];
  if (hub) await awaitCollection(hub, session).catch(() => undefined);
  const scheduled = hub ? await within(10_000, 'the hub', hub.kube.list(schedules)).catch(() => []) : [];
  hub?.kube.close();
  const settings = settingsFor(session);
  const receipt = await down(settings);
  const abandoned = await clearAfterDeadHub(settings, { retry: true });
  await hub?.close();
  await forgetEmpty(settings.stateDir);
  const undownloaded = await listUndownloaded(settings.stateDir);

  const removed = [
    ...scheduled.map(({ metadata }) => `Schedule ${keyOf(metadata)}`),
    ...receipt.removed,
    ...abandoned.removed,
  ];
  const leftovers = [...outside, ...receipt.leftovers, ...abandoned.leftovers];
  return { removed, leftovers, undownloaded };
}

/** A run that has just ended is saved as soon as its results are collected, which needs the hub. */
async function awaitCollection(hub: HubConnection, session: Session): Promise<void> {
  const isCollected = ({ status }: Experiment): boolean => status?.timeline?.collected !== undefined;
  const isEnding = ({ metadata, status }: Experiment): boolean =>
    status?.workflowStatus !== undefined &&
    (status.timeline?.ended ?? metadata.annotations?.[annotations.end]) !== undefined;
  const runs = await within(10_000, 'the hub', hub.kube.list(experiments));
  const ending = runs.filter((run) => isEnding(run) && !isCollected(run));
  const deadline = AbortSignal.timeout(collectionMs);
  await Promise.allSettled(ending.map((run) => follow(hub, run, session, isCollected, deadline)));
}

/** Local clusters go with the lab. Any other kind needs its operator, so those runs are ended first. */
async function endRunsOutside(hub: HubConnection, session: Session): Promise<string[]> {
  const reachesOutside = ({ spec, status }: Experiment): boolean =>
    !status?.timeline?.cleanedUp && !spec.targets.every(goesWithHub);
  if (!(await hub.kube.list(experiments)).some(reachesOutside)) return [];
  for (const comparison of await hub.kube.list(comparisons))
    await requestEnd(hub, comparisons, comparison, 'petri down');
  const runs = (await hub.kube.list(experiments)).filter(reachesOutside);
  for (const run of runs) await requestEnd(hub, experiments, run, 'petri down');
  const ended = await Promise.all(
    runs.map((run) => follow(hub, run, session, ({ status }) => areTargetsRemoved(status))),
  );
  return ended.flatMap(({ status }) => (status?.cleanup?.leftovers ?? []).map((item) => describeItems([item])));
}
