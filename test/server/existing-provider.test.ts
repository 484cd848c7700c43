import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { operatorConfig } from '../../src/api/config/config.ts';
import { crdOf } from '../../src/api/crd.ts';
import { kinds as petriKinds } from '../../src/api/kinds.ts';
import { labels } from '../../src/api/names.ts';
import { clearAfterDeadHub } from '../../src/client/dead-hub.ts';
import { formatKubeconfig, kubeconfigOf } from '../../src/kube/kubeconfig.ts';
import { namespaces, resource, secrets } from '../../src/kube/objects.ts';
import { clusterRoleBindings } from '../../src/providers/admin-account.ts';
import { ExistingRecords } from '../../src/providers/existing/records.ts';
import { ExistingProvider } from '../../src/providers/existing/provider.ts';
import { binding, inside } from '../../src/providers/inside.ts';
import { type Provider } from '../../src/providers/provider.ts';
import { Workspace } from '../support/petri.ts';
import { providerContract, requestFor, type Subject } from '../support/provider-contract.ts';
import { bench, drive, existing, onHub, useBench } from '../support/provider-suite.ts';

vi.setConfig({ maxConcurrency: 50 });
useBench();

function existingSubject(): () => Subject {
  let provider: Provider | undefined;
  return () => ({
    provider: (provider ??= bench.providers().existing),
    cluster: existing(),
    async breaking(request, create) {
      await bench.putKubeconfig('nobody', await bench.credentialsFor({ user: 'nobody' }));
      request.cluster = existing('nobody');
      return create().then(() => 'User "nobody" cannot list resource "namespaces"');
    },
    async stalling(request, create) {
      // Kubernetes fills in no token where the Secret is of another type.
      const [home, ...objects] = await provider!.preview(request);
      await bench.kube.create(home!);
      await bench.kube.create({ ...objects.at(-1)!, type: 'Opaque' });
      await create();
    },
    remains: onHub,
    route: bench.route,
  });
}

describe.concurrent('the provider of existing clusters', () => {
  providerContract('existing', existingSubject());

  async function tokenOf(name: string, role: string) {
    const account = { name, namespace: 'default' };
    await bench.kube.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
    await bench.kube.create(binding({ name }, role, account));
    const path = `/api/v1/namespaces/default/serviceaccounts/${name}/token`;
    const { status } = await bench.kube.transport.json<{ status: { token: string } }>({
      method: 'POST',
      path,
      body: { spec: {} },
    });
    await bench.putKubeconfig(name, {
      server: bench.credentials.server,
      ca: bench.credentials.ca,
      token: status.token,
    });
  }

  it('collects and deletes on an existing cluster after a pasted token has ended, and takes a given address', async () => {
    await tokenOf('pasted', 'cluster-admin');
    const request = requestFor('pasted', { ...existing('pasted'), address: 'nodes.example.test' });
    const provider = bench.providers().existing;
    await provider.create(request);
    await bench.kube.remove(clusterRoleBindings, { name: 'pasted' });
    const { connection, address } = await drive(provider).ready(request);
    expect(address).toBe('nodes.example.test');
    expect(await inside(connection, (kube) => kube.list(resource('v1', 'Node')))).not.toEqual([]);
    await drive(bench.providers().existing).remove(request);
    expect(await onHub(request)).toEqual([]);
    const labelSelector = `${labels.uid}=${request.owner.uid}`;
    expect(await bench.kube.list(resource('v1', 'ServiceAccount'), { labelSelector })).toEqual([]);
  });

  it('refuses a token that ends before the TTL and cannot make an account', async () => {
    await tokenOf('viewer', 'view');
    const request = requestFor('brief', existing('viewer'));
    const provider = bench.providers().existing;
    await expect(provider.create(request)).rejects.toThrow(/before the run's TTL does.*petri add-cluster viewer/);
    await drive(provider).remove(request);
    expect(await onHub(request)).toEqual([]);
  });

  it('adds a cluster whose kubeconfig needs a plugin, from a KUBECONFIG list, and removes it again', async () => {
    const workspace = new Workspace();
    const { server, ca = '', cert, key } = bench.credentials;
    const status = { clientCertificateData: cert, clientKeyData: key };
    const apiVersion = 'client.authentication.k8s.io/v1';
    const answer = workspace.write('answer.json', JSON.stringify({ apiVersion, kind: 'ExecCredential', status }));
    workspace.write('kube/ca.pem', ca);
    const managed = kubeconfigOf(
      'managed',
      { server, 'certificate-authority': 'ca.pem' },
      { exec: { apiVersion, command: 'cat', args: [answer] } },
    );
    const files = [
      join(workspace.dir, 'missing'),
      workspace.write('kube/managed', managed),
      workspace.write('again', kubeconfigOf('managed', { server: 'https://127.0.0.1:9' }, {})),
    ];
    workspace.env.KUBECONFIG = files.join(':');
    await bench.kube.apply({ ...crdOf(petriKinds[0]!) });
    const add = (...more: string[]) =>
      workspace.petri('add-cluster', 'managed', '--from', 'managed', '--context', 'managed', ...more);
    await expect
      .poll(async () => (await add()).stdout, { timeout: 60_000 })
      .toContain('kubeconfigSecret: {name: managed}');
    expect(await add()).toMatchObject({ code: 0 });
    const request = requestFor('added', existing('managed'));
    const provider = bench.providers().existing;
    await provider.create(request);
    await drive(provider).ready(request);
    expect((await onHub(request)).filter((each) => each.startsWith('ClusterRoleBinding'))).toEqual([]);
    await drive(provider).remove(request);
    expect(await add('--remove')).toMatchObject({ code: 0 });
    expect(await add('--remove')).toMatchObject({ code: 2, stderr: expect.stringContaining('No cluster "managed"') });
    expect(await workspace.petri('add-cluster', 'staging', '--from', 'managed', '--context', 'managed')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('did not make it'),
    });
    await workspace.remove();
  });

  it("confines a run on an existing cluster to its own namespaces, and cleans up after the kubeconfig's deletion", async () => {
    await bench.putKubeconfig('fleeting', bench.credentials);
    const provider = bench.providers().existing;
    const driver = drive(provider);
    const [mine, theirs] = [requestFor('mine', existing('fleeting')), requestFor('theirs', existing())];
    await Promise.all([provider.create(mine), provider.create(theirs)]);
    const access = await driver.ready(mine);
    expect(access).toMatchObject({ namespaces: mine.namespaces, credentials: { server: bench.advertised } });
    expect(access.credentials).not.toHaveProperty('key');
    await inside(bench.route(access.credentials), async (kube) => {
      const [name = ''] = mine.namespaces;
      expect(await kube.list(resource('apps/v1', 'Deployment'), { namespace: name })).toEqual([]);
      for (const attempt of [
        () => kube.list(secrets, { namespace: theirs.namespaces[0] }),
        () => kube.list(namespaces),
        () => kube.patch(namespaces, { name }, { metadata: { labels: null } }),
      ])
        await expect(attempt()).rejects.toThrow('forbidden');
    });
    await bench.kube.remove(secrets, { namespace: 'default', name: 'fleeting' });
    await drive(bench.providers().existing).remove(mine);
    expect(await onHub(mine)).toEqual([]);
    expect(await onHub(theirs)).toHaveLength(3);
  });

  it("after a dead hub, petri down removes a run's namespaces on an existing cluster, or names them and exits 5", async () => {
    const workspace = new Workspace();
    const records = new ExistingRecords(workspace.home);
    const provider = new ExistingProvider({ hub: bench.kube, config: operatorConfig.parse({}), env: {} }, records);
    const [left, finished] = [requestFor('left', existing()), requestFor('finished', existing())];
    await Promise.all([provider.create(left), provider.create(finished)]);
    await drive(provider).remove(finished);
    const [record, ...others] = await records.list();
    expect([record?.owner.name, others, statSync(records.fileOf(left)).mode & 0o777]).toEqual(['left', [], 0o600]);
    // The namespaces of a hub that is alive are its own to remove.
    expect(await clearAfterDeadHub({ stateDir: workspace.home, hostEnv: {} }, { hub: bench.kube })).toEqual({
      removed: [],
      leftovers: [],
    });

    await records.rotate(left, { ...bench.credentials, cert: undefined, key: undefined, token: 'revoked' });
    expect(await workspace.json('down')).toMatchObject({
      code: 5,
      json: { leftovers: [expect.stringContaining(`${left.namespaces.join(', ')} on ${bench.credentials.server}`)] },
    });
    await records.rotate(left, bench.credentials);
    expect(await workspace.json('down')).toMatchObject({
      code: 0,
      json: { removed: [expect.stringContaining('left')] },
    });
    expect(await bench.kube.list(namespaces, { labelSelector: `${labels.uid}=${left.owner.uid}` })).toEqual([]);
    expect(await records.list()).toEqual([]);
    await Promise.all([drive(provider).remove(left), workspace.remove()]);
  });

  it('refuses a kubeconfig that is missing or names a plugin, and a namespace that is taken', async () => {
    const provider = bench.providers().existing;
    const plugin = formatKubeconfig('x', { server: bench.credentials.server, token: 't' }).replace(
      'token: t',
      'exec: {command: "true"}',
    );
    await bench.putKubeconfig('plugin', plugin);
    expect(await provider.check(requestFor('a', existing('plugin')))).toEqual([
      expect.stringMatching(/uses "exec".*petri add-cluster plugin --from/),
    ]);
    expect(await provider.check(requestFor('a', existing('nope')))).toEqual([
      expect.stringContaining('petri add-cluster nope'),
    ]);
    const request = { ...requestFor('squatter', existing()), namespaces: ['kube-public'] };
    await expect(provider.create(request)).rejects.toThrow("Namespace kube-public exists, and is not this run's");
    await drive(provider).remove(request);
    expect((await bench.kube.get(namespaces, { name: 'kube-public' }))?.metadata.deletionTimestamp).toBeUndefined();
  });
});
