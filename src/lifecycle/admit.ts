import { clip, conditionOf } from '../api/conditions.ts';
import { formatDuration } from '../api/duration.ts';
import { timeoutOf } from '../api/experiment.ts';
import type { Draft } from './draft.ts';
import type { Ending } from './ending.ts';

/** Freezes what the run names. Nothing is created until the API server has stored that. */
export function admit(draft: Draft): Ending | undefined {
  const { admission } = draft.observed;
  switch (admission?.kind) {
    case undefined:
      return undefined;
    case 'refused':
      return { verdict: 'error', reason: admission.reason, message: admission.message, condition: 'Admitted' };
    case 'queued':
      draft.waiting('Admitted', 'Queued', admission.message);
      return undefined;
    case 'unchecked':
      return awaitCheck(draft, admission.message);
    case 'granted': {
      const { frozen, cost, namespace } = admission;
      Object.assign(draft.status, { frozen, cost, namespace });
      draft.reach('admitted');
      draft.condition('Admitted', true, 'Admitted', 'Components and templates are resolved and frozen.');
      draft.condition('CleanedUp', false, 'InUse', 'The run is under way.');
      draft.waiting('Provisioned', 'Provisioning', 'Waiting for the providers.');
      return undefined;
    }
  }
}

/** The condition is Unknown only here, so its transition time leaves out any time spent in the queue. */
function awaitCheck(draft: Draft, cause: string): Ending | undefined {
  draft.status.message = clip(`It cannot be checked yet: ${cause}`);
  draft.condition('Admitted', undefined, 'Unchecked', draft.status.message);
  const since = Date.parse(conditionOf(draft.status, 'Admitted')?.lastTransitionTime ?? '');
  const timeout = timeoutOf(draft.experiment.spec, 'provision');
  if (!draft.due(since + timeout)) return undefined;
  const message = `It could not be checked within ${formatDuration(timeout)}: ${cause}`;
  return { verdict: 'error', reason: 'CheckTimedOut', message, condition: 'Admitted' };
}
