import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { MetricQuery } from '../../api/experiment/measurements.ts';
import type { Kube } from '../../kube/client.ts';
import type { Request } from '../../kube/transport.ts';
import { queryReadings } from './prometheus.ts';

const workflow = { start: 1000, end: 1010 };

type Scene = {
  /** Each job's latest scrape, at each look in turn. A job that is left out has not been scraped yet. */
  looks: Record<string, number>[];
  query?: Partial<MetricQuery>;
  /** The jobs that have the metric. */
  having?: string[];
  succeeded?: boolean;
  teardown?: string;
};

/** The errors of the workflow's last moments show from the first scrape of `app` after its end. */
async function collected({ looks, query, having = ['app'], succeeded = true, teardown }: Scene) {
  let look = -1;
  const latest = () => looks[Math.min(Math.max(0, look), looks.length - 1)]!;
  const row = (value: number, metric = {}, time = 0) => ({ metric, value: [time, String(value)] });
  function dataFor({ path, query: { query: promql, time } = {} }: Request): object {
    if (path.endsWith('/targets'))
      return { activeTargets: Object.keys(looks.at(-1)!).map((job) => ({ labels: { job } })) };
    if (path.endsWith('/query_range')) return { result: [{ metric: {}, values: [[1005, '0']] }] };
    if (String(promql).includes('__name__')) return { result: having.map((job) => row(1, { job })) };
    if (promql === 'time()') return { result: [0, '2000'] };
    if (!String(promql).includes('timestamp(up)')) {
      const scraped = latest().app ?? 0;
      return { result: [row(scraped > workflow.end && Number(time) >= scraped ? 7 : 0, {}, Number(time))] };
    }
    if (!time) look++;
    return { result: Object.entries(time ? looks[0]! : latest()).map(([job, at]) => row(at, { job })) };
  }
  const transport = {
    json: async () => ({ metadata: { name: 'prometheus', namespace: 'n' }, spec: { ports: [{ port: 9090 }] } }),
    open: async (request: Request) => Readable.from([Buffer.from(JSON.stringify({ data: dataFor(request) }))]),
  };
  const experiment = {
    metadata: { name: 'e' },
    spec: {
      targets: [{ name: 'app' }],
      timeouts: { teardown },
      metrics: [
        {
          name: 'errors',
          query: 'increase(errors[$DURATION])',
          type: 'instant',
          source: { service: 'prometheus' },
          ...query,
        },
      ],
    },
    status: { conditions: [{ type: 'WorkflowSucceeded', status: succeeded ? 'True' : 'False' }] },
  } as unknown as Experiment;
  const kube = { transport } as unknown as Kube;
  const target = { name: 'app', kube, namespaces: ['n'], shared: false, components: [] };
  const readings = await queryReadings(experiment, [target], workflow, new AbortController().signal);
  return { ...readings, looked: look + 1 };
}

test('a query waits for the first scrape after the workflow, and reaches back to the last one before it', async () => {
  expect((await collected({ looks: [{ app: 980 }, { app: 980 }, { app: 1040 }] })).metrics).toMatchObject([
    { value: 7, detail: { query: 'increase(errors[61s])' } },
  ]);
});

test('the peak of a range has the last scrape too', async () => {
  const { metrics } = await collected({ looks: [{ app: 980 }, { app: 1040 }], query: { type: 'range' } });
  expect(metrics[1]).toMatchObject({ name: 'errors.max', value: 7 });
});

test('a target that has never been scraped is waited for', async () => {
  const looks: Scene['looks'] = [{ self: 1011 }, { self: 1011, app: 1040 }];
  expect((await collected({ looks, having: [] })).metrics).toMatchObject([{ value: 7 }]);
});

test.each<[string, Scene, number]>([
  ['a scrape that has come', { looks: [{ app: 1011 }] }, 1],
  ['a slow job that the query does not read', { looks: [{ app: 1011, backup: 900 }] }, 1],
  ['a server that scrapes nothing', { looks: [{}], having: [] }, 1],
  ['a run that has failed', { looks: [{ app: 980 }], succeeded: false }, 0],
])('there is no wait for %s', async (_, scene, looked) => {
  expect(await collected(scene)).toMatchObject({ looked, gaps: [] });
});

test('a scrape that does not come in time leaves a gap, and no figure', async () => {
  expect(await collected({ looks: [{ app: 980 }], teardown: '1s' })).toMatchObject({
    metrics: [],
    gaps: [expect.stringContaining('did not scrape the job "app"')],
  });
});
