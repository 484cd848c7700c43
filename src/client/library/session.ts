import { processEnvironment } from '../../system/environment.ts';
import type { Session } from '../session.ts';
import type { ConnectOptions, RunOptions } from './types.ts';

/** A session that prints nothing, and tells the program's own callbacks instead. */
export function librarySession(
  { context, kubeconfig, offline, env = processEnvironment(), onNotice }: ConnectOptions,
  { signal, onProgress }: RunOptions = {},
  reportLeftovers: Session['reportLeftovers'] = () => undefined,
): Session {
  const failed = new AbortController();
  // A callback that throws ends the run. The error must not skip the cleanup.
  const safely = (call: () => void): void => {
    try {
      call();
    } catch (error) {
      failed.abort(error);
    }
  };
  let last = '';
  return {
    context,
    kubeconfig,
    offline,
    env,
    signal: AbortSignal.any([failed.signal, ...(signal ? [signal] : [])]),
    progress(stage, detail = '') {
      const previous = last;
      last = `${stage}\n${detail}`;
      if (last !== previous) safely(() => onProgress?.({ stage, detail }));
    },
    notify: (message) => safely(() => onNotice?.(message)),
    reportLeftovers,
  };
}
