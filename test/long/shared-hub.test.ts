// A shared hub for real: the operator's image built from the Dockerfile, the chart installed with Helm, and a user who has
// only the chart's role for authors.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { configMap } from '../../src/api/config/config.ts';
import { isHeld, isTeardownFinished } from '../../src/api/experiment/status.ts';
import { annotations, labels } from '../../src/api/names.ts';
import { experiments } from '../../src/api/resources.ts';
import { idOf } from '../../src/client/history/summary.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, namespaces, resource, secrets, secretValue } from '../../src/kube/objects.ts';
import { Buildah } from '../../src/local-hub/images/built/buildah.ts';
import { ImageStore } from '../../src/local-hub/images/built/store.ts';
import { inside } from '../../src/providers/inside.ts';
import { packagePath } from '../../src/system/package.ts';
import { until } from '../../src/system/wait.ts';
import { installChart, runAgainst } from '../support/chart.ts';
import { type OwnLab, startOwnLab } from '../support/own-lab.ts';
import { Workspace } from '../support/petri.ts';
import { Driver, requestFor } from '../support/provider-contract.ts';
import { addressOf } from '../support/ui.ts';

const namespace = 'petri-system';
const pods = resource<KubeObject & { status: { podIP: string }; spec: object }>('v1', 'Pod');
const workspace = new Workspace();
let lab: OwnLab;
let admin: string;

const kubectl = (...args: string[]) => runAgainst(admin, 'kubectl', ...args);

/** On the lab's own Node.js, since no test pulls from a registry. npm gets this machine's settings and authorities. */
async function buildOperatorImage(): Promise<string> {
  const base = 'petri.local/nodejs:22';
  const read = (file = '') => (existsSync(file) ? readFileSync(file, 'utf8') : '');
  const authorities = read(process.env.NODE_EXTRA_CA_CERTS).match(/-----BEGIN[^]+?END CERTIFICATE-----/g) ?? [];
  const npmrc = [read(join(homedir(), '.npmrc')), ...authorities.map((pem) => `ca[]=${JSON.stringify(pem)}`)];
  const dockerfile = workspace.write('build/Dockerfile', read(packagePath('Dockerfile')));
  workspace.write('build/Dockerfile.dockerignore', read(packagePath('.dockerignore')));
  const store = new ImageStore(lab.settings);
  await store.create();
  const digest = await new Buildah({ settings: lab.settings, progress: () => undefined }, store).build({
    name: 'petri',
    context: packagePath(),
    dockerfile,
    args: { NODE_IMAGE: base },
    secrets: { npmrc: workspace.write('build/npmrc', npmrc.join('\n')) },
    bases: [base],
  });
  return store.use('petri', digest);
}

async function leader(): Promise<string | undefined> {
  const leases = resource<KubeObject & { spec: { holderIdentity?: string } }>('coordination.k8s.io/v1', 'Lease');
  return (await lab.kube.list(leases, { namespace }))[0]?.spec.holderIdentity?.split('_')[0] || undefined;
}

beforeAll(async () => {
  lab = await startOwnLab([]);
  admin = workspace.write('admin/kubeconfig', formatKubeconfig('hub', lab.credentials));
  const [repository, tag] = (await buildOperatorImage()).split(/:(?=\w+$)/);
  await lab.kube.remove(resource('v1', 'ConfigMap'), { namespace, name: configMap.name });
  const { store, images } = lab.config;
  const values = {
    image: { repository, tag },
    authors: [{ namespace: 'default', subjects: [{ kind: 'User', name: 'author' }] }],
    config: {
      store,
      images,
      policy: { hubTargetNamespaces: ['default'], isolation: { quota: { pods: 4, 'requests.cpu': 1 } } },
    },
  };
  await installChart(admin, values, '--wait', '--timeout', '3m');
  await until('a leader', async () => !!(await leader()), { everyMs: 250 });
}, 15 * 60_000);

afterAll(async () => {
  await lab?.remove();
  await workspace.remove();
});

async function expectNothingForbidden() {
  for (const { metadata } of await lab.kube.list(pods, { namespace }))
    expect(await kubectl('-n', namespace, 'logs', metadata.name)).not.toMatch(/forbidden/);
}

it("passes an author's run on an existing cluster, although the leading replica is killed midway", async () => {
  const doctor = await workspace.json('doctor', '--kubeconfig', admin);
  expect(doctor.code, doctor.stdout).toBe(0);
  const clusters = new Driver(lab.provider);
  const staging = requestFor('staging', { type: 'local' });
  await lab.provider.create(staging);
  const { credentials } = await clusters.ready(staging);
  workspace.env.KUBECONFIG = [admin, workspace.write('admin/staging', formatKubeconfig('staging', credentials))].join(
    ':',
  );
  expect(await workspace.petri('add-cluster', 'staging', '--from', 'staging', '--context', 'hub')).toMatchObject({
    code: 0,
  });

  const author = { ...lab.credentials, ...(await lab.node.keys.authority.client({ user: 'author' })) };
  const keys = await lab.kube.get(secrets, { namespace, name: 'petri-store' });
  Object.assign(workspace.env, {
    KUBECONFIG: [
      join(workspace.dir, 'missing'),
      workspace.write('author', formatKubeconfig('hub', author)),
      admin,
    ].join(':'),
    PETRI_STORE_ACCESS_KEY: secretValue(keys, 'accessKey'),
    PETRI_STORE_SECRET_KEY: secretValue(keys, 'secretKey'),
  });
  expect((await workspace.petri('sweep', '--context', 'hub')).stderr).toContain('User "author" cannot');
  const manifest = await lab.helloApp('survivor');
  manifest.spec.targets[0]!.cluster = { type: 'existing', kubeconfigSecret: { name: 'staging' } };
  const results = join(workspace.dir, 'saved');
  const run = workspace.start([
    'run',
    workspace.write('run/petri.json', JSON.stringify(manifest)),
    '--context',
    'hub',
    '--results',
    results,
  ]);
  await run.says(/The workflow is running/);
  const first = (await leader())!;
  await expectNothingForbidden();
  await kill(first);

  const { code, stdout, stderr } = await run.finished;
  expect(code, stderr + stdout).toBe(0);
  const result = JSON.parse(readFileSync(join(results, 'result.json'), 'utf8'));
  expect(result).toMatchObject({ verdict: 'passed', cleanup: { leftovers: [] } });
  expect(readdirSync(join(results, 'logs/steps'))).not.toEqual([]);
  const history = await workspace.json('history', 'survivor', '--context', 'hub');
  expect(history.json.series).toMatchObject([
    { runs: [{ verdict: 'passed' }], metrics: expect.arrayContaining([expect.objectContaining({ name: 'p95' })]) },
  ]);
  const ui = workspace.start(['ui', '--context', 'hub', '--port', '0']);
  const log = await fetch(`${await addressOf(ui)}runs/${idOf(result.uid)}/${result.logs[0].path}`).then((answer) =>
    answer.text(),
  );
  ui.child.kill('SIGTERM');
  expect(log).toBe(readFileSync(join(results, result.logs[0].path), 'utf8'));
  for (const cluster of [lab.credentials, credentials])
    await expect
      .poll(() => inside(cluster, (kube) => kube.list(namespaces, { labelSelector: labels.uid })), { timeout: 60_000 })
      .toEqual([]);
  await expectNothingForbidden();
  await clusters.remove(staging);
  clusters.close();
});

it("keeps one run's pods from reaching or starving another's, and lets a run's own NetworkPolicy decide", async () => {
  const server = (name: string) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { app: name } },
    spec: {
      terminationGracePeriodSeconds: 0,
      containers: [
        {
          name,
          image: 'petri.local/busybox',
          command: ['sh', '-c', 'echo hello >/tmp/index.html; exec httpd -f -p 8080 -h /tmp'],
        },
      ],
    },
  });
  const closed = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'closed' },
    spec: { podSelector: { matchLabels: { app: 'db' } } },
  };
  async function deploy(name: string, ...objects: object[]) {
    const { spec, ...manifest } = await lab.helloApp(name);
    const sources = [
      await lab.folderSource({ 'all.yaml': objects.map((each) => JSON.stringify(each)).join('\n---\n') }),
    ];
    const targets = [{ ...spec.targets[0]!, cluster: { type: 'hub' } }];
    await lab.kube.create({
      ...manifest,
      spec: { targets, bundle: { components: [{ name: 'web', spec: { sources } }] } },
    });
    const { status } = await lab.reaches(name, (each) => isHeld(each) || each.verdict);
    expect(isHeld(status), status.message).toBe(true);
    return status.namespace!;
  }
  const [one, other] = await Promise.all([
    deploy('one', server('web'), server('client'), server('db'), closed),
    deploy('other', server('client')),
  ]);
  async function reaches(from: string, name: string) {
    const address = (await lab.kube.get(pods, { namespace: one, name }))!.status.podIP;
    return kubectl('-n', from, 'exec', 'client', '--', 'timeout', '3', 'wget', '-qO-', `http://${address}:8080`).then(
      Boolean,
      () => false,
    );
  }
  await expect.poll(() => reaches(one, 'web'), { timeout: 60_000 }).toBe(true);
  expect([await reaches(other, 'web'), await reaches(one, 'db')]).toEqual([false, false]);

  expect(await lab.kube.get(pods, { namespace: other, name: 'client' })).toHaveProperty(
    'spec.containers.0.resources.requests.cpu',
    '50m',
  );
  const greedy = server('greedy');
  Object.assign(greedy.spec.containers[0]!, { resources: { requests: { cpu: 2 } } });
  await expect(lab.kube.create({ ...greedy, metadata: { name: 'greedy', namespace: other } })).rejects.toThrow(
    'exceeded quota',
  );

  for (const name of ['one', 'other'])
    await lab.kube.patch(
      experiments,
      { name, namespace: 'default' },
      { metadata: { annotations: { [annotations.end]: '' } } },
    );
  for (const name of ['one', 'other'])
    expect((await lab.reaches(name, isTeardownFinished)).status.cleanup?.leftovers).toEqual([]);
});

it('passes hello-app on a hub target, through its node port', async () => {
  const manifest = await lab.helloApp('guest');
  manifest.spec.targets[0]!.cluster = { type: 'hub' };
  await lab.kube.create(manifest);
  const { status } = await lab.reaches('guest', isTeardownFinished);
  expect(status, status.message).toMatchObject({ verdict: 'passed', cleanup: { leftovers: [] } });
  await expectNothingForbidden();
});

/** A container's first process takes SIGKILL only from outside, so it is found here, by its pod's UID. */
async function kill(name: string): Promise<void> {
  const { metadata } = (await lab.kube.get(pods, { namespace, name }))!;
  const isIts = (pid: string) => {
    try {
      const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
      return read('cgroup').includes(metadata.uid!) && read('cmdline').includes('petri.js');
    } catch {
      return false;
    }
  };
  const killed = readdirSync('/proc')
    .filter(isIts)
    .map((pid) => process.kill(Number(pid), 'SIGKILL'));
  expect(killed).toEqual([true]);
}
