// What a client function knows of its caller. The command line and the library each supply one.
import { type LabSettings, labSettings } from '../local-hub/settings.ts';
import type { Environment } from '../system/environment.ts';
import { quoteIfNeeded } from '../system/shell.ts';

/** Which hub to use. With neither `context` nor `kubeconfig`, the local one. */
export type HubOptions = { context?: string; kubeconfig?: string; namespace?: string; offline?: boolean };

export type Session = HubOptions & {
  env: Environment;
  /** Ends a run. The function still waits for the cleanup. */
  signal?: AbortSignal;
  /** Told what is happening now. The same words may come many times. */
  progress: (stage: string, detail?: string) => void;
  /** Whether each detail replaces the last, as on a terminal, so that many of them cost the reader nothing. */
  wantsDetail?: boolean;
  /** Told what the user should know, and what changes no outcome. */
  notify: (message: string, severity?: 'warning') => void;
  /** Told what an earlier hub has left behind. */
  reportLeftovers: (leftovers: string[]) => void;
  /** For the path `-`. */
  stdin?: () => AsyncIterable<Buffer | string>;
  /** Asks the user for secret values, and gives those that the user typed, by variable. */
  prompt?: (need: string, questions: Question[]) => Promise<Map<string, string>>;
};

/** `variable` holds a secret's value, or `<variable>_FILE` names a file that does. `what` says what the value is for. */
export type Question = { variable: string; what: string };

export function isRemote({ context, kubeconfig }: HubOptions): boolean {
  return context !== undefined || kubeconfig !== undefined;
}

export function settingsFor({ env, offline }: Pick<Session, 'env' | 'offline'>): LabSettings {
  return labSettings(offline ? { ...env, PETRI_OFFLINE: '1' } : env);
}

/** The flags that make a printed command reach the same hub and namespace. */
export function flagsFor({ context, kubeconfig }: HubOptions, namespace: string): string {
  const flags = {
    '--kubeconfig': kubeconfig,
    '--context': context,
    '-n': namespace === 'default' ? undefined : namespace,
  };
  return Object.entries(flags)
    .map(([flag, value]) => (value === undefined ? '' : ` ${flag} ${quoteIfNeeded(value)}`))
    .join('');
}
