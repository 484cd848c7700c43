// `spec.metrics`, asked of a Prometheus in a target through its API server's Service proxy.
import { isTrue } from '../../api/conditions.ts';
import { hour } from '../../api/duration.ts';
import { bundleOf, type Experiment, timeoutOf } from '../../api/experiment/experiment.ts';
import type { MetricQuery, ServiceRef } from '../../api/experiment/measurements.ts';
import { componentName } from '../../api/experiment/target.ts';
import type { Kube } from '../../kube/client.ts';
import { type KubeObject, pathOf, resource } from '../../kube/objects.ts';
import { messageOf } from '../../system/errors.ts';
import { inParallel } from '../../system/parallel.ts';
import { type CollectTarget, idleMs, listAcross, listSome } from '../collect/target.ts';
import type { Window } from './load-window.ts';
import { scrapedWindow } from './prometheus-scrapes.ts';
import { ask, type Row, type Server } from './prometheus-server.ts';
import { meanOf, mergeReadings, namePart, type Readings } from './readings.ts';

type Service = KubeObject & { spec?: { clusterIP?: string; ports?: { port: number }[] } };

const services = resource<Service>('v1', 'Service');
const maxSeries = 50;
const maxPoints = 240;
const likely = /prometheus|victoria|vmsingle|thanos-query/;
const unlikely = /exporter|operator|alertmanager|pushgateway|grafana|state-metrics|adapter/;
const usualPorts = [9090, 8428];

export async function queryReadings(
  experiment: Experiment,
  targets: CollectTarget[],
  window: Window,
  signal: AbortSignal,
): Promise<Readings> {
  const queries = experiment.spec.metrics ?? [];
  const { spec, status } = experiment;
  // A run that has failed or was interrupted has its verdict, and its teardown waits for no scrape. Collection has a
  // quarter of the teardown's time, at most an hour, and half of that is left for the logs and artifacts.
  const undecided = isTrue(status, 'WorkflowSucceeded') && !status?.verdict;
  const deadline = undecided && Date.now() + Math.min(timeoutOf(spec, 'teardown') / 4, hour) / 2;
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
      const span = deadline ? await scrapedWindow(server, query.query, window, deadline, signal) : window;
      const promql = expand(query.query, {
        EXPERIMENT: experiment.metadata.name,
        NAMESPACE: server.namespace,
        DURATION: `${Math.max(1, Math.ceil(span.end - span.start))}s`,
      });
      const last = await ask(server, 'query', { query: promql, time: span.end }, signal);
      const step = Math.max(1, Math.ceil((window.end - window.start) / maxPoints));
      const rows =
        query.type === 'range'
          ? joined(await ask(server, 'query_range', { query: promql, ...window, step }, signal), last)
          : last;
      readings.set(query, rowReadings({ ...query, query: promql }, rows));
    } catch (error) {
      readings.set(query, { metrics: [], gaps: [`the metric "${query.name}" could not be read: ${messageOf(error)}`] });
    }
  });
  return mergeReadings(queries.flatMap((query) => readings.get(query) ?? []));
}

/** Each series of a range, followed by its value after the last scrape. */
function joined(range: Row[], last: Row[]): Row[] {
  const rows = new Map<string, Row>();
  for (const { labels, points } of [...range, ...last]) {
    const key = JSON.stringify(Object.entries(labels).sort(([a], [b]) => a.localeCompare(b)));
    const earlier = rows.get(key)?.points ?? [];
    rows.set(key, { labels, points: [...earlier, ...points.filter(([time]) => time > (earlier.at(-1)?.[0] ?? 0))] });
  }
  return [...rows.values()];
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
