// Crashes, lost replies and outages, on a real API server.
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { experiments } from '../../src/api/resources.ts';
import { target } from '../support/experiments.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { startTestHub, type TestHub } from '../support/test-hub.ts';

let hub: TestHub;
beforeAll(async () => void (hub = await startTestHub()));
afterAll(() => hub?.stop());

const twoTargets = { targets: [target('app'), target('load', 'hub', { depends: ['app'] })] };

/** All that a user could tell two runs apart by, once names and times are left out. */
async function outcomeOf(experiment: Experiment) {
  const { status } = await hub.closed(experiment);
  return {
    phase: status?.phase,
    verdict: status?.verdict,
    conditions: status?.conditions?.map(({ type, status: truth, reason }) => `${type} ${truth} ${reason}`).sort(),
    removed: status?.cleanup?.removed.map(({ kind, target: name }) => `${kind} ${name}`).sort(),
    leftovers: status?.cleanup?.leftovers,
    remains: await hub.remains(experiment),
    clusters: hub.provider.made.filter((name) => name.startsWith(`${experiment.metadata.name}-`)).length,
  };
}

/** An operator that is killed as its nth write lands, whether that went to the API server or to the provider. */
async function doomedOperator(nth: number) {
  const proxy = new FaultProxy(hub.server.credentials);
  let writes = 0;
  let die = () => {};
  const died = new Promise<true>((resolve) => (die = () => resolve(true)));
  const fatal = () => ++writes >= nth && (proxy.sever(), die(), true);
  proxy.onWrite = () => (fatal() ? 'lose' : 'deliver');
  hub.provider.around = async (verb, _id, call) => {
    const answer = writes < nth ? call() : undefined;
    if (writes >= nth || (verb !== 'observe' && fatal())) throw new Error('killed');
    return answer!;
  };
  const operator = await hub.operator({ sweepEvery: '0s' }, { connection: await proxy.listen() });
  async function bury() {
    proxy.sever();
    await operator.stop();
    hub.provider.around = async (_verb, _id, call) => call();
  }
  return { died, bury, proxy };
}

let undisturbed: Awaited<ReturnType<typeof outcomeOf>>;

test('an undisturbed run makes one Workflow, and nothing is written once it is done', async () => {
  const { bury, proxy } = await doomedOperator(Infinity);
  undisturbed = await outcomeOf(await hub.create('calm', twoTargets));
  await bury();
  expect(undisturbed).toMatchObject({ verdict: 'passed', leftovers: [], remains: [], clusters: 1 });
  expect(proxy.writes.filter(({ path }) => path.endsWith('/workflows'))).toHaveLength(1);

  // A fresh operator reconciles every record. The second run marks the moment by which it has.
  const next = await doomedOperator(Infinity);
  await hub.closed(await hub.create('marker'));
  await next.bury();
  expect(next.proxy.writes.filter(({ path }) => path.includes('calm'))).toEqual([]);
});

test('killed after each write in turn, every run ends like the undisturbed one', async () => {
  let nth = 0;
  for (let killed = true; killed;) {
    const { died, bury } = await doomedOperator(++nth);
    const experiment = await hub.create(`killed${nth}`, twoTargets);
    killed = await Promise.race([died, hub.closed(experiment).then(() => false)]);
    await bury();
    const successor = await hub.operator({ sweepEvery: '0s' });
    expect(await outcomeOf(experiment), `after write ${nth}`).toEqual(undisturbed);
    await successor.stop();
  }
  expect(nth).toBeGreaterThan(20);
});

test('deleted after each write in turn, while no operator runs, a run leaves nothing', async () => {
  for (let nth = 1; nth <= 18; nth++) {
    const { died, bury } = await doomedOperator(nth);
    const experiment = await hub.create(`deleted${nth}`, twoTargets);
    await died;
    await bury();
    await hub.kube.remove(experiments, experiment.metadata);
    const successor = await hub.operator({ sweepEvery: '0s' });
    await hub.gone(experiment);
    expect(await hub.remains(experiment), `after write ${nth}`).toEqual([]);
    await successor.stop();
  }
});

test('with the reply to every other write lost, a run ends like the undisturbed one', async () => {
  const { bury, proxy } = await doomedOperator(Infinity);
  proxy.onWrite = () => (proxy.writes.length % 2 ? 'lose' : 'deliver');
  expect(await outcomeOf(await hub.create('lossy', twoTargets))).toEqual(undisturbed);
  await bury();
});

test('a TTL extended just before each status write survives, and nothing is done twice', async () => {
  const { bury, proxy } = await doomedOperator(Infinity);
  let hours = 1;
  let conflicts = 0;
  proxy.before = async ({ path }) => {
    if (!path.endsWith('/extended/status') || conflicts++ % 2) return;
    await hub.kube.patch(experiments, { name: 'extended', namespace: 'default' }, { spec: { ttl: `${++hours}h` } });
  };
  const experiment = await hub.create('extended', { ...twoTargets, ttl: '1h' });
  expect(await outcomeOf(experiment)).toEqual(undisturbed);
  await bury();
  expect((await hub.kube.get(experiments, experiment.metadata))?.spec.ttl).toBe(`${hours}h`);
  expect(hours).toBeGreaterThan(3);
  expect(proxy.writes.filter(({ path }) => path.endsWith('/workflows'))).toHaveLength(1);
});

test('a restart of the API server in mid-run changes no outcome', async () => {
  const operator = await hub.operator();
  hub.standIns.withhold('restarted', 'run');
  const experiment = await hub.create('restarted', twoTargets);
  await hub.until(experiment, ({ status }) => status?.workflowStatus?.phase === 'Running');
  const restart = hub.server.restart();
  hub.standIns.resume('restarted');
  await restart;
  expect(await outcomeOf(experiment)).toEqual(undisturbed);
  await operator.stop();
});

test('a TTL that ran out while no operator ran is enforced by the next', async () => {
  const first = await hub.operator();
  const experiment = await hub.create('overslept', { workflow: undefined });
  await hub.until(experiment, ({ status }) => status?.phase === 'Running');
  await first.stop();
  await hub.kube.patch(experiments, experiment.metadata, { spec: { ttl: '0s' } });
  const second = await hub.operator();
  await hub.gone(experiment);
  expect(await hub.remains(experiment)).toEqual([]);
  await second.stop();
});
