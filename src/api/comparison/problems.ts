// What the schema cannot say about a Comparison. The command line and the operator both refuse on these.
import { isShared } from '../experiment/cluster.ts';
import { variantCount, variantNames, variantSpecs } from './variants.ts';
import { type ComparisonSpec, maxTrials, maxTrialsEach, maxVariants } from './comparison.ts';
import { maxInterleavedVariants, methodOf, roundsOf, totalTrials } from './design.ts';
import { comparedMetricProblems } from '../metric-problems.ts';
import { didYouMean, formatProblem, type Problem } from '../problems.ts';

/** The chance of any false "better" or "worse" in one comparison. */
export const alpha = 0.05;

/** An object in etcd may have 1.5 MB, and the spec with its bundle needs most of that. */
const statusBytes = 600_000;

/** The smallest two-sided Mann-Whitney p-value that samples of these sizes can give: 2 / C(m + n, n). */
export function smallestP(m: number, n: number): number {
  let p = 2;
  for (let i = 1; i <= n; i++) p *= i / (m + i);
  return Math.min(1, p);
}

/** The fewest trials per variant with which one of `tests` tests can be significant after Holm's correction. */
export function trialsNeeded(tests: number): number {
  let trials = 1;
  while (smallestP(trials, trials) * tests > alpha) trials++;
  return trials;
}

/** The fewest rounds in which chance alone is less likely than `level` to put every change on one side. */
export function pairedRoundsNeeded(level: number): number {
  return Math.ceil(Math.log2(2 / level));
}

/** The fewest trials of each variant that can show a difference. */
export function leastTrials(spec: ComparisonSpec): number {
  const tests = (variantCount(spec) - 1) * spec.metrics.length;
  return methodOf(spec) === 'independent' ? trialsNeeded(tests) : pairedRoundsNeeded(alpha / tests);
}

/** Each variant's own spec needs checking as an Experiment too: see `variantSpecs`. */
export function comparisonProblems(spec: ComparisonSpec): Problem[] {
  const count = variantCount(spec);
  if (count < 2 || count > maxVariants) {
    const message = `a comparison takes 2 to ${maxVariants} variants, and this matrix has ${count}`;
    return [...templateProblems(spec), { path: ['spec', 'matrix'], message }];
  }
  const problems = [
    ...templateProblems(spec),
    ...nameProblems(spec),
    ...comparedMetricProblems(spec),
    ...variantSpecs(spec).flatMap((variant) => variant.problems),
    ...sizeProblems(spec, count),
  ];
  return [...new Map(problems.map((problem) => [formatProblem(problem), problem])).values()];
}

function templateProblems({ template, parallelism }: ComparisonSpec): Problem[] {
  const at = ['spec', 'template'];
  const problems: Problem[] = [];
  for (const field of ['ttl', 'ttlDays', 'budget'] as const) {
    if (template[field] !== undefined)
      problems.push({
        path: [...at, field],
        message: `set ${field} on the Comparison, beside template: it covers all trials`,
      });
  }
  if (!template.workflow)
    problems.push({ path: at, message: 'the template needs a workflow, which measures each trial' });
  if (template.workflow?.completion?.mode === 'manual')
    problems.push({
      path: [...at, 'workflow', 'completion'],
      message: 'a trial must end by itself, so completion cannot be manual',
    });
  for (const [index, { name, cluster }] of template.targets.entries()) {
    const path = [...at, 'targets', index, 'cluster'];
    if (cluster.borrowFrom !== undefined)
      problems.push({ path: [...path, 'borrowFrom'], message: 'a Comparison sets borrowFrom itself; leave it out' });
    if (parallelism > 1 && isShared(cluster.type)) {
      const message = `parallel trials all run target "${name}" on one cluster, where they may disturb each other`;
      problems.push({ path: [...path, 'type'], message, warning: true });
    }
  }
  return problems;
}

function nameProblems(spec: ComparisonSpec): Problem[] {
  const names = variantNames(spec);
  const problems: Problem[] = names
    .filter((name, index) => names.indexOf(name) < index)
    .map((name) => ({ path: ['spec', 'matrix'], message: `the variant "${name}" comes up twice` }));
  const { baseline } = spec;
  if (baseline !== undefined && !names.includes(baseline)) {
    const hint = didYouMean(baseline, names) || ` The variants are: ${names.join(', ')}`;
    problems.push({ path: ['spec', 'baseline'], message: `"${baseline}" is not a variant.${hint}` });
  }
  return problems;
}

function sizeProblems(spec: ComparisonSpec, variants: number): Problem[] {
  if (spec.method === 'interleaved' && variants > maxInterleavedVariants) {
    const message = `at most ${maxInterleavedVariants} variants can be interleaved, and there are ${variants}. Use method: paired`;
    return [{ path: ['spec', 'method'], message }];
  }
  const { metrics } = spec;
  const trials = roundsOf(spec);
  const path = ['spec', 'trials'];
  const tests = (variants - 1) * metrics.length;
  const needed = leastTrials(spec);
  if (trials < needed) {
    const design = tests === 1 ? '' : `with ${tests} tests (each metric of each variant against the baseline), `;
    const message = `${design}${trials} ${trials === 1 ? 'trial' : 'trials'} of each variant can never show a difference, however large. It needs at least ${needed} trials`;
    return [{ path, message }];
  }
  // The schema has this limit too, but does not see the value of --trials.
  if (trials > maxTrialsEach) return [{ path, message: `a variant may have at most ${maxTrialsEach} trials` }];
  const longestName = Math.max(...variantNames(spec).map((name) => name.length));
  const bytesPerTrial = metrics.reduce(
    (sum, { name }) => sum + name.length + 24,
    (spec.method ? 380 : 300) + longestName,
  );
  const most = Math.min(maxTrials, Math.floor(statusBytes / bytesPerTrial));
  const total = totalTrials(spec);
  if (total <= most) return [];
  return [
    { path, message: `that makes ${total} trials in all, and a comparison with these metrics can record ${most}` },
  ];
}
