// CPU and memory per component, from the kubelets' readings that were taken during the load and from no others.
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { ComponentUsage, Points } from '../format.ts';
import type { Window } from './load-window.ts';
import { meanOf, type Readings } from './readings.ts';
import type { Track, Usage } from './usage.ts';

/** A pod's use from one time to another: cores, or bytes. */
type Stretch = Window & { value: number };

type Line = { track: Track; stretches: Stretch[] };

const maxPoints = 240;

/** A pod's CPU readings must span this much of its time under load. A usual kubelet's do from a minute of load on. */
export const leastCoverage = 1 / 3;

/** In cores. A pod that uses less than this between two readings was idle throughout, wherever the load began. */
const idle = 0.001;

export type UsageReadings = Readings & { components: ComponentUsage[] };

/** `usage` is undefined where the operator did not sample. */
export function componentUsage({ spec }: Experiment, usage: Usage | undefined, load: Window[]): UsageReadings {
  const wanted = spec.targets.filter(({ observability }) => observability?.enabled).map(({ name }) => name);
  if (wanted.length === 0) return { components: [], metrics: [] };
  if (!usage)
    return {
      components: [],
      metrics: [],
      missing: ['CPU and memory: the operator was restarted, and lost its samples'],
    };
  const tracks = usage.tracks.filter(({ target }) => wanted.includes(target));
  return usageDuring({ ...usage, tracks, targets: usage.targets.filter(({ name }) => wanted.includes(name)) }, load);
}

export function usageDuring(usage: Usage, load: Window[]): UsageReadings {
  // A restarted operator has seen only the rest of the load, which may have been the lighter part.
  const unseen = lengthOf(within(load, { start: 0, end: usage.since }));
  if (unseen > Math.max(2, lengthOf(load) * (1 - leastCoverage)))
    return { components: [], metrics: [], missing: ['CPU and memory: the operator sampled too little of the load'] };
  const components = summarise(usage.tracks, load);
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
  const missing = usage.targets.flatMap((target) => missingFrom(target, components));
  if (unseen > 15)
    missing.push(`CPU and memory for the load's first ${Math.round(unseen)} s, when the operator was not sampling`);
  return { components, metrics, missing };
}

/** A line for each component that lacks a figure. */
function missingFrom(target: Usage['targets'][number], measured: ComponentUsage[]): string[] {
  return target.components.flatMap((name) => {
    const own = measured.find((each) => each.target === target.name && each.component === name);
    const subject = `component "${name}" of target "${target.name}"`;
    const cause =
      target.failure ??
      (own
        ? 'the kubelet took too few readings during the load. Let the load run for a minute or more'
        : 'the kubelets reported no pod that is known to be its own');
    if (!own) return [`no CPU or memory figures for ${subject}: ${cause}`];
    const lacking = [...(own.cpu ? [] : ['CPU']), ...(own.memory ? [] : ['memory'])].join(' or ');
    return lacking ? [`no ${lacking} figure for ${subject}: ${cause}`] : [];
  });
}

export function groupsOf(tracks: Track[], keyOf: (track: Track) => string): Track[][] {
  const groups = new Map<string, Track[]>();
  for (const track of tracks) groups.set(keyOf(track), [...(groups.get(keyOf(track)) ?? []), track]);
  return [...groups.values()];
}

export function summarise(tracks: Track[], load: Window[]): ComponentUsage[] {
  return groupsOf(tracks, ({ target, component }) => `${target}/${component}`).map((group) => {
    const { target = '', component = '' } = group[0] ?? {};
    return { target, component, ...totalUse(group, load) };
  });
}

/** Adds up pods, at even steps through the load. */
export function totalUse(group: Track[], load: Window[]): Pick<ComponentUsage, 'cpu' | 'memory'> {
  const total = (stretchesOf: (track: Track, load: Window[]) => Stretch[]): ComponentUsage['cpu'] =>
    sumOf(
      group.map((track) => ({ track, stretches: stretchesOf(track, load) })),
      load,
    );
  return { cpu: total(cpuDuring), memory: total(memoryDuring) };
}

/** A kubelet's first reading, taken before the pod's containers start, is zero. */
function memoryDuring({ memory }: Track, load: Window[]): Stretch[] {
  return memory
    .filter(([at, bytes]) => bytes > 0 && load.some(({ start, end }) => at >= start && at <= end))
    .map(([at, bytes]) => ({ start: at, end: at, value: bytes }));
}

/** The cores in use between each two readings. Nothing, where those tell of too little of the load. */
function cpuDuring(track: Track, load: Window[]): Stretch[] {
  const stretches = track.cpu.flatMap(([end, used], index): Stretch[] => {
    const [start, before] = track.cpu[index - 1] ?? [];
    if (start === undefined || before === undefined || used < before) return [];
    const value = (used - before) / (end - start);
    const parts = within(load, { start, end });
    const loaded = lengthOf(parts);
    const usable = loaded >= end - start || (used - before) / loaded < idle;
    return usable ? parts.map((part) => ({ ...part, value })) : [];
  });
  return lengthOf(stretches) >= leastCoverage * lengthOf(lifeUnder(load, track)) ? stretches : [];
}

function sumOf(pods: Line[], load: Window[]): ComponentUsage['cpu'] {
  const length = lengthOf(load);
  // A sum that lacks a pod which ran for most of the load would pass for a low figure.
  if (pods.some(({ track, stretches }) => !stretches.length && lengthOf(lifeUnder(load, track)) > length / 2))
    return undefined;
  const lines = pods.filter(({ stretches }) => stretches.length);
  const sumAt = (time: number): Points => {
    const alive = lines.filter(({ track }) => time >= track.first - 1 && time <= track.last + 1);
    const values = alive.map(
      ({ stretches }) => (stretches.find(({ end }) => end >= time) ?? stretches.at(-1))?.value ?? 0,
    );
    return values.length ? [[Math.round(time * 10) / 10, values.reduce((sum, value) => sum + value)]] : [];
  };
  const step = Math.max(0.5, length / maxPoints);
  const points = load.flatMap(({ start, end }) => {
    const count = Math.max(1, Math.round((end - start) / step));
    return Array.from({ length: count }, (_, index) => start + ((end - start) * (index + 0.5)) / count).flatMap(sumAt);
  });
  // A peak can fall between two steps.
  const peaks = lines.flatMap(({ stretches }) => sumAt(stretches.reduce((a, b) => (b.value > a.value ? b : a)).end));
  const values = points.map(([, value]) => value);
  return points.length
    ? { mean: meanOf(values), max: Math.max(...values, ...peaks.map(([, value]) => value)), points }
    : undefined;
}

function lifeUnder(load: Window[], { first, last }: Track): Window[] {
  return within(load, { start: first, end: last });
}

/** The parts of `windows` that lie within `bounds`. */
function within(windows: Window[], bounds: Window): Window[] {
  return windows
    .map(({ start, end }) => ({ start: Math.max(start, bounds.start), end: Math.min(end, bounds.end) }))
    .filter(({ start, end }) => end > start);
}

function lengthOf(windows: Window[]): number {
  return windows.reduce((sum, { start, end }) => sum + (end - start), 0);
}
