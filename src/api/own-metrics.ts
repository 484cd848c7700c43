// The metrics that Petri itself makes, from k6's summary and from the kubelets: their units, and which way is better.
// A workflow's output may have the same name and mean something else, so each lookup asks where the metric comes from.
import type { ComparisonSpec } from './comparison/comparison.ts';
import type { ExperimentSpec } from './experiment/experiment.ts';
import { unitOf } from './units.ts';

export type Direction = 'lower' | 'higher';

/** A count has no `unit`. `better` is absent where more can be good or bad, as with the bytes received. */
export type OwnMetric = { unit?: string; better?: Direction };

const duration: OwnMetric = { unit: 'ms', better: 'lower' };
const throughput: OwnMetric = { unit: '1/s', better: 'higher' };

const k6Figures = new Map<string, OwnMetric>([
  ...['p50', 'p90', 'p95', 'p99', 'avg', 'min', 'max'].map((name) => [name, duration] as const),
  ['rps', throughput],
  ['requests', { better: 'higher' }],
  ['iterations', { better: 'higher' }],
  ['dropped_iterations', { better: 'lower' }],
  ['error_rate', { unit: 'ratio', better: 'lower' }],
  ['checks', { unit: 'ratio', better: 'higher' }],
  ['data_received', { unit: 'bytes' }],
  ['data_sent', { unit: 'bytes' }],
  ...['capacity', 'capacity_lower', 'capacity_upper'].map((name) => [name, throughput] as const),
  ['recovery_seconds', { unit: 's', better: 'lower' }],
  ['cpu_per_request', { unit: 'ms', better: 'lower' }],
]);

/** k6's own Trends for protocols other than HTTP. */
const k6Durations = ['ws_connecting', 'ws_ping', 'grpc_req_duration'];

const usageFigures = new Map<string, OwnMetric>([
  ['cpu', { unit: 'cores', better: 'lower' }],
  ['cpu_max', { unit: 'cores', better: 'lower' }],
  ['memory', { unit: 'bytes', better: 'lower' }],
  ['memory_mean', { unit: 'bytes', better: 'lower' }],
  ['cpu_seconds', { unit: 's', better: 'lower' }],
  ['memory_peak', { unit: 'bytes', better: 'lower' }],
]);

/** A k6 run has these for each workload, with no `observability`. */
const workloadFigure = /\.(cpu_seconds|memory_peak)$/;

/**
 * For `<figure>` and `<tag>.<value>.<figure>`, but not `<trend>.<figure>`, which is a script's own. `label` is what
 * the summary's output puts before each name: `nginx` for `nginx-summary`, or nothing.
 */
function k6Figure(name: string, label: string): OwnMetric | undefined {
  const prefix = label && `${label}.`;
  const parts = name.slice(prefix.length).split('.');
  const isOwn = parts.length !== 2 || k6Durations.includes(parts[0] ?? '');
  return name.startsWith(prefix) && isOwn ? k6Figures.get(parts.at(-1) ?? '') : undefined;
}

/** For `<target>.<component>.<figure>`. */
function usageFigure(name: string): OwnMetric | undefined {
  const parts = name.split('.');
  return parts.length > 2 ? usageFigures.get(parts.at(-1) ?? '') : undefined;
}

/** For a metric of a saved result, which records each metric's source. */
function recordedMetric(name: string, detail?: { source: string; unit?: string }): OwnMetric | undefined {
  const figure = k6Figures.get(name.split('.').at(-1) ?? '');
  if (detail?.source === 'usage') return usageFigure(name) ?? figure;
  // The statistics of a script's own Trend end in the same words, and have no unit.
  return detail?.source === 'k6' && figure?.unit === detail.unit ? figure : undefined;
}

/** A saved metric as Petri measured it, whatever unit and direction its Comparison declared. */
export function asRecorded<M extends { name: string }>(
  metric: M & OwnMetric,
  detail: { source: string; unit?: string } | undefined,
): M & OwnMetric & { own?: boolean } {
  const own = recordedMetric(metric.name, detail);
  const unit = detail?.unit ?? metric.unit;
  return { ...metric, unit, ...(own?.better && { better: own.better, own: true }) };
}

/** For a metric that an Experiment will report, where the manifest shows that Petri makes it. */
export function plannedMetric(name: string, spec: ExperimentSpec): OwnMetric | undefined {
  if (spec.metrics?.some((query) => query.name === name)) return undefined;
  const labels = k6Labels(spec);
  const target = spec.targets.find((each) => name.startsWith(`${each.name}.`));
  const observed = workloadFigure.test(name) ? target && labels.length > 0 : target?.observability?.enabled;
  const figures = [observed ? usageFigure(name) : undefined, ...labels.map((label) => k6Figure(name, label))];
  return figures.find(Boolean);
}

/** For a metric in a CSV file, where only its name and unit say what it is. */
export function namedMetric(name: string, unit: string | undefined): OwnMetric | undefined {
  const own = usageFigure(name) ?? k6Figures.get(name.split('.').at(-1) ?? '');
  if (!own) return undefined;
  const { dimension } = unitOf(unit) ?? {};
  if (dimension) return dimension === unitOf(own.unit)?.dimension ? own : undefined;
  // `max` or `score.p95` could be a statistic of anything.
  return own !== duration || /^p\d+$/.test(name) ? own : undefined;
}

/** A Comparison's metrics, each with the unit that its values really have, and the direction where Petri knows it. */
export function comparedMetrics({ metrics, template }: ComparisonSpec): ComparisonSpec['metrics'] {
  return metrics.map((metric) => {
    const own = plannedMetric(metric.name, template);
    const unit = own?.unit ?? metric.unit ?? queryUnit(metric.name, template);
    return { ...metric, ...(unit !== undefined && { unit }), better: own?.better ?? metric.better };
  });
}

/** The unit of the PromQL query that gives this metric, or one of whose series does. */
export function queryUnit(name: string, { metrics = [] }: ExperimentSpec): string | undefined {
  const query = metrics.find((each) => each.name === name) ?? metrics.find((each) => name.startsWith(`${each.name}.`));
  return query?.unit;
}

type Parameter = { name?: unknown; value?: unknown };

/** The parts of an Argo template that show where k6's summary comes from. */
type TemplatePart = {
  templateRef?: { name?: unknown };
  arguments?: { parameters?: unknown };
  globalName?: unknown;
};

/** The label of each k6 summary that the workflow is known to give. */
export function k6Labels({ workflow, bundle }: ExperimentSpec): string[] {
  const templates = bundle?.workflowTemplates ?? [];
  // A user's own template may be called k6-http. The built-in one, once frozen into a bundle, takes `output`.
  const isBuiltIn = (wanted: unknown): boolean =>
    (wanted === 'k6-http' || wanted === 'k6-capacity') &&
    templates.every(
      ({ name, spec }) => name !== wanted || JSON.stringify(spec).includes('{{inputs.parameters.output}}'),
    );
  const given = workflow?.params?.output;
  const outputs: unknown[] = isBuiltIn(workflow?.template) ? [given || 'k6-summary'] : [];
  const parts: unknown[] = templates.map(({ spec }) => spec);
  for (const part of parts) {
    if (typeof part !== 'object' || part === null) continue;
    const { templateRef, arguments: args, globalName } = part as TemplatePart;
    if (isBuiltIn(templateRef?.name)) {
      const parameters = Array.isArray(args?.parameters) ? (args.parameters as (Parameter | null)[]) : [];
      outputs.push(parameters.find((each) => each?.name === 'output')?.value ?? (given || 'k6-summary'));
    }
    if (typeof globalName === 'string' && /k6[-_]summary$/.test(globalName)) outputs.push(globalName);
    for (const inner of Object.values(part)) parts.push(inner);
  }
  return outputs.map((output) =>
    String(output)
      .replace(/[-_]?(k6[-_])?summary$/, '')
      .replace(/^k6$/, ''),
  );
}
