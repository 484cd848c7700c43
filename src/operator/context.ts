import type { Comparison } from '../api/comparison/comparison.ts';
import type { OperatorConfig } from '../api/config/config.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import type { Objects } from '../kube/client.ts';
import type { Event } from '../lifecycle/events.ts';
import type { Lookup } from '../manifests/resolve.ts';
import type { Caches, StoredObject } from './caches.ts';

/** Awaited before each status write, so that results are saved before status shows their run as ended. It never rejects. */
export type BeforeStatusWrite = <T extends Experiment | Comparison>(stored: T, next: T) => Promise<void>;

/** What the reconciler of any kind needs from outside. The simulation replaces these, and runs the rest unchanged. */
export type ReconcilerContext = Caches & {
  hub: Objects;
  config: OperatorConfig;
  now: () => number;
  /** Throws once this operator is no longer the leader. */
  assertLeading: () => void;
  /** Whether objects are waiting for a reconcile. */
  isBacklogged?: () => boolean;
  /** Finds the Components and templates that a run in this namespace may name. */
  lookup: (namespace: string) => Lookup;
  recordEvent: (object: StoredObject, event: Event) => Promise<void>;
  beforeStatusWrite?: BeforeStatusWrite;
};
