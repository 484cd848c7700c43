// Each variant's CPU time per request, which an interleaved comparison shows beside its verdicts. Work that a variant
// does between its slices, such as garbage collection, costs it no latency and slows its neighbour.
import type { Analysis, CpuCost, TrialStatus } from '../api/comparison/status.ts';
import { medianOf } from './median.ts';
import { pairedChange } from './paired.ts';
import { pairsOf, samplesOf } from './samples.ts';

const name = 'cpu_per_request';

/** The counters are read a few times in a load, so a smaller difference than this says little. */
const margin = 0.05;

export function cpuCosts({ variants, baseline, comparisons, metrics }: Analysis, trials: TrialStatus[]): CpuCost[] {
  const costs = trials.map((trial) => ({ ...trial, values: { [name]: trial.cpuPerRequest ?? NaN } }));
  const samples = samplesOf(costs, [{ name }]);
  return variants.flatMap((variant): CpuCost[] => {
    const values = samples.flatMap((each) => (each.variant === variant && each.value ? each.value : []));
    if (values.length === 0) return [];
    const own = { variant, median: medianOf(values).median };
    if (variant === baseline) return [own];
    const pairs = { ...pairsOf(samples, baseline, variant), missing: 0 };
    const { change = 0, interval, verdict } = pairedChange({ name, better: 'lower', margin }, pairs, 1, 'interleaved');
    // How much of the change in CPU time the judged metrics show, at best.
    const shown = comparisons
      .filter((each) => each.variant === variant)
      .map((each) => {
        const isRate = metrics.find((metric) => metric.name === each.metric)?.better === 'higher';
        return ((isRate ? -1 : 1) * Math.log1p(each.change ?? 0)) / Math.log1p(change);
      });
    const isHidden = (verdict === 'better' || verdict === 'worse') && Math.max(...shown) < 0.5;
    return [{ ...own, change, interval, unexplained: isHidden || undefined }];
  });
}
