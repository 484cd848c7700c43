// The two kinds of run that a client follows to an end.
import type { Comparison } from '../../api/comparison/comparison.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { Target } from '../../api/experiment/target.ts';

export type Followed = Experiment | Comparison;

export function targetsOf(run: Followed): Target[] {
  return (run.kind === 'Comparison' ? run.spec.template : run.spec).targets;
}

export function goesWithHub({ cluster }: Target): boolean {
  return cluster.type === 'local' || cluster.type === 'hub';
}
