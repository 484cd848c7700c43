import { describe, expect, test } from 'vitest';
import { readingsOf } from './outputs.ts';
import { rowReadings } from './prometheus.ts';
import { mergeReadings, type Readings } from './readings.ts';

const valuesOf = ({ metrics }: Readings) => Object.fromEntries(metrics.map(({ name, value }) => [name, value]));

const outputReadings = (outputs: Record<string, string>) =>
  mergeReadings(Object.entries(outputs).map(([name, text]) => readingsOf(name, text)));

describe('global outputs', () => {
  test('are metrics where they are numbers, or JSON objects of numbers', () => {
    const readings = outputReadings({
      a: ' 1.5\n',
      b: '-2e3',
      hex: '0x10',
      word: 'ok',
      unit: '5ms',
      db: '{"tps": 9, "v": "x"}',
    });
    expect(valuesOf(readings)).toEqual({ a: 1.5, b: -2000, 'db.tps': 9 });
    expect(readings.gaps).toEqual([]);
  });

  test.each(['', '\n', 'NaN', '-Inf', '1e999'])('are a gap, never a number, where they are %j', (value) => {
    expect(outputReadings({ a: value })).toMatchObject({ metrics: [], gaps: [expect.stringContaining('"a"')] });
  });
});

describe("k6's summary", () => {
  const summary = (metrics: object) => JSON.stringify({ root_group: {}, metrics });

  test("is read in handleSummary's shape, under the name of its output", () => {
    const readings = outputReadings({
      'nginx-summary': summary({
        http_reqs: { values: { count: 10, rate: 5 } },
        http_req_failed: { values: { rate: 0.1, passes: 1, fails: 9 }, thresholds: { 'rate<0.5': { ok: true } } },
        http_req_duration: { values: { med: 2, 'p(95)': 7 }, thresholds: { 'p(95)<5': { ok: false } } },
      }),
    });
    expect(valuesOf(readings)).toEqual({
      'nginx.requests': 10,
      'nginx.rps': 5,
      'nginx.error_rate': 0.1,
      'nginx.p50': 2,
      'nginx.p95': 7,
    });
    expect(readings.breaches).toEqual(['The k6 threshold http_req_duration p(95)<5 was breached in nginx: it was 7']);
  });

  test('gives no duration and no error rate where nothing was sent', () => {
    const empty = summary({ http_req_duration: { 'p(95)': 0 }, http_req_failed: { value: 0, passes: 0, fails: 0 } });
    expect(outputReadings({ 'k6-summary': empty })).toMatchObject({ metrics: [], gaps: ['k6 sent no request'] });
  });

  test('is a gap where it is cut short', () => {
    expect(outputReadings({ 'k6-summary': '{"metrics": {' }).gaps).toHaveLength(1);
  });
});

describe('a query', () => {
  const query = { name: 'load', query: 'q', type: 'range' } as const;
  const row = (labels: Record<string, string>, ...values: number[]) => ({
    labels,
    points: values.map((value, time): [number, number] => [time, value]),
  });

  test('over a range gives its mean and peak, without the points that are no number', () => {
    const readings = rowReadings(query, [row({ job: 'a' }, 1, NaN, 3)]);
    expect(valuesOf(readings)).toEqual({ load: 2, 'load.max': 3 });
    expect(readings.series![0]!.points).toHaveLength(2);
  });

  test('with several series lets none of them stand for the whole', () => {
    const rows = [row({ job: 'a', pod: 'web/1' }, 1), row({ job: 'a', pod: 'db' }, NaN)];
    expect(valuesOf(rowReadings({ ...query, type: 'instant' }, rows))).toEqual({ 'load.web_1': 1 });
  });

  test('with no series, or only NaN, is a gap', () => {
    expect(rowReadings(query, []).gaps).toEqual(['the metric "load" has no data']);
    expect(rowReadings(query, [row({}, NaN)]).gaps).toEqual(['the metric "load" is not a finite number']);
  });
});
