// What the planner is told of the world, and what it may ask for.
import type { Bundle } from '../api/bundle.ts';
import type { Findings } from '../api/measurements.ts';
import type { ComponentStatus, Cost, WorkflowStatus } from '../api/status.ts';

export type Admission =
  | { kind: 'granted'; frozen: Bundle; cost?: Cost; namespace: string }
  | { kind: 'queued'; message: string }
  /** A lookup or a provider's check gave no answer. */
  | { kind: 'unchecked'; message: string }
  | { kind: 'refused'; reason: 'Invalid' | 'Denied' | 'ProviderMissing'; message: string };

/** A `registration` is a cluster's Secret for Argo CD, and a `kubeconfig` its Secret for the workflow. */
export type Role = 'namespace' | 'project' | 'registration' | 'kubeconfig' | 'application' | 'workflow';

export type ChildId = { role: Role; kind: string; name: string; namespace?: string; target?: string };

export type Readiness = {
  /** `stalled` is an error that may pass, which Argo CD would not look at again for minutes. */
  state: 'ready' | 'waiting' | 'stalled' | 'failed';
  message: string;
};

/** An object on the hub that the run should have, or that carries its label. */
export type Child = ChildId & {
  /** Once teardown has begun, and for a Workflow that status records, `absent` comes from a live read. */
  state: 'absent' | 'present' | 'deleting';
  /** What holds up its deletion. */
  blocker?: string;
  /** A Secret whose credentials have since been rotated. */
  outdated?: boolean;
  readiness?: Readiness;
};

export type ClusterView =
  | { kind: 'absent' }
  | { kind: 'creating'; waitingFor: string; incomplete?: boolean }
  | { kind: 'ready'; endpoint: string; address: string }
  | { kind: 'failed'; message: string }
  | { kind: 'deleting'; waitingFor: string }
  /** The provider did not answer, so the cluster may well exist. */
  | { kind: 'unknown'; message: string };

export type TargetView = {
  name: string;
  clusterName: string;
  cluster: ClusterView;
  /** What the run made and must remove: a cluster, namespaces on someone's cluster, or neither. */
  footprint: 'cluster' | 'namespaces' | 'none';
  /** Volume claims and load balancers that no Application removes would outlive the run. */
  needsDrain: boolean;
  /** They would outlive even the cluster. */
  leaksResources: boolean;
  components: ComponentStatus[];
};

export type WorkflowView = WorkflowStatus & { uid: string; stopping: boolean };

export type Action =
  | { type: 'claim' | 'release' | 'expire' | 'stopWorkflow' }
  | { type: 'create' | 'update' | 'refresh' | 'remove'; child: ChildId }
  | { type: 'createCluster' | 'drainCluster' | 'deleteCluster'; target: string }
  | { type: 'collect'; deadline: number }
  | { type: 'record'; stage: 'leftovers' | 'final' };

/** The last try at an action. The operator keeps these in memory only, so a restart just tries again. */
export type Attempt = { notBefore: number; error?: string; terminal?: boolean };

export type Observed = {
  /** Only until the run is admitted. */
  admission?: Admission;
  maxTtl?: number;
  hasStore: boolean;
  targets: TargetView[];
  children: Child[];
  workflow?: WorkflowView;
  findings?: Findings;
  attempts: ReadonlyMap<string, Attempt>;
  /** When to observe again, for what no watch reports. */
  lookAgainAt?: number;
};

export function actionKey(action: Action): string {
  if ('child' in action) return `${action.type} ${action.child.role} ${action.child.name}`;
  if ('target' in action) return `${action.type} ${action.target}`;
  return 'stage' in action ? `${action.type} ${action.stage}` : action.type;
}
