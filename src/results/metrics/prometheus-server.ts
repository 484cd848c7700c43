// Requests to a Prometheus in a target, through its API server's Service proxy.
import * as z from 'zod';
import type { Kube } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import type { Points } from '../format.ts';
import { readAtMost } from '../collect/target.ts';

/** `namespace` is the target's default one. */
export type Server = { kube: Kube; path: string; name: string; namespace: string };

export type Row = { labels: Record<string, string>; points: Points };

type Query = Record<string, string | number>;

const sample = z.tuple([z.number(), z.string()]);
const labelled = z.object({
  metric: z.record(z.string(), z.string()),
  value: sample.optional(),
  values: z.array(sample).optional(),
});
const answer = z.object({ data: z.object({ result: z.union([z.array(labelled), sample]) }) });
const targetList = z.object({
  data: z.object({ activeTargets: z.array(z.object({ labels: z.object({ job: z.string().default('') }) })) }),
});

async function get({ kube, path }: Server, verb: string, query: Query, signal: AbortSignal): Promise<unknown> {
  const response = await kube.transport
    // On a connection of its own, since a slow Service on the hub must not hold those that all runs share.
    .open({ path: `${path}/proxy/api/v1/${verb}`, query, signal, stream: true })
    .catch((error: unknown) => {
      // Only the API server's own errors come with a message that the transport reads.
      const refused = error instanceof ApiError && !error.reason && [400, 422].includes(error.status);
      throw refused ? new Error(`Prometheus refused the query (${error.message})`) : error;
    });
  const text = (await readAtMost(response, 8 * 2 ** 20)).toString();
  return text.startsWith('{') ? JSON.parse(text) : undefined;
}

export async function ask(
  server: Server,
  verb: 'query' | 'query_range',
  query: Query,
  signal: AbortSignal,
): Promise<Row[]> {
  const result = answer.safeParse(await get(server, verb, query, signal)).data?.data.result;
  if (!result) throw new Error('the Service did not answer as Prometheus does');
  const point = ([time, value]: z.infer<typeof sample>): Points[number] => [time, Number(value)];
  const scalar = sample.safeParse(result).data;
  if (scalar) return [{ labels: {}, points: [point(scalar)] }];
  return z
    .array(labelled)
    .parse(result)
    .map(({ metric, value, values = [] }) => ({ labels: metric, points: (value ? [value] : values).map(point) }));
}

/** The job of each scrape target, scraped yet or not. A server that only stores what is sent to it has none. */
export async function scrapeJobs(server: Server, signal: AbortSignal): Promise<string[]> {
  const list = await get(server, 'targets', { state: 'active' }, signal).catch(() => undefined);
  return targetList.safeParse(list).data?.data.activeTargets.map(({ labels }) => labels.job) ?? [];
}
