// `petri run --against REV`: an Experiment as a Comparison of the working tree with another revision.
import { type ComparisonManifest, comparisonManifest, type ComparisonSpec } from '../../api/comparison/comparison.ts';
import { comparisonProblems } from '../../api/comparison/problems.ts';
import type { Method } from '../../api/comparison/status.ts';
import { isShared } from '../../api/experiment/cluster.ts';
import type { ExperimentManifest, ExperimentSpec } from '../../api/experiment/experiment.ts';
import { type Direction, k6Labels, plannedMetric } from '../../api/own-metrics.ts';
import { didYouMean } from '../../api/problems.ts';
import type { NamedCommit } from '../../manifests/local/git.ts';
import { InputError } from '../../system/errors.ts';
import { interleavingObstacle } from '../../workflows/k6/interleaving.ts';

export type AgainstOptions = {
  metric?: string[];
  higherIsBetter?: string[];
  lowerIsBetter?: string[];
  margin?: string;
  method?: Method;
  timeLimit?: string;
  trials?: number;
  failIf?: string[];
};

/** `substitutes` gives, by each Component's name, the name in the bundle of its copy from that revision. */
export type Baseline = NamedCommit & { substitutes: Record<string, string> };

const workingTree = 'working-tree';

/** With a margin of 1%, a change of 2% is worse or better, and not equivalent. */
const defaults = { margin: '1%', timeLimit: '10m' };

/** Throws an InputError. */
export function comparisonAgainst(
  { apiVersion, metadata, spec }: ExperimentManifest,
  baseline: Baseline,
  options: AgainstOptions,
): ComparisonManifest {
  const { title, description, tags, ttl, ttlDays, budget, round: _round, tutorial: _tutorial, ...rest } = spec;
  if (!rest.workflow) throw new InputError('--against needs an Experiment with a workflow, which measures each side.');
  const template = { ...rest, workflow: { ...rest.workflow, completion: undefined } };
  const { margin = defaults.margin, timeLimit = defaults.timeLimit, trials } = options;
  const obstacle = obstacleIn(template);
  const {
    method = obstacle || template.targets.some(({ cluster }) => isShared(cluster.type)) ? 'paired' : 'interleaved',
  } = options;
  if (method === 'interleaved' && obstacle) throw new InputError(`--method interleaved: ${obstacle}.`);
  const variants = [{ name: variantNameOf(baseline), substitutes: baseline.substitutes }, { name: workingTree }];
  const design = { method, variants, metrics: metricsOf(template, options), margin, timeLimit, trials };
  // Through JSON, so that no field is left that is merely undefined.
  const written: unknown = JSON.parse(
    JSON.stringify({
      apiVersion,
      kind: 'Comparison',
      metadata,
      spec: { title, description, tags, ttl, ttlDays, budget, template, ...design },
    }),
  );
  const { data, error } = comparisonManifest.safeParse(written);
  const [problem] = data ? comparisonProblems(data.spec).filter(({ warning }) => !warning) : error.issues;
  if (data && !problem) return data;
  const flags = new Map<unknown, string>(
    Object.entries({ margin: '--margin', timeLimit: '--time-limit', trials: '--trials', metrics: '--metric' }),
  );
  throw new InputError(`${flags.get(problem?.path[1]) ?? '--against'}: ${problem?.message}.`);
}

function obstacleIn(template: ExperimentSpec): string | undefined {
  const name = template.workflow?.template;
  const isKnown = name?.startsWith('k6-') || template.bundle?.workflowTemplates?.some((each) => each.name === name);
  return isKnown
    ? interleavingObstacle(template, {}, { images: { local: true } })
    : `the workflow "${name}" is neither k6-http nor among the local files`;
}

/** A branch or a tag goes by its name, and `HEAD~1` or a whole hash by the short hash. */
function variantNameOf({ name, commit }: NamedCommit): string {
  const isPlain = /^[A-Za-z0-9][-\w.+/]{0,62}$/.test(name) && !commit.startsWith(name) && name !== workingTree;
  return isPlain ? name : commit.slice(0, 8);
}

function metricsOf(template: ExperimentSpec, options: AgainstOptions): ComparisonSpec['metrics'] {
  const listed = (values: string[] = []): string[] =>
    values.flatMap((each) => each.split(',')).map((each) => each.trim());
  const [asked, higher, lower] = [options.metric, options.higherIsBetter, options.lowerIsBetter].map(listed);
  const rules = (options.failIf ?? []).flatMap((rule) => {
    const [, metric, operator] = /^\s*([^<>]*?)\s*([<>])/.exec(rule) ?? [];
    return metric ? [{ metric, better: operator === '>' ? ('lower' as const) : ('higher' as const) }] : [];
  });
  const criteria = (template.hypothesis?.successCriteria ?? []).map(({ metric, operator }) => ({
    metric,
    better: operator.startsWith('l') ? ('lower' as const) : ('higher' as const),
  }));
  const usual = usualMetrics(template) ?? [
    ...criteria.map(({ metric }) => metric),
    ...(higher ?? []),
    ...(lower ?? []),
  ];
  const names = new Set([...(asked?.length ? asked : usual), ...rules.map(({ metric }) => metric)]);
  if (names.size === 0)
    throw new InputError('Say what to judge, as in "--metric tps --higher-is-better tps". The workflow is no k6 load.');
  return [...names].map((name) => {
    const told: Direction | undefined = higher?.includes(name) ? 'higher' : lower?.includes(name) ? 'lower' : undefined;
    const better =
      told ??
      plannedMetric(name, template)?.better ??
      [...criteria, ...rules].find(({ metric }) => metric === name)?.better;
    if (better) return { name, better };
    const hint = usualMetrics(template)
      ? didYouMean(name, ['rps', 'avg', 'p50', 'p90', 'p95', 'p99', 'error_rate'])
      : '';
    throw new InputError(`Say which way is better for ${name}, with --higher-is-better or --lower-is-better.${hint}`);
  });
}

/** Throughput alone misses a slower service under a paced load, and a median misses one that stalls now and then. */
function usualMetrics(template: ExperimentSpec): string[] | undefined {
  const { template: name, params } = template.workflow ?? {};
  const figures = name === 'k6-capacity' ? ['capacity'] : params?.rate ? ['avg'] : ['rps', 'avg'];
  const labels = k6Labels(template);
  return labels.length > 0
    ? labels.flatMap((label) => figures.map((each) => (label ? `${label}.${each}` : each)))
    : undefined;
}
