// The lab by itself, under a stand-in operator (see lab-supervisor.ts).
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:https';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { Kube } from '../../src/kube/client.ts';
import { encode } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, resource } from '../../src/kube/objects.ts';
import { waitFor } from '../../src/kube/watch.ts';
import { attach, down } from '../../src/local-hub/client.ts';
import { createAuthority } from '../../src/local-hub/lab/cluster/certificates.ts';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import { type LabSettings, labSettings } from '../../src/local-hub/settings.ts';
import type { AttachedHub, AttachOptions } from '../../src/local-hub/supervisor-connection.ts';
import { checkFeatures } from '../../src/providers/features/features.ts';
import type { ClusterAccess, ClusterState } from '../../src/providers/provider.ts';
import { packagePath } from '../../src/system/package.ts';
import { hostChanges, type HostState, hostState } from '../support/host-state.ts';
import { patiently, programOnNode, runPod } from '../support/lab-programs.ts';

const root = mkdtempSync(join(tmpdir(), 'petri-lab-'));
// With spaces, an accent and a quote, and too long for a socket's address.
const settings = settingsFor(`it's a café ${'x'.repeat(100)}`);
const second = settingsFor('second');
const supervisor = [
  process.execPath,
  `--import=${createRequire(import.meta.url).resolve('tsx')}`,
  join(import.meta.dirname, '../support/lab-supervisor.ts'),
];
const configMaps = resource<KubeObject & { data: Record<string, string> }>('v1', 'ConfigMap');
let before: HostState;

function settingsFor(name: string): LabSettings {
  return labSettings({ ...process.env, PETRI_OFFLINE: '1', PETRI_HOME: join(root, name) });
}

async function start(options: Partial<AttachOptions> = {}, where = settings): Promise<AttachedHub> {
  return (await attach(where, { start: true, progress: () => undefined, supervisor, ...options }))!;
}

function logOf(where: LabSettings): string {
  return readFileSync(join(where.stateDir, 'supervisor.log'), 'utf8');
}

async function expectHostAsBefore() {
  // tsx's compiler, a child of the test's supervisor, ends a moment after it.
  await expect.poll(async () => hostChanges(before, await hostState(root)), { timeout: 5000 }).toEqual([]);
  for (const { stateDir } of [settings, second]) expect(existsSync(join(stateDir, 'petri-lab'))).toBe(false);
}

beforeAll(async () => {
  before = await hostState(root);
});

afterAll(async () => {
  await Promise.all([down(settings), down(second)]);
  rmSync(root, { recursive: true, force: true });
});

describe('a lab that two commands start at once', () => {
  let sessions: [AttachedHub, AttachedHub];
  let hub: Kube;
  let target: Kube;
  let access: ClusterAccess;

  async function order<Kind extends ClusterState['kind']>(name: string, wanted: 'yes' | 'no', kind: Kind) {
    const ref = { namespace: 'default', name };
    await hub.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { ...ref, labels: { order: '' } },
      data: { wanted },
    });
    return waitFor(hub, configMaps, { ...ref, signal: AbortSignal.timeout(patiently.timeout) }, (object) => {
      const state = JSON.parse(object?.data.state ?? '{}') as ClusterState;
      if (state.kind === 'failed' && kind === 'ready') throw new Error(state.message);
      return state.kind === kind ? (state as Extract<ClusterState, { kind: Kind }>) : undefined;
    });
  }

  beforeAll(async () => {
    sessions = await Promise.all([start({ clusters: 1 }), start()]);
    hub = new Kube(sessions[0].credentials);
    ({ access } = await order('first', 'yes', 'ready'));
    target = new Kube(access.connection);
  });

  test('is one lab, whose first target is the cluster that was booted ahead', () => {
    expect(sessions[1].credentials).toEqual(sessions[0].credentials);
    expect(new LabFolder(settings.stateDir).slots().sort((a, b) => a - b)).toEqual([1, 2]);
  });

  test('adds one link to the host, keeps its range from leaving, and mounts and filters nothing', async () => {
    const changes = hostChanges(before, await hostState(root));
    const range = access.address.replace(/\d+\.\d+$/, '0.0/16');
    expect(changes.filter((line) => line.startsWith('links'))).toHaveLength(1);
    expect(changes).toContainEqual(expect.stringContaining(`routes: + unreachable ${range}`));
    expect(changes.filter((line) => /^(mounts|firewall|sysctls)/.test(line) && !/\/petri\w{8}\//.test(line))).toEqual(
      [],
    );
  });

  test('keeps every key to its owner', () => {
    const folder = new LabFolder(settings.stateDir).clusterFolder(1);
    const files = [folder, join(folder, 'pki')].flatMap((parent) =>
      readdirSync(parent).map((name) => join(parent, name)),
    );
    const secret = files.filter((file) => /\.(key|kubeconfig)$/.test(file));
    expect(secret.length).toBeGreaterThan(10);
    expect(new Set(secret.map((file) => statSync(file).mode & 0o777))).toEqual(new Set([0o600]));
    expect(statSync(settings.stateDir).mode & 0o777).toBe(0o700);
  });

  test("gives pods DNS and the other clusters, but not the hub's etcd, Redis or repo server", async () => {
    const hubAddress = new URL(sessions[0].credentials.server).hostname;
    const script = `
      for port in 6443 9000 2379 6379 8081; do nc -w 2 ${hubAddress} $port </dev/null && echo "hub $port"; done
      nc -w 2 ${access.address} 6443 </dev/null && echo target
      until nc -w 1 kubernetes.default 443 </dev/null 2>/dev/null; do sleep 0.1; done; echo service
      nslookup -type=a outside.invalid. | grep -o NXDOMAIN | head -1`;
    await waitFor(
      hub,
      resource('v1', 'ServiceAccount'),
      { namespace: 'default', name: 'default', signal: AbortSignal.timeout(patiently.timeout) },
      (account) => account,
    );
    for (const log of await Promise.all(
      [hub, target].map((kube) => runPod(kube, 'probe', `exec 2>/dev/null${script}`)),
    )) {
      expect(log.trim().split('\n')).toEqual(['hub 6443', 'hub 9000', 'target', 'service', 'NXDOMAIN', 'done']);
    }
  });

  test('enforces policies and scales a StatefulSet with claims, once a policy and an autoscaler appear', async () => {
    const node = await target.list(resource('v1', 'Node'));
    expect(JSON.stringify(node[0]?.metadata.annotations)).not.toContain('petri.local/');
    for (const object of parseAllDocuments(readFileSync(packagePath('test/fixtures/lab-addons.yaml'), 'utf8')))
      await target.create(object.toJS() as KubeObject);
    const options = { type: 'local', namespaces: undefined, waiveNetworkPolicy: false } as const;
    await expect
      .poll(() => checkFeatures(target, options), { ...patiently, interval: 500 })
      .toEqual({ state: 'ready' });

    const reach = (url: string) => `timeout 5 wget -qO- http://${url} 2>/dev/null || echo blocked`;
    const logs = await Promise.all([
      runPod(target, 'friend', `until timeout 5 wget -qO- http://web:8080 2>/dev/null; do sleep 0.2; done`),
      runPod(target, 'stranger', reach('web:8080')),
      // Its first request leaves before its address is in the API.
      runPod(
        target,
        'confined',
        `${reach(`${access.address}:30081`)}; nslookup web.default.svc.cluster.local >/dev/null && echo dns`,
      ),
      runPod(hub, 'outsider', `${reach(`${access.address}:30080`)}; ${reach(`${access.address}:30081`)}`),
    ]);
    expect(logs.map((log) => log.trim().split('\n').slice(0, -1))).toEqual([
      ['hello'],
      ['blocked'],
      ['blocked', 'dns'],
      ['blocked', 'hello'],
    ]);

    const web = { namespace: 'default', name: 'web' };
    await expect
      .poll(async () => (await target.get(resource('apps/v1', 'StatefulSet'), web))?.status, patiently)
      .toMatchObject({ readyReplicas: 2 });
    expect(readdirSync(join(new LabFolder(settings.stateDir).clusterFolder(2), 'volumes'))).toHaveLength(4);
  });

  test("passes an aggregated API the caller's name, under the front proxy's certificate", async () => {
    const host = access.address.replace(/\d+\.\d+$/, '0.2');
    const authority = await createAuthority('test');
    const shared = await target.get(configMaps, {
      namespace: 'kube-system',
      name: 'extension-apiserver-authentication',
    });
    const tls = {
      ...(await authority.server('extension', ['extension.default.svc'])),
      ca: shared!.data['requestheader-client-ca-file'],
    };
    const server = createServer({ ...tls, requestCert: true }, ({ socket, headers }, response) => {
      const proxy = (socket as TLSSocket).getPeerCertificate().subject.CN;
      response.end(JSON.stringify({ proxy, user: headers['x-remote-user'] }));
    });
    await once(server.listen(0, host), 'listening');
    const service = { namespace: 'default', name: 'extension' };
    const slice = {
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: { ...service, labels: { 'kubernetes.io/service-name': service.name } },
      addressType: 'IPv4',
      endpoints: [{ addresses: [host] }],
      ports: [{ port: (server.address() as AddressInfo).port }],
    };
    try {
      await target.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec: { ports: [{ port: 443 }] } });
      await target.create(slice);
      await target.create({
        apiVersion: 'apiregistration.k8s.io/v1',
        kind: 'APIService',
        metadata: { name: 'v1.petri.test' },
        spec: {
          group: 'petri.test',
          version: 'v1',
          service,
          caBundle: encode(authority.cert),
          groupPriorityMinimum: 1,
          versionPriority: 1,
        },
      });
      const answer = await vi.waitFor(() => target.transport.json({ path: '/apis/petri.test/v1/things' }), patiently);
      expect(answer).toEqual({ proxy: 'front-proxy-client', user: 'petri-admin' });
    } finally {
      server.close().closeAllConnections();
    }
  });

  test('fails a target whose program dies, with the end of its log, and then removes its cgroups', async () => {
    target.close();
    process.kill(programOnNode(new LabFolder(settings.stateDir), 2, 'kubelet'), 'SIGKILL');
    expect((await order('first', 'yes', 'failed')).message).toMatch(
      /^kubelet was killed by SIGKILL\. Its log ends:\n[IWE]\d{4} /,
    );
    await order('first', 'no', 'absent');
    expect((await hostState()).cgroups.filter((path) => /petri-\w+-2/.test(path))).toEqual([]);
  });

  test('stays while either is attached, and is wholly gone when the last detaches', async () => {
    expect(await sessions[0].release()).toMatchObject({ stopped: false });
    expect(await hub.list(configMaps, { labelSelector: 'order' })).toHaveLength(1);
    hub.close();
    expect(await sessions[1].release()).toMatchObject({ stopped: true, leftovers: [] });
    await expectHostAsBefore();
    expect(await attach(settings, { start: false, progress: () => undefined })).toBeUndefined();
  });
});

test('a lab that cannot start says why, and leaves nothing', async () => {
  const configFile = join(root, 'lab.yaml');
  writeFileSync(configFile, 'registries: [');
  await expect(start({}, { ...second, configFile })).rejects.toThrow(/The local hub did not start.*lab\.yaml/s);
  await expectHostAsBefore();
});

test('a state folder that anyone can write to is refused', async () => {
  const shared = settingsFor('shared');
  mkdirSync(shared.stateDir);
  chmodSync(shared.stateDir, 0o1777);
  await expect(start({}, shared)).rejects.toThrow('Anyone can write to');
});

test('an interrupt during the start leaves nothing, even of a lab that was to be kept', async () => {
  const interrupt = new AbortController();
  const starting = start({ keep: true, clusters: 2, signal: interrupt.signal });
  await vi.waitFor(() => expect(new LabFolder(settings.stateDir).cluster(3).read()?.init).toBeDefined(), patiently);
  interrupt.abort(new Error('interrupted'));
  await expect(starting).rejects.toThrow('interrupted');
  await expectHostAsBefore();
});

describe('two labs on one machine', () => {
  let sessions: [AttachedHub, AttachedHub];

  beforeAll(async () => {
    sessions = await Promise.all([start({ keep: true }), start({}, second)]);
  });

  test('have ranges of their own, and a kept one outlasts its command', async () => {
    expect(sessions[0].credentials.server).not.toBe(sessions[1].credentials.server);
    expect(await sessions[0].release()).toMatchObject({ stopped: false });
  });

  test("a killed supervisor is reported, and `down` removes its lab and not the other's", async () => {
    process.kill(new LabFolder(second.stateDir).supervisor.read()!.pid, 'SIGKILL');
    expect(await sessions[1].failure).toContain('supervisor died');
    expect(await down(second)).toEqual({ removed: expect.arrayContaining(['cluster hub']), leftovers: [] });
    expect(await down(second)).toEqual({ removed: [], leftovers: [] });
    const hub = new Kube(sessions[0].credentials);
    expect(await hub.get(configMaps, { namespace: 'petri-system', name: 'petri-config' })).toBeDefined();
    hub.close();
  });

  test('a dead program of the hub is reported to its clients, and ends the lab', async () => {
    const session = await start({ start: false });
    process.kill(programOnNode(new LabFolder(settings.stateDir), 1, 'redis-server'), 'SIGKILL');
    expect(await session.failure).toMatch(
      /^The local hub failed: redis-server was killed by SIGKILL.*Ready to accept/s,
    );
    expect(await session.release()).toMatchObject({ stopped: true, leftovers: [] });
    await expectHostAsBefore();
  });
});

test('a lab runs inside a network namespace that hides the cgroups, and `down` reaches it from outside', async () => {
  // As `ip netns exec` does, but without leaving a mount on the host.
  const script = 'umount -l /sys; mount -t sysfs sysfs /sys; exec "$@"';
  const client = `const { attach } = await import(${JSON.stringify(join(import.meta.dirname, '../../src/local-hub/client.ts'))});
    await attach(${JSON.stringify({ ...second, hostEnv: { PATH: process.env.PATH } })}, { start: true, keep: true, progress() {}, supervisor: ${JSON.stringify(supervisor)} });
    process.kill(process.pid, 'SIGKILL');`;
  const argv = [
    '--net',
    '--mount',
    'sh',
    '-ec',
    script,
    'sh',
    ...supervisor.slice(0, 2),
    '--input-type=module',
    '-e',
    client,
  ];
  expect(await once(spawn('unshare', argv, { stdio: 'inherit' }), 'exit')).toEqual([null, 'SIGKILL']);
  await vi.waitFor(() => expect(logOf(second)).toContain('hub: Ready'), patiently);
  await expect(start({}, second)).rejects.toThrow('another network namespace');
  expect(await down(second)).toEqual({ removed: expect.arrayContaining(['cluster hub']), leftovers: [] });
  await expectHostAsBefore();
});
