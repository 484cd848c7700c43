import { isShared } from '../api/experiment/cluster.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import { credentialValues } from '../api/masking/mask-manifest.ts';
import { experiments } from '../api/resources.ts';
import { Kube } from '../kube/client.ts';
import { waitFor } from '../kube/watch.ts';
import { secretValuesIn } from '../results/collect/credentials.ts';
import { type StepLine, stepLogs } from '../results/collect/step-logs.ts';
import { savedLogs } from '../results/saved-logs.ts';
import { openStoreAsUser } from '../results/store/store.ts';
import { InputError } from '../system/errors.ts';
import { type HubConnection, withHub } from './hub.ts';
import { findExperiment } from './records.ts';
import type { Session } from './session.ts';
import { targetAccess } from './target-access.ts';

export type LogOptions = { follow?: boolean; failed?: boolean };

/** Gives `take` each line of a workflow's steps, until `take` resolves with false. */
export function readLogs(
  session: Session,
  name: string,
  options: LogOptions,
  take: (line: StepLine) => Promise<boolean>,
): Promise<void> {
  return withHub(session, async (hub) => {
    let experiment = await findExperiment(hub, name, session);
    if (!experiment.spec.workflow)
      throw new InputError(`${name} has no workflow. For its pods: petri kubeconfig ${name}, then kubectl logs.`);
    if (options.follow) experiment = await untilSubmitted(hub, experiment);
    for await (const line of await linesOf(session, hub, experiment, options)) if (!(await take(line))) break;
  });
}

function untilSubmitted(hub: HubConnection, experiment: Experiment): Promise<Experiment> {
  const { name, namespace } = experiment.metadata;
  return waitFor(hub.kube, experiments, { name, namespace, signal: hub.lost }, (latest) => {
    if (!latest) return experiment;
    return latest.status?.workflowStatus || latest.status?.timeline?.ended ? latest : undefined;
  });
}

/** From the pods while they are there, and from the store afterwards. */
async function linesOf(
  { env }: Session,
  hub: HubConnection,
  experiment: Experiment,
  options: LogOptions,
): Promise<AsyncIterable<StepLine>> {
  const { metadata, status } = experiment;
  if (!status?.workflowStatus)
    throw new InputError(`${metadata.name} has not run its workflow. ${status?.message ?? ''}`);
  const wanted = {
    follow: options.follow,
    failedOnly: options.failed,
    signal: hub.lost,
    secretValues: () => secretValues(hub, experiment),
  };
  if (!status.timeline?.teardown)
    return stepLogs(hub.kube, { name: status.workflowStatus.name, namespace: status.namespace }, wanted);
  const store = openStoreAsUser(hub.kube, await hub.config(), env);
  if (!store)
    throw new Error(
      `The pods of ${metadata.name} are gone, and this hub has no store that would have kept their logs.`,
    );
  return savedLogs(store, metadata.uid, wanted);
}

/** The manifest's credentials, and the values of the Secrets in those of the run's targets that the user can reach. */
async function secretValues(hub: HubConnection, experiment: Experiment): Promise<string[]> {
  const { spec, status } = experiment;
  const signal = AbortSignal.timeout(5000);
  const inTargets = spec.targets.map(async ({ name, cluster }) => {
    const { onHub, credentials, namespace } = await targetAccess(hub, experiment, name);
    const kube = onHub || !credentials ? hub.kube : new Kube(credentials);
    const deployedTo = status?.targets?.find((each) => each.name === name)?.components?.map((each) => each.namespace);
    const namespaces = isShared(cluster.type) ? new Set([namespace, ...(deployedTo ?? [])]) : [undefined];
    try {
      return (await Promise.all([...namespaces].map((each) => secretValuesIn(kube, each, signal)))).flat();
    } finally {
      if (kube !== hub.kube) kube.close();
    }
  });
  const found = await Promise.all(inTargets.map((values) => values.catch(() => [])));
  return [...credentialValues([spec, status?.frozen]), ...found.flat()];
}
