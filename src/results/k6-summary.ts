// k6 writes its summary in two shapes: flat from `--summary-export`, and with `values` from `handleSummary`.
import * as z from 'zod';
import { namePart, type Readings } from './readings.ts';

const metric = z.looseObject({
  values: z.record(z.string(), z.unknown()).optional(),
  // In the flat shape `true` means that the threshold was breached.
  thresholds: z.record(z.string(), z.union([z.boolean(), z.object({ ok: z.boolean() })])).optional(),
});

const summary = z.object({ metrics: z.record(z.string(), metric), root_group: z.object({}) });

type Figure = [name: string, metric: string, statistic: string, unit: string | undefined, description: string];

const trend = { p50: 'med', p90: 'p(90)', p95: 'p(95)', p99: 'p(99)', avg: 'avg', min: 'min', max: 'max' };

const figures: Figure[] = [
  ['requests', 'http_reqs', 'count', undefined, 'Requests sent'],
  ['rps', 'http_reqs', 'rate', '1/s', 'Requests per second'],
  ['error_rate', 'http_req_failed', 'rate', 'ratio', 'Share of requests that failed'],
  ...Object.entries(trend).map(([name, statistic]): Figure => [
    name,
    'http_req_duration',
    statistic,
    'ms',
    `Request duration, ${name}`,
  ]),
  ['checks', 'checks', 'rate', 'ratio', 'Share of checks that held'],
  ['iterations', 'iterations', 'count', undefined, 'Iterations finished'],
  ['dropped_iterations', 'dropped_iterations', 'count', undefined, 'Iterations not started, for want of a free user'],
  ['data_received', 'data_received', 'count', 'bytes', 'Data received'],
  ['data_sent', 'data_sent', 'count', 'bytes', 'Data sent'],
];

const k6Own =
  /^(http_req|data_(sent|received)$|vus(_max)?$|iterations$|iteration_duration$|dropped_iterations$|checks$|group_duration$)|\{/;

/** Undefined where `data` is no summary. The output `nginx-summary` gives `nginx.p95`; `k6-summary` gives `p95`. */
export function k6Readings(output: string, data: unknown): Readings | undefined {
  const metrics = summary.safeParse(data).data?.metrics;
  if (!metrics) return undefined;
  const label = output.replace(/[-_]?(k6[-_])?summary$/, '').replace(/^k6$/, '');
  const statistics = new Map(Object.entries(metrics).map(([name, each]) => [name, statisticsOf(each)]));
  const valueOf = (name: string, statistic: string): number => statistics.get(name)?.get(statistic) ?? NaN;
  const requested = valueOf('http_reqs', 'count') > 0;
  const custom = [...statistics].flatMap(([name, values]): Figure[] => {
    if (k6Own.test(name)) return [];
    const single = ['count', 'rate', 'value'].find((each) => values.has(each)) ?? '';
    const parts = values.has('avg') ? Object.entries(trend).map(([part, each]) => [`.${part}`, each]) : [['', single]];
    return parts.map(([suffix = '', each = '']) => [
      namePart(name) + suffix,
      name,
      each,
      undefined,
      `${name}, ${each}`,
    ]);
  });
  return {
    // With no request k6 gives a duration of zero, which would meet any criterion.
    metrics: [...figures, ...custom]
      .filter(([, source]) => requested || !source.startsWith('http_req_'))
      .map(([name, source, statistic, unit, description]) => ({
        name: label ? `${label}.${name}` : name,
        value: valueOf(source, statistic),
        detail: { source: 'k6', unit, description, group: label || undefined },
      })),
    breaches: Object.entries(metrics).flatMap(([name, { thresholds = {} }]) =>
      Object.entries(thresholds)
        .filter(([, state]) => (typeof state === 'boolean' ? state : !state.ok))
        .map(([test]) => {
          const statistic = /^[^<>=! ]*/.exec(test)?.[0] ?? '';
          const actual = valueOf(name, statistic === 'p(50)' ? 'med' : statistic);
          const seen = Number.isFinite(actual) ? `: it was ${Number(actual.toPrecision(4))}` : '';
          return `the k6 threshold ${name} ${test} was breached${label && ` in ${label}`}${seen}`;
        }),
    ),
    gaps: requested || valueOf('data_sent', 'count') > 0 ? [] : [`k6 sent no request${label && ` in ${label}`}`],
  };
}

function statisticsOf(each: z.infer<typeof metric>): Map<string, number> {
  const numbers = Object.entries(each.values ?? each).filter(
    (entry): entry is [string, number] => typeof entry[1] === 'number',
  );
  const values = new Map(numbers);
  const [passes, fails] = [values.get('passes'), values.get('fails')];
  // A share of no samples is NaN here, where k6 says zero.
  return passes === undefined || fails === undefined ? values : new Map([['rate', passes / (passes + fails)]]);
}
