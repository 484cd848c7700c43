import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../system/errors.ts';
import type { Kube, Selection } from './client.ts';
import { ApiError, hasStatus } from './errors.ts';
import { type KubeObject, pathOf, type Resource } from './objects.ts';

export type WatchEvent<T> =
  /** A full list starts. Whatever is not `changed` before the next `synced` was deleted unseen. */
  | { type: 'listing' }
  | { type: 'synced'; resourceVersion: string }
  | { type: 'changed'; object: T }
  | { type: 'deleted'; object: T }
  /** The watch backs off and goes on by itself. `again` is set if it has not been open since the last error. */
  | { type: 'interrupted'; error: unknown; again: boolean };

export type WatchOptions = Selection & {
  signal: AbortSignal;
  /** A connection silent for this long is taken for dead. The server is asked to end each watch sooner. */
  idleMs?: number;
  backoffMs?: { first: number; longest: number };
};

type Frame<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T }
  | { type: 'ERROR'; object: { code: number; reason: string; message: string } };

/** Lists, then follows changes until the signal fires. It outlives every error, and never rejects. */
export async function watch<T extends KubeObject>(
  kube: Kube,
  resource: Resource<T>,
  options: WatchOptions,
  emit: (event: WatchEvent<T>) => void,
): Promise<void> {
  const { signal, idleMs = 90_000, backoffMs = { first: 100, longest: 8_000 }, namespace, ...selectors } = options;
  let version: string | undefined;
  let failures = 0;
  let broken = false;

  async function list(): Promise<string> {
    let listed = '';
    emit({ type: 'listing' });
    for await (const page of kube.pages(resource, { namespace, ...selectors }, signal)) {
      for (const object of page.items) emit({ type: 'changed', object });
      listed = page.resourceVersion;
    }
    emit({ type: 'synced', resourceVersion: listed });
    return listed;
  }

  async function follow(): Promise<void> {
    const timeoutSeconds = Math.ceil((idleMs / 1000) * (0.6 + Math.random() * 0.2));
    const query = { ...selectors, watch: true, allowWatchBookmarks: true, resourceVersion: version, timeoutSeconds };
    const response = await kube.transport.open({
      path: pathOf(resource, { namespace }),
      query,
      signal,
      idleMs,
      stream: true,
    });
    broken = false;
    let partial = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const lines = (partial + chunk).split('\n');
      partial = lines.pop() ?? '';
      for (const line of lines) if (line) take(JSON.parse(line) as Frame<T>);
    }
  }

  function take(frame: Frame<T>): void {
    if (frame.type === 'ERROR') throw new ApiError(frame.object.code, frame.object.reason, frame.object.message);
    version = frame.object.metadata.resourceVersion;
    if (frame.type !== 'BOOKMARK')
      emit({ type: frame.type === 'DELETED' ? 'deleted' : 'changed', object: frame.object });
  }

  while (!signal.aborted) {
    const began = performance.now();
    try {
      version ??= await list();
      await follow();
    } catch (error) {
      // 504 is a server that was restored to a state older than the version we hold.
      if (hasStatus(error, 410, 504)) version = undefined;
      if (!signal.aborted) emit({ type: 'interrupted', error, again: broken });
      broken = true;
    }
    // Only a connection that lasted counts as healthy: a server may accept each watch and close it at once.
    failures = performance.now() - began > Math.min(idleMs / 2, 10_000) ? 0 : failures + 1;
    if (failures === 0) continue;
    const delay = Math.min(backoffMs.longest, backoffMs.first * 2 ** (failures - 1));
    await sleep(delay * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => undefined);
  }
}

export type WaitOptions = {
  name: string;
  namespace?: string;
  signal: AbortSignal;
  /** How long to put up with a server that refuses the watch, and with one that fails it in any way. */
  timeoutMs?: { refused: number; failing: number };
  /** Told of each error but the first in a row, which is routine. */
  troubled?: (error: unknown) => void;
};

// A server that has just started refuses for a moment, and a cloud's is away for minutes while it is upgraded.
const defaultTimeoutMs = { refused: 30_000, failing: 600_000 };

/**
 * Resolves with the first answer other than undefined that `judge` gives for one object. It is asked for the
 * present state and for each change, with undefined while the object does not exist. Rejects if the watch stays broken.
 */
export async function waitFor<T extends KubeObject, Answer>(
  kube: Kube,
  resource: Resource<T>,
  { name, namespace, signal, timeoutMs = defaultTimeoutMs, troubled }: WaitOptions,
  judge: (object: T | undefined) => Answer | undefined,
): Promise<Answer> {
  const done = new AbortController();
  const stop = (): void => done.abort();
  signal.throwIfAborted();
  signal.addEventListener('abort', stop);
  let outcome: { answer: Answer } | { error: unknown } | undefined;
  let listed = false;
  let giveUpAt = { refused: Infinity, failing: Infinity };

  function endure(error: unknown, again: boolean): undefined {
    const now = performance.now();
    if (again) troubled?.(error);
    else giveUpAt = { refused: Infinity, failing: now + timeoutMs.failing };
    giveUpAt.refused = hasStatus(error, 401, 403, 404) ? Math.min(giveUpAt.refused, now + timeoutMs.refused) : Infinity;
    if (kube.transport.closed || now >= Math.min(giveUpAt.refused, giveUpAt.failing))
      throw new Error(`Could not watch ${resource.kind} ${name}: ${messageOf(error)}`);
    return undefined;
  }

  function answerTo(event: WatchEvent<T>): Answer | undefined {
    if (event.type === 'interrupted') return endure(event.error, event.again);
    if (event.type === 'listing' || event.type === 'changed') listed = event.type === 'changed';
    if (event.type === 'changed') return judge(event.object);
    return event.type === 'deleted' || (event.type === 'synced' && !listed) ? judge(undefined) : undefined;
  }

  await watch(kube, resource, { namespace, fieldSelector: `metadata.name=${name}`, signal: done.signal }, (event) => {
    if (outcome) return;
    try {
      const answer = answerTo(event);
      if (answer !== undefined) outcome = { answer };
    } catch (error) {
      outcome = { error };
    }
    if (outcome) stop();
  });
  signal.removeEventListener('abort', stop);
  if (outcome && 'answer' in outcome) return outcome.answer;
  throw outcome ? outcome.error : signal.reason;
}
