import type { AnalysedMetric, Analysis, Change, Method, Summary, TrialStatus } from '../api/comparison/status.ts';
import { variantNames } from '../api/comparison/variants.ts';
import { type ComparisonSpec, defaultMargin, marginOf } from '../api/comparison/comparison.ts';
import { comparedMetrics } from '../api/own-metrics.ts';
import { cpuCosts } from './cpu-cost.ts';
import { holm } from './holm.ts';
import { criticalU } from './mann-whitney.ts';
import { medianOf } from './median.ts';
import { pairedChange } from './paired.ts';
import { pairsOf, type Sample, samplesOf, seriesOf } from './samples.ts';
import { decide, type Evidence, type Series, weigh } from './verdict.ts';

export type MetricToJudge = Omit<AnalysedMetric, 'margin'> & { margin?: number };

export type AnalysisOptions = {
  /** By default, in the order in which the samples name them. */
  variants?: string[];
  /** The first variant by default. */
  baseline?: string;
  /** For metrics without their own; 0.05 is 5%, and the default. */
  margin?: number;
  /** `independent` by default. The others need each sample's `round`. */
  method?: Method;
};

/** Judges each variant against the baseline on each metric. Throws a RangeError for more than `maxSamples`. */
export function analyse(samples: Sample[], metrics: MetricToJudge[], options: AnalysisOptions = {}): Analysis {
  return finished(steps(samples, metrics, options));
}

export function analyseTrials(spec: ComparisonSpec, trials: TrialStatus[]): Analysis {
  return finished(analysisSteps(spec, trials));
}

/** Pauses after each test, which can take a second at hundreds of trials, so that a server stays responsive. */
export function* analysisSteps(spec: ComparisonSpec, trials: TrialStatus[]): Generator<void, Analysis> {
  const metrics = comparedMetrics(spec).map((metric) => ({
    ...metric,
    margin: marginOf(metric.margin ?? spec.margin),
  }));
  const { baseline, method } = spec;
  const analysis = yield* steps(samplesOf(trials, metrics), metrics, {
    variants: variantNames(spec),
    baseline,
    method,
  });
  return method === 'interleaved' ? { ...analysis, cpuPerRequest: cpuCosts(analysis, trials) } : analysis;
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
  const paired: Change[] = [];
  const { method = 'independent' } = options;
  const tests = metrics.length * (variants.length - 1);
  for (const metric of metrics) {
    const own = samples.filter((sample) => sample.metric === metric.name);
    const first = seriesOf(own, baseline);
    const others = variants.slice(1).map((variant) => seriesOf(own, variant));
    summaries.push(...[first, ...others].map((series) => summarise(metric.name, series)));
    for (const other of others) {
      if (method === 'independent') evidence.push(weigh(metric, first, other, critical));
      else paired.push(pairedChange(metric, pairsOf(own, baseline, other.variant), tests, method));
      yield;
    }
  }
  if (method !== 'independent') return { method, baseline, variants, metrics, summaries, comparisons: paired };
  const ps = holm(evidence.map(({ p }) => p));
  const worstPs = holm(evidence.map(({ worstP }) => worstP));
  const comparisons = evidence.map((each, index) =>
    decide(each, { p: ps[index] ?? 1, worstP: worstPs[index] ?? 1, tests }),
  );
  return { baseline, variants, metrics, summaries, comparisons };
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
