import { describe, expect, test } from 'vitest';
import { specOf } from '../../test/support/experiments.ts';
import { conditionOf } from '../api/conditions.ts';
import { day, hour, minute } from '../api/duration.ts';
import type { Experiment } from '../api/experiment.ts';
import { annotations, apiVersion, finalizer } from '../api/names.ts';
import type { ExperimentStatus, Timeline } from '../api/status.ts';
import { actionKey, type Child, type ClusterView, type Observed, type Role, type TargetView } from './observed.ts';
import { mustWriteFirst, plan } from './plan.ts';

const milestones = ['admitted', 'provisioned', 'deployed', 'submitted', 'ended', 'collected', 'teardown'] as const;
const epoch = new Date(0).toISOString();
const up: ClusterView = { kind: 'ready', endpoint: 'https://app', address: 'node' };
const kinds = {
  namespace: 'Namespace',
  project: 'AppProject',
  registration: 'Secret',
  application: 'Application',
  workflow: 'Workflow',
};
const nothingFound = { metrics: {}, breaches: [], gaps: [] };

type Situation = {
  /** The last milestone reached. All were reached at time zero. */
  past?: keyof Timeline;
  now?: number;
  spec?: object;
  metadata?: object;
  status?: Partial<ExperimentStatus>;
  cluster?: ClusterView;
  target?: Partial<TargetView>;
  children?: Partial<Record<Role, Partial<Child>>>;
  observed?: Partial<Observed>;
};

/** A run of one target, in which everything exists and is healthy unless the situation says otherwise. */
function planned({
  past,
  now = 1000,
  spec,
  metadata,
  status,
  cluster = up,
  target,
  children = {},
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
  const result = plan(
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

const workflow = (phase: string, uid = 'w') => ({ workflow: { name: 'workflow', uid, phase, stopping: false } });
const absent = { state: 'absent' } as const;
const allGone = { namespace: absent, project: absent, registration: absent, application: absent };
const unhealthy = { application: { readiness: { state: 'waiting', message: 'Pod web: ImagePullBackOff' } } } as const;

describe('on the way up', () => {
  test('the finalizer comes before anything else', () => {
    expect(
      planned({
        metadata: { finalizers: [] },
        observed: { admission: { kind: 'granted', frozen: {}, namespace: 'n' } },
      }).does,
    ).toEqual(['claim']);
  });

  test('what was frozen is stored before anything is created', () => {
    const result = planned({ observed: { admission: { kind: 'granted', frozen: {}, namespace: 'n' } } });
    expect(result).toMatchObject({ does: [], writesFirst: true, status: { phase: 'Provisioning' } });
  });

  test('the cluster and the groundwork on the hub are made side by side', () => {
    expect(planned({ past: 'admitted', cluster: { kind: 'absent' }, children: allGone }).does).toEqual([
      'createCluster app',
      'create namespace',
      'create project',
    ]);
  });

  test('the workflow waits for health, and status says what for', () => {
    expect(planned({ past: 'provisioned', children: unhealthy })).toMatchObject({
      does: [],
      status: { phase: 'Ready', message: expect.stringContaining('ImagePullBackOff') },
    });
    expect(planned({ past: 'provisioned' })).toMatchObject({ does: ['create workflow'], status: { phase: 'Running' } });
  });

  test('petri deploy holds a run before its workflow, and petri test asks for health again', () => {
    const pause = (after: string) => ({ annotations: { [annotations.pauseAfter]: after } });
    expect(planned({ past: 'deployed', metadata: pause('deploy') })).toMatchObject({
      does: [],
      cleanup: { reason: 'Held' },
    });
    expect(planned({ past: 'deployed', metadata: pause('workflow'), children: unhealthy }).does).toEqual([]);
  });

  test('a hub that cannot check a run has as long as provisioning would, counted from its first failure', () => {
    const observed = { admission: { kind: 'unchecked', message: 'components is forbidden' } } as const;
    const { status, wakeAt } = planned({ observed, now: hour });
    expect([status.phase, wakeAt]).toEqual(['Pending', hour + 20 * minute]);
    expect(planned({ observed, status, now: wakeAt }).status).toMatchObject({
      verdict: 'error',
      message: expect.stringContaining('components is forbidden'),
    });
  });

  test('an Application that the hub never accepts is an error, and no failure of the app', () => {
    const attempts = new Map([['create application application', { notBefore: 0, error: 'it is forbidden' }]]);
    expect(
      planned({ past: 'provisioned', now: 10 * minute, children: { application: absent }, observed: { attempts } })
        .status,
    ).toMatchObject({ verdict: 'error', reason: 'HubRefused', message: expect.stringContaining('it is forbidden') });
  });

  test('status stays small enough to store, however much Argo CD or a provider has to say', () => {
    const message = 'x'.repeat(2 ** 20);
    const components = Array.from({ length: 50 }, () => ({ name: 'web', namespace: 'n', health: 'Unknown', message }));
    for (const situation of [{ target: { components } }, { cluster: { kind: 'failed', message } }] as const)
      expect(JSON.stringify(planned({ past: 'admitted', ...situation }).status).length).toBeLessThan(30_000);
  });

  test('a cluster that disappears is not made again', () => {
    const status = { targets: [{ name: 'app', phase: 'Ready' as const, endpoint: 'https://app' }] };
    expect(planned({ past: 'deployed', cluster: { kind: 'absent' }, status })).toMatchObject({
      does: [],
      status: { verdict: 'error', reason: 'ClusterLost' },
    });
  });
});

describe('a deadline fails the run on time, and names what it waited for', () => {
  test.for([
    [
      20 * minute,
      { past: 'admitted', cluster: { kind: 'creating', waitingFor: 'its node pool' } },
      'error',
      /its node pool/,
    ],
    [10 * minute, { past: 'provisioned', children: unhealthy }, 'failed', /ImagePullBackOff/],
    [2 * hour, { past: 'submitted', observed: workflow('') }, 'failed', /never started it/],
    [
      2 * hour,
      {
        past: 'submitted',
        observed: workflow('Running'),
        spec: { budget: 3, timeouts: { workflow: '9h' } },
        status: { cost: { currency: 'EUR', hourly: 1.5 } },
      },
      'failed',
      /budget of 3 EUR/,
    ],
  ] as [number, Situation, string, RegExp][])('after %i ms', ([deadline, situation, verdict, message]) => {
    const early = planned({ ...situation, now: deadline - 1 });
    expect([early.status.verdict, early.wakeAt]).toEqual([undefined, deadline]);
    expect(planned({ ...situation, now: deadline }).status).toMatchObject({
      phase: 'Failed',
      verdict,
      message: expect.stringMatching(message),
    });
  });
});

describe('the verdict', () => {
  test('waits for the results even after the workflow succeeded', () => {
    const { status, writesFirst } = planned({ past: 'submitted', observed: workflow('Succeeded') });
    expect([status.verdict, writesFirst]).toEqual([undefined, true]);
    expect(planned({ status, past: 'ended', observed: workflow('Succeeded') }).does).toEqual(['collect']);
    expect(
      planned({ status, past: 'ended', observed: { ...workflow('Succeeded'), findings: nothingFound } }).status,
    ).toMatchObject({ phase: 'Complete', verdict: 'passed' });
  });

  test('is not taken from another Workflow of the same name', () => {
    const { status } = planned({
      past: 'submitted',
      status: { workflowStatus: { name: 'workflow', uid: 'ours' } },
      observed: workflow('Succeeded', 'theirs'),
    });
    expect(status).toMatchObject({ verdict: 'failed', reason: 'WorkflowDeleted' });
  });

  test('is a failure if someone stopped the Workflow, even one that forgives the steps that were cut short', () => {
    const observed = { workflow: { ...workflow('Succeeded').workflow, stopping: true } };
    expect(planned({ past: 'submitted', observed }).status).toMatchObject({
      verdict: 'failed',
      reason: 'WorkflowStopped',
    });
  });

  test('is an error, and teardown goes ahead, when the store has not answered by its deadline', () => {
    const { status } = planned({ past: 'submitted', now: 0, observed: workflow('Succeeded') });
    const result = planned({
      status,
      past: 'ended',
      now: 7 * minute,
      observed: { ...workflow('Succeeded'), hasStore: true },
    });
    expect(result).toMatchObject({
      does: ['remove application'],
      status: { verdict: 'error', reason: 'ResultsMissing' },
    });
  });
});

describe('teardown', () => {
  const cloud = { needsDrain: true, leaksResources: true };

  test('goes step by step: Application, load balancers and claims, Secret, cluster', () => {
    const drained = { attempts: new Map([['drainCluster app', { notBefore: 0 }]]) };
    const step = (children: Situation['children'], observed = {}) =>
      planned({ past: 'teardown', target: cloud, children, observed }).does;
    expect(step({})).toEqual(['remove application']);
    expect(step({ application: { state: 'deleting' } })).toEqual([]);
    expect(step({ application: absent })).toEqual(['drainCluster app', 'remove project', 'remove namespace']);
    expect(step({ ...allGone, registration: {} }, drained)).toEqual(['remove registration']);
    expect(step(allGone, drained)).toEqual(['deleteCluster app']);
  });

  test('deletes the cluster after a grace period, and names for good what it could not confirm', () => {
    const stuck = {
      past: 'teardown',
      now: 5 * minute,
      target: cloud,
      children: { application: { state: 'deleting', blocker: 'cluster unreachable' } },
    } as const;
    const { does, status } = planned(stuck);
    expect(does).toEqual(['remove registration', 'remove namespace']);
    expect(planned({ ...stuck, status, children: { ...stuck.children, registration: absent } }).does).toContain(
      'deleteCluster app',
    );

    const end = planned({ ...stuck, status, children: allGone, cluster: { kind: 'absent' } });
    expect(end.cleanup).toMatchObject({
      status: 'False',
      reason: 'Leftovers',
      message: expect.stringContaining('cluster unreachable'),
    });
  });

  test('names the load balancers of a cloud cluster that broke before it was drained', () => {
    const { does, status } = planned({
      past: 'teardown',
      target: cloud,
      cluster: { kind: 'failed', message: 'its node pool was deleted' },
      children: { ...allGone, registration: {} },
    });
    expect([does, status.cleanup?.leftovers]).toMatchObject([['remove registration'], [{ kind: 'Workloads' }]]);
  });

  test('does not drain a borrowed cluster again after a restart, when the next trial may be on it', () => {
    const does = (phase: 'Deleting' | 'Deleted') =>
      planned({
        past: 'teardown',
        target: { footprint: 'none', needsDrain: true },
        children: { ...allGone, namespace: { state: 'deleting' } },
        status: { targets: [{ name: 'app', phase, endpoint: 'https://app' }] },
      }).does;
    expect([does('Deleting'), does('Deleted')]).toEqual([['drainCluster app'], []]);
  });

  test('begins within about an hour of the end, however long timeouts.teardown is', () => {
    const spec = { timeouts: { teardown: '999d' } };
    expect(planned({ past: 'ended', spec, now: hour + 2 * minute }).does).toEqual(['remove application']);
  });

  test('keeps the finalizer while a cluster lingers or cannot be observed', () => {
    for (const cluster of [
      { kind: 'deleting', waitingFor: 'GKE' },
      { kind: 'unknown', message: 'timeout' },
    ] as const) {
      const { does, status } = planned({ past: 'teardown', now: hour, children: allGone, cluster });
      expect(does).toEqual(['deleteCluster app']);
      expect(status.cleanup?.leftovers).toMatchObject([{ kind: 'Cluster' }]);
    }
  });

  test('writes result.json before it drops the finalizer', () => {
    const gone = { past: 'teardown', children: allGone, cluster: { kind: 'absent' } } as const;
    expect(planned({ ...gone, observed: { hasStore: true } })).toMatchObject({
      does: ['record final'],
      writesFirst: true,
    });
    expect(
      planned({ ...gone, observed: { hasStore: true, attempts: new Map([['record final', { notBefore: 0 }]]) } }).does,
    ).toEqual(['release']);
  });

  test('never deletes a borrowed cluster', () => {
    const { does } = planned({ past: 'teardown', children: allGone, target: { footprint: 'none' } });
    expect(does).toEqual(['release']);
  });
});

describe('lifetime', () => {
  const failed = { past: 'collected', status: { verdict: 'failed' } } as const;

  test('keepOnFailure holds a failed run for that long, and a passed one not at all', () => {
    const spec = { keepOnFailure: '30m' };
    expect(planned({ ...failed, spec })).toMatchObject({
      does: [],
      wakeAt: 30 * minute,
      cleanup: { reason: 'Held' },
      status: { phase: 'Failed' },
    });
    expect(planned({ ...failed, spec, now: 30 * minute }).does).toEqual(['remove application']);
    expect(planned({ past: 'collected', status: { verdict: 'passed' }, spec }).does).toEqual(['remove application']);
  });

  test('keepOnFailure never outlasts the TTL', () => {
    expect(planned({ ...failed, spec: { keepOnFailure: '2h', ttl: '1h' }, now: hour }).does).toEqual([
      'remove application',
      'expire',
    ]);
  });

  test('a held run that lost its finalizer, as by kubectl replace, gets it back before it can expire', () => {
    const stripped = { ...failed, spec: { keepOnFailure: '2h', ttl: '1h' }, metadata: { finalizers: [] } };
    expect(planned(stripped).does).toEqual(['claim']);
    expect(planned({ ...stripped, now: hour }).does).toEqual(['remove application', 'claim']);
  });

  test.for([undefined, ...milestones])('the TTL is enforced to the millisecond after %s', (past) => {
    expect(planned({ past, spec: { ttl: '30s' }, now: 29_999 })).toMatchObject({
      does: expect.not.arrayContaining(['expire']),
      wakeAt: 30_000,
    });
    expect(planned({ past, spec: { ttl: '30s' }, now: 30_000 })).toMatchObject({
      does: expect.arrayContaining(['expire']),
      writesFirst: true,
    });
  });

  test('with neither field the TTL is one day, with a warning ten minutes ahead', () => {
    const held = { past: 'deployed', metadata: { annotations: { [annotations.pauseAfter]: 'deploy' } } } as const;
    expect(planned(held).wakeAt).toBe(day - 10 * minute);
    expect(conditionOf(planned({ ...held, now: day - 10 * minute }).status, 'Expiring')?.status).toBe('True');
  });
});
