import { once } from 'node:events';
import { isShared } from '../../api/experiment/cluster.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { credentialValues } from '../../api/masking/mask-manifest.ts';
import { experiments } from '../../api/resources.ts';
import { type Hub, withHub } from '../../client/hub.ts';
import { findExperiment } from '../../client/records.ts';
import { targetAccess } from '../../client/target-access.ts';
import { Kube } from '../../kube/client.ts';
import { waitFor } from '../../kube/watch.ts';
import { secretValuesIn } from '../../results/collect/credentials.ts';
import { type StepLine, stepLogs } from '../../results/collect/step-logs.ts';
import { savedLogs } from '../../results/saved-logs.ts';
import { openStoreAsUser } from '../../results/store/store.ts';
import { InputError } from '../../system/errors.ts';
import type { Context, HubOptions } from '../context.ts';
import { painter, printable } from '../output/terminal.ts';

export type LogsOptions = HubOptions & { follow?: boolean; failed?: boolean };

export function logs(context: Context, name: string, options: LogsOptions): Promise<number> {
  return withHub(context, options, async (hub) => {
    const { stdout, env } = context;
    const paint = painter(stdout, env);
    let experiment = await findExperiment(hub, name, options);
    if (!experiment.spec.workflow)
      throw new InputError(`${name} has no workflow. For its pods: petri kubeconfig ${name}, then kubectl logs.`);
    if (options.follow) experiment = await untilSubmitted(hub, experiment);
    for await (const { step, line } of await linesOf(context, hub, experiment, options)) {
      if (!stdout.writable) break;
      if (!stdout.write(`${paint('dim', printable(step))}  ${printable(line)}\n`))
        await once(stdout, 'drain').catch(() => undefined);
    }
    return 0;
  });
}

function untilSubmitted(hub: Hub, experiment: Experiment): Promise<Experiment> {
  const { name, namespace } = experiment.metadata;
  return waitFor(hub.kube, experiments, { name, namespace, signal: hub.lost }, (latest) => {
    if (!latest) return experiment;
    return latest.status?.workflowStatus || latest.status?.timeline?.ended ? latest : undefined;
  });
}

/** From the pods while they are there, and from the store afterwards. */
async function linesOf(
  { env }: Context,
  hub: Hub,
  experiment: Experiment,
  options: LogsOptions,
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
async function secretValues(hub: Hub, experiment: Experiment): Promise<string[]> {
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
