// Samples each pod's CPU and memory from the kubelets while a workflow runs. usage-figures.ts and cost.ts make the metrics.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../../kube/errors.ts';
import { type Workload, workloadOf } from '../../kube/pods.ts';
import { messageOf } from '../../system/errors.ts';
import { type CollectTarget, idleMs, listAcross, type Pod, pods, readAtMost, isPetris } from '../collect/target.ts';
import type { Points } from '../format.ts';

/** One pod over time. `first` and `last` are when it was seen running, and `cpu` counts core-seconds since it began. */
export type Track = {
  target: string;
  component: string;
  workload?: Workload;
  born?: number;
  first: number;
  last: number;
  cpu: Points;
  memory: Points;
  /** The pod's own counter, which unlike its containers' outlasts a restart. */
  podCpu?: Points;
  restarted?: boolean;
};

/** A pod's readings as they come. The container runtime gives fresh ones of containers, where cAdvisor has none to give. */
type Recording = Omit<Track, 'cpu' | 'memory'> & {
  pod: Record<Resource, Points>;
  containers: Record<Resource, Points>;
  /** By container, its last count of CPU time, and what its earlier runs used. */
  counters: Map<string, { count: number; earlier: number }>;
  restarts: number;
};

type Resource = 'cpu' | 'memory';

export type Usage = {
  /** When sampling began, in seconds since 1970. */
  since: number;
  tracks: Track[];
  /** `failure` is the last error in reading the target's kubelets. */
  targets: { name: string; components: string[]; failure?: string }[];
};

export type Sampler = {
  /** For the moment at which a load starts or ends. */
  sampleNow(): void;
  /** Takes a last reading. It may be called again. */
  finish(): Promise<Usage>;
  stop(): void;
};

/** One line of the kubelet's `/metrics/resource`. `time` is when the kubelet measured it, not when it answered. */
export type Reading = {
  resource: Resource;
  namespace: string;
  pod: string;
  container?: string;
  time: number;
  value: number;
};

/** Samples until it is stopped. */
export function sampleUsage(targets: CollectTarget[], everyMs = 1000): Sampler {
  const stopped = new AbortController();
  const { signal } = stopped;
  const since = Date.now() / 1000;
  const recordings = new Map<string, Recording>();
  const failures = new Map<string, string>();
  const forbidden = new Set<CollectTarget>();

  async function sampleOnce(target: CollectTarget): Promise<void> {
    if (signal.aborted || forbidden.has(target)) return;
    await sample(target, recordings, signal).catch((error: unknown) => {
      if (!signal.aborted) failures.set(target.name, messageOf(error));
      if (hasStatus(error, 403)) forbidden.add(target);
    });
  }

  async function follow(target: CollectTarget): Promise<void> {
    while (!signal.aborted) {
      await sampleOnce(target);
      // A short run needs each new reading at once; a long one can do with fewer.
      const pause = everyMs * Math.min(10, Math.max(1, (Date.now() / 1000 - since) / 120));
      await sleep(pause, undefined, { signal, ref: false }).catch(() => undefined);
    }
  }

  for (const target of targets) void follow(target);
  return {
    sampleNow: () => void targets.map(sampleOnce),
    stop: () => stopped.abort(),
    async finish() {
      await Promise.all(targets.map(sampleOnce));
      stopped.abort();
      return {
        since,
        tracks: [...recordings.values()].map(trackOf),
        targets: targets.map(({ name, components }) => ({
          name,
          components: components.map((each) => each.name),
          failure: failures.get(name),
        })),
      };
    },
  };
}

function trackOf(recording: Recording): Track {
  const { pod, containers, counters: _, restarts: __, ...rest } = recording;
  return { ...rest, ...(containers.cpu.length > pod.cpu.length ? containers : pod), podCpu: pod.cpu };
}

async function sample(target: CollectTarget, recordings: Map<string, Recording>, signal: AbortSignal): Promise<void> {
  const { kube } = target;
  if (!kube) return;
  const running = (await listAcross(kube, pods, target.namespaces, signal)).filter(
    (pod) => pod.status?.phase === 'Running' && !isPetris(pod),
  );
  const now = Date.now() / 1000;
  const byName = new Map<string, Recording>();
  for (const pod of running) {
    const { uid, namespace, name, creationTimestamp = '' } = pod.metadata;
    const key = `${target.name}/${uid}`;
    const restarts = pod.status?.containerStatuses?.reduce((sum, each) => sum + (each.restartCount ?? 0), 0) ?? 0;
    const recording: Recording = recordings.get(key) ?? {
      target: target.name,
      component: componentOf(pod, target),
      workload: workloadOf(pod),
      born: Date.parse(creationTimestamp) / 1000,
      first: now,
      last: now,
      pod: { cpu: [], memory: [] },
      containers: { cpu: [], memory: [] },
      counters: new Map(),
      restarts,
    };
    recordings.set(key, Object.assign(recording, { last: now, restarted: restarts > recording.restarts }));
    byName.set(`${namespace}/${name}`, recording);
  }
  const nodes = [...new Set(running.map(({ spec }) => spec?.nodeName ?? ''))].map(async (node) => {
    // `/stats/summary` has the same readings, but cuts their times to the second.
    const path = `/api/v1/nodes/${encodeURIComponent(node)}/proxy/metrics/resource`;
    const response = await kube.transport.open({ path, accept: 'text/plain', idleMs, signal, once: true });
    const readings = podReadings((await readAtMost(response, 16 * 2 ** 20)).toString());
    for (const [name, recording] of byName)
      record(
        recording,
        readings.filter(({ namespace, pod }) => `${namespace}/${pod}` === name),
      );
  });
  await Promise.all(nodes);
}

function record({ pod, containers, counters }: Recording, readings: Reading[]): void {
  const isNew = (points: Points, time: number): boolean => time > (points.at(-1)?.[0] ?? 0);
  for (const { resource, container, time, value } of readings)
    if (!container && isNew(pod[resource], time)) pod[resource].push([time, value]);
  for (const resource of ['cpu', 'memory'] as const) {
    const own = readings.filter((each) => each.container && each.resource === resource);
    const [earliest, time] = [Math.min(...own.map((each) => each.time)), Math.max(...own.map((each) => each.time))];
    // Only readings of one moment can be added up.
    if (time - earliest > 0.2 || !isNew(containers[resource], time)) continue;
    for (const { container = '', value } of resource === 'cpu' ? own : []) {
      const { count = 0, earlier = 0 } = counters.get(container) ?? {};
      counters.set(container, { count: value, earlier: value < count ? earlier + count : earlier });
    }
    const values =
      resource === 'cpu'
        ? [...counters.values()].map(({ count, earlier }) => count + earlier)
        : own.map(({ value }) => value);
    containers[resource].push([time, values.reduce((sum, value) => sum + value, 0)]);
  }
}

const resourceLine =
  /^(?:pod|container)_(cpu_usage_seconds_total|memory_working_set_bytes)\{(?:container="([^"]+)",)?namespace="([^"]+)",pod="([^"]+)"\} ([-+.\de]+) (\d+)$/gm;

export function podReadings(text: string): Reading[] {
  return [...text.matchAll(resourceLine)].map(([, metric = '', container, namespace = '', pod = '', value, ms]) => ({
    resource: metric.startsWith('cpu') ? 'cpu' : 'memory',
    namespace,
    pod,
    container,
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
