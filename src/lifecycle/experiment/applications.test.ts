import { describe, expect, test } from 'vitest';
import { absent, planned, type Situation } from '../../../test/support/planned.ts';
import { minute } from '../../api/duration.ts';
import type { Stall } from './observed.ts';

const idle = { automated: true, running: false, finalized: true, deleteHooks: false };
const waiting = { state: 'waiting', message: 'Argo CD is syncing' } as const;
const deploying = (application: object, more: Situation = {}) =>
  planned({ past: 'provisioned', children: { application }, ...more });

test('self-heal is turned off before the workflow is submitted, and not while a deployment is held', () => {
  expect(deploying({ sync: idle }).does).toEqual(['stopAutomatedSync application']);
  expect(deploying({ sync: { ...idle, automated: false } }).does).toEqual(['create workflow']);
  const metadata = { annotations: { 'experiments.illm.io/pause-after': 'deploy' } };
  expect(deploying({ sync: idle }, { metadata }).does).toEqual([]);
});

test('Jobs lose their TTL at each change of the Application', () => {
  const application = { readiness: waiting, sync: { ...idle, jobsVersion: '7' } };
  const after = (version: string) => ({ attempts: new Map([[`keepJobs application ${version}`, { notBefore: 0 }]]) });
  expect(deploying(application, { observed: after('6') }).does).toEqual(['keepJobs application 7']);
  expect(deploying(application, { observed: after('7') }).does).toEqual([]);
});

test('no workflow starts until the cluster does what the objects ask for', () => {
  const features = (state: 'waiting' | 'refused') => ({ target: { features: { state, message: 'NetworkPolicy' } } });
  expect(deploying({}, features('waiting'))).toMatchObject({ does: [], status: { phase: 'Ready' } });
  expect(deploying({}, features('refused')).status).toMatchObject({ verdict: 'error', reason: 'ClusterUnsupported' });
});

test("a trial deploys nothing before the cluster's inventory is recorded", () => {
  const target = { needsReset: true };
  expect(deploying(absent, { target }).does).toEqual(['recordInventory app']);
  const attempts = new Map([['recordInventory app', { notBefore: 0 }]]);
  expect(deploying(absent, { target, observed: { attempts } }).does).toEqual(['create application']);
});

describe("an error of Argo CD's", () => {
  const stalled = (stall: Omit<Stall, 'refreshing'>, count: number, now = 1000, refreshing = false) =>
    deploying(
      { readiness: { state: 'stalled', message: 'it says no', stall: { ...stall, refreshing } } },
      { now, observed: { attempts: new Map([[`refresh application ${stall.cause}`, { notBefore: 0, count }]]) } },
    );

  test('is believed only after some refreshes have been answered', () => {
    const render = { cause: 'render', refreshes: 5 } as const;
    expect(stalled(render, 4).does).toEqual(['refresh application render']);
    expect(stalled(render, 5, 1000, true)).toMatchObject({ does: [], status: { phase: 'Ready' } });
    expect(stalled(render, 5).status).toMatchObject({ verdict: 'failed', reason: 'DeploymentFailed' });
  });

  test('is not blamed on the application where the source was never reached', () => {
    const unreachable = { verdict: 'error', reason: 'SourceUnreachable' };
    expect(stalled({ cause: 'source', refreshes: 9 }, 9).status).toMatchObject(unreachable);
    expect(stalled({ cause: 'source' }, 20, 10 * minute).status).toMatchObject(unreachable);
  });
});

describe('a pre-sync hook', () => {
  const hooked = (failed: boolean, components = 2) => ({
    components,
    readiness: waiting,
    sync: { ...idle, running: true, preSync: { since: 0, failed } },
  });
  const status = {
    phase: 'Ready' as const,
    separated: [{ application: 'application', at: new Date(0).toISOString() }],
  };

  test('separates the Components once it has failed or taken a while, and that is stored first', () => {
    expect(deploying(hooked(false))).toMatchObject({ wakeAt: 5000, writesFirst: false });
    expect(deploying(hooked(false, 1), { now: minute }).status.separated).toBeUndefined();
    for (const plan of [deploying(hooked(false), { now: 5000 }), deploying(hooked(true))])
      expect(plan).toMatchObject({
        does: [],
        writesFirst: true,
        status: { separated: [{ application: 'application' }] },
      });
  });

  const parts = (db: object) => [
    { name: 'db', replaces: 'application', ...db },
    { name: 'web', replaces: 'application' },
  ];

  test('is ended, with its Application, before any other is created', () => {
    const does = (state: string) => deploying({ ...hooked(false), state }, { status, applications: parts({}) }).does;
    expect(does('present')).toEqual(['remove application', 'shortenGrace app']);
    expect(does('deleting')).toEqual(['terminateSync application', 'shortenGrace app']);
  });

  test('then waits for the Components before it, but not for ever', () => {
    const does = (db: object, now = 1000) => deploying(absent, { status, now, applications: parts(db) }).does;
    expect(does({})).toEqual(['create application db']);
    expect(does({ state: 'present', readiness: waiting })).toEqual([]);
    expect(does({ state: 'present', readiness: waiting }, 30_000)).toEqual(['create application web']);
    expect(does({ state: 'present', readiness: { state: 'ready' } })).toEqual(['create application web']);
  });
});
