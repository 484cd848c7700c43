// What the Experiment's planner is told about the run's objects, and which actions it may ask for.
import type { Bundle } from '../../api/experiment/bundle.ts';
import type { FaultStatus } from '../../api/experiment/faults.ts';
import type { Findings } from '../../api/experiment/measurements.ts';
import type { ComponentStatus, Cost, ExperimentStatus, WorkflowStatus } from '../../api/experiment/status.ts';
import type { Attempts, OwnAction } from '../actions.ts';
import type { Refused, Unchecked } from '../admission.ts';

export type Admission =
  | { kind: 'granted'; frozen: Bundle; cost?: Cost; namespace: string }
  | { kind: 'queued'; message: string }
  | Unchecked
  | Refused;

/** A `registration` is a cluster's Secret for Argo CD, and a `kubeconfig` its Secret for the workflow. */
export type Role = 'namespace' | 'project' | 'registration' | 'kubeconfig' | 'application' | 'workflow';

export type ChildId = { role: Role; kind: string; name: string; namespace?: string; target?: string };

export type Readiness = {
  /** `stalled` is a state that may pass, which Argo CD would not look at again for minutes. */
  state: 'ready' | 'waiting' | 'stalled' | 'failed';
  message: string;
  stall?: Stall;
};

export type Stall = {
  /** `source`: a repository was not reached. `render`: the manifests have an error. `drift`: the comparison is old. */
  cause: 'source' | 'render' | 'drift' | 'other';
  /** After this many refreshes the error is believed. Without a limit, the deadline decides. */
  refreshes?: number;
  /** Argo CD has yet to answer the last refresh. */
  refreshing: boolean;
};

/** What Argo CD is doing with an Application. */
export type Sync = {
  /** Whether Argo CD starts syncs by itself. */
  automated: boolean;
  /** Whether a sync is under way that nobody has asked to end. */
  running: boolean;
  /** Whether a sync is asked for, under way or ending. */
  busy: boolean;
  /** Set while a pre-sync hook holds up the sync. */
  preSync?: { since: number; failed: boolean };
  /** Set where the Application has Jobs. It changes whenever the Application does. */
  jobsVersion?: string;
  /** Whether any of Argo CD's finalizers is on the Application, and whether one is for delete hooks. */
  finalized: boolean;
  deleteHooks: boolean;
};

/** An object on the hub that the run should have, or that carries its label. */
export type Child = ChildId & {
  /** Once teardown has begun, and for a Workflow that status records, `absent` comes from a live read. */
  state: 'absent' | 'present' | 'deleting';
  /** What holds up its deletion. */
  blocker?: string;
  /** A Secret whose credentials have since been rotated, or a project or an Application as an earlier round had it. */
  outdated?: boolean;
  readiness?: Readiness;
  sync?: Sync;
  /** How many Components an Application deploys. */
  components?: number;
  /** The Application that this one and its siblings replace. */
  replaces?: string;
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
  /** True if the target's volumes and load balancers would remain after its cluster is deleted. */
  leaksResources: boolean;
  /** Volumes whose disks outlast the run. Known once teardown has begun. */
  retained?: { name: string; disk?: string }[];
  /** True for a trial's borrowed cluster, which the next trial must find as this one did. */
  needsReset?: boolean;
  /** Why the cluster could not be reset. */
  tainted?: string;
  /** Whether the cluster does what the deployed objects ask for. Known once the Applications are ready. */
  features?: { state: 'ready' } | { state: 'waiting' | 'refused'; message: string };
  components: ComponentStatus[];
};

export type WorkflowView = WorkflowStatus & { uid: string; stopping: boolean };

export type Action =
  | OwnAction
  | { type: 'stopWorkflow' | 'emptyNamespaces' | 'prepareFaults' | 'undoFaults' }
  /** `stage` is the fault's place in the list. */
  | { type: 'startFault' | 'endFault'; stage: string }
  | { type: 'create' | 'update' | 'remove' | 'terminateSync' | 'skipDeleteHooks' | 'abandonWorkloads'; child: ChildId }
  /** `abandon` saves a write later, where the workloads will go with their cluster. */
  | { type: 'stopAutomatedSync'; child: ChildId; abandon: boolean }
  | { type: 'refresh'; child: ChildId; cause: Stall['cause'] }
  | { type: 'replacePods'; child: ChildId; cause: 'rollout' | 'finish' }
  | { type: 'keepJobs'; child: ChildId; cause: string }
  | { type: 'createCluster' | 'drainCluster' | 'deleteCluster' | 'recordInventory' | 'shortenGrace'; target: string }
  | { type: 'collect'; deadline: number }
  | { type: 'record'; stage: 'round' | 'leftovers' | 'final' };

/** What the targets showed when the workflow had ended. */
export type Inspection = {
  crashed: boolean;
  /** Only for a trial, as in status. */
  trial?: Required<Pick<ExperimentStatus, 'sources' | 'images' | 'tainted'>>;
};

export type Observed = {
  /** Only until the run is admitted. */
  admission?: Admission;
  maxTtl?: number;
  hasStore: boolean;
  targets: TargetView[];
  children: Child[];
  /** The Workflows and Applications that only earlier rounds had. Once the run has ended, these are among `children`. */
  obsolete?: Child[];
  workflow?: WorkflowView;
  /** When the workflow's load began. Only a run with faults is told. */
  loadStartedAt?: number;
  /** The load of an interleaved trial is ready, and waits for those of the other variants. */
  isLoadReady?: boolean;
  /** What this operator has done of each fault, by the fault's place in the list. */
  faults?: ReadonlyMap<number, FaultStatus>;
  findings?: Findings;
  inspection?: Inspection;
  /** How long the lab has spent building an add-on for the run. The deploy deadline leaves that time out. */
  addonBuildMs?: number;
  attempts: Attempts;
  /** When to observe again, for what no watch reports. */
  lookAgainAt?: number;
};

/** Whether all that runs on the target goes when its cluster does, so that nothing there needs removing first. */
export function goesWithCluster({ footprint, leaksResources }: TargetView): boolean {
  return footprint === 'cluster' && !leaksResources;
}
