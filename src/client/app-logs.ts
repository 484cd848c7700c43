// The logs of the pods that a run has deployed, on all its targets.
import { setTimeout as sleep } from 'node:timers/promises';
import { isShared } from '../api/experiment/cluster.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import { credentialValues } from '../api/masking/mask-manifest.ts';
import { redactor } from '../api/masking/redact.ts';
import { experiments } from '../api/resources.ts';
import { Kube } from '../kube/client.ts';
import { secretValuesIn } from '../results/collect/credentials.ts';
import { containerLines, mergedLines, type StepLine, type WriteLine } from '../results/collect/log-lines.ts';
import { listSome, type Pod, pods, workflowLabel } from '../results/collect/target.ts';
import type { HubConnection } from './hub.ts';
import { targetAccess } from './target-access.ts';

/** `namespaces` is `[undefined]` for a cluster that is the run's own. */
export type ReachedTarget = { name: string; kube: Kube; namespaces: (string | undefined)[] };

const pollMs = 500;

export async function withTarget<T>(
  hub: HubConnection,
  experiment: Experiment,
  name: string,
  use: (target: ReachedTarget) => Promise<T>,
): Promise<T> {
  const { spec, status } = experiment;
  const { onHub, credentials, namespace } = await targetAccess(hub, experiment, name);
  const kube = onHub || !credentials ? hub.kube : new Kube(hub.routed(credentials));
  const deployedTo = status?.targets?.find((each) => each.name === name)?.components?.map((each) => each.namespace);
  const isOwn = spec.targets.some((each) => each.name === name && !isShared(each.cluster.type));
  try {
    return await use({
      name,
      kube,
      namespaces: isOwn ? [undefined] : [...new Set([namespace, ...(deployedTo ?? [])])],
    });
  } finally {
    if (kube !== hub.kube) kube.close();
  }
}

export async function secretValuesOn({ kube, namespaces }: ReachedTarget, signal: AbortSignal): Promise<string[]> {
  return (await Promise.all(namespaces.map((each) => secretValuesIn(kube, each, signal)))).flat();
}

/** With `follow`, pods that start later are included, until the run's teardown. */
export function appLogs(hub: HubConnection, experiment: Experiment, follow = false): AsyncGenerator<StepLine> {
  const { metadata, spec } = experiment;
  async function isUp(): Promise<boolean> {
    const latest = await hub.kube.get(experiments, metadata);
    return latest?.metadata.uid === metadata.uid && !latest.status?.timeline?.teardown;
  }
  return mergedLines(async (write, signal) => {
    const read = (target: ReachedTarget): Promise<void> =>
      readTarget(target, experiment, write, { signal, goesOn: follow ? isUp : undefined });
    await Promise.all(spec.targets.map(({ name }) => withTarget(hub, experiment, name, read))).catch(
      async (error: unknown) => {
        if (!follow || (await isUp())) throw error;
      },
    );
  }, hub.lost);
}

async function readTarget(
  target: ReachedTarget,
  { spec, status }: Experiment,
  write: WriteLine,
  { signal, goesOn }: { signal: AbortSignal; goesOn?: () => Promise<boolean> },
): Promise<void> {
  const known = new Set(credentialValues([spec, status?.frozen]));
  const seen = new Set<string>();
  let redact = redactor();

  async function copy(pod: Pod, container: string, follow: boolean): Promise<void> {
    const isOnly = pod.spec?.containers?.every(({ name }) => name === container);
    const step = `${spec.targets.length > 1 ? `${target.name}/` : ''}${pod.metadata.name}${isOnly ? '' : ` (${container})`}`;
    for await (const line of containerLines(target.kube, pod, { container, follow }, signal))
      await write({ step, line: redact(line) });
  }

  for (let goes = true; goes; goes = (await goesOn?.()) ?? false) {
    const lists = target.namespaces.map((namespace) =>
      listSome(target.kube, pods, { namespace, labelSelector: `!${workflowLabel}` }, signal),
    );
    const containers = (await Promise.all(lists))
      .flat()
      .filter(({ metadata }) => !/^(kube-|local-path-)/.test(metadata.namespace ?? ''))
      .flatMap((pod) =>
        [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])].map((each) => ({
          ...each,
          pod,
          key: `${pod.metadata.uid} ${each.name} ${each.restartCount}`,
        })),
      )
      .filter(({ key, state, lastState }) => !seen.has(key) && (!state?.waiting || lastState?.terminated));
    if (containers.length > 0) {
      for (const value of await secretValuesOn(target, signal).catch(() => [])) known.add(value);
      redact = redactor([...known]);
    }
    for (const { pod, name, key, state } of containers) {
      seen.add(key);
      // A followed log breaks off when its pod is deleted.
      if (goesOn && state?.running) void copy(pod, name, true).catch(() => undefined);
      else await copy(pod, name, false);
    }
    if (goesOn) await sleep(pollMs, undefined, { signal });
  }
}
