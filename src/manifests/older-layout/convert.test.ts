import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { configMap, type Files, folderWith, petriIn } from '../../../test/support/user-files.ts';
import { packagePath } from '../../api/package.ts';

const repoURL = 'https://git.example.com/lab.git';
const argo = { apiVersion: 'argoproj.io/v1alpha1' };

function application(name: string, source: object, more: object = {}): object {
  const spec = { source, destination: { name: 'target' }, syncPolicy: { automated: { selfHeal: true } }, ...more };
  return { ...argo, kind: 'Application', metadata: { name, labels: { experiment: 'Démo_1' } }, spec };
}

const remote = application('web', { repoURL, path: 'apps/web' });
const shell = (name: string, line: string) => ({
  name,
  container: { image: 'busybox', command: ['sh', '-c'], args: [line] },
});
const workflow = (spec: object) => ({
  ...argo,
  kind: 'Workflow',
  metadata: { generateName: 'a-' },
  spec: { entrypoint: 'main', ...spec },
});

/** `files` are within `repo/experiments/demo`. */
async function migrate(files: Files) {
  const root = folderWith(
    Object.fromEntries(Object.entries(files).map(([path, content]) => [join('repo/experiments/demo', path), content])),
  );
  const { code, err } = await petriIn(root, ['migrate', '@repo/experiments/demo', '--out', '@out']);
  const read = (path: string) =>
    parseAllDocuments(readFileSync(join(root, 'out', path), 'utf8')).map((each) => each.toJS());
  return {
    code,
    root,
    err: err.replaceAll('repo/experiments/demo/', ''),
    read,
    spec: (path: string) => read(path)[0].spec,
  };
}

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

const page = 'wget -qO- http://web | grep Welcome';
const wait = 'argocd app wait web';
const step = (name: string, more: object = {}) => ({ name, template: name, ...more });
const library = (name: string, spec: object) => ({ ...argo, kind: 'WorkflowTemplate', metadata: { name }, spec });
const calls = (name: string) => ({ name: 'main', steps: [[{ name: 'a', templateRef: { name, template: 'main' } }]] });
const migrateWorkflow = (spec: object, files: Files = {}) =>
  migrate({ 'target/argocd/app.yaml': remote, 'workflow/experiment.yaml': workflow(spec), ...files });
const keysOf = (objects: { kind: string; metadata: { name: string } }[]) =>
  objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);

describe('no test is dropped', () => {
  test('a step that waits and then tests loses only its wait, at any depth', async () => {
    const outer = [
      { name: 'main', steps: [[step('inner')]] },
      { name: 'inner', steps: [[step('smoke')]] },
    ];
    const { code, spec } = await migrateWorkflow({ templates: [...outer, shell('smoke', `${wait} && ${page}`)] });
    expect(code).toBe(0);
    expect(spec('workflow.yaml').templates).toEqual([...outer, shell('smoke', page)]);
  });

  test('an exit handler that tests outlives a workflow that only waits, and loses only its cleanup', async () => {
    const templates = [shell('main', wait), shell('exit', `${page}\nkubectl delete application web`)];
    const { code, spec } = await migrateWorkflow({ onExit: 'exit', templates });
    expect(code).toBe(0);
    expect(spec('workflow.yaml')).toMatchObject({ onExit: 'exit', templates: [{}, shell('exit', `${page}\n`)] });
  });

  test.each([
    ['a deleted pod before a check', { onExit: 'exit' }, { name: 'exit', steps: [[step('kill')], [step('page')]] }],
    [
      'a template chosen at run time',
      { onExit: 'exit' },
      { name: 'exit', steps: [[{ name: 'a', template: '{{item}}', withItems: ['kill', 'page'] }]] },
    ],
  ])('%s is kept', async (_, more, exit) => {
    const templates = [shell('main', page), exit, shell('kill', 'kubectl delete pod -l app=web'), shell('page', page)];
    const { spec } = await migrateWorkflow({ ...more, templates });
    expect(spec('workflow.yaml').templates).toEqual(templates);
  });

  test.each([
    ['after a test', [[step('page')], [step('poll')]]],
    ['whose result is read', [[step('poll')], [step('page', { when: '{{steps.poll.outputs.result}} == ok' })]]],
  ])('a wait %s is refused by name, by every command', async (_, steps) => {
    const templates = [{ name: 'main', steps }, shell('page', page), shell('poll', `${wait}; echo ok`)];
    const { code, err, spec, root } = await migrateWorkflow({ templates });
    const refusal = {
      code: 2,
      err: expect.stringMatching(/experiment.yaml:\d+:\d+: the step "poll" uses an Application/),
    };
    expect({ code, err }).toEqual(refusal);
    expect(spec('workflow.yaml').templates).toEqual(templates);
    expect(await petriIn(root, ['plan', '@repo/experiments/demo'])).toMatchObject(refusal);
  });

  test('a second Workflow is refused, unless it only cleans up', async () => {
    const second = (line: string) =>
      migrateWorkflow(
        { templates: [shell('main', page)] },
        { 'workflow/b.yaml': workflow({ templates: [shell('main', line)] }) },
      );
    expect(await second(page)).toMatchObject({
      code: 2,
      err: expect.stringMatching(/b.yaml:2:1: a run has one workflow/),
    });
    expect(await second('kubectl delete application web')).toMatchObject({ code: 0 });
  });
});

describe('all that a folder uses is kept', () => {
  test('templates at any remove and in any folder, with their ConfigMaps, labels and numbers as written', async () => {
    const labels = { 'workflows.argoproj.io/configmap-type': 'Parameter' };
    const inputs = { parameters: [{ name: 'a', valueFrom: { configMapKeyRef: { name: 'settings', key: 'a' } } }] };
    const { code, err, read } = await migrateWorkflow(
      { templates: [calls('demo-1')] },
      {
        'workflow/one.yaml': [library('demo-1', { templates: [calls('two')] }), library('unused', { templates: [] })],
        'workflow/lib/two.yaml': library('two', { templates: [calls('three')] }),
        'shared/three.yaml': stringify(
          library('three', { templates: [{ ...shell('main', 'VERSION'), inputs }] }),
        ).replace('VERSION', '1.10'),
        'workflow/lib/settings.yaml': {
          ...configMap('settings', { a: 'b' }),
          metadata: { name: 'settings', namespace: 'argo', labels },
        },
      },
    );
    expect(err.match(/dropped .*?:/g)).toEqual(['dropped this WorkflowTemplate:']);
    expect(code).toBe(0);
    const written = read('workflow.yaml');
    expect(written.map(({ metadata }) => metadata.name)).toEqual(['demo-1-main', 'demo-1', 'two', 'three', 'settings']);
    expect(written[3].spec.templates[0].container.args).toEqual(['1.10']);
    expect(written[4].metadata).toEqual({ name: 'settings', labels });
  });

  test("the template of a workflowTemplateRef, with the Workflow's arguments over its own", async () => {
    const values = (...parameters: object[]) => ({ arguments: { parameters } });
    const base = { templates: [shell('main', page)], ...values({ name: 'a', value: '1' }, { name: 'b', value: '1' }) };
    const { code, spec } = await migrateWorkflow(
      { workflowTemplateRef: { name: 'base' }, ...values({ name: 'b', value: '2' }) },
      { 'workflow/base.yaml': library('base', base) },
    );
    expect(code).toBe(0);
    expect(spec('workflow.yaml')).toEqual({
      ...base,
      entrypoint: 'main',
      ...values({ name: 'a', value: '1' }, { name: 'b', value: '2' }),
    });
  });

  test('a Secret that the workflow mounts is deployed to the hub', async () => {
    const volumes = [{ name: 'v', secret: { secretName: 'login' } }];
    const { code, spec, read } = await migrateWorkflow(
      { volumes, templates: [shell('main', page)] },
      {
        'workflow/login.yaml': {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'login' },
          stringData: { a: 'b' },
        },
      },
    );
    expect(code).toBe(0);
    expect(spec('experiment.yaml').targets[1]).toEqual({
      name: 'workflow',
      cluster: { type: 'hub' },
      components: [{ app: 'workflow-manifests' }],
    });
    expect(keysOf(read('components/workflow-manifests/source/objects.yaml'))).toEqual(['Secret login']);
  });

  test("a source's cluster.yaml, and the Kustomize components that an Application adds", async () => {
    const sources = [
      { repoURL, path: 'experiments/demo/target/db' },
      { repoURL, path: 'experiments/demo/target/web', kustomize: { components: ['../extra'] } },
    ];
    const { code, read } = await migrate({
      'target/argocd/app.yaml': application('web', {}, { sources }),
      'target/db/cluster.yaml': configMap('db'),
      'target/web/kustomization.yaml': { resources: [] },
      'target/extra/kustomization.yaml': { kind: 'Component', resources: ['a.yaml'] },
      'target/extra/a.yaml': configMap('extra'),
    });
    expect(code).toBe(0);
    expect(keysOf(read('components/web/source-1/cluster.yaml'))).toEqual(['ConfigMap db']);
    expect(keysOf(read('components/web/source-2/extra/a.yaml'))).toEqual(['ConfigMap extra']);
  });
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
