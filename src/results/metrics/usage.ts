// Samples each pod's CPU and memory from the kubelets while a workflow runs. usage-figures.ts makes the metrics.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../system/errors.ts';
import {
  type CollectTarget,
  idleMs,
  listAcross,
  type Pod,
  pods,
  readAtMost,
  workflowLabel,
} from '../collect/target.ts';
import type { Points } from '../format.ts';

/** One pod over time. `first` and `last` are when it was seen running, and `cpu` counts core-seconds since it began. */
export type Track = { target: string; component: string; first: number; last: number; cpu: Points; memory: Points };

export type Usage = {
  /** When sampling began, in seconds since 1970. */
  since: number;
  tracks: Track[];
  /** `failure` is the last error in reading the target's kubelets. */
  targets: { name: string; components: string[]; failure?: string }[];
};

export type Sampler = { stop(): Usage };

/** One line of the kubelet's `/metrics/resource`. `time` is when the kubelet measured it, not when it answered. */
export type Reading = { resource: 'cpu' | 'memory'; namespace: string; pod: string; time: number; value: number };

/** Samples until it is stopped. Give it only the targets that have `observability.enabled`. */
export function sampleUsage(targets: CollectTarget[], everyMs = 1000): Sampler {
  const stopped = new AbortController();
  const { signal } = stopped;
  const since = Date.now() / 1000;
  const tracks = new Map<string, Track>();
  const failures = new Map<string, string>();

  async function follow(target: CollectTarget): Promise<void> {
    while (!signal.aborted) {
      await sample(target, tracks, signal).catch((error: unknown) => {
        if (!signal.aborted) failures.set(target.name, messageOf(error));
      });
      // A short run needs each new reading at once; a long one can do with fewer.
      const pause = everyMs * Math.min(10, Math.max(1, (Date.now() / 1000 - since) / 120));
      await sleep(pause, undefined, { signal, ref: false }).catch(() => undefined);
    }
  }

  for (const target of targets) void follow(target);
  return {
    stop() {
      stopped.abort();
      return {
        since,
        tracks: [...tracks.values()],
        targets: targets.map(({ name, components }) => ({
          name,
          components: components.map((each) => each.name),
          failure: failures.get(name),
        })),
      };
    },
  };
}

async function sample(target: CollectTarget, tracks: Map<string, Track>, signal: AbortSignal): Promise<void> {
  const { kube } = target;
  if (!kube) return;
  const running = (await listAcross(kube, pods, target.namespaces, signal)).filter(
    ({ metadata, status }) => status?.phase === 'Running' && !metadata.labels?.[workflowLabel],
  );
  const now = Date.now() / 1000;
  const byName = new Map<string, Track>();
  for (const pod of running) {
    const { uid, namespace, name } = pod.metadata;
    const key = `${target.name}/${uid}`;
    const track = tracks.get(key) ?? {
      target: target.name,
      component: componentOf(pod, target),
      first: now,
      last: now,
      cpu: [],
      memory: [],
    };
    track.last = now;
    tracks.set(key, track);
    byName.set(`${namespace}/${name}`, track);
  }
  const nodes = [...new Set(running.map(({ spec }) => spec?.nodeName ?? ''))].map(async (node) => {
    // `/stats/summary` has the same readings, but cuts their times to the second.
    const path = `/api/v1/nodes/${encodeURIComponent(node)}/proxy/metrics/resource`;
    const response = await kube.transport.open({ path, accept: 'text/plain', idleMs, signal });
    for (const reading of podReadings((await readAtMost(response, 16 * 2 ** 20)).toString())) {
      const points = byName.get(`${reading.namespace}/${reading.pod}`)?.[reading.resource];
      if (points && reading.time > (points.at(-1)?.[0] ?? 0)) points.push([reading.time, reading.value]);
    }
  });
  await Promise.all(nodes);
}

const podLine =
  /^pod_(cpu_usage_seconds_total|memory_working_set_bytes)\{namespace="([^"]+)",pod="([^"]+)"\} ([-+.\de]+) (\d+)$/gm;

export function podReadings(text: string): Reading[] {
  return [...text.matchAll(podLine)].map(([, metric = '', namespace = '', pod = '', value, ms]) => ({
    resource: metric.startsWith('cpu') ? 'cpu' : 'memory',
    namespace,
    pod,
    time: Number(ms) / 1000,
    value: Number(value),
  }));
}

/** A pod that no component claims goes by its own `app` label or name, so that its use is still shown. */
export function componentOf({ metadata }: Pod, { components }: Pick<CollectTarget, 'components'>): string {
  const { labels = {}, name } = metadata;
  const near = components.filter(({ namespace }) => namespace === metadata.namespace);
  const selected = near.find(
    ({ podLabels }) => podLabels && Object.entries(podLabels).every(([key, value]) => labels[key] === value),
  );
  const open = near.filter(({ podLabels }) => !podLabels).sort((a, b) => b.name.length - a.name.length);
  const words = [labels['app.kubernetes.io/instance'], labels['app.kubernetes.io/name'], labels.app].flatMap(
    (word) => word ?? [],
  );
  const claimed =
    selected ??
    open.find((each) => words.includes(each.name)) ??
    open.find((each) => `${name}-`.startsWith(`${each.name}-`)) ??
    (near.length === 1 ? open[0] : undefined);
  return claimed?.name ?? words.at(-1) ?? name.replace(/(-[a-z0-9]{8,10})?-([a-z0-9]{5}|\d+)$/, '');
}
