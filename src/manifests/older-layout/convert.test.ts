import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  migrate,
  application,
  argo,
  page,
  remote,
  repoURL,
  shell,
  workflow,
} from '../../../test/support/older-layout.ts';
import { configMap, type Files, folderWith, petriIn } from '../../../test/support/user-files.ts';
import { packagePath } from '../../system/package.ts';

test('the result runs as the folder itself would, says what was dropped, and leaves the folder as it was', async () => {
  const root = folderWith({});
  cpSync(packagePath('test/fixtures/older-layout/shop'), join(root, 'shop'), { recursive: true });
  const before = readdirSync(join(root, 'shop'), { recursive: true });
  const { code, err } = await petriIn(root, ['migrate', '@shop', '--out', '@new']);
  expect(code).toBe(0);
  expect(err).toContain(
    'shop/target/cluster.yaml:2:1: warning: Petri has no provider "azure", so this cluster is local',
  );
  expect(err).toContain('shop/target/argocd/ingress.yaml: warning: dropped this file');
  expect(err).toMatch(/experiment.yaml:8:3: warning: dropped onExit: \w/);
  expect(err).toMatch(/dropped the step "wait-for-app": \w/);
  const [direct, converted] = [await petriIn(root, ['plan', '@shop']), await petriIn(root, ['plan', '@new'])];
  expect(converted).toEqual({ code: 0, out: direct.out, err: '' });

  expect(await petriIn(root, ['migrate', '@shop', '--out', '@new'])).toMatchObject({
    code: 2,
    err: expect.stringContaining('would be overwritten'),
  });
  for (const out of ['@shop', '@shop/new'])
    expect(await petriIn(root, ['migrate', '@shop', '--out', out])).toMatchObject({
      code: 2,
      err: expect.stringContaining('must be outside'),
    });
  expect(readdirSync(join(root, 'shop'), { recursive: true })).toEqual(before);
});

test('every target folder and every Application in it is converted', async () => {
  const chart = {
    repoURL: 'https://charts.example.com',
    chart: 'db',
    targetRevision: '1.0.0',
    helm: { values: 'a: 1\n', passCredentials: true },
  };
  const { code, err, read, spec } = await migrate({
    'loadgen/argocd/app.yaml': application(
      'web',
      { repoURL, path: 'apps/k6' },
      { destination: { name: 'in-cluster' } },
    ),
    'Edge_2/argocd/app.yaml': application(
      'edge',
      { repoURL, path: 'apps/edge' },
      { syncPolicy: { syncOptions: ['Replace=true'] } },
    ),
    'target/argocd/apps.yaml': [
      remote,
      application('db', chart, { destination: { server: 'https://10.0.0.1', namespace: 'data' } }),
    ],
    'target/argocd/project.yaml': { ...argo, kind: 'AppProject', metadata: { name: 'a' } },
    'target/cluster.yaml': { cluster: { provider: 'GCP', size: 'medium', nodes: 3, region: 'europe' } },
    'target/settings.yaml': configMap('settings', { tekton: '$(params.a)' }),
  });
  expect(code).toBe(0);
  expect(read('experiment.yaml')).toMatchObject([{ metadata: { name: 'demo-1' } }]);
  expect(spec('experiment.yaml')).toEqual({
    targets: [
      {
        name: 'target',
        cluster: { type: 'gke', machineType: 'e2-standard-4', nodeCount: 3 },
        components: [{ app: 'web' }, { app: 'db', namespace: 'data' }, { app: 'target-manifests' }],
      },
      { name: 'edge-2', cluster: { type: 'local' }, components: [{ app: 'edge' }], selfHeal: false },
      { name: 'loadgen', cluster: { type: 'hub' }, components: [{ app: 'web-2' }], depends: ['target', 'edge-2'] },
    ],
  });
  expect(spec('components/db/component.yaml').sources).toEqual([
    { ...chart, helm: { releaseName: 'db', values: { a: 1 } } },
  ]);
  expect(spec('components/edge/component.yaml').syncOptions).toEqual(['Replace=true']);
  expect(read('components/target-manifests/source/settings.yaml')[0].data).toEqual({ tekton: '$$(params.a)' });
  for (const dropped of ['helm.passCredentials', 'this AppProject', 'region'])
    expect(err).toContain(`dropped ${dropped}`);
});

test('other folders of the same checkout are copied, unless their revision is pinned', async () => {
  const sources = [
    { repoURL, path: 'experiments/demo/target/k8s' },
    { repoURL, path: 'apps/web' },
    { repoURL, path: 'apps/web', targetRevision: 'v1' },
  ];
  const { spec, read } = await migrate({
    'target/argocd/app.yaml': application('web', {}, { sources }),
    'target/k8s/a.yaml': configMap('own'),
    '../../apps/web/a.yaml': configMap('shared'),
  });
  expect(spec('components/web/component.yaml').sources).toEqual([
    { path: './source-1' },
    { path: './source-2' },
    sources[2],
  ]);
  expect(read('components/web/source-2/a.yaml')).toEqual([configMap('shared')]);
});

test('a DAG loses its polling task, and an exit handler only the step that deletes', async () => {
  const tasks = [
    { name: 'wait', template: 'wait' },
    { name: 'load', template: 'load', depends: 'wait.Succeeded' },
    { name: 'check', template: 'load', depends: 'wait && (load.Succeeded || load.Failed)' },
  ];
  const load = shell('load', 'wget http://web.shop.svc:80; curl -X DELETE http://web/items/1');
  const { code, spec, read } = await migrate({
    'target/argocd/app.yaml': application(
      'web',
      { repoURL, path: 'apps/web' },
      { destination: { name: 'in-cluster', namespace: 'shop' } },
    ),
    'workflow/scripts.yaml': [
      configMap('scripts'),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'a' } },
    ],
    'workflow/experiment.yaml': workflow({
      onExit: 'exit',
      volumes: [{ name: 'scripts', configMap: { items: [{ key: 'a', path: 'a' }], name: 'scripts' } }],
      templates: [
        { name: 'main', dag: { tasks } },
        {
          name: 'wait',
          resource: { action: 'get', manifest: 'apiVersion: argoproj.io/v1alpha1\nkind: Application\n' },
        },
        load,
        { name: 'exit', steps: [[{ name: 'report', template: 'load' }], [{ name: 'remove', template: 'remove' }]] },
        shell('remove', 'kubectl -n argocd \\\n delete application web'),
      ],
    }),
  });
  expect(code).toBe(0);
  expect(spec('workflow.yaml').templates).toEqual([
    {
      name: 'main',
      dag: {
        tasks: [
          { name: 'load', template: 'load' },
          { ...tasks[2], depends: '(load.Succeeded || load.Failed)' },
        ],
      },
    },
    shell('load', 'wget http://web.{{workflow.parameters.target-namespace}}.svc:80; curl -X DELETE http://web/items/1'),
    { name: 'exit', steps: [[{ name: 'report', template: 'load' }]] },
  ]);
  expect(read('workflow.yaml').map(({ kind }) => kind)).toEqual(['WorkflowTemplate', 'ConfigMap']);
});

test('a workflow that only waits becomes noop', async () => {
  const templates = [{ name: 'main', steps: [[{ name: 'a', template: 'a' }]] }, shell('a', 'argocd app wait web')];
  const { spec } = await migrate({
    'target/argocd/app.yaml': remote,
    'workflow/experiment.yaml': workflow({ templates }),
  });
  expect(spec('experiment.yaml').workflow).toEqual({ template: 'noop' });
});

test.each<[Files, RegExp]>([
  [{ 'readme.yaml': { a: 1 } }, /this is not the older layout/],
  [
    { 'target/argocd/app.yaml': application('web', { repoURL, path: 1 }) },
    /^target\/argocd\/app.yaml:10:11: spec.source.path must be text/,
  ],
  [
    { 'target/argocd/app.yaml': application('web', { repoURL, path: 'a', plugin: { name: 'a' } }) },
    /cannot use a plugin/,
  ],
  [
    { 'target/argocd/app.yaml': [remote, { ...argo, kind: 'ApplicationSet', metadata: { name: 'a' } }] },
    /app.yaml:\d+:1: an ApplicationSet cannot be converted/,
  ],
  [
    {
      'target/argocd/app.yaml': application('all', { repoURL, path: 'experiments/demo/target/apps' }),
      'target/apps/web.yaml': remote,
    },
    /web.yaml:2:1: another Application deploys this Application/,
  ],
  [
    {
      'target/argocd/app.yaml': remote,
      'workflow/experiment.yaml': workflow({
        volumes: [{ configMap: { name: 'js' } }],
        templates: [shell('main', page)],
      }),
      'workflow/kustomization.yaml': { configMapGenerator: [{ name: 'js', files: ['a.js'] }] },
    },
    /uses "js", which Kustomize generates/,
  ],
])('what cannot be converted is refused with its place', async (files, message) => {
  expect(await migrate(files)).toMatchObject({ code: 2, err: expect.stringMatching(message) });
});
