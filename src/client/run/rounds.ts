// Has a deployed Experiment go through another round: an update, or a new test.
import { isDeepStrictEqual } from 'node:util';
import pRetry from 'p-retry';
import { type Experiment, type ExperimentManifest, roundOf, ttlOf } from '../../api/experiment/experiment.ts';
import { isHeld } from '../../api/experiment/status.ts';
import { annotations } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { mergePatch } from '../../kube/merge-patch.ts';
import type { ObjectMeta } from '../../kube/objects.ts';
import { mayStayUp } from '../../lifecycle/experiment/lifetime.ts';
import { wasAskedToEnd } from '../../lifecycle/owned.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import type { HubConnection } from '../hub.ts';
import { flagsFor, type Session } from '../session.ts';
import { follow } from './follow.ts';

type Patch = { metadata: Partial<Record<'labels' | 'annotations', object>>; spec?: object };

/** Whether the Experiment stays up for another round. One that a Comparison or a Schedule owns does not. */
export function isDeployment(experiment: Experiment): boolean {
  const { status } = experiment;
  const { ownerReferences = [] }: ObjectMeta = experiment.metadata;
  if (ownerReferences.length > 0 || wasAskedToEnd(experiment) || status?.timeline?.teardown) return false;
  return mayStayUp(experiment) || isHeld(status);
}

/** The deployment that `manifest` would update. Throws an InputError where that deployment has other clusters. */
export async function deploymentOf(
  session: Session,
  kube: Kube | undefined,
  manifest: ExperimentManifest,
): Promise<Experiment | undefined> {
  const { name, namespace = 'default' } = manifest.metadata;
  const deployed = name === undefined ? undefined : await kube?.get(experiments, { name, namespace });
  if (!deployed || !isDeployment(deployed)) return undefined;
  const [before, after] = [deployed, manifest].map(({ spec }) =>
    spec.targets.map(({ name: target, cluster, components = [] }) => {
      // Argo CD's account on an `existing` cluster is made for a fixed list of namespaces.
      const named = cluster.type === 'existing' ? components.flatMap((each) => each.namespace ?? []) : [];
      return JSON.parse(JSON.stringify({ target, cluster, namespaces: [...new Set(named)].sort() })) as unknown;
    }),
  );
  if (isDeepStrictEqual(before, after)) return deployed;
  throw new InputError(
    `${name} is deployed on other clusters than this manifest has, and clusters cannot change. Remove it first: petri teardown ${name}${flagsFor(session, namespace)}`,
  );
}

/** Gives the deployment the manifest's spec. It keeps a longer TTL, such as one from `petri extend`. */
export function updateDeployment(
  session: Session,
  hub: HubConnection,
  deployed: Experiment,
  manifest: ExperimentManifest,
): Promise<Experiment> {
  const isTesting = ({ status }: Experiment): boolean =>
    Boolean(status?.timeline?.submitted && !status.timeline.collected);
  return changeRound(session, hub, deployed, isTesting, ({ spec }) => {
    const lifetime = ttlOf(spec) > ttlOf(manifest.spec) && { ttl: spec.ttl, ttlDays: spec.ttlDays };
    const outdated = { [annotations.images]: null, [annotations.revision]: null };
    return {
      metadata: { labels: manifest.metadata.labels, annotations: { ...outdated, ...manifest.metadata.annotations } },
      spec: mergePatch(spec, { ...manifest.spec, ...lifetime, round: roundOf(spec) + 1 }),
    };
  });
}

/** Starts the workflow, in a new round unless the present one waits for just that. */
export function startTest(session: Session, hub: HubConnection, deployed: Experiment): Promise<Experiment> {
  const isPaused = ({ metadata }: Experiment): boolean => metadata.annotations?.[annotations.pauseAfter] === 'deploy';
  const isTesting = (latest: Experiment): boolean => !isPaused(latest) && !latest.status?.timeline?.collected;
  return changeRound(session, hub, deployed, isTesting, ({ spec, status }) => ({
    metadata: { annotations: { [annotations.pauseAfter]: 'workflow' } },
    ...(status?.timeline?.ended && { spec: { round: roundOf(spec) + 1 } }),
  }));
}

/** Waits for a test that is under way, sends the patch, and resolves once status describes the round that it asks for. */
async function changeRound(
  session: Session,
  hub: HubConnection,
  deployed: Experiment,
  isTesting: (latest: Experiment) => boolean,
  patchFor: (latest: Experiment) => Patch,
): Promise<Experiment> {
  const { name, uid } = deployed.metadata;
  const isCurrent = ({ spec, status }: Experiment): boolean => roundOf(spec) === roundOf(status);
  const isCollecting = ({ status }: Experiment): boolean =>
    Boolean(status?.timeline?.ended && !status.timeline.collected);
  const isIdle = (latest: Experiment): boolean => isCurrent(latest) && !isTesting(latest) && !isCollecting(latest);
  const ended = new InputError(`${name} has ended. Deploy it again.`);

  async function send(): Promise<Experiment> {
    const waiting = { progress: (): void => session.progress('Waiting for the test that is under way') };
    const latest = await follow(hub, deployed, waiting, (each) => !isDeployment(each) || isIdle(each), session.signal);
    if (!isDeployment(latest) || !isIdle(latest)) throw ended;
    const patch = patchFor(latest);
    const metadata = { ...patch.metadata, uid, resourceVersion: latest.metadata.resourceVersion };
    return hub.kube.patch(experiments, latest.metadata, { ...patch, metadata });
  }
  const patched = await pRetry(send, {
    retries: 20,
    minTimeout: 20,
    maxTimeout: 200,
    shouldRetry: ({ error }) => hasStatus(error, 409),
  }).catch((error: unknown) => {
    session.signal?.throwIfAborted();
    throw hasStatus(error, 400, 403, 413, 422)
      ? new InputError(`The hub refused the change: ${messageOf(error)}`)
      : error;
  });
  const hasBegun = ({ status }: Experiment): boolean => roundOf(status) >= roundOf(patched.spec);
  const begun = await follow(
    hub,
    patched,
    { progress: () => undefined },
    (each) => hasBegun(each) || !isDeployment(each),
  );
  if (!hasBegun(begun)) throw ended;
  return begun;
}
