// How far a part of the deployment has come.
import type { Draft } from './draft.ts';
import type { Child } from './observed.ts';

/** `failed` is the application's doing, `refused` the hub's, `unreachable` a repository's and `unsupported` the cluster's. */
const setbacks = ['refused', 'unsupported', 'unreachable', 'failed', 'waiting'] as const;

export type Progress = { state: 'ready' } | { state: (typeof setbacks)[number]; message: string };

export const ready: Progress = { state: 'ready' };

/** Creates those of the children that are absent, and updates those that an earlier round made. */
export function ensure(draft: Draft, children: Child[]): Progress {
  return worstOf(
    children.map((child): Progress => {
      const what = `${child.kind} ${child.name}`;
      if (child.state === 'present' && (!child.outdated || child.kind === 'Secret')) return ready;
      if (child.state === 'deleting')
        return { state: 'refused', message: `${what} is being deleted by something else` };
      const type = child.state === 'absent' ? 'create' : 'update';
      const last = draft.attempt({ type, child });
      if (last?.error === undefined)
        return { state: 'waiting', message: `${type === 'create' ? 'creating' : 'updating'} ${what}` };
      return { state: last.terminal ? 'refused' : 'waiting', message: `${what} could not be ${type}d: ${last.error}` };
    }),
  );
}

export function worstOf(all: Progress[]): Progress {
  for (const state of setbacks) {
    const messages = all.flatMap((each) => (each.state === state ? [each.message] : []));
    if (messages.length > 0) return { state, message: [...new Set(messages)].join('; ') };
  }
  return ready;
}
