// Tries what a run will need of the store, so that a missing right costs no cluster.
import { randomUUID } from 'node:crypto';
import { artifactPrefix, resultPrefix } from '../../api/config/store.ts';
import { minute, second } from '../../api/duration.ts';
import { type ExperimentSpec, timeoutOf } from '../../api/experiment/experiment.ts';
import { StoreError } from './s3.ts';
import type { Store } from './store.ts';

/** Throws a StoreError that names the missing right. It leaves nothing in the bucket. */
export async function tryStore(store: Store, spec: ExperimentSpec, signal: AbortSignal): Promise<void> {
  const { bucket, kmsKeyArn } = store.config;
  async function needs(right: string, work: Promise<unknown>): Promise<void> {
    await work.catch((error: unknown) => {
      if (!(error instanceof StoreError) || error.code !== 'AccessDenied') throw error;
      throw new StoreError(`${error.message.replace(/\.$/, '')}. ${right}`, error.code);
    });
  }
  const uid = `check-${randomUUID()}`;
  const key = `${artifactPrefix(uid)}check`;
  const kms = kmsKeyArn ? `, and kms:GenerateDataKey on ${kmsKeyArn}` : '';
  await store.keys(signal);
  await needs(
    `The operator needs s3:GetObject, and s3:ListBucket on ${bucket}, without which S3 refuses to say that a key is missing.`,
    store.read(`${resultPrefix(uid)}check`, signal),
  );
  const run = store.as(await store.runKeys(uid, spec, signal));
  await needs(`A run needs s3:PutObject on ${bucket}/artifacts/*${kms}.`, run.put(key, '', signal));
  await needs(`The operator needs s3:DeleteObject on ${bucket}/artifacts/*.`, store.remove(key, signal));
}

/** For admission. It gives the store's refusal, if any. A store that is merely down may be back before the run needs it. */
export function storeChecker(store: Store): (spec: ExperimentSpec) => Promise<string | undefined> {
  let last = { needed: 0, until: 0, refusal: Promise.resolve<string | undefined>(undefined) };
  return (spec) => {
    const needed = timeoutOf(spec, 'workflow') + timeoutOf(spec, 'teardown');
    if (needed === last.needed && Date.now() < last.until) return last.refusal;
    const refusal = tryStore(store, spec, AbortSignal.timeout(10 * second)).then(
      () => undefined,
      (error: unknown) => {
        last.until = 0;
        return error instanceof StoreError && error.code && !error.passing ? error.message : undefined;
      },
    );
    last = { needed, until: Date.now() + 5 * minute, refusal };
    return refusal;
  };
}
