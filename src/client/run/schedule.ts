import { resolve } from 'node:path';
import { scheduleKeys, type ScheduleManifest, schedules, type ScheduleStatus } from '../../api/schedule.ts';
import { type KubeObject, namespaces } from '../../kube/objects.ts';
import { waitFor } from '../../kube/watch.ts';
import { InputError } from '../../system/errors.ts';
import type { HubConnection } from '../hub.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { resultsFolder } from '../results/destination.ts';
import { checkoutOf } from '../schedule/checkout.ts';
import { checkSecretsAllowed, type SecretValues, sendSecrets } from '../secrets/workflow-secrets.ts';
import { isRemote, type Session } from '../session.ts';

/** `message` is absent if the operator has not seen the Schedule yet. */
export type InstalledSchedule = {
  kind: 'Schedule';
  name: string;
  namespace: string;
  message?: string;
  nextRunAt?: string;
};

/** The annotations that tell a local hub where a Schedule's runs come from and go. The user is told the same. */
export async function placeSchedule(
  session: Session,
  project: LoadedProject,
  results = resultsFolder,
): Promise<Record<string, string>> {
  if (isRemote(session)) {
    const advice = "To test a branch's newest commit each time, give its Component the repository's URL as repoURL.";
    if (project.revision?.sources)
      session.notify(`warning: on a shared hub every run tests the commits of now. ${advice}`, 'warning');
    return {};
  }
  const found = await checkoutOf(project, project.cluster);
  if (typeof found === 'string')
    session.notify(`warning: every run tests these files as they are now, since ${found}.`, 'warning');
  else if (found?.branch) session.notify(`Each run tests the newest commit of the branch ${found.branch}.`);
  session.notify(
    `Each run is saved in ${results}. petri history ${project.manifest.metadata.name} shows them over time.`,
  );
  return {
    [scheduleKeys.results]: resolve(results),
    ...(typeof found === 'object' && { [scheduleKeys.checkout]: JSON.stringify(found) }),
  };
}

/** A Schedule has no outcome to wait for, so `petri run` puts it on the hub, over any earlier version, and returns. */
export async function installSchedule(
  hub: HubConnection,
  manifest: ScheduleManifest,
  secrets: SecretValues,
  annotations: Record<string, string>,
): Promise<InstalledSchedule> {
  const { name, namespace = 'default' } = manifest.metadata;
  if (name === undefined) throw new InputError('A Schedule needs metadata.name.');
  if (hub.credentials) await hub.kube.apply({ apiVersion: 'v1', kind: namespaces.kind, metadata: { name: namespace } });
  await checkSecretsAllowed(hub.kube, namespace, secrets);
  hub.snapshots?.use(namespace, await hub.kube.get(schedules, { name, namespace }));
  const applied = await hub.kube.apply<KubeObject>({
    ...manifest,
    metadata: {
      ...manifest.metadata,
      name,
      namespace,
      annotations: { ...manifest.metadata.annotations, ...annotations },
    },
  });
  await sendSecrets(hub.kube, applied, secrets);
  const { message, nextRunAt } = (await acknowledged(hub, applied)) ?? {};
  return { kind: 'Schedule', name, namespace, message, nextRunAt };
}

/** A local hub that is released before its operator knows of the Schedule would find itself idle, and end. */
function acknowledged(hub: HubConnection, { metadata }: KubeObject): Promise<ScheduleStatus | undefined> {
  const { name, namespace, generation = 0 } = metadata;
  const signal = AbortSignal.timeout(15_000);
  return waitFor(hub.kube, schedules, { name, namespace, signal }, (latest) =>
    (latest?.status?.observedGeneration ?? -1) >= generation ? latest?.status : undefined,
  ).catch(() => undefined);
}
