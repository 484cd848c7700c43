// What the parts of the simulation share.
import type { Experiment } from '../../../src/api/experiment/experiment.ts';
import type { Verdict } from '../../../src/api/experiment/status.ts';
import type { KubeObject } from '../../../src/kube/objects.ts';
import { FakeProvider } from '../fake-provider.ts';
import { SimulatedHub } from './hub.ts';

export type Lifecycle = { outcome: string; crashes: number };

/** What goes wrong for an Experiment throughout its life, besides the random faults. */
export const fates = [
  'cluster fails',
  'cluster hangs',
  'app hangs',
  'app is empty',
  'app sticks',
  'workflow fails',
  'workflow hangs',
  'store is down',
] as const;

/** One Experiment's simulated world, as the invariants and the outside systems see it. */
export type Scene = {
  now: number;
  ref: { namespace: string; name: string };
  uid: string;
  hub: SimulatedHub;
  provider: FakeProvider;
  experiment: Experiment | undefined;
  fate: (typeof fates)[number] | 'all is well';
  foreign: KubeObject[];
  healthy: Set<string>;
  succeeded: Set<string>;
  /** The round that `succeeded`, `workflowsMade`, `collected` and `verdict` are of. */
  round: number;
  workflowsMade: number;
  /** Times that something was destroyed before the operator could record it, so that it may be made again. */
  excused: number;
  collected: boolean;
  verdict: Verdict | undefined;
  chance(probability: number): boolean;
  pick<T>(items: readonly T[]): T;
};
