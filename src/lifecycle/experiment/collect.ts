import { comparisonKeys } from '../../api/comparison/comparison.ts';
import { clip, conditionOf, isTrue } from '../../api/conditions.ts';
import { hour, minute } from '../../api/duration.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import type { Findings } from '../../api/experiment/measurements.ts';
import type { Draft } from './draft.ts';
import { sentence } from '../ending.ts';
import { undoFaults } from './faults.ts';
import { boundedMetrics, judge } from './judge.ts';
import { isFinal, ownWorkflow } from './workflow.ts';

/** Stops the workflow so that its exit handler runs, collects what exists, and gives the verdict. Each has a deadline. */
export function collect(draft: Draft): void {
  if (!draft.reached('admitted')) return void draft.reach('collected');
  const quarter = timeoutOf(draft.experiment.spec, 'teardown') / 4;
  const stopBy = draft.reach('ended') + Math.min(quarter, 2 * minute);

  const workflow = ownWorkflow(draft);
  if (workflow && !isFinal(workflow) && !draft.due(stopBy)) {
    if (!workflow.stopping) draft.attempt({ type: 'stopWorkflow' });
    draft.condition(
      'CleanedUp',
      false,
      'Stopping',
      `Waiting for Workflow ${workflow.name} to stop and run its exit handler.`,
    );
    return;
  }

  // Capped, or a long timeout would keep clusters past any limit on the TTL.
  const deadline = stopBy + Math.min(quarter, hour);
  const { findings } = draft.observed;
  if (findings) return undoFaults(draft) || draft.due(deadline) ? conclude(draft, findings) : undefined;
  if (!draft.due(deadline)) return void draft.attempt({ type: 'collect', deadline });
  const lost = draft.lastAttempt({ type: 'collect' })?.error ?? 'collection missed its deadline';
  conclude(draft, { metrics: {}, breaches: [], gaps: [], lost });
}

function conclude(draft: Draft, findings: Findings): void {
  const { status, experiment } = draft;
  const criteria = experiment.spec.hypothesis?.successCriteria ?? [];
  draft.reach('collected');
  const compared = experiment.metadata.annotations?.[comparisonKeys.metrics]?.split(',') ?? [];
  status.metrics = boundedMetrics(findings.metrics, [...criteria.map(({ metric }) => metric), ...compared]);
  status.resultsURL = findings.resultsURL;

  if (findings.lost)
    draft.condition('ResultsCollected', false, 'ResultsMissing', `Results are missing: ${sentence(findings.lost)}`);
  else if (draft.observed.hasStore)
    draft.condition('ResultsCollected', true, 'Stored', 'The results are in the store.');
  else draft.condition('ResultsCollected', true, 'NoStore', 'This hub has no store, so status is all that is kept.');

  if (status.verdict === undefined && isTrue(status, 'WorkflowSucceeded')) {
    const judged = judge(criteria, findings);
    Object.assign(status, { ...judged, message: clip(judged.message) });
  } else if (status.reason === 'WorkflowFailed' && findings.breaches.length > 0) {
    status.message = clip(`${findings.breaches.map(sentence).join(' ')} ${status.message}`);
  }
  if (conditionOf(status, 'WorkflowSucceeded')?.status === 'Unknown')
    draft.condition('WorkflowSucceeded', false, 'Stopped', 'The run ended first.');
}
