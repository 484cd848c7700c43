// What `petri compare` has judged, in the shape of comparison.json, from which every format of report is written.
import type { ComparisonReport, TrialResult } from '../../analysis/result.ts';
import type { Sample } from '../../analysis/samples.ts';
import { apiVersion } from '../../api/names.ts';
import type { Judged } from './compare.ts';

/** A variant's nth value of each metric makes its nth trial, unless the samples name their rounds. */
function trialsOf(samples: Sample[], { metrics, variants }: Judged['analysis']): TrialResult[] {
  const rounds = [...new Set(samples.flatMap(({ round }) => round ?? []))];
  const trials = new Map<string, TrialResult & { values: Record<string, number>; place: number }>();
  const counts = new Map<string, number>();
  for (const { variant, metric, value, round } of samples) {
    if (!metrics.some(({ name }) => name === metric)) continue;
    const series = JSON.stringify([variant, metric]);
    counts.set(series, (counts.get(series) ?? 0) + 1);
    const place = round === undefined ? (counts.get(series) ?? 0) : rounds.indexOf(round) + 1;
    const key = JSON.stringify([variant, place]);
    const trial = trials.get(key) ?? { number: 0, variant, experiment: '', values: {}, place, outcome: 'failed' };
    if (round !== undefined) trial.round = place;
    if (value !== undefined) Object.assign(trial, { outcome: 'passed', values: { ...trial.values, [metric]: value } });
    trials.set(key, trial);
  }
  return [...trials.values()]
    .sort((a, b) => a.place - b.place || variants.indexOf(a.variant) - variants.indexOf(b.variant))
    .map(({ place: _place, ...trial }, index) => ({ ...trial, number: index + 1 }));
}

/** It has no receipt, since nothing ran. */
export function asResult({ analysis, gate, samples, isWhole, notes, revision }: Judged): ComparisonReport {
  const metadata = { name: 'compare', namespace: 'petri' };
  return {
    formatVersion: 1,
    kind: 'Comparison',
    ...metadata,
    uid: '',
    verdict: isWhole ? 'passed' : 'inconclusive',
    message: isWhole ? undefined : ['Not every trial gave its data.', ...notes].join(' '),
    createdAt: new Date().toISOString(),
    revision,
    ...analysis,
    gate,
    trials: trialsOf(samples, analysis),
    manifest: {
      apiVersion,
      kind: 'Comparison',
      metadata,
      spec: { title: `${analysis.variants.slice(1).join(', ')} against ${analysis.baseline}` },
    },
  };
}
