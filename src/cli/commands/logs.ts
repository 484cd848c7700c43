import { once } from 'node:events';
import type { Experiment } from '../../api/experiment.ts';
import { experiments } from '../../api/resources.ts';
import { waitFor } from '../../kube/watch.ts';
import { savedLogs } from '../../results/saved-logs.ts';
import { type StepLine, stepLogs } from '../../results/step-logs.ts';
import { openStoreAsUser } from '../../results/store.ts';
import { type Context, type HubOptions, InputError } from '../context.ts';
import { type Hub, withHub } from '../hub.ts';
import { findExperiment } from '../records.ts';
import { painter, printable } from '../terminal.ts';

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
  { metadata, status }: Experiment,
  options: LogsOptions,
): Promise<AsyncIterable<StepLine>> {
  if (!status?.workflowStatus)
    throw new InputError(`${metadata.name} has not run its workflow. ${status?.message ?? ''}`);
  const wanted = { follow: options.follow, failedOnly: options.failed, signal: hub.lost };
  if (!status.timeline?.teardown)
    return stepLogs(hub.kube, { name: status.workflowStatus.name, namespace: status.namespace }, wanted);
  const store = openStoreAsUser(hub.kube, await hub.config(), env);
  if (!store)
    throw new Error(
      `The pods of ${metadata.name} are gone, and this hub has no store that would have kept their logs.`,
    );
  return savedLogs(store, metadata.uid, wanted);
}
