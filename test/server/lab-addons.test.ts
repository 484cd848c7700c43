// What the lab decides with real programs and no cluster: which add-ons a run needs, and what Argo CD calls healthy.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { neededAddons } from '../../src/client/run/needed-addons.ts';
import { argoCdObjects } from '../../src/local-hub/lab/addons/argo-cd.ts';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import { type LabSettings, labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';
import { loadProject } from '../../src/manifests/project.ts';
import { snapshot } from '../../src/packaging/snapshot.ts';
import { addonNames } from '../../src/providers/features/addons.ts';
import { execute } from '../../src/system/process.ts';

let root: string;
let settings: LabSettings;
let program: (...argv: string[]) => Promise<string>;

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), 'petri-addons-'));
  settings = labSettings({ ...process.env, PETRI_HOME: join(root, 'home') });
  const tools = await ensureServerTools(settings, () => undefined);
  program = (...argv) => execute(argv, { env: { ...tools.env, HOME: root } });
  await program('helm', 'create', join(root, 'chart'));
});

afterAll(() => rm(root, { recursive: true }));

describe('the add-ons that are built before a run', () => {
  const apiVersion = 'experiments.illm.io/v1alpha1';
  const policy =
    'apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: deny}\nspec: {podSelector: {}}\n';

  type Sample = { source: object; files?: Record<string, string>; type?: string; script?: string };

  async function needs({ source, files = {}, type = 'local', script = 'true' }: Sample): Promise<string[]> {
    const templates = [{ name: 'main', script: { image: 'petri.local/busybox', command: ['sh'], source: script } }];
    const targets = [{ name: 'app', cluster: { type }, components: [{ app: 'web' }] }];
    const documents = [
      { apiVersion, kind: 'Experiment', metadata: { name: 'run' }, spec: { targets, workflow: { template: 'test' } } },
      { apiVersion, kind: 'Component', metadata: { name: 'web' }, spec: { sources: [source] } },
      {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'WorkflowTemplate',
        metadata: { name: 'test' },
        spec: { entrypoint: 'main', templates },
      },
    ];
    const manifest = documents.map((each) => JSON.stringify(each)).join('\n---\n');
    for (const [name, text] of Object.entries({ ...files, 'experiment.yaml': manifest })) {
      await mkdir(dirname(join(root, name)), { recursive: true });
      await writeFile(join(root, name), text);
    }
    const { run, diagnostics } = await loadProject(join(root, 'experiment.yaml'), { stdin: () => process.stdin });
    expect(run, JSON.stringify(diagnostics)).toBeDefined();
    const { snapshots } = new LabFolder(settings.stateDir);
    return neededAddons(
      settings,
      await run!.prepare((from) => snapshot(from, snapshots, process.env.PATH)),
      addonNames,
    );
  }

  const scaling = { path: './chart', helm: { values: { autoscaling: { enabled: true } } } };

  it.each<[string, Sample, string[]]>([
    ['a chart whose autoscaler is off', { source: { path: './chart' } }, []],
    ['a chart whose values turn it on', { source: scaling }, ['metrics-server']],
    [
      'a chart whose parameter turns it on',
      { source: { path: './chart', helm: { parameters: [{ name: 'autoscaling.enabled', value: 'true' }] } } },
      ['metrics-server'],
    ],
    ['that chart on a cluster outside the lab', { source: scaling, type: 'kind' }, []],
    [
      'a plain policy on the hub',
      { source: { path: './plain' }, files: { 'plain/policy.yaml': policy }, type: 'hub' },
      ['kube-network-policies'],
    ],
    [
      'a policy in a kustomization',
      {
        source: { path: './overlay' },
        files: { 'overlay/kustomization.yaml': 'resources: [policy.yaml]', 'overlay/policy.yaml': policy },
      },
      ['kube-network-policies'],
    ],
    [
      'a policy that the workflow applies',
      { source: { path: './chart' }, script: `kubectl apply -f - <<END\n${policy}END` },
      ['kube-network-policies'],
    ],
  ])('for %s', async (_, sample, expected) => {
    expect(await needs(sample)).toEqual(expected);
  });
});

describe("Argo CD's health checks, as Petri sets them", () => {
  const hook = { annotations: { 'helm.sh/hook': 'post-install' } };
  const conditions = (type: string) => ({ conditions: [{ type, status: 'True' }] });
  const running = { spec: { restartPolicy: 'Never' }, status: { phase: 'Running', ...conditions('Ready') } };
  const exited = { phase: 'Failed', containerStatuses: [{ name: 'main', state: { terminated: { exitCode: 3 } } }] };

  it.each<[string, string, string, object]>([
    ['a suspended CronJob', 'Healthy', 'batch/v1 CronJob', { spec: { suspend: true } }],
    ['a suspended Job', 'Healthy', 'batch/v1 Job', { spec: { suspend: true } }],
    ['a running Job', 'Progressing', 'batch/v1 Job', { spec: {}, status: { active: 1 } }],
    ['a failed Job', 'Degraded', 'batch/v1 Job', { spec: {}, status: conditions('Failed') }],
    ['a claim that waits for a pod', 'Healthy', 'v1 PersistentVolumeClaim', { status: { phase: 'Pending' } }],
    ['a ready pod that never restarts', 'Healthy', 'v1 Pod', running],
    ['a hook that still runs', 'Progressing', 'v1 Pod', { ...running, metadata: hook }],
    ['a failed pod', 'Degraded', 'v1 Pod', { ...running, status: exited }],
    ['an autoscaler without metrics', 'Healthy', 'autoscaling/v2 HorizontalPodAutoscaler', {}],
  ])('call %s %s', async (_, expected, type, fields) => {
    const [apiVersion, kind] = type.split(' ');
    const [configFile, objectFile] = [join(root, 'argocd-cm.json'), join(root, 'object.json')];
    await writeFile(configFile, JSON.stringify(argoCdObjects('default')[0]));
    await writeFile(objectFile, JSON.stringify({ apiVersion, kind, metadata: { name: 'sample' }, ...fields }));
    const command = ['argocd', 'admin', 'settings', 'resource-overrides', 'health', objectFile];
    expect(await program(...command, '--argocd-cm-path', configFile)).toContain(`STATUS: ${expected}`);
  });
});
