// Puts comparison.json in the hub's store, so that the analysis outlives the Comparison's TTL.
import { isTrue } from '../../api/conditions.ts';
import { hasFinalizer } from '../../api/names.ts';
import { sentence } from '../ending.ts';
import type { Draft } from './draft.ts';

/** With their back-off, these tries span about a minute. A store that is down must not block deletion for ever. */
const maxTries = 10;

/** Whether this stage of comparison.json is stored, has been given up on, or is not needed. */
export function storeResult(draft: Draft, stage: 'ended' | 'final'): boolean {
  const { status, observed } = draft;
  if (observed.resultsURL === undefined || !isTrue(status, 'Admitted') || !hasFinalizer(draft)) return true;
  const action = { type: 'record', stage } as const;
  const { error, count = 0 } = draft.lastAttempt(action) ?? {};
  if (error !== undefined && count >= maxTries) {
    if (status.resultsURL) {
      const message = `The stored comparison.json lacks the receipt: ${sentence(error)}`;
      draft.condition('ResultsCollected', false, 'ReceiptMissing', message);
    } else {
      draft.condition('ResultsCollected', false, 'ResultsMissing', `comparison.json is not stored: ${sentence(error)}`);
    }
    return true;
  }
  if (!draft.accomplish(action)) return false;
  status.resultsURL = observed.resultsURL;
  draft.condition('ResultsCollected', true, 'Stored', 'comparison.json is in the store.');
  return true;
}
