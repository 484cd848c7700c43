// The chart, installed with the real Helm on a real hub, with the operator as pods under its own RBAC.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { configMap } from '../../src/api/config/config.ts';
import { isTeardownFinished } from '../../src/api/experiment/status.ts';
import { labels } from '../../src/api/names.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, namespaces, resource } from '../../src/kube/objects.ts';
import { packagePath } from '../../src/system/package.ts';
import { until } from '../../src/system/wait.ts';
import { installChart, runAgainst } from '../support/chart.ts';
import { type OwnLab, startOwnLab } from '../support/own-lab.ts';
import { Workspace } from '../support/petri.ts';

const namespace = 'petri-system';
const workspace = new Workspace();
let lab: OwnLab;
let kubeconfig: string;

/** What the Dockerfile's last stage holds. No container engine builds it here, so the pods mount it. */
function stageApp(app: string): void {
  for (const name of ['package.json', 'bin', 'assets', 'dist'])
    cpSync(packagePath(name), join(app, name), { recursive: true });
  const lock = JSON.parse(readFileSync(packagePath('package-lock.json'), 'utf8')) as {
    packages: Record<string, { dev?: boolean }>;
  };
  const needed = Object.entries(lock.packages).filter(
    ([path, { dev }]) => path && !dev && existsSync(packagePath(path)),
  );
  const root = dirname(realpathSync(packagePath('node_modules')));
  execFileSync('cp', ['--recursive', '--parents', ...needed.map(([path]) => path), app], {
    cwd: root,
    stdio: 'ignore',
  });
}

async function leader(): Promise<string | undefined> {
  const leases = resource<KubeObject & { spec: { holderIdentity?: string } }>('coordination.k8s.io/v1', 'Lease');
  return (await lab.kube.list(leases, { namespace }))[0]?.spec.holderIdentity?.split('_')[0] || undefined;
}

beforeAll(async () => {
  lab = await startOwnLab([]);
  kubeconfig = join(lab.folder, 'hub.kubeconfig');
  writeFileSync(kubeconfig, formatKubeconfig('hub', lab.credentials));
  const app = join(lab.folder, 'app');
  mkdirSync(app);
  stageApp(app);
  await lab.kube.remove(resource('v1', 'ConfigMap'), { namespace, name: configMap.name });
  const { store, images } = lab.config;
  const values = {
    image: { repository: 'petri.local/nodejs', tag: '22' },
    volumes: [{ name: 'app', hostPath: { path: app } }],
    volumeMounts: [{ name: 'app', mountPath: '/app', readOnly: true }],
    config: { store, images, policy: { hubTargetNamespaces: ['default'] } },
  };
  await installChart(kubeconfig, values, '--wait', '--timeout', '3m');
});

afterAll(async () => {
  await lab?.remove();
  await workspace.remove();
});

it('completes an experiment although its leader hangs in mid-run, and is refused nothing', async () => {
  await until('a leader', async () => !!(await leader()), { everyMs: 250 });
  const doctor = await workspace.json('doctor', '--kubeconfig', kubeconfig);
  expect(doctor.code, doctor.stdout).toBe(0);

  const manifest = await lab.helloApp('survivor');
  manifest.spec.targets[0]!.cluster = { type: 'hub' };
  await lab.kube.create(manifest);
  await lab.reaches('survivor', ({ workflowStatus, verdict }) => workflowStatus ?? verdict);
  const first = (await leader())!;
  const kubectl = (...args: string[]) => runAgainst(kubeconfig, 'kubectl', '-n', namespace, ...args);
  const before = await kubectl('logs', first);
  // Stopped, it can neither renew its lease nor hand it over.
  await freeze(first);

  const { status, metadata } = await lab.reaches('survivor', isTeardownFinished);
  expect(status, status.message).toMatchObject({ verdict: 'passed', cleanup: { leftovers: [] } });
  expect(await lab.kube.list(namespaces, { labelSelector: `${labels.uid}=${metadata.uid}` })).toEqual([]);
  const second = (await leader())!;
  expect(second).not.toBe(first);
  expect(before + (await kubectl('logs', second))).not.toMatch(/forbidden/);

  const results = join(workspace.dir, 'saved');
  await workspace.petri('results', 'survivor', '--kubeconfig', kubeconfig, '--results', results);
  expect(JSON.parse(readFileSync(join(results, 'result.json'), 'utf8'))).toMatchObject({
    verdict: 'passed',
    missing: [expect.stringMatching(/^cpu_per_request.* the operator was restarted/)],
  });
});

/** A container's first process takes SIGSTOP only from outside, so it is found here, by its pod's UID. */
async function freeze(name: string): Promise<void> {
  const { metadata } = (await lab.kube.get(resource('v1', 'Pod'), { namespace, name }))!;
  const isIts = (pid: string) => {
    try {
      const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
      return read('cgroup').includes(metadata.uid!) && read('cmdline').includes('petri.js');
    } catch {
      return false;
    }
  };
  expect(
    readdirSync('/proc')
      .filter(isIts)
      .map((pid) => process.kill(Number(pid), 'SIGSTOP')),
  ).toEqual([true]);
}
