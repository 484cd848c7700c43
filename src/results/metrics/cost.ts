// What a load cost each deployed workload: CPU time and peak memory, from the counters at the load's start and end.
import type { Points, Series, WorkloadCost } from '../format.ts';
import type { K6Load } from './k6-loads.ts';
import type { Window } from './load-window.ts';
import { namePart, type Reading, type Readings } from './readings.ts';
import { groupsOf, leastCoverage, totalUse } from './usage-figures.ts';
import type { Track, Usage } from './usage.ts';

export type CostReadings = Readings & { workloads: WorkloadCost[] };

/** In seconds. A reading this near to a load's edge tells of the load's rate. */
const nearEdge = 0.25;

/** In seconds. A reading this near counts as taken at the edge. */
const atEdge = 0.05;

/** In cores. */
const idle = 0.001;

type Stretch = Window & { used: number };

const rateOf = ({ start, end, used }: Stretch): number => used / (end - start);

/**
 * The CPU time that a counter gained within a window. What it gained between two readings on either side of an edge is
 * shared by the rates next to them. Undefined where the readings tell of too little of the window.
 */
export function counterGain(points: Points, window: Window): number | undefined {
  const stretches = points.flatMap(([end, total], index): Stretch[] => {
    const [start, before = 0] = points[index - 1] ?? [];
    return start === undefined ? [] : [{ start, end, used: Math.max(0, total - before) }];
  });
  const overlap = ({ start, end }: Window): number => Math.min(end, window.end) - Math.max(start, window.start);
  const inner = stretches.filter(({ start, end }) => start >= window.start - nearEdge && end <= window.end + nearEdge);
  const [length, covered] = [window.end - window.start, inner.reduce((sum, each) => sum + overlap(each), 0)];
  const touching = stretches.filter((each) => overlap(each) > 0);
  const unseen = length - touching.reduce((sum, each) => sum + overlap(each), 0);
  if (covered < leastCoverage * length) {
    const used = touching.reduce((sum, each) => sum + each.used, 0);
    return touching.length > 0 && unseen < nearEdge && used < idle * length ? used : undefined;
  }
  const loadRate = inner.reduce((sum, each) => sum + each.used, 0) / covered;
  const shares = touching.map((each) => {
    const [within, outside] = [overlap(each), each.end - each.start - overlap(each)];
    if (outside <= Math.min(atEdge, within)) return each.used;
    const neighbour = stretches[stretches.indexOf(each) + (each.start < window.start ? -1 : 1)];
    const weight = within * loadRate;
    const share = weight / (weight + outside * (neighbour ? rateOf(neighbour) : 0)) || 0;
    return Math.min(each.used * share, 2 * weight);
  });
  return shares.reduce((sum, each) => sum + each, unseen * loadRate);
}

function cpuSecondsOf({ born = 0, last, cpu }: Track, load: Window): number | undefined {
  const window = { start: Math.max(load.start, born), end: last < load.end - 1 ? last : load.end };
  if (window.end <= window.start) return 0;
  const gain = counterGain(born >= load.start ? [[born, 0], ...cpu] : cpu, window);
  if (gain !== undefined) return gain;
  // A pod that came and went between two readings cannot be measured, and hides little.
  return window.end - window.start < Math.min(2, (load.end - load.start) / 4) ? 0 : undefined;
}

function sumOf(values: (number | undefined)[]): number | undefined {
  return values.reduce((sum, value) => (sum === undefined || value === undefined ? undefined : sum + value), 0);
}

/** `usage` is undefined where the operator's samples were lost. */
export function costOf(usage: Usage | undefined, loads: K6Load[]): CostReadings {
  const lacking = (cause: string): string[] => [`cpu_per_request, and the workloads' CPU time: ${cause}`];
  if (loads.length === 0) return { metrics: [], workloads: [] };
  if (!usage || loads.some(({ start }) => start < usage.since))
    return { metrics: [], workloads: [], missing: lacking('the operator was restarted, and lost its readings') };
  const groups = groupsOf(usage.tracks, ({ target, workload }) => JSON.stringify([target, workload]));
  const cpuIn = (group: Track[], load: Window): number | undefined =>
    sumOf(group.map((each) => cpuSecondsOf(each, load)));
  const measured = groups.flatMap((group) => {
    const { target = '', workload } = group[0] ?? {};
    const use = totalUse(group, loads);
    const cpuSeconds = sumOf(loads.map((load) => cpuIn(group, load)));
    return workload ? [{ use, cost: { target, ...workload, cpuSeconds, peakMemory: use.memory?.max } }] : [];
  });
  const workloads = measured.map(({ cost }) => cost);
  const unread = usage.targets.find(
    ({ name, components, failure }) =>
      components.length > 0 &&
      failure &&
      !workloads.some((each) => each.target === name && each.cpuSeconds !== undefined),
  );
  const unmeasured = workloads.find(({ cpuSeconds }) => cpuSeconds === undefined);
  const overlapping = loads.some((load, index) => load.start < (loads[index - 1]?.end ?? 0));
  const cause =
    (unread && `the kubelets of target "${unread.name}" cannot be read: ${unread.failure}`) ??
    (unmeasured &&
      `the kubelet took too few readings of ${unmeasured.kind} ${unmeasured.name}. Let the load run for a minute or more`);
  const perRequest = loads.map((load) => ({
    name: `${load.prefix}cpu_per_request`,
    value: (1000 * (sumOf(groups.map((group) => cpuIn(group, load))) ?? NaN)) / load.requests,
    detail: { source: 'usage', unit: 'ms', description: "The deployed workloads' CPU time for each request" },
  }));
  const isKnown = !cause && !overlapping && workloads.length > 0;
  return {
    workloads,
    metrics: [...(isKnown ? perRequest : []), ...workloads.flatMap((each) => workloadMetrics(each, workloads))],
    series: measured.flatMap(({ cost, use }) => workloadSeries(cost, use)),
    missing: cause ? lacking(cause) : overlapping ? ['cpu_per_request: several loads ran at once'] : [],
  };
}

function workloadMetrics(cost: WorkloadCost, all: WorkloadCost[]): Reading[] {
  const { target, namespace = '', kind, name, cpuSeconds = NaN, peakMemory = NaN } = cost;
  const hasNamesake = all.some((other) => other !== cost && other.target === target && other.name === name);
  const prefix = [target, ...(hasNamesake ? [namespace, kind.toLowerCase()] : []), name].map(namePart).join('.');
  const detail = (unit: string, words: string): Reading['detail'] => ({
    source: 'usage',
    unit,
    description: `${words} of ${kind} ${name}`,
  });
  return [
    { name: `${prefix}.cpu_seconds`, value: cpuSeconds, detail: detail('s', 'CPU time') },
    { name: `${prefix}.memory_peak`, value: peakMemory, detail: detail('bytes', 'Peak working set') },
  ];
}

function workloadSeries(
  { target, namespace = '', kind, name }: WorkloadCost,
  use: ReturnType<typeof totalUse>,
): Series[] {
  const labels = { target, namespace, workload: `${kind.toLowerCase()}/${name}` };
  return [
    { metric: 'workload.cpu', labels, unit: 'cores', points: use.cpu?.points ?? [] },
    { metric: 'workload.memory', labels, unit: 'bytes', points: use.memory?.points ?? [] },
  ].filter(({ points }) => points.length > 0);
}
