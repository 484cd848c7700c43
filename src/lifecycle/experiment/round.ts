// A new round of an Experiment: it is checked, deployed and run again, on the clusters that it has.
import { isTrial } from '../../api/comparison/trials.ts';
import { isTrue } from '../../api/conditions.ts';
import { type Experiment, roundOf } from '../../api/experiment/experiment.ts';
import type { ExperimentStatus } from '../../api/experiment/status.ts';
import { wasAskedToEnd } from '../owned.ts';
import { undeploy } from './applications.ts';
import type { Draft } from './draft.ts';
import { undoFaults } from './faults.ts';
import { type Progress, ready } from './progress.ts';

/** A Comparison's trial has one round, and so has a run that is on its way to teardown. */
export function wantsNewRound(experiment: Experiment): boolean {
  const { spec, status } = experiment;
  if (roundOf(spec) === roundOf(status) || isTrial(experiment) || wasAskedToEnd(experiment)) return false;
  return !status?.timeline?.teardown && (!status?.timeline?.ended || isTrue(status, 'Provisioned'));
}

/** Forgets the outcome of the last round, once the store has that outcome. */
export function beginRound(draft: Draft): void {
  if (!undoFaults(draft)) return;
  const record = { type: 'record', stage: 'round' } as const;
  if (draft.observed.hasStore && draft.reached('collected') && !draft.lastAttempt(record))
    return void draft.attempt(record);

  const { status } = draft;
  const { admitted, provisioned } = status.timeline;
  const forgotten: Partial<ExperimentStatus> = {
    verdict: undefined,
    reason: undefined,
    workflowStatus: undefined,
    faults: undefined,
    metrics: undefined,
    criteria: undefined,
    resultsURL: undefined,
  };
  Object.assign(status, forgotten);
  status.round = draft.experiment.spec.round;
  status.timeline = admitted ? { admitted, provisioned, restarted: draft.timestamp } : {};
  status.conditions = status.conditions?.filter(({ type }) => type === 'Provisioned' || type === 'Expiring');
  draft.setMessage('Checking the new round.');
}

/** Removes the Workflows of earlier rounds, and the Applications that this round no longer has. */
export function removeObsolete(draft: Draft): Progress {
  const { obsolete = [] } = draft.observed;
  for (const child of obsolete) {
    if (child.role === 'application') undeploy(draft, child, 'workloads');
    else if (child.state === 'present') draft.attempt({ type: 'remove', child });
  }
  const names = obsolete.map(({ kind, name }) => `${kind} ${name}`).join(', ');
  return names ? { state: 'waiting', message: `removing ${names}` } : ready;
}
