import { type KubeObject, resource } from '../../kube/objects.ts';

export type Autoscaler = KubeObject & {
  spec?: { metrics?: { type?: string }[] };
  status?: { conditions?: { type: string; status: string; reason?: string; message?: string }[] };
};

export const autoscalers = resource<Autoscaler>('autoscaling/v2', 'HorizontalPodAutoscaler');

/** Whether the autoscaler reads CPU or memory from metrics-server. One that names no metric reads CPU. */
export function usesResourceMetrics({ spec }: Autoscaler): boolean {
  return !spec?.metrics?.length || spec.metrics.some(({ type }) => type === 'Resource' || type === 'ContainerResource');
}

/** Why the autoscaler does not work yet, in its controller's words. Undefined where there is nothing to wait for. */
export function missingMetrics({ status }: Autoscaler): string | undefined {
  const [able, active] = ['AbleToScale', 'ScalingActive'].map((wanted) =>
    status?.conditions?.find(({ type }) => type === wanted),
  );
  if (able?.status === 'False') return able.message ?? 'its target cannot be scaled';
  if (!active) return 'its controller has not read any metric';
  if (active.status === 'True' || !/ResourceMetric$|Selector$/.test(active.reason ?? '')) return undefined;
  // Pods that request no CPU have no utilization on any cluster, and Helm installs such a chart all the same.
  return active.message?.includes('missing request for') ? undefined : (active.message ?? active.reason);
}
