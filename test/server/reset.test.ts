// Resetting a borrowed cluster between trials, on a real API server with no controllers.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { keepJobs, shortenGrace } from '../../src/providers/pods.ts';
import { recordInventory, reset } from '../../src/providers/reset.ts';
import { type KubeObject, pathOf, resourceOf } from '../../src/kube/objects.ts';
import { PodMonitor } from '../../src/results/collect/pod-monitor.ts';
import { startApiServer } from '../support/api-server.ts';

let server: Awaited<ReturnType<typeof startApiServer>>;
beforeAll(async () => {
  server = await startApiServer({ crds: [] });
  await make(object('v1', 'ServiceAccount', 'default'));
});
afterAll(() => server.stop());

const object = (apiVersion: string, kind: string, name: string, more: object = {}, namespace = 'default') =>
  ({ apiVersion, kind, metadata: { name, namespace: namespace || undefined }, ...more }) as KubeObject;
const podSpec = { containers: [{ name: 'main', image: 'web' }] };

/** As a trial would, and not under Petri's own field manager. */
function make(body: KubeObject) {
  const path = pathOf(resourceOf(body), { namespace: body.metadata.namespace });
  return server.kube.transport.json<KubeObject>({ method: 'POST', path, body, query: { fieldManager: 'kubectl' } });
}

const read = (each: KubeObject) => server.kube.get(resourceOf(each), each.metadata);

const tickets = object(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'tickets.example.com',
  {
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Ticket', plural: 'tickets' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  },
  '',
);

async function makeTicket(finalizers: string[] = []) {
  await make(tickets);
  const ticket = object('example.com/v1', 'Ticket', 'first');
  ticket.metadata.finalizers = finalizers;
  await expect.poll(() => make(ticket).catch(() => undefined), { timeout: 30_000 }).toBeDefined();
  return ticket;
}

test('removes all that the trial made, of any kind and in any namespace, and nothing older', async () => {
  const older = await make(object('v1', 'ConfigMap', 'older', { data: { a: 'b' } }));
  await recordInventory(server.kube, 'trial');
  const made = [
    await make(object('v1', 'ConfigMap', 'tuning', { data: { workers: '8' } }, 'kube-system')),
    await make(object('v1', 'ServiceAccount', 'bare')),
    await make(object('v1', 'Pod', 'stray', { spec: podSpec })),
    await make(object('scheduling.k8s.io/v1', 'PriorityClass', 'urgent', { value: 1 }, '')),
    await makeTicket(),
    tickets,
  ];
  const addon = await server.kube.create(object('v1', 'ConfigMap', 'addon', { data: { a: 'b' } }, 'kube-system'));
  await expect.poll(() => reset(server.kube, 'trial', ['default']), { timeout: 30_000 }).toEqual({ remaining: [] });
  expect(await Promise.all(made.map(read))).toEqual(made.map(() => undefined));
  expect(await Promise.all([older, addon].map(read))).toEqual([older, addon]);
});

test.for(['changed', 'deleted'])('gives up on a cluster where an older object was %s', async (what) => {
  const settings = await server.kube.create(object('v1', 'ConfigMap', what, { data: { a: 'b' } }));
  await recordInventory(server.kube, 'trial');
  await server.kube.transport.json({
    path: pathOf(resourceOf(settings), settings.metadata),
    ...(what === 'deleted'
      ? { method: 'DELETE' }
      : { method: 'PUT', body: { ...settings, data: { a: 'c' } }, query: { fieldManager: 'kubectl' } }),
  });
  expect(await reset(server.kube, 'trial', [])).toEqual({ tainted: `ConfigMap default/${what} was ${what}` });
});

test("gives up without the trial's own inventory, and on an object that no controller will release", async () => {
  await recordInventory(server.kube, 'trial');
  expect(await reset(server.kube, 'another', [])).toHaveProperty('tainted');
  await makeTicket(['example.com/cleanup']);
  await expect
    .poll(() => reset(server.kube, 'trial', []), { timeout: 30_000 })
    .toEqual({ tainted: expect.stringContaining('Ticket default/first') });
});

test('cuts the grace of pods that are being deleted, and leaves the others running', async () => {
  const spec = { ...podSpec, nodeName: 'node' };
  const [going, staying] = await Promise.all(
    ['going', 'staying'].map((name) => make(object('v1', 'Pod', name, { spec }))),
  );
  await server.kube.remove(resourceOf(going!), going!.metadata);
  await shortenGrace(server.kube, ['default']);
  expect((await read(going!))?.metadata).toMatchObject({ deletionGracePeriodSeconds: 1 });
  expect(await read(staying!)).toEqual(staying);
});

test("takes a Job's TTL off, and passes over a Job that is not there yet", async () => {
  const spec = { ttlSecondsAfterFinished: 0, template: { spec: { ...podSpec, restartPolicy: 'Never' } } };
  const job = await make(object('batch/v1', 'Job', 'seed', { spec }));
  await keepJobs(server.kube, [job.metadata, { name: 'later', namespace: 'default' }]);
  expect((await read(job))?.spec).not.toHaveProperty('ttlSecondsAfterFinished');
});

test('notices a pod that can write to its node, and not one that only reads there', async () => {
  async function keptState(name: string, readOnly: boolean) {
    const containers = [{ name: 'main', image: 'web', volumeMounts: [{ name: 'data', mountPath: '/data', readOnly }] }];
    await make(
      object('v1', 'Pod', name, { spec: { containers, volumes: [{ name: 'data', hostPath: { path: '/srv' } }] } }),
    );
    const target = { name: 'app', kube: server.kube, namespaces: ['default'], shared: false, components: [] };
    const monitor = new PodMonitor(target, { since: 0, deployed: [], expected: [] });
    return (await monitor.finish(Date.now(), { withVolumes: true })).keptState;
  }
  expect(await keptState('reader', true)).toBeUndefined();
  expect(await keptState('writer', false)).toBe('Pod writer can write to /srv on its node');
});
