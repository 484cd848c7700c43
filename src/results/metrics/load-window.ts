// When a workflow put load on its targets. The workflow's own times also hold scheduling, image pulls and exit handlers.
import type { Kube } from '../../kube/client.ts';
import { nodesOf, type Workflow } from '../../workflows/workflow.ts';
import { isArgoContainer, listSome, type Pod, pods, workflowLabel } from '../collect/target.ts';

/** In seconds since 1970. */
export type Window = { start: number; end: number };

type Times = { startedAt?: string | null; finishedAt?: string | null };

/** k6's own record of its `loads`, or else the time that the steps ran. In order, and none overlaps another. */
export async function loadWindows(
  hub: Kube,
  workflow: Workflow,
  loads: Window[],
  signal: AbortSignal,
): Promise<Window[]> {
  if (loads.length) return merged(loads);
  const { name, namespace } = workflow.metadata;
  const selection = { namespace, labelSelector: `${workflowLabel}=${name}` };
  return stepWindows(workflow, await listSome(hub, pods, selection, signal).catch(() => []), Date.now() / 1000);
}

/** While the steps' own containers ran. A step whose pod is gone counts for all its time. */
export function stepWindows(workflow: Workflow, stepPods: Pod[], now: number): Window[] {
  const windowOf = ({ startedAt, finishedAt }: Times): Window[] =>
    startedAt ? [{ start: Date.parse(startedAt) / 1000, end: finishedAt ? Date.parse(finishedAt) / 1000 : now }] : [];
  const podOf = new Map(stepPods.map((pod) => [pod.metadata.annotations?.['workflows.argoproj.io/node-id'], pod]));
  const steps = nodesOf(workflow).nodes.filter(
    ({ type, name }) => ['Pod', 'HTTP'].includes(type) && !/\.(onExit|hooks)\b/.test(name),
  );
  if (!steps.length) return windowOf(workflow.status ?? {});
  return merged(
    steps.flatMap((step) => {
      const containers = podOf.get(step.id)?.status?.containerStatuses?.filter(({ name }) => !isArgoContainer(name));
      if (!containers) return windowOf(step);
      const main = containers.filter(({ name }) => name === 'main');
      return (main.length ? main : containers).flatMap(({ state }) =>
        windowOf((state?.terminated ?? state?.running ?? {}) as Times),
      );
    }),
  );
}

function merged(windows: Window[]): Window[] {
  const result: Window[] = [];
  for (const { start, end } of windows.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else if (end > start) result.push({ start, end });
  }
  return result;
}
