// CPU and memory per component, from the kubelets' own figures. A kubelet renews those about every ten seconds.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../kube/errors.ts';
import type { ComponentUsage, Points } from './format.ts';
import { meanOf, type Readings } from './readings.ts';
import { type CollectTarget, idleMs, listAcross, type Pod, pods, workflowLabel } from './target.ts';

/** `since` is when sampling began, in seconds since 1970. */
export type Usage = { since?: number; components: ComponentUsage[]; missing: string[] };

export type Sampler = { stop(): Usage };

type PodStats = {
  podRef: { uid: string };
  cpu?: { time: string; usageCoreNanoSeconds?: number };
  memory?: { time: string; workingSetBytes?: number };
};

/** One pod over time. `cpu` counts core-seconds since the pod began. */
export type Track = { target: string; component: string; first: number; last: number; cpu: Points; memory: Points };

const maxPoints = 240;

/** Samples until it is stopped. Give it only the targets that have `observability.enabled`. */
export function sampleUsage(targets: CollectTarget[], everyMs = 2000): Sampler {
  const stopped = new AbortController();
  const { signal } = stopped;
  const start = Date.now() / 1000;
  const tracks = new Map<string, Track>();
  const failures = new Map<string, string>();

  async function follow(target: CollectTarget): Promise<void> {
    while (!signal.aborted) {
      await sample(target, tracks, signal).catch((error: unknown) => failures.set(target.name, messageOf(error)));
      // A short run needs each new figure at once; a long one can do with fewer reads.
      const pause = Date.now() / 1000 - start < 120 ? everyMs : 5 * everyMs;
      await sleep(pause, undefined, { signal, ref: false }).catch(() => undefined);
    }
  }

  for (const target of targets) void follow(target);
  return {
    stop() {
      stopped.abort();
      const components = summarise([...tracks.values()], start, Date.now() / 1000);
      const missing = targets.flatMap((target) => missingFrom(target, components, failures.get(target.name)));
      return { since: start, components, missing };
    },
  };
}

/** A line for each component that lacks a figure. `failure` is the last error in reading the target's kubelets. */
function missingFrom(target: CollectTarget, measured: ComponentUsage[], failure: string | undefined): string[] {
  return target.components.flatMap(({ name }) => {
    const own = measured.find((each) => each.target === target.name && each.component === name);
    const subject = `component "${name}" of target "${target.name}"`;
    const cause =
      failure ??
      (own
        ? "the workflow ended before the kubelet's next reading"
        : 'the kubelets reported no pod that is known to be its own');
    if (!own) return [`no CPU or memory figures for ${subject}: ${cause}`];
    const lacking = [...(own.cpu ? [] : ['CPU']), ...(own.memory ? [] : ['memory'])].join(' or ');
    return lacking ? [`no ${lacking} figure for ${subject}: ${cause}`] : [];
  });
}

async function sample(target: CollectTarget, tracks: Map<string, Track>, signal: AbortSignal): Promise<void> {
  const { kube } = target;
  if (!kube) return;
  const running = (await listAcross(kube, pods, target.namespaces, signal)).filter(
    ({ metadata, status }) => status?.phase === 'Running' && !metadata.labels?.[workflowLabel],
  );
  const byUid = new Map(running.map((pod) => [pod.metadata.uid, pod]));
  const summaries = [...new Set(running.map(({ spec }) => spec?.nodeName ?? ''))].map((node) => {
    const path = `/api/v1/nodes/${encodeURIComponent(node)}/proxy/stats/summary`;
    return kube.transport.json<{ pods?: PodStats[] }>({ path, query: { only_cpu_and_memory: true }, idleMs, signal });
  });
  const now = Date.now() / 1000;
  for (const { podRef, cpu, memory } of (await Promise.all(summaries)).flatMap((each) => each.pods ?? [])) {
    const pod = byUid.get(podRef.uid);
    if (!pod) continue;
    const key = `${target.name}/${podRef.uid}`;
    const track = tracks.get(key) ?? {
      target: target.name,
      component: componentOf(pod, target),
      first: now,
      last: now,
      cpu: [],
      memory: [],
    };
    tracks.set(key, track);
    track.last = now;
    append(track.cpu, cpu?.time, (cpu?.usageCoreNanoSeconds ?? NaN) / 1e9);
    append(track.memory, memory?.time, memory?.workingSetBytes ?? NaN);
  }
}

function append(points: Points, time: string | undefined, value: number): void {
  const at = Date.parse(time ?? '') / 1000;
  if (Number.isFinite(value) && at > (points.at(-1)?.[0] ?? 0)) points.push([at, value]);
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

/** Adds up the pods of each component, at even steps from `start` to `end`. */
export function summarise(tracks: Track[], start: number, end: number): ComponentUsage[] {
  const groups = new Map<string, Track[]>();
  for (const track of tracks) {
    const key = `${track.target}/${track.component}`;
    groups.set(key, [...(groups.get(key) ?? []), track]);
  }
  return [...groups.values()].map((group) => {
    const total = (pointsOf: (track: Track) => Points): ComponentUsage['cpu'] =>
      sumOf(
        group.map((track) => ({ track, points: pointsOf(track) })),
        start,
        end,
      );
    const { target = '', component = '' } = group[0] ?? {};
    return {
      target,
      component,
      cpu: total(({ cpu }) => ratesOf(cpu, start)),
      memory: total(({ memory }) => measuredSince(memory, start)),
    };
  });
}

function sumOf(pods: { track: Track; points: Points }[], start: number, end: number): ComponentUsage['cpu'] {
  // A sum that lacks a pod which ran for most of the workflow would pass for a low figure.
  if (pods.some(({ track, points }) => !points.length && track.last - track.first > (end - start) / 2))
    return undefined;
  const lines = pods.filter(({ points }) => points.length);
  const sumAt = (time: number): Points => {
    const alive = lines.filter(({ track }) => time >= track.first - 1 && time <= track.last + 1);
    const values = alive.map(({ points }) => (points.find(([at]) => at >= time) ?? points.at(-1))?.[1] ?? 0);
    return values.length ? [[Math.round(time * 10) / 10, values.reduce((sum, value) => sum + value)]] : [];
  };
  const steps = Math.min(maxPoints, Math.max(1, Math.round(end - start)));
  const times = Array.from({ length: steps + 1 }, (_, index) => start + ((end - start) * index) / steps);
  const points = times.flatMap(sumAt);
  // A peak can fall between two steps of a long run.
  const peaks = lines.flatMap((line) => sumAt(line.points.reduce((a, b) => (b[1] > a[1] ? b : a))[0]));
  const values = points.map(([, value]) => value);
  return points.length
    ? { mean: meanOf(values), max: Math.max(...values, ...peaks.map(([, value]) => value)), points }
    : undefined;
}

/** An older reading says nothing of the load, and a kubelet's first, taken before the pod's containers start, is zero. */
function measuredSince(memory: Points, start: number): Points {
  return memory.filter(([at, bytes]) => at >= start && bytes > 0);
}

/** Cores in use up to each reading. The stretch that began before the workflow counts only if there is no other. */
function ratesOf(counter: Points, start: number): Points {
  const stretches = counter.flatMap(([to, used], index) => {
    const [from, before] = counter[index - 1] ?? [];
    return from === undefined || before === undefined || used < before || to <= start
      ? []
      : [{ from, to, rate: (used - before) / (to - from) }];
  });
  const within = stretches.filter(({ from }) => from >= start);
  return (within.length ? within : stretches).map(({ to, rate }) => [to, rate]);
}

export function usageReadings({ since = 0, components, missing }: Usage, workflowStart = Infinity): Readings {
  const late = Math.round(since - workflowStart);
  const unseen =
    late > 15 ? [`CPU and memory for the workflow's first ${late} s, when the operator was not sampling`] : [];
  const metrics = components.flatMap(({ target, component, cpu, memory }) =>
    (
      [
        ['cpu', cpu?.mean, 'cores', 'Mean CPU'],
        ['cpu_max', cpu?.max, 'cores', 'Peak CPU'],
        ['memory', memory?.max, 'bytes', 'Peak working set'],
        ['memory_mean', memory?.mean, 'bytes', 'Mean working set'],
      ] as const
    ).map(([name, value = NaN, unit, words]) => ({
      name: `${target}.${component}.${name}`,
      value,
      detail: { source: 'usage', unit, description: `${words} of ${component}` },
    })),
  );
  return { metrics, missing: [...missing, ...unseen] };
}
