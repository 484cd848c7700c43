// Samples each pod's CPU and memory while a workflow runs. usage-figures.ts and cost.ts make the metrics.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../../kube/errors.ts';
import type { Kube } from '../../kube/client.ts';
import { keyOf } from '../../kube/objects.ts';
import { type PodCounters, type Workload, workloadOf } from '../../kube/pods.ts';
import { messageOf } from '../../system/errors.ts';
import { type CollectTarget, idleMs, listAcross, type Pod, pods, readAtMost, isPetris } from '../collect/target.ts';
import type { Points } from '../format.ts';
import { RecentCpu } from './recent-cpu.ts';

/** One pod over time. `first` and `last` are when it was seen running, and `cpu` counts core-seconds since it was `born`, through any restart. */
export type Track = {
  target: string;
  component: string;
  workload?: Workload;
  born?: number;
  first: number;
  last: number;
  cpu: Points;
  memory: Points;
};

export type Usage = {
  /** When sampling began, in seconds since 1970. */
  since: number;
  tracks: Track[];
  /** `failure` is the last error in reading the target's kubelets. */
  targets: { name: string; components: string[]; failure?: string }[];
};

export type Sampler = {
  /** `time` is in milliseconds since 1970, and has passed. */
  loadStarted(time: number): Promise<void>;
  loadEnded(): Promise<void>;
  /** Takes a last reading. It may be called again. */
  finish(): Promise<Usage>;
  stop(): void;
};

/** One line of the kubelet's `/metrics/resource`. `time` is when the kubelet measured it, not when it answered. */
export type Reading = { resource: 'cpu' | 'memory'; namespace: string; pod: string; time: number; value: number };

type Tracked = { pod: Pod; track: Track };

/** In seconds. The rate between two readings that are closer would be mostly noise. */
const leastGap = 0.2;

/** Samples until it is stopped. */
export function sampleUsage(
  targets: CollectTarget[],
  { podCounters, everyMs = 1000 }: { podCounters?: PodCounters; everyMs?: number } = {},
): Sampler {
  const stopped = new AbortController();
  const { signal } = stopped;
  const since = Date.now() / 1000;
  const tracks = new Map<string, Track>();
  const failures = new Map<string, string>();
  const forbidden = new Set<CollectTarget>();
  const lastRunning = new Map<CollectTarget, Tracked[]>();
  const recent = podCounters && new RecentCpu(() => cpuOf([...lastRunning.values()].flat(), podCounters), signal);

  async function sample(target: CollectTarget, atEdge = false): Promise<void> {
    const { kube } = target;
    if (!kube || signal.aborted || forbidden.has(target)) return;
    try {
      const all = await listAcross(kube, pods, target.namespaces, signal);
      const running = all.filter((pod) => pod.status?.phase === 'Running' && !isPetris(pod));
      const tracked = running.map((pod) => ({ pod, track: trackOf(pod, target, tracks) }));
      lastRunning.set(target, tracked);
      const byName = new Map(tracked.map(({ pod, track }) => [keyOf(pod.metadata), track]));
      for (const { resource, namespace, pod, time, value } of await readingsOf(kube, running, podCounters, signal)) {
        const points = byName.get(keyOf({ namespace, name: pod }))?.[resource] ?? [];
        const gap = time - (points.at(-1)?.[0] ?? 0);
        if (gap >= leastGap) points.push([time, value]);
        else if (atEdge && gap > 0) points.splice(-1, 1, [time, value]);
      }
    } catch (error) {
      if (!signal.aborted) failures.set(target.name, messageOf(error));
      if (hasStatus(error, 403)) forbidden.add(target);
    }
  }

  async function follow(target: CollectTarget): Promise<void> {
    while (!signal.aborted) {
      await sample(target);
      // A short run needs each new reading at once; a long one can do with fewer.
      const pause = everyMs * Math.min(10, Math.max(1, (Date.now() / 1000 - since) / 120));
      await sleep(pause, undefined, { signal, ref: false }).catch(() => undefined);
    }
  }

  const sampleAll = (atEdge: boolean): Promise<unknown> => Promise.all(targets.map((each) => sample(each, atEdge)));
  for (const target of targets) void follow(target);
  return {
    async loadStarted(time) {
      const atStart = recent?.pauseAt(time / 1000) ?? [];
      await sampleAll(true);
      for (const [track, value] of atStart) track.cpu = withPoint(track.cpu, time / 1000, value);
    },
    async loadEnded() {
      recent?.resume();
      await sampleAll(true);
    },
    stop: () => stopped.abort(),
    async finish() {
      await sampleAll(false);
      stopped.abort();
      return { since, tracks: [...tracks.values()], targets: targets.map((each) => summaryOf(each, failures)) };
    },
  };
}

function summaryOf({ name, components }: CollectTarget, failures: Map<string, string>): Usage['targets'][number] {
  return { name, components: components.map((each) => each.name), failure: failures.get(name) };
}

function cpuOf(running: Tracked[], podCounters: PodCounters): [Track, number][] {
  return running.flatMap(({ pod, track }): [Track, number][] => {
    const counters = podCounters(pod.metadata.uid ?? '', pod.status?.qosClass ?? '');
    return counters ? [[track, counters.cpu]] : [];
  });
}

/** The new point takes the place of any that are too near to it. */
function withPoint(points: Points, time: number, value: number): Points {
  const others = points.filter(([at]) => Math.abs(at - time) >= leastGap);
  return [...others.filter(([at]) => at < time), [time, value], ...others.filter(([at]) => at > time)];
}

/** Notes that the pod is running now. */
function trackOf(pod: Pod, target: CollectTarget, tracks: Map<string, Track>): Track {
  const [key, now] = [`${target.name}/${pod.metadata.uid}`, Date.now() / 1000];
  const track = tracks.get(key) ?? {
    target: target.name,
    component: componentOf(pod, target),
    workload: workloadOf(pod),
    born: Date.parse(pod.metadata.creationTimestamp ?? '') / 1000,
    first: now,
    last: now,
    cpu: [],
    memory: [],
  };
  track.last = now;
  tracks.set(key, track);
  return track;
}

async function readingsOf(
  kube: Kube,
  running: Pod[],
  podCounters: PodCounters | undefined,
  signal: AbortSignal,
): Promise<Reading[]> {
  const time = Date.now() / 1000;
  const nodes = new Set<string>();
  const direct = running.flatMap(({ metadata: { uid = '', namespace = '', name: pod }, spec, status }) => {
    const counters = podCounters?.(uid, status?.qosClass ?? '');
    if (!counters) nodes.add(spec?.nodeName ?? '');
    return counters
      ? (['cpu', 'memory'] as const).map((resource) => ({ resource, namespace, pod, time, value: counters[resource] }))
      : [];
  });
  const fetched = [...nodes].map(async (node) => {
    // `/stats/summary` has the same readings, but cuts their times to the second.
    const path = `/api/v1/nodes/${encodeURIComponent(node)}/proxy/metrics/resource`;
    const response = await kube.transport.open({ path, accept: 'text/plain', idleMs, signal, once: true });
    return podReadings((await readAtMost(response, 16 * 2 ** 20)).toString());
  });
  return [...direct, ...(await Promise.all(fetched)).flat()];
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
