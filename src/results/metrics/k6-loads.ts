// What the built-in k6 templates add to their summaries: when the load ran, its timeline, and a search for capacity.
import * as z from 'zod';
import type { LoadTimeline, Trouble } from '../../analysis/recovery.ts';
import { neededSliceMetric } from '../../api/comparison/slices.ts';
import { type CapacitySearch, capacitySearch, type Points, type Series } from '../format.ts';
import { labelOf } from './k6-summary.ts';
import { objectIn } from './outputs.ts';
import type { Readings } from './readings.ts';

const counts = z.array(z.number());
const latencies = z.array(z.number().nullable());

const timeline = z.object({
  start: z.number(),
  step: z.number().positive(),
  requests: counts,
  iterations: counts,
  errors: counts,
  dropped: counts,
  p50: latencies,
  p95: latencies,
  p99: latencies,
  failedChecks: counts.optional(),
  unanswered: counts.optional(),
  givenUp: counts.optional(),
});

const summary = z.object({
  metrics: z.object({ http_reqs: z.object({ count: z.number() }).optional() }),
  petri: z.object({
    load: z.object({ start: z.number(), end: z.number() }),
    timeline: timeline.optional(),
    excusable: z
      .array(z.object({ column: z.enum(['errors', 'dropped', 'failedChecks', 'unanswered']), failure: z.string() }))
      .default([]),
    capacity: capacitySearch.optional(),
    slices: z.object({ neededMs: z.number() }).optional(),
  }),
});

/** Times are in seconds since 1970, by the clock of the pod that ran k6. */
export type K6Load = {
  /** Starts the name of each of its metrics, as `nginx.` does for the output `nginx-summary`. */
  prefix: string;
  /** After the wait, the warm-up and `setup`. */
  start: number;
  /** Before `teardown`. */
  end: number;
  requests: number;
  timeline?: LoadTimeline;
  /** Reasons to fail, unless faults account for them. */
  excusable: { column: Trouble; failure: string }[];
  capacity?: CapacitySearch;
  /** Only for an interleaved load. */
  slices?: { neededMs: number };
};

/** Earliest first. `outputs` are the workflow's global outputs. A summary from a user's own k6 container is none of these. */
export function k6LoadsIn(outputs: Record<string, string>): K6Load[] {
  return Object.entries(outputs)
    .flatMap(([output, text]): K6Load[] => {
      const { metrics, petri } = summary.safeParse(objectIn(text)).data ?? {};
      if (!petri) return [];
      const { load, capacity, ...rest } = petri;
      const prefix = labelOf(output) && `${labelOf(output)}.`;
      const search = capacity && { ...capacity, metric: `${prefix}capacity` };
      return [{ ...load, ...rest, prefix, requests: metrics?.http_reqs?.count ?? 0, capacity: search }];
    })
    .sort((a, b) => a.start - b.start);
}

/** Each point is at the start of its interval. Rates are per second. */
export function loadSeries({ prefix, timeline: given }: K6Load): Series[] {
  if (!given) return [];
  const { start, step, requests, errors, dropped, iterations } = given;
  const seriesOf = (name: string, unit: '1/s' | 'ms', values: (number | null)[]): Series => ({
    metric: `${prefix}load.${name}`,
    labels: {},
    unit,
    points: values.flatMap((value, index): Points =>
      value === null ? [] : [[Number((start + index * step).toFixed(3)), unit === 'ms' ? value : value / step]],
    ),
  });
  const ofRequests = [
    seriesOf('rps', '1/s', requests),
    seriesOf('errors', '1/s', errors),
    ...(['p50', 'p95', 'p99'] as const).map((name) => seriesOf(name, 'ms', given[name])),
  ];
  return [
    ...(requests.some(Boolean) ? ofRequests : [seriesOf('iterations', '1/s', iterations)]),
    ...(dropped.some(Boolean) ? [seriesOf('dropped', '1/s', dropped)] : []),
  ];
}

export function sliceReadings({ slices }: K6Load): Readings {
  const detail = { source: 'k6', unit: 'ms', description: "The slice that the load's iterations need; 0 for none" };
  return { metrics: slices ? [{ name: neededSliceMetric, value: slices.neededMs, detail }] : [] };
}

/** A capacity that is only a lower bound would compare as equal to any other, so a trial with one has a gap. */
export function capacityReadings({ capacity }: K6Load, isTrial: boolean): Readings {
  if (capacity?.rate === undefined) return { metrics: [] };
  const { metric, rate, upper = NaN, limit } = capacity;
  const metrics = (
    [
      ['', rate, 'The highest rate that was reached while the limits held'],
      ['_lower', rate, 'The capacity is at least this'],
      ['_upper', upper, 'The capacity is below this'],
    ] as const
  ).map(([suffix, value, description]) => ({
    name: metric + suffix,
    value,
    detail: { source: 'k6', unit: '1/s', description },
  }));
  if (limit === 'service') return { metrics };
  const cause =
    limit === 'generator'
      ? 'the load generator was the limit, as it ran out of CPU or of users'
      : 'the limits still held at maxRate';
  const note = `an upper bound for ${metric}: ${cause}. The service can take at least ${rate} a second`;
  return isTrial ? { metrics, gaps: [`there is no ${note.slice(3)}`] } : { metrics, missing: [note] };
}
