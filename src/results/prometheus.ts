// `spec.metrics`, asked of a Prometheus in a target through its API server's Service proxy.
import * as z from 'zod';
import { bundleOf, type Experiment } from '../api/experiment.ts';
import type { MetricQuery, ServiceRef } from '../api/measurements.ts';
import { componentName } from '../api/target.ts';
import type { Kube } from '../kube/client.ts';
import { ApiError, messageOf } from '../kube/errors.ts';
import { type KubeObject, pathOf, resource } from '../kube/objects.ts';
import type { Points } from './format.ts';
import { inParallel } from './parallel.ts';
import { meanOf, mergeReadings, namePart, type Readings } from './readings.ts';
import { type CollectTarget, idleMs, listAcross, listSome, readAtMost } from './target.ts';

/** In seconds since 1970. */
export type Window = { start: number; end: number };

type Service = KubeObject & { spec?: { clusterIP?: string; ports?: { port: number }[] } };
type Server = { kube: Kube; path: string; name: string; namespace: string };

const services = resource<Service>('v1', 'Service');
const maxSeries = 50;
const maxPoints = 240;
const likely = /prometheus|victoria|vmsingle|thanos-query/;
const unlikely = /exporter|operator|alertmanager|pushgateway|grafana|state-metrics|adapter/;
const usualPorts = [9090, 8428];

const sample = z.tuple([z.number(), z.string()]);
const labelled = z.object({
  metric: z.record(z.string(), z.string()),
  value: sample.optional(),
  values: z.array(sample).optional(),
});
const answer = z.object({ data: z.object({ result: z.union([z.array(labelled), sample]) }) });

type Row = { labels: Record<string, string>; points: Points };

export async function queryReadings(
  experiment: Experiment,
  targets: CollectTarget[],
  window: Window,
  signal: AbortSignal,
): Promise<Readings> {
  const queries = experiment.spec.metrics ?? [];
  const servers = new Map<string, Promise<Server>>();
  const readings = new Map<MetricQuery, Readings>();
  await inParallel(queries, 4, async (query) => {
    try {
      const key = JSON.stringify(query.source ?? null);
      const found =
        servers.get(key) ??
        (query.source ? named(query.source, experiment, targets, signal) : discover(targets, signal));
      servers.set(key, found);
      const server = await found;
      const promql = expand(query.query, {
        EXPERIMENT: experiment.metadata.name,
        NAMESPACE: server.namespace,
        DURATION: `${Math.max(1, Math.ceil(window.end - window.start))}s`,
      });
      const step = Math.max(1, Math.ceil((window.end - window.start) / maxPoints));
      const rows = await (query.type === 'range'
        ? ask(server, 'query_range', { query: promql, ...window, step }, signal)
        : ask(server, 'query', { query: promql, time: window.end }, signal));
      readings.set(query, rowReadings({ ...query, query: promql }, rows));
    } catch (error) {
      readings.set(query, { metrics: [], gaps: [`the metric "${query.name}" could not be read: ${messageOf(error)}`] });
    }
  });
  return mergeReadings(queries.flatMap((query) => readings.get(query) ?? []));
}

function expand(promql: string, variables: Record<string, string>): string {
  return promql.replace(/\$(EXPERIMENT|NAMESPACE|DURATION)\b/g, (whole, name: string) => variables[name] ?? whole);
}

/** One series gives the metric its name. Several each add the labels that tell them apart, and none takes the name. */
export function rowReadings({ name, type, query, unit, description, group }: MetricQuery, all: Row[]): Readings {
  const rows = all
    .map(({ labels, points }) => ({ labels, points: points.filter(([, value]) => Number.isFinite(value)) }))
    .filter(({ points }) => points.length);
  if (!rows.length)
    return { metrics: [], gaps: [`the metric "${name}" ${all.length ? 'is not a finite number' : 'has no data'}`] };
  const kept = rows.slice(0, maxSeries);
  const keys = [...new Set(all.flatMap(({ labels }) => Object.keys(labels)))].sort();
  const telling = keys.filter((key) => all.some(({ labels }) => labels[key] !== all[0]?.labels[key]));
  const detail = { source: 'prometheus', unit, description, group, query };
  return {
    metrics: kept.flatMap(({ labels, points }) => {
      const own = [name, ...telling.map((key) => namePart(labels[key] ?? ''))].join('.');
      const values = points.map(([, value]) => value);
      const peak = type === 'range' ? [{ name: `${own}.max`, value: Math.max(...values), detail }] : [];
      return [{ name: own, value: meanOf(values), detail }, ...peak];
    }),
    series: type === 'range' ? kept.map((row) => ({ metric: name, ...row })) : [],
    missing:
      rows.length > kept.length
        ? [`the metric "${name}" has ${rows.length} series, of which ${maxSeries} are kept`]
        : [],
  };
}

async function ask(
  { kube, path }: Server,
  verb: string,
  query: Record<string, string | number>,
  signal: AbortSignal,
): Promise<Row[]> {
  const response = await kube.transport
    // On a connection of its own, since a slow Service on the hub must not hold those that all runs share.
    .open({ path: `${path}/proxy/api/v1/${verb}`, query, signal, stream: true })
    .catch((error: unknown) => {
      // Only the API server's own errors come with a message that the transport reads.
      const refused = error instanceof ApiError && !error.reason && [400, 422].includes(error.status);
      throw refused ? new Error(`Prometheus refused the query (${error.message})`) : error;
    });
  const text = (await readAtMost(response, 8 * 2 ** 20)).toString();
  const result = answer.safeParse(text.startsWith('{') ? JSON.parse(text) : undefined).data?.data.result;
  if (!result) throw new Error('the Service did not answer as Prometheus does');
  const point = ([time, value]: z.infer<typeof sample>): Points[number] => [time, Number(value)];
  const scalar = sample.safeParse(result).data;
  if (scalar) return [{ labels: {}, points: [point(scalar)] }];
  return z
    .array(labelled)
    .parse(result)
    .map(({ metric, value, values = [] }) => ({ labels: metric, points: (value ? [value] : values).map(point) }));
}

function serverOf(kube: Kube, target: CollectTarget, { metadata }: Service, port: number | undefined): Server {
  const name = `${metadata.namespace}/${metadata.name} in ${target.name}`;
  return { kube, name, namespace: target.namespaces[0] ?? 'default', path: `${pathOf(services, metadata)}:${port}` };
}

async function named(
  source: ServiceRef,
  experiment: Experiment,
  targets: CollectTarget[],
  signal: AbortSignal,
): Promise<Server> {
  const name = source.target ?? experiment.spec.targets[0]?.name;
  const target = targets.find((each) => each.name === name);
  if (!target?.kube) throw new Error(`target "${name}" cannot be reached`);
  const ref = { name: source.service, namespace: namespaceOf(source, experiment, target) };
  const service = await target.kube.transport.json<Service>({ path: pathOf(services, ref), idleMs, signal });
  return serverOf(target.kube, target, service, source.port ?? service.spec?.ports?.[0]?.port);
}

/** On a shared cluster a namespace in the manifest stands for one of the run's own, and no other may be asked. */
function namespaceOf({ namespace }: ServiceRef, experiment: Experiment, target: CollectTarget): string {
  if (!namespace || namespace === 'default') return target.namespaces[0] ?? 'default';
  if (!target.shared || target.namespaces.includes(namespace)) return namespace;
  const { components } = bundleOf(experiment);
  const refs = experiment.spec.targets.find(({ name }) => name === target.name)?.components ?? [];
  const ref = refs.find(
    (each) =>
      (each.namespace ?? components.find(({ name }) => name === componentName(each))?.spec.namespace) === namespace,
  );
  const actual = ref && target.components.find(({ name }) => name === componentName(ref))?.namespace;
  if (!actual)
    throw new Error(`target "${target.name}" is shared, and deploys nothing to the namespace "${namespace}"`);
  return actual;
}

async function discover(targets: CollectTarget[], signal: AbortSignal): Promise<Server> {
  for (const target of targets) {
    const { kube, shared, namespaces } = target;
    if (!kube) continue;
    const all = await (shared ? listAcross(kube, services, namespaces, signal) : listSome(kube, services, {}, signal));
    const candidates = all.flatMap((service) => {
      const { metadata, spec } = service;
      const ports = spec?.ports?.map(({ port }) => port) ?? [];
      const usual = ports.find((port) => usualPorts.includes(port));
      // The Prometheus operator's headless Service is a second name for the same server.
      const plausible =
        metadata.name !== 'prometheus-operated' &&
        (usual ?? (likely.test(metadata.name) && !unlikely.test(metadata.name)));
      return plausible ? [serverOf(kube, target, service, usual ?? ports[0])] : [];
    });
    const probes = await Promise.allSettled(candidates.map((server) => ask(server, 'query', { query: '1' }, signal)));
    const [first, ...others] = candidates.filter((_, index) => probes[index]?.status === 'fulfilled');
    if (first && others.length)
      throw new Error(
        `several Services answer PromQL (${[first, ...others].map(({ name }) => name).join(', ')}); name one in source`,
      );
    if (first) return first;
  }
  throw new Error('no Prometheus answered in the targets; name its Service in source');
}
