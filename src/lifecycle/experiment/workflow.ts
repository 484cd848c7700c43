import { clip, conditionOf, isTrue } from '../../api/conditions.ts';
import { formatDuration } from '../../api/duration.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import { deniedPullGraceMs, isHopelessPull } from '../../api/image-pulls.ts';
import { annotations } from '../../api/names.ts';
import type { Attempt } from '../actions.ts';
import { type Ending, sentence } from '../ending.ts';
import type { Draft } from './draft.ts';
import { prepareFaults } from './faults.ts';
import { holdUntil, mayStayUp } from './lifetime.ts';
import { type Child, goesWithCluster, type WorkflowView } from './observed.ts';

export function isFinal({ phase }: { phase?: string }): boolean {
  return phase === 'Succeeded' || phase === 'Failed' || phase === 'Error';
}

/** The Workflow that this run submitted, and no other that has since taken its name. */
export function ownWorkflow(draft: Draft): WorkflowView | undefined {
  const { workflow } = draft.observed;
  const recorded = draft.status.workflowStatus?.uid;
  if (!workflow || (recorded !== undefined && recorded !== workflow.uid)) return undefined;
  const { name, uid, phase, message, startedAt, finishedAt } = workflow;
  draft.status.workflowStatus = { name, uid, phase, message: message && clip(message), startedAt, finishedAt };
  // Creation may run ahead of status, so the milestones that led to it may have been lost in a crash.
  for (const milestone of ['provisioned', 'deployed', 'submitted'] as const) draft.reach(milestone);
  return workflow;
}

export function workflowEnding(draft: Draft): Ending | undefined {
  const workflow = ownWorkflow(draft);
  const failure = { verdict: 'failed', condition: 'WorkflowSucceeded' } as const;
  if (workflow && !isTrue(draft.status, 'Deployed'))
    draft.condition('Deployed', true, 'Healthy', 'Every Application is healthy and synced.');
  // Whatever its phase: steps that may fail (`continueOn`) let a Workflow succeed though it was cut short.
  if (workflow?.stopping && isFinal(workflow))
    return {
      ...failure,
      reason: 'WorkflowStopped',
      message: 'The Workflow was stopped or terminated by someone else.',
    };
  if (workflow?.phase === 'Succeeded') {
    draft.condition('WorkflowSucceeded', true, 'Succeeded', `Workflow ${workflow.name} succeeded.`);
    return { reason: 'Collecting', message: 'Collecting the results.' };
  }
  if (workflow && isFinal(workflow)) {
    return {
      ...failure,
      reason: 'WorkflowFailed',
      message: `The workflow failed: ${sentence(workflow.message || 'Argo Workflows gave no reason')}`,
    };
  }
  if (
    draft.status.workflowStatus?.uid &&
    (!workflow || draft.children('workflow').some(({ state }) => state === 'deleting'))
  ) {
    return {
      ...failure,
      reason: 'WorkflowDeleted',
      message: 'The Workflow was deleted before it finished, so its exit handler did not run.',
    };
  }
  return undefined;
}

/** Submits the workflow once everything is healthy, and holds it to its deadline. */
export function runWorkflow(draft: Draft): Ending | undefined {
  if (!draft.reached('deployed')) return undefined;
  const { spec, metadata } = draft.experiment;
  const [child] = draft.children('workflow');
  if (!child || (!draft.reached('submitted') && metadata.annotations?.[annotations.pauseAfter] === 'deploy')) {
    if (isTrue(draft.status, 'Deployed'))
      draft.status.message = child ? `Deployed. To run the workflow: petri test ${metadata.name}` : 'Deployed.';
    holdUntil(draft, draft.status.expiresAt);
    return undefined;
  }
  if (child.state === 'absent') return submit(draft, child);

  if (draft.observed.isLoadReady) draft.reach('loadReady');
  const timeout = timeoutOf(spec, 'workflow');
  const started = Boolean(draft.status.workflowStatus?.phase);
  const trouble = draft.status.workflowStatus?.message ?? '';
  if (isHopelessPull(trouble, draft.now - draft.reach('submitted'))) {
    const message = `The workflow failed: ${sentence(trouble)}`;
    return { verdict: 'failed', reason: 'WorkflowFailed', message, condition: 'WorkflowSucceeded' };
  }
  if (isHopelessPull(trouble, Infinity)) draft.wakeBy(draft.reach('submitted') + deniedPullGraceMs);
  if (draft.due(draft.reach('submitted') + timeout)) {
    const cause = started
      ? sentence(draft.status.workflowStatus?.message || 'It was still running')
      : 'Argo Workflows never started it. Is its controller running?';
    const message = `The workflow took more than ${formatDuration(timeout)}. ${cause}`;
    return { verdict: 'failed', reason: 'WorkflowTimedOut', message, condition: 'WorkflowSucceeded' };
  }
  draft.waiting(
    'WorkflowSucceeded',
    'Running',
    started ? 'The workflow is running.' : 'Waiting for Argo Workflows to start the workflow.',
  );
  return undefined;
}

function submit(draft: Draft, child: Child): Ending | undefined {
  const late = draft.due(draft.reach('submitted') + timeoutOf(draft.experiment.spec, 'deploy'));
  // After a pause, what was healthy may no longer be.
  if (!isTrue(draft.status, 'Deployed')) {
    const message = `No longer healthy. ${conditionOf(draft.status, 'Deployed')?.message}`;
    return late ? { verdict: 'failed', reason: 'DeploymentTimedOut', message, condition: 'Deployed' } : undefined;
  }
  const automated = draft.children('application').filter(({ sync }) => sync?.automated);
  const faults = automated.length > 0 ? 'ready' : prepareFaults(draft, late);
  if (faults !== 'ready') return faults;
  const last = automated.length > 0 ? stopAutomatedSync(draft, automated) : draft.attempt({ type: 'create', child });
  const message =
    last?.error === undefined
      ? 'Submitting the workflow.'
      : `The Workflow could not be created: ${sentence(last.error)}`;
  if (last?.terminal || (late && last?.error !== undefined))
    return { verdict: 'error', reason: 'HubRefused', message, condition: 'WorkflowSucceeded' };
  draft.waiting('WorkflowSucceeded', 'Submitting', message);
  return undefined;
}

/** Argo CD would undo the workflow's changes, or deploy a new commit under it. Gives a try that failed, if any did. */
function stopAutomatedSync(draft: Draft, applications: Child[]): Attempt | undefined {
  const isLastRound = !mayStayUp(draft.experiment) && draft.experiment.spec.keepOnFailure === undefined;
  const tries = applications.map((child) => {
    const abandon =
      isLastRound && draft.observed.targets.some((target) => target.name === child.target && goesWithCluster(target));
    return draft.attempt({ type: 'stopAutomatedSync', child, abandon });
  });
  return tries.find((last) => last?.error !== undefined);
}
