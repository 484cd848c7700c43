import { createInterface } from 'node:readline';
import { resultPrefix } from '../api/config/store.ts';
import { storedResult } from './collect/collect.ts';
import type { StepLine } from './collect/log-lines.ts';
import type { StepLogOptions } from './collect/step-logs.ts';
import type { Store } from './store/store.ts';

/** The steps' logs of a run whose pods are gone. */
export async function* savedLogs(
  store: Store,
  uid: string,
  { failedOnly, signal }: StepLogOptions,
): AsyncGenerator<StepLine> {
  const result = await storedResult(store, uid, signal);
  if (!result) throw new Error('The store has no results of this run.');
  for (const { kind, name, path, failed } of result.logs) {
    if (kind !== 'step' || (failedOnly && !failed)) continue;
    const input = await store.open(resultPrefix(uid) + path, signal);
    for await (const line of createInterface({ input, crlfDelay: Infinity })) yield { step: name, line };
  }
}
