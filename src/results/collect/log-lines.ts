// Lines from the logs of many containers, as one stream.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { pathOf } from '../../kube/objects.ts';
import { type Pod, pods } from './target.ts';

/** `step` names the step or the pod that wrote the line. */
export type StepLine = { step: string; line: string };

/** Resolves once the reader has room for more. */
export type WriteLine = (line: StepLine) => Promise<void>;

/** What `produce` writes, until it resolves. Its signal fires when the reader stops, or when `stop` does. */
export async function* mergedLines(
  produce: (write: WriteLine, signal: AbortSignal) => Promise<void>,
  stop?: AbortSignal,
): AsyncGenerator<StepLine> {
  const done = new AbortController();
  const signal = stop ? AbortSignal.any([stop, done.signal]) : done.signal;
  const lines = new PassThrough({ objectMode: true });
  // Each container that is followed may wait for the reader.
  lines.setMaxListeners(0);
  const write: WriteLine = async (line) => {
    if (!lines.write(line)) await once(lines, 'drain', { signal });
  };
  produce(write, signal).then(
    () => lines.end(),
    (error: Error) => (signal.aborted ? lines.end() : lines.destroy(error)),
  );
  try {
    yield* lines as AsyncIterable<StepLine>;
  } finally {
    done.abort();
  }
}

/** None, where the container has not started or its pod has gone. */
export async function* containerLines(
  kube: Kube,
  pod: Pod,
  query: { container: string; follow?: boolean },
  signal: AbortSignal,
): AsyncGenerator<string> {
  const request = { path: `${pathOf(pods, pod.metadata)}/log`, query, stream: true, idleMs: 0, signal };
  const input = await kube.transport.open(request).catch((error: unknown) => {
    if (!hasStatus(error, 400, 404)) throw error;
  });
  if (input) yield* createInterface({ input, crlfDelay: Infinity });
}
