import type { AnalysedMetric, Analysis, Summary, TrialStatus } from '../api/comparison/status.ts';
import { variantNames } from '../api/comparison/variants.ts';
import { type ComparisonSpec, defaultMargin, marginOf } from '../api/comparison/comparison.ts';
import { comparedMetrics } from '../api/own-metrics.ts';
import { holm } from './holm.ts';
import { criticalU } from './mann-whitney.ts';
import { medianOf } from './median.ts';
import { decide, type Evidence, type Series, weigh } from './verdict.ts';

/** One trial's value of one metric. Without a finite `value` it is a trial that failed or did not report it. */
export type Sample = { variant: string; metric: string; value?: number };

export type MetricToJudge = Omit<AnalysedMetric, 'margin'> & { margin?: number };

export type AnalysisOptions = {
  /** By default, in the order in which the samples name them. */
  variants?: string[];
  /** The first variant by default. */
  baseline?: string;
  /** For metrics without their own; 0.05 is 5%, and the default. */
  margin?: number;
};

/** Of one metric and variant. Every pair of values is held in memory. */
export const maxSamples = 2000;

/** Judges each variant against the baseline on each metric. Throws a RangeError for more than `maxSamples`. */
export function analyse(samples: Sample[], metrics: MetricToJudge[], options: AnalysisOptions = {}): Analysis {
  return finished(steps(samples, metrics, options));
}

export function analyseTrials(spec: ComparisonSpec, trials: TrialStatus[]): Analysis {
  return finished(analysisSteps(spec, trials));
}

/** Pauses after each test, which can take a second at hundreds of trials, so that a server stays responsive. */
export function analysisSteps(spec: ComparisonSpec, trials: TrialStatus[]): Generator<void, Analysis> {
  const metrics = comparedMetrics(spec).map((metric) => ({
    ...metric,
    margin: marginOf(metric.margin ?? spec.margin),
  }));
  return steps(samplesOf(trials, metrics), metrics, { variants: variantNames(spec), baseline: spec.baseline });
}

function finished(work: Generator<void, Analysis>): Analysis {
  let step = work.next();
  while (!step.done) step = work.next();
  return step.value;
}

function* steps(samples: Sample[], judged: MetricToJudge[], options: AnalysisOptions): Generator<void, Analysis> {
  const named = options.variants ?? samples.map(({ variant }) => variant);
  const baseline = options.baseline ?? named[0] ?? '';
  const variants = [...new Set([baseline, ...named])];
  const metrics = judged.map((metric) => ({ ...metric, margin: metric.margin ?? options.margin ?? defaultMargin }));
  const critical = remembered(criticalU);
  const summaries: Summary[] = [];
  const evidence: Evidence[] = [];
  for (const metric of metrics) {
    const own = samples.filter((sample) => sample.metric === metric.name);
    const first = seriesOf(own, baseline);
    const others = variants.slice(1).map((variant) => seriesOf(own, variant));
    summaries.push(...[first, ...others].map((series) => summarise(metric.name, series)));
    for (const other of others) {
      evidence.push(weigh(metric, first, other, critical));
      yield;
    }
  }
  const ps = holm(evidence.map(({ p }) => p));
  const worstPs = holm(evidence.map(({ worstP }) => worstP));
  const comparisons = evidence.map((each, index) =>
    decide(each, { p: ps[index] ?? 1, worstP: worstPs[index] ?? 1, tests: evidence.length }),
  );
  return { baseline, variants, metrics, summaries, comparisons };
}

/** Warm-up is left out, and so are trials that were stopped from outside. One that did not pass is missing. */
export function samplesOf(trials: TrialStatus[], metrics: { name: string }[]): Sample[] {
  return trials
    .filter(({ warmup, outcome }) => !warmup && outcome !== undefined && outcome !== 'cancelled')
    .flatMap(({ variant, outcome, values }) =>
      metrics.map(({ name }) => ({ variant, metric: name, value: outcome === 'passed' ? values?.[name] : undefined })),
    );
}

/** `samples` are of one metric. */
export function seriesOf(samples: Sample[], variant: string): Series {
  const own = samples.filter((sample) => sample.variant === variant);
  if (own.length > maxSamples)
    throw new RangeError(
      `"${variant}" has ${own.length} values of one metric, and the most is ${maxSamples}. Give one value per trial, not per request.`,
    );
  const values = own.flatMap(({ value }) => (value !== undefined && Number.isFinite(value) ? [value] : []));
  return { variant, values, missing: own.length - values.length };
}

function summarise(metric: string, { variant, values, missing }: Series): Summary {
  return { metric, variant, n: values.length, missing, ...(values.length > 0 && medianOf(values)) };
}

function remembered(compute: (m: number, n: number) => number): (m: number, n: number) => number {
  const known = new Map<string, number>();
  return (m, n) => {
    const answer = known.get(`${m} ${n}`) ?? compute(m, n);
    known.set(`${m} ${n}`, answer);
    return answer;
  };
}
