// k6 writes its summary in two shapes: flat from `--summary-export`, and with `values` from `handleSummary`.
// `k6-http` writes the flat shape, with the figures of the load alone and its own judgement under `petri`.
import * as z from 'zod';
import { shortHash } from '../../api/names.ts';
import { namePart, type Readings } from './readings.ts';

const metric = z.looseObject({
  values: z.record(z.string(), z.unknown()).optional(),
  // In the flat shape `true` means that the threshold was breached.
  thresholds: z.record(z.string(), z.union([z.boolean(), z.object({ ok: z.boolean() })])).optional(),
});

const summary = z.object({
  metrics: z.record(z.string(), metric),
  root_group: z.object({}),
  petri: z.object({ failures: z.array(z.string()) }).optional(),
});

/** One of k6's metrics, or its part with certain tags: `http_req_duration{endpoint:cart}`. */
type Source = {
  name: string;
  parent: string;
  tags?: string;
  values: Map<string, number>;
  /** By their text, whether each was breached. */
  thresholds: [test: string, breached: boolean][];
};

type Figure = [name: string, statistic: string, unit: string | undefined, description: string];

const trend = Object.entries({
  p50: 'med',
  p90: 'p(90)',
  p95: 'p(95)',
  p99: 'p(99)',
  avg: 'avg',
  min: 'min',
  max: 'max',
});

/** The k6 metrics whose figures have names of Petri's own. */
const named = new Map<string, Figure[]>([
  [
    'http_reqs',
    [
      ['requests', 'count', undefined, 'Requests sent'],
      ['rps', 'rate', '1/s', 'Requests per second'],
    ],
  ],
  ['http_req_failed', [['error_rate', 'rate', 'ratio', 'Share of requests that failed']]],
  ['http_req_duration', trend.map(([name, statistic]) => [name, statistic, 'ms', `Request duration, ${name}`])],
  ['checks', [['checks', 'rate', 'ratio', 'Share of checks that held']]],
  ['iterations', [['iterations', 'count', undefined, 'Iterations finished']]],
  [
    'dropped_iterations',
    [['dropped_iterations', 'count', undefined, 'Iterations not started, for want of a free user']],
  ],
  ['data_received', [['data_received', 'count', 'bytes', 'Data received']]],
  ['data_sent', [['data_sent', 'count', 'bytes', 'Data sent']]],
]);

/** These become metrics only by tag. */
const minor = /^(http_req_\w+|vus(_max)?|iteration_duration|group_duration)$/;
const latencies = /^(http_req_\w+|ws_connecting|ws_ping|grpc_req_duration)$/;

/** Undefined where `data` is no summary. The output `nginx-summary` gives `nginx.p95`; `k6-summary` gives `p95`. */
export function k6Readings(output: string, data: unknown): Readings | undefined {
  const { metrics, petri } = summary.safeParse(data).data ?? {};
  if (!metrics) return undefined;
  const label = labelOf(output);
  const where = label && ` in ${label}`;
  const sources = Object.entries(metrics).map(([name, each]) => sourceOf(name, each));
  const countOf = (name: string): number => sources.find((each) => each.name === name)?.values.get('count') ?? 0;
  // k6 gives a trend without samples as all zeros, which would meet any criterion.
  const isEmpty = ({ parent, tags, values }: Source): boolean =>
    (parent.startsWith('http_req_') && countOf('http_reqs') === 0) ||
    Number.isNaN(values.get('rate')) ||
    (values.has('avg') &&
      (values.get('count') === 0 ||
        (!values.has('count') && (tags !== undefined || latencies.test(parent)) && isAllZero(parent, values))));
  const readings = readingsOf(
    sources.filter((each) => !isEmpty(each)),
    label,
  );
  if (petri) return { metrics: readings, breaches: petri.failures.map((failure) => failure + where) };
  return {
    metrics: readings,
    breaches: sources.flatMap((each) => breachesOf(each, isEmpty(each), where)),
    gaps: countOf('http_reqs') + countOf('data_sent') > 0 ? [] : [`k6 sent no request${where}`],
  };
}

export function labelOf(output: string): string {
  return output.replace(/[-_]?(k6[-_])?summary$/, '').replace(/^k6$/, '');
}

function sourceOf(name: string, each: z.infer<typeof metric>): Source {
  const [, parent = name, tags] = /^([^{]*)\{(.*)\}$/s.exec(name) ?? [];
  const numbers = Object.entries(each.values ?? each).filter(
    (entry): entry is [string, number] => typeof entry[1] === 'number',
  );
  const values = new Map(numbers);
  const [passes, fails] = [values.get('passes'), values.get('fails')];
  // A share of no samples is NaN here, where k6 says zero.
  if (passes !== undefined && fails !== undefined) values.set('rate', passes / (passes + fails));
  const thresholds = Object.entries(each.thresholds ?? {}).map(([test, state]): [string, boolean] => [
    test,
    typeof state === 'boolean' ? state : !state.ok,
  ]);
  return { name, parent, tags, values, thresholds };
}

/** The parts of a request's time, such as its TLS handshake, can really be zero for every request. */
function isAllZero(parent: string, values: Map<string, number>): boolean {
  return !/^http_req_(?!duration|waiting)/.test(parent) && [...values.values()].every((value) => value === 0);
}

function readingsOf(sources: Source[], label: string): Readings['metrics'] {
  // k6 itself adds the part for `expected_response:true` to every summary.
  const shown = sources.filter(({ parent, tags, thresholds }) =>
    tags === undefined
      ? named.has(parent) || !minor.test(parent)
      : tags !== 'expected_response:true' || thresholds.length,
  );
  const prefixes = tagPrefixes(shown.flatMap(({ tags }) => tags ?? []));
  const order = [...named.keys()];
  const rank = ({ parent, tags }: Source): number =>
    (named.has(parent) ? order.indexOf(parent) : order.length) + (tags === undefined ? 0 : 100);
  const readings = shown
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap((source) =>
      figuresOf(source).map(([name, statistic, unit, description]) => ({
        name: [prefixes.get(source.tags ?? ''), name].filter(Boolean).join('.'),
        value: source.values.get(statistic) ?? NaN,
        detail: {
          source: 'k6',
          unit,
          description: source.tags ? `${description}, for ${source.tags}` : description,
          group: label || undefined,
        },
      })),
    );
  // A script's metric with the name of one of Petri's figures, such as a Counter `requests`, must not replace that figure.
  const taken = new Set(['capacity', 'capacity_lower', 'capacity_upper', 'recovery_seconds', 'cpu_per_request']);
  return readings.flatMap((reading) => {
    const name = [reading.name, `script.${reading.name}`].find((each) => !taken.has(each));
    if (name) taken.add(name);
    return name ? { ...reading, name: label ? `${label}.${name}` : name } : [];
  });
}

function figuresOf({ parent, values }: Source): Figure[] {
  const figures = named.get(parent);
  if (figures) return figures;
  const name = namePart(parent);
  const unit = latencies.test(parent) ? 'ms' : undefined;
  if (values.has('avg')) return trend.map(([part, each]) => [`${name}.${part}`, each, unit, `${parent}, ${each}`]);
  const single = ['count', 'rate', 'value'].find((each) => values.has(each)) ?? '';
  return [[name, single, values.has('passes') ? 'ratio' : undefined, `${parent}, ${single}`]];
}

/** `endpoint:cart` gives `endpoint.cart`. Tags that would give the same name each get a hash as well. */
function tagPrefixes(all: string[]): Map<string, string> {
  const partsOf = (tags: string): string[][] =>
    tags.split(',').map((pair) => (/^([^:]*):?(.*)$/s.exec(pair) ?? []).slice(1).map((part) => part.trim()));
  const named = [...new Set(all)].map((tags) => {
    const parts = partsOf(tags);
    return { tags, key: JSON.stringify(parts), name: parts.flat().map(namePart).join('.').slice(0, 80) };
  });
  const keys = new Map<string, Set<string>>();
  for (const { name, key } of named) keys.set(name, (keys.get(name) ?? new Set<string>()).add(key));
  return new Map(
    named.map(({ tags, key, name }) => [
      tags,
      keys.get(name)?.size === 1 ? name : `${name}-${shortHash(key).slice(0, 4)}`,
    ]),
  );
}

function breachesOf({ name, tags, values, thresholds }: Source, isEmpty: boolean, where: string): string[] {
  return thresholds.flatMap(([test, breached]) => {
    // `max>=0` is how a k6 script asks for the figures of a tag.
    if (isEmpty && (values.has('avg') || tags !== undefined))
      return />=\s*0\s*$/.test(test) ? [] : `the k6 threshold ${name} ${test} had no samples to judge${where}`;
    if (!breached) return [];
    const statistic = /^[^<>=! ]*/.exec(test)?.[0] ?? '';
    const actual = values.get(statistic === 'p(50)' ? 'med' : statistic) ?? NaN;
    const seen = Number.isFinite(actual) ? `: it was ${Number(actual.toPrecision(4))}` : '';
    return `the k6 threshold ${name} ${test} was breached${where}${seen}`;
  });
}
