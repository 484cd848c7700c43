import { comparisonKeys } from './comparison.ts';
import type { Experiment } from '../experiment/experiment.ts';

/** Whether a Comparison made this Experiment to measure a variant, as against holding its clusters. */
export function isTrial({ metadata }: Pick<Experiment, 'metadata'>): boolean {
  const number = metadata.labels?.[comparisonKeys.trial];
  return number !== undefined && number !== 'holder';
}
