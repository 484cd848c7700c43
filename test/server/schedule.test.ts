// The CRD and the controller on a real API server. The runs are scripted, and the operator's clock is set ahead.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { hour } from '../../src/api/duration.ts';
import { apiVersion } from '../../src/api/names.ts';
import { experiments } from '../../src/api/resources.ts';
import { type Schedule, schedules } from '../../src/api/schedule.ts';
import { waitFor } from '../../src/kube/watch.ts';
import type { ReconcilerContext } from '../../src/operator/context.ts';
import { hubManifests } from '../../src/operator/installation.ts';
import { scheduleKind } from '../../src/operator/schedule/kind.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { template } from '../support/comparisons.ts';
import { startOwners } from '../support/owners-on-server.ts';
import { Workspace } from '../support/petri.ts';

let server: ApiServer;

beforeAll(async () => {
  server = await startApiServer({ crds: hubManifests().filter(({ kind }) => kind === 'CustomResourceDefinition') });
});

afterAll(() => server.stop());

/** Runs an operator `hours` from now, until the Schedule is as wanted. */
async function later(hours: number, name: string, reached: (status: Schedule['status']) => unknown) {
  const owners = await startOwners(
    server.kube,
    () => ({}),
    () => Date.now() + hours * hour,
  );
  const where = { name, namespace: 'default', signal: AbortSignal.timeout(60_000) };
  try {
    return await waitFor(server.kube, schedules, where, (latest) => (reached(latest?.status) ? latest : undefined));
  } finally {
    await owners.stop();
  }
}

const create = (name: string, spec: object) =>
  server.kube.create({ apiVersion, kind: 'Schedule', metadata: { name, namespace: 'default' }, spec });

test('after downtime it starts one run, owns it, and keeps to its history limit', async () => {
  await create('daily', { cron: '@daily', timeZone: 'Asia/Kolkata', historyLimit: 1, template });
  const first = await later(72, 'daily', (status) => status?.history && !status.active);
  expect(first.spec.overlap).toBe('skip');
  expect(first.status).toMatchObject({
    lastRunAt: expect.stringMatching(/T18:30:00Z$/),
    history: [{ verdict: 'passed' }],
  });
  const [run, ...others] = await server.kube.list(experiments);
  expect([run?.metadata, others]).toMatchObject([
    { ownerReferences: [{ uid: first.metadata.uid, controller: true }] },
    [],
  ]);

  const owners = await startOwners(
    server.kube,
    () => ({}),
    () => Date.now() + 96 * hour,
  );
  const where = { name: run!.metadata.name, namespace: 'default', signal: AbortSignal.timeout(60_000) };
  await waitFor(server.kube, experiments, where, (latest) => (latest ? undefined : true)).finally(() => owners.stop());
  expect(await server.kube.list(experiments)).toHaveLength(1);
});

test('a template that only an Experiment would refuse is reported in status', async () => {
  const targets = [{ ...template.targets[0], depends: ['nowhere'] }];
  await create('broken', { cron: '@hourly', template: { ...template, targets } });
  const { status } = await later(2, 'broken', (latest) => latest?.lastSkipped);
  expect(status?.lastSkipped?.reason).toContain('may depend only on other targets');
});

test('petri run returns once the operator has the Schedule, which then needs the hub even while it is suspended', async () => {
  const workspace = new Workspace();
  const owners = await startOwners(server.kube, () => ({}));
  const { needsHub } = scheduleKind({} as ReconcilerContext);
  try {
    for (const suspend of [false, true]) {
      const spec = {
        cron: '@yearly',
        suspend,
        template: { targets: [{ name: 'app', cluster: { type: 'local' } }], workflow: { template: 'noop' } },
      };
      const file = workspace.write(
        'yearly.json',
        JSON.stringify({ apiVersion, kind: 'Schedule', metadata: { name: 'yearly' }, spec }),
      );
      const { stdout, stderr } = await workspace.petri('run', file, '--kubeconfig', server.kubeconfigPath);
      expect(stdout, stderr).toMatch(suspend ? /No runs are started/ : /The next run is at \d+-01-01T00:00:00Z/);
      expect(needsHub((await server.kube.get(schedules, { name: 'yearly', namespace: 'default' }))!)).toBe(true);
    }
  } finally {
    await Promise.all([owners.stop(), workspace.remove()]);
  }
});
