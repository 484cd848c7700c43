import { type Experiment, runIdOf } from '../api/experiment/experiment.ts';
import { credentialValues } from '../api/masking/mask-manifest.ts';
import { experiments } from '../api/resources.ts';
import { waitFor } from '../kube/watch.ts';
import type { StepLine } from '../results/collect/log-lines.ts';
import { stepLogs } from '../results/collect/step-logs.ts';
import { savedLogs } from '../results/saved-logs.ts';
import { openStoreAsUser } from '../results/store/store.ts';
import { InputError } from '../system/errors.ts';
import { appLogs, secretValuesOn, withTarget } from './app-logs.ts';
import { type HubConnection, withHub } from './hub.ts';
import { findExperiment } from './records.ts';
import type { Session } from './session.ts';

export type LogOptions = { follow?: boolean; failed?: boolean; app?: boolean };

/** Gives `take` each line of a workflow's steps, or with `app` of the deployed pods, until `take` resolves with false. */
export function readLogs(
  session: Session,
  name: string,
  options: LogOptions,
  take: (line: StepLine) => Promise<boolean>,
): Promise<void> {
  return withHub(session, async (hub) => {
    let experiment = await findExperiment(hub, name, session);
    if (!experiment.spec.workflow && !options.app)
      throw new InputError(`${name} has no workflow. For its pods: petri logs ${name} --app`);
    if (options.follow) experiment = await untilThereAreLogs(hub, experiment, options);
    for await (const line of await logsOn(session, hub, experiment, options)) if (!(await take(line))) break;
  });
}

function untilThereAreLogs(hub: HubConnection, experiment: Experiment, { app }: LogOptions): Promise<Experiment> {
  const { name, namespace } = experiment.metadata;
  return waitFor(hub.kube, experiments, { name, namespace, signal: hub.lost }, (latest) => {
    if (!latest) return experiment;
    const { workflowStatus, timeline, targets } = latest.status ?? {};
    const isDeploying = targets?.every(
      ({ components = [], phase }) => phase === 'Ready' || components.some(({ health }) => health !== 'Missing'),
    );
    return workflowStatus || timeline?.ended || (app && isDeploying) ? latest : undefined;
  });
}

/** From the pods while they are there, and from the store afterwards. */
export async function logsOn(
  { env }: Session,
  hub: HubConnection,
  experiment: Experiment,
  options: LogOptions,
): Promise<AsyncIterable<StepLine>> {
  const { metadata, status } = experiment;
  if (options.app) return appLogs(hub, experiment, options.follow);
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
  const store = openStoreAsUser(hub.kube, await hub.config(), hub.credentials ? {} : env);
  if (!store)
    throw new Error(
      `The pods of ${metadata.name} are gone, and this hub has no store that would have kept their logs.`,
    );
  return savedLogs(store, runIdOf(experiment), wanted);
}

/** The manifest's credentials, and the values of the Secrets in those of the run's targets that the user can reach. */
async function secretValues(hub: HubConnection, experiment: Experiment): Promise<string[]> {
  const { spec, status } = experiment;
  const signal = AbortSignal.timeout(5000);
  const inTargets = spec.targets.map(({ name }) =>
    withTarget(hub, experiment, name, (target) => secretValuesOn(target, signal)),
  );
  const found = await Promise.all(inTargets.map((values) => values.catch(() => [])));
  return [...credentialValues([spec, status?.frozen]), ...found.flat()];
}
