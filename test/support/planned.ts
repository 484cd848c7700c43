// Puts a situation to the planner, and gives what it would do.
import { conditionOf } from '../../src/api/conditions.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { apiVersion, finalizer } from '../../src/api/names.ts';
import type { ExperimentStatus, Timeline } from '../../src/api/experiment/status.ts';
import type { Child, ClusterView, Observed, Role, TargetView } from '../../src/lifecycle/experiment/observed.ts';
import { actionKey } from '../../src/lifecycle/actions.ts';
import { mustWriteFirst, planExperiment } from '../../src/lifecycle/experiment/plan.ts';
import { specOf } from './experiments.ts';

export const milestones = [
  'admitted',
  'provisioned',
  'deployed',
  'submitted',
  'ended',
  'collected',
  'teardown',
] as const;
const epoch = new Date(0).toISOString();
const up: ClusterView = { kind: 'ready', endpoint: 'https://app', address: 'node' };
const kinds = {
  namespace: 'Namespace',
  project: 'AppProject',
  registration: 'Secret',
  application: 'Application',
  workflow: 'Workflow',
};

export const absent = { state: 'absent' } as const;
export const allGone = { namespace: absent, project: absent, registration: absent, application: absent };

export type Situation = {
  /** The last milestone reached. All were reached at time zero. */
  past?: keyof Timeline;
  now?: number;
  spec?: object;
  metadata?: object;
  status?: Partial<ExperimentStatus>;
  cluster?: ClusterView;
  target?: Partial<TargetView>;
  children?: Partial<Record<Role, Partial<Child>>>;
  /** Further Applications of the target. */
  applications?: (Partial<Child> & { name: string })[];
  observed?: Partial<Observed>;
};

/** A run of one target, in which everything exists and is healthy unless the situation says otherwise. */
export function planned({
  past,
  now = 1000,
  spec,
  metadata,
  status,
  cluster = up,
  target,
  children = {},
  applications = [],
  observed,
}: Situation) {
  const timeline = Object.fromEntries(
    milestones.slice(0, milestones.findIndex((each) => each === past) + 1).map((each) => [each, epoch]),
  );
  const experiment: Experiment = {
    apiVersion,
    kind: 'Experiment',
    metadata: {
      name: 'run',
      namespace: 'default',
      uid: 'u',
      resourceVersion: '1',
      generation: 1,
      creationTimestamp: epoch,
      finalizers: [finalizer],
      ...metadata,
    },
    spec: specOf(spec),
    status: { phase: 'Pending', timeline, ...status },
  };
  const all = (Object.entries(kinds) as [Role, string][]).map(([role, kind]): Child => ({
    role,
    kind,
    name: role,
    target: role === 'registration' || role === 'application' ? 'app' : undefined,
    state: role === 'workflow' && !observed?.workflow ? 'absent' : 'present',
    readiness: { state: 'ready', message: 'healthy' },
    ...children[role],
  }));
  for (const more of applications)
    all.push({ role: 'application', kind: 'Application', target: 'app', state: 'absent', ...more });
  const view: TargetView = {
    name: 'app',
    clusterName: 'c',
    cluster,
    footprint: 'cluster',
    needsDrain: false,
    leaksResources: false,
    components: [],
    ...target,
  };
  const result = planExperiment(
    experiment,
    { hasStore: false, attempts: new Map(), targets: past ? [view] : [], children: past ? all : [], ...observed },
    now,
  );
  const does = result.actions.map((action) => actionKey(action).replace(/ (\w+) \1$/, ' $1'));
  return {
    ...result,
    does,
    writesFirst: mustWriteFirst(experiment.status, result),
    cleanup: conditionOf(result.status, 'CleanedUp'),
  };
}
