import type { OperatorConfig } from '../api/config.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Objects } from '../kube/client.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Lookup } from '../manifests/resolve.ts';
import type { Cache } from '../runtime/cache.ts';
import type { Outcome } from '../runtime/controller.ts';
import type { Log } from '../runtime/log.ts';
import type { BeforeStatusWrite } from './run.ts';

/** What the operator lends to a controller whose children are Experiments. */
export type ParentContext = {
  hub: Objects;
  config: OperatorConfig;
  log: Log;
  now: () => number;
  lookup: (namespace: string) => Lookup;
  /** Every Experiment on the hub. `indexed(uid)` gives those whose controlling owner has that UID. */
  experiments: Cache<Experiment>;
  beforeStatusWrite?: BeforeStatusWrite;
};

/** The operator starts the cache, and reconciles a key when its object, or an Experiment that it controls, changes. */
export type Parent<T extends KubeObject> = {
  cache: Cache<T>;
  reconcile: (key: string) => Promise<Outcome>;
  /** Whether this object still needs the hub. */
  live: (object: T) => boolean;
};
