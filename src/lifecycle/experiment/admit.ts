import { timeoutOf } from '../../api/experiment/experiment.ts';
import { admissionFailure } from '../admission.ts';
import type { Draft } from './draft.ts';
import type { Ending } from '../ending.ts';

/** Freezes what the run names. Nothing is created until the API server has stored that. */
export function admit(draft: Draft): Ending | undefined {
  const { admission } = draft.observed;
  switch (admission?.kind) {
    case undefined:
      return undefined;
    case 'refused':
    case 'unchecked':
      return admissionFailure(draft, admission, timeoutOf(draft.experiment.spec, 'provision'));
    case 'queued':
      draft.waiting('Admitted', 'Queued', admission.message);
      return undefined;
    case 'granted': {
      const { frozen, cost, namespace } = admission;
      Object.assign(draft.status, { frozen, cost, namespace });
      draft.reach('admitted');
      draft.condition('Admitted', true, 'Admitted', 'Components and templates are resolved and frozen.');
      draft.condition('CleanedUp', false, 'InUse', 'The run is under way.');
      if (!draft.reached('provisioned')) draft.waiting('Provisioned', 'Provisioning', 'Waiting for the providers.');
      return undefined;
    }
  }
}
