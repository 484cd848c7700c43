import { describe, expect, test } from 'vitest';
import { absent, allGone, milestones, planned, type Situation } from '../../../test/support/planned.ts';
import { conditionOf } from '../../api/conditions.ts';
import { day, hour, minute } from '../../api/duration.ts';
import { annotations } from '../../api/names.ts';

const nothingFound = { metrics: {}, breaches: [], gaps: [] };
const workflow = (phase: string, uid = 'w') => ({ workflow: { name: 'workflow', uid, phase, stopping: false } });
const unhealthy = { application: { readiness: { state: 'waiting', message: 'Pod web: ImagePullBackOff' } } } as const;

const tearsDown = ['remove application', 'remove registration', 'deleteCluster app'];

describe('on the way up', () => {
  test('the finalizer comes before anything else', () => {
    expect(
      planned({
        metadata: { finalizers: [] },
        observed: { admission: { kind: 'granted', frozen: {}, namespace: 'n' } },
      }).does,
    ).toEqual(['addFinalizer']);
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
    expect([status.phase, wakeAt]).toEqual(['Pending', hour + 2000]);
    expect(planned({ observed, status, now: hour + 19 * minute }).status.verdict).toBeUndefined();
    expect(planned({ observed, status, now: hour + 20 * minute }).status).toMatchObject({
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
      does: tearsDown,
      status: { verdict: 'error', reason: 'ResultsMissing' },
    });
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
    expect(planned({ ...failed, spec, now: 30 * minute }).does).toEqual(tearsDown);
    expect(planned({ past: 'collected', status: { verdict: 'passed' }, spec }).does).toEqual(tearsDown);
  });

  test('keepOnFailure never outlasts the TTL', () => {
    expect(planned({ ...failed, spec: { keepOnFailure: '2h', ttl: '1h' }, now: hour }).does).toEqual([
      ...tearsDown,
      'expire',
    ]);
  });

  test('a held run that lost its finalizer, as by kubectl replace, gets it back before it can expire', () => {
    const stripped = { ...failed, spec: { keepOnFailure: '2h', ttl: '1h' }, metadata: { finalizers: [] } };
    expect(planned(stripped).does).toEqual(['addFinalizer']);
    expect(planned({ ...stripped, now: hour }).does).toEqual([...tearsDown, 'addFinalizer']);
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
