// The whole lifecycle of an Experiment, as a pure function. Start reading here.
import { clip, conditionOf } from '../../api/conditions.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { type ExperimentStatus, isAdmitted, isHeld, type Phase } from '../../api/experiment/status.ts';
import { hasFinalizer } from '../../api/names.ts';
import type { Plan } from '../actions.ts';
import type { Ending } from '../ending.ts';
import { type Interruption, interruptionOf, trackExpiry } from '../lifetime.ts';
import { admit } from './admit.ts';
import { collect } from './collect.ts';
import { deploy, keepCredentialsFresh } from './deploy.ts';
import { Draft } from './draft.ts';
import { injectFaults, undoFaults } from './faults.ts';
import { hold, isBudgetSpent } from './lifetime.ts';
import type { Action, Observed } from './observed.ts';
import { provision } from './provision.ts';
import { beginRound, wantsNewRound } from './round.ts';
import { closeRecord, tearDown } from './teardown.ts';
import { runWorkflow, workflowEnding } from './workflow.ts';

export type ExperimentPlan = Plan<ExperimentStatus, Action>;

export function planExperiment(experiment: Experiment, observed: Observed, now: number): ExperimentPlan {
  const draft = new Draft(experiment, observed, now);
  const expired = trackExpiry(draft, experiment, { maxTtl: observed.maxTtl, cleanedUp: draft.reached('cleanedUp') });

  if (!expired && wantsNewRound(experiment)) {
    beginRound(draft);
  } else if (!draft.reached('cleanedUp')) {
    const interruption = interruptionOf(draft, experiment, expired, (budget) => isBudgetSpent(draft, budget));
    if (!draft.reached('ended')) advance(draft, interruption);
    injectFaults(draft);
    // What was observed before the end came from caches. Collection and teardown wait for an observation with live reads.
    const looked = experiment.status?.timeline?.ended !== undefined || !draft.reached('admitted');
    if (looked && draft.reached('ended') && !draft.reached('collected')) {
      collect(draft);
      if (draft.reached('collected')) recordInspection(draft);
    }
    if (draft.reached('collected') && (draft.reached('teardown') || interruption || !hold(draft))) tearDown(draft);
    if (draft.reached('collected') && !draft.reached('teardown')) undoFaults(draft);
    if (!draft.reached('teardown')) keepCredentialsFresh(draft);
    draft.wakeBy(observed.lookAgainAt);
  }
  if (draft.reached('cleanedUp')) closeRecord(draft);
  if (!experiment.metadata.deletionTimestamp) {
    // `kubectl replace` drops the finalizer, and deletion would then not wait for what the run holds.
    const exposed =
      draft.reached('admitted') && draft.reached('ended') && !draft.reached('cleanedUp') && !hasFinalizer(experiment);
    if (exposed) draft.attempt({ type: 'addFinalizer' });
    else if (expired) draft.attempt({ type: 'expire' });
  }

  draft.status.phase = phaseOf(draft);
  return draft.finish();
}

/**
 * Whether the API server must have accepted this status before the actions run. Creating may run ahead, since a
 * child that status missed is found by its label. Nothing else may: the write fails if the plan rests on a stale view.
 */
export function mustWriteFirst(stored: ExperimentStatus | undefined, { status, actions }: ExperimentPlan): boolean {
  const commitments = ['admitted', 'ended', 'collected', 'teardown', 'cleanedUp'] as const;
  return (
    commitments.some((milestone) => stored?.timeline?.[milestone] !== status.timeline?.[milestone]) ||
    stored?.round !== status.round ||
    isAdmitted(stored) !== isAdmitted(status) ||
    JSON.stringify(startedFaults(stored)) !== JSON.stringify(startedFaults(status)) ||
    stored?.separated?.length !== status.separated?.length ||
    abandonedCount(stored) !== abandonedCount(status) ||
    actions.some(({ type }) => type === 'removeFinalizer' || type === 'expire' || type === 'record')
  );
}

function startedFaults(status: ExperimentStatus | undefined): boolean[] | undefined {
  return status?.faults?.map(({ startedAt }) => startedAt !== undefined);
}

function abandonedCount(status: ExperimentStatus | undefined): number {
  return status?.cleanup?.leftovers.length ?? 0;
}

/** Moves the run towards its end, and notes the end when it comes. */
function advance(draft: Draft, interruption: Interruption | undefined): void {
  // A workflow that has finished keeps its outcome, even if the run was interrupted before the operator saw that outcome.
  const ending = workflowEnding(draft) ?? (interruption ? interrupted(draft, interruption) : build(draft));
  if (!ending) return;
  draft.actions.length = 0;
  draft.reach('ended');
  Object.assign(draft.status, { verdict: ending.verdict, reason: ending.reason, message: clip(ending.message) });
  if (ending.condition) draft.condition(ending.condition, false, ending.reason, ending.message);
  draft.condition('CleanedUp', false, 'Collecting', 'Results are collected first.');
}

function recordInspection({ status, observed: { inspection } }: Draft): void {
  if (inspection?.crashed && status.reason === 'CriterionFailed') status.reason = 'ContainerCrashed';
  Object.assign(status, inspection?.trial);
}

function build(draft: Draft): Ending | undefined {
  if (!hasFinalizer(draft)) return void draft.attempt({ type: 'addFinalizer' });
  if (!isAdmitted(draft.status)) return admit(draft);
  draft.condition('CleanedUp', false, 'InUse', 'The run is under way.');
  return provision(draft) ?? deploy(draft) ?? runWorkflow(draft);
}

function interrupted(draft: Draft, { reason, message }: Interruption): Ending {
  if (!isHeld(draft.status)) {
    const waitedFor = draft.status.message ? ` ${draft.status.message}` : '';
    return { verdict: 'failed', reason, message: `${message} before the run had finished.${waitedFor}` };
  }
  return draft.experiment.spec.workflow
    ? { verdict: 'inconclusive', reason, message: `${message}, and the workflow was never run.` }
    : { reason, message: `${message}.` };
}

function phaseOf(draft: Draft): Phase {
  const { verdict } = draft.status;
  if (verdict === 'failed' || verdict === 'error') return 'Failed';
  if (draft.reached('collected') && conditionOf(draft.status, 'CleanedUp')?.reason !== 'Held') return 'Complete';
  if (draft.reached('deployed')) return 'Running';
  if (draft.reached('provisioned')) return 'Ready';
  return draft.reached('admitted') ? 'Provisioning' : 'Pending';
}
