import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { configMap, experimentWith, type Files, folderWith, manifest, toYaml } from '../../test/support/user-files.ts';
import { experimentSpecOf } from '../api/run-manifest.ts';
import { formatDiagnostic } from '../system/diagnostics.ts';
import { type LoadOptions, loadProject } from './project.ts';

const component = (name: string, ...sources: object[]) => manifest('Component', name, { sources });
const remote = (path: string) => ({ repoURL: 'https://git.example.com/a.git', path });
const using = (source: object, more: Files): Files => ({
  'e.yaml': [experimentWith([{ app: 'web' }]), component('web', source)],
  ...more,
});

function template(name: string, step: object): object {
  const spec = { entrypoint: 'main', templates: [{ name: 'main', ...step }] };
  return { apiVersion: 'argoproj.io/v1alpha1', kind: 'WorkflowTemplate', metadata: { name }, spec };
}

/** Loads and prepares, keeping what each snapshot held. */
async function load(files: Files | string, path = '.', options: LoadOptions = {}) {
  const root = typeof files === 'string' ? files : folderWith(files);
  const { run, diagnostics } = await loadProject(join(root, path), options);
  const snapshots: Record<string, string>[] = [];
  const staged: string[] = [];
  const sent = await run?.prepare(async (folder) => {
    const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((each) =>
      statSync(join(folder, each)).isFile(),
    );
    const mark = (each: string) => (statSync(join(folder, each)).mode & 0o100 ? '*' : '');
    snapshots.push(
      Object.fromEntries(paths.sort().map((each) => [each + mark(each), readFileSync(join(folder, each), 'utf8')])),
    );
    staged.push(folder);
    return { repoURL: 'file:///snapshots', revision: `commit-${snapshots.length}` };
  });
  expect(staged.filter(existsSync)).toEqual([]);
  const bundle = sent && experimentSpecOf(sent).bundle;
  const messages = diagnostics.map((each) => formatDiagnostic(each).replaceAll(`${root}/`, ''));
  return {
    run,
    sent,
    bundle,
    snapshots,
    messages,
    names: Object.keys(snapshots[0] ?? {}),
    sources: bundle?.components?.[0]?.spec.sources,
  };
}

describe('looking things up', () => {
  test('what is beside the manifest wins over the nearest components folder, and only what is used is sent', async () => {
    const { bundle, messages } = await load(
      {
        'components/a.yaml': component('c', remote('too far')),
        'team/components/apps/a/component.yaml': component('a', remote('far')),
        'team/components/apps/b/component.yaml': component('b', remote('far')),
        'team/components/broken.yaml': 'apiVersion: experiments.illm.io/v1alpha1\n\tkind: Component',
        'team/x/e.yaml': experimentWith([{ app: 'a' }, { app: 'b' }, { app: 'c' }]),
        'team/x/other.yaml': [
          component('a', remote('searchPath')),
          component('idle', remote('searchPath')),
          experimentWith([]),
        ],
      },
      'team/x/e.yaml',
    );
    expect(messages).toEqual([]);
    expect(bundle?.components?.map(({ name, spec }) => `${name} ${spec.sources[0]!.path}`)).toEqual([
      'a searchPath',
      'b far',
    ]);
  });

  test('a folder of manifests under components is a Component by itself', async () => {
    const { names } = await load({
      'e.yaml': experimentWith([{ app: 'web' }]),
      'components/apps/web/a.yaml': configMap('a'),
    });
    expect(names).toEqual(['source-1/a.yaml']);
  });

  test('a broken file is reported if it may hold what is wanted', async () => {
    const broken = `${toYaml(component('web', remote('a')))}\toops: 1`;
    const { messages } = await load({ 'e.yaml': experimentWith([{ app: 'web' }]), 'components/w.yaml': broken });
    expect(messages).toEqual([expect.stringMatching(/^components\/w.yaml:9:1: .* tab/)]);
  });

  test('a name that is defined twice is refused', async () => {
    const { messages } = await load(using(remote('a'), { 'f.yaml': component('web', remote('b')) }));
    expect(messages).toEqual([
      expect.stringMatching(/^f.yaml:4:9: Component "web" is already defined at e.yaml:\d+:9$/),
    ]);
  });

  test('templates bring those that they call, and the ConfigMaps that they name', async () => {
    const container = { image: 'petri.local/jq', command: ['true'], envFrom: [{ configMapRef: { name: 'settings' } }] };
    const { bundle, messages, run } = await load({
      'e.yaml': experimentWith([], { workflow: { template: 'outer', params: { script: 'scripts' } } }),
      'outer.yaml': template('outer', {
        steps: [
          [
            { name: 'a', templateRef: { name: 'inner', template: 'main' } },
            { name: 'b', templateRef: { name: 'k6-http', template: 'k6-http' } },
          ],
        ],
      }),
      'maps.yaml': [configMap('scripts'), configMap('idle'), { apiVersion: 'v1', kind: 'Service' }],
      'components/inner.yaml': [
        template('inner', { container }),
        configMap('settings'),
        template('idle', { container }),
      ],
    });
    expect(bundle?.workflowTemplates?.map(({ name }) => name)).toEqual(['outer', 'inner']);
    expect(bundle?.configMaps?.map(({ name }) => name)).toEqual(['settings', 'scripts']);
    expect(run?.images).toEqual(['petri.local/jq', 'petri.local/k6']);
    expect(messages).toEqual([
      expect.stringContaining('warning: this ConfigMap is not used'),
      expect.stringContaining('warning: this Service is not used'),
    ]);
  });

  test('a folder with two things to run asks which', async () => {
    const { messages } = await load({ 'a.yaml': experimentWith([]), 'b.yaml': experimentWith([]) });
    expect(messages).toEqual([expect.stringMatching(/^b.yaml:1:1: only one thing can run at a time/)]);
  });
});

test("--cluster changes only the clusters that are created, and -n gives way to the manifest's namespace", async () => {
  const targets = ['gke', 'hub'].map((type) => ({ name: type, cluster: { type } }));
  const plain = manifest('Experiment', 'a', { targets });
  const { sent } = await load({ 'e.yaml': plain }, '.', { cluster: 'local', namespace: 'flag' });
  expect(experimentSpecOf(sent!).targets.map(({ cluster }) => cluster.type)).toEqual(['local', 'hub']);
  expect(sent!.metadata.namespace).toBe('flag');
  const own = await load({ 'e.yaml': { ...plain, metadata: { name: 'a', namespace: 'own' } } }, '.', {
    namespace: 'flag',
  });
  expect(own.sent!.metadata.namespace).toBe('own');
});

test("a Comparison's variants share one snapshot of each Component, and name the images of all", async () => {
  const { snapshots, sources, run } = await load({
    'c.yaml': manifest('Comparison', 'c', {
      template: {
        targets: [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web' }] }],
        workflow: { template: 'noop' },
      },
      matrix: [{ param: 'server', values: ['nginx', 'caddy'] }],
      metrics: [{ name: 'p95', better: 'lower' }],
    }),
    'components/web/a.yaml': configMap('a', { image: 'petri.local/$(params.server)' }),
  });
  expect(snapshots).toHaveLength(1);
  expect(sources).toEqual([
    { repoURL: 'file:///snapshots', targetRevision: 'commit-1', path: 'source-1/substituted', substitutes: ['server'] },
  ]);
  expect(run?.images).toEqual(['petri.local/busybox', 'petri.local/caddy', 'petri.local/nginx']);
  expect(run?.hubImages).toEqual(['petri.local/busybox']);
});

describe('a snapshot', () => {
  test('of a plain folder has its manifests as UTF-8, and nothing else that lies there', async () => {
    const text = toYaml(configMap('a', { script: 'echo ${HOME} $(date) {{ x }}' }));
    const { snapshots, messages } = await load(
      using(
        { path: '.' },
        {
          'a.yaml': Buffer.from(`\ufeff${text}`, 'utf16le'),
          'values.yaml': { a: 1 },
          '.env': 'KEY=1',
          'sub/b.yaml': configMap('b'),
        },
      ),
    );
    expect(snapshots).toEqual([{ 'source-1/a.yaml': text }]);
    expect(messages).toEqual([]);
  });

  test('is the same wherever the files lie', async () => {
    const files = using({ path: 'web' }, { 'web/a.yaml': configMap('a', { b: '$(params.b)' }) });
    const [one, other] = [await load(files), await load(files)];
    expect(one.snapshots).toEqual(other.snapshots);
    expect(one.run?.manifest).toEqual(other.run?.manifest);
  });

  test('leaves out the results of earlier runs', async () => {
    const saved = { 'web/results/a/result.json': '{}', 'web/results/a/report.html': '' };
    const { names } = await load(using({ path: 'web' }, { 'web/Chart.yaml': {}, ...saved }));
    expect(names).toEqual(['source-1/Chart.yaml']);
  });

  test('follows include, exclude and recurse', async () => {
    const files = Object.fromEntries(
      ['a', 'b', 'c', 'sub/a1', 'sub/a2'].map((name) => [`web/${name}.yaml`, configMap('a')]),
    );
    const directory = { recurse: true, include: '{a,b,sub/*}.yaml', exclude: '*[!a-c1].yaml' };
    expect((await load(using({ path: 'web', directory }, files))).names).toEqual([
      'source-1/a.yaml',
      'source-1/b.yaml',
      'source-1/sub/a1.yaml',
    ]);
  });

  test('of an overlay has its bases', async () => {
    const { names, sources } = await load(
      using(
        { path: 'web/overlays/small' },
        {
          'web/overlays/small/kustomization.yaml': { resources: ['../../base'] },
          'web/overlays/large/kustomization.yaml': { resources: ['../../base'] },
          'web/base/kustomization.yaml': { resources: ['a.yaml'] },
          'web/base/a.yaml': configMap('a'),
        },
      ),
    );
    expect(names).toEqual([
      'source-1/base/a.yaml',
      'source-1/base/kustomization.yaml',
      'source-1/overlays/small/kustomization.yaml',
    ]);
    expect(sources![0]!.path).toBe('source-1/overlays/small');
  });

  test('has every folder that a parameter could choose', async () => {
    const { names, sources } = await load(
      using({ path: './web/$(params.size)' }, { 'web/s/a.yaml': configMap('a'), 'web/l/a.yaml': configMap('a') }),
    );
    expect(names).toEqual(['source-1/l/a.yaml', 'source-1/s/a.yaml']);
    expect(sources![0]!.path).toBe('source-1/$(params.size)');
  });

  test('of a chart has its local dependencies, the files behind its links, and its executable bits', async () => {
    const root = folderWith(
      using(
        { path: 'chart' },
        {
          'chart/Chart.yaml': { dependencies: [{ repository: 'file://../lib' }] },
          'chart/run.sh': '',
          'lib/Chart.yaml': {},
          'notes.txt': '',
        },
      ),
    );
    chmodSync(join(root, 'chart/run.sh'), 0o755);
    symlinkSync('../notes.txt', join(root, 'chart/link.txt'));
    symlinkSync('.', join(root, 'chart/loop'));
    const { names, sources } = await load(root);
    expect(names).toEqual([
      'source-1/chart/Chart.yaml',
      'source-1/chart/link.txt',
      'source-1/chart/run.sh*',
      'source-1/lib/Chart.yaml',
    ]);
    expect(sources![0]).toMatchObject({ path: 'source-1/chart', helm: {} });
  });

  test('lends values to a remote chart', async () => {
    const chart = {
      repoURL: 'https://charts.example.com',
      chart: 'a',
      targetRevision: '1.0.0',
      helm: { valuesFiles: ['$values/prod.yaml'] },
    };
    const files = {
      'e.yaml': [experimentWith([{ app: 'web' }]), component('web', chart, { path: '.', ref: 'values' })],
      'prod.yaml': { a: 1 },
    };
    const { names, sources } = await load(files);
    expect(names).toEqual(['source-2/prod.yaml']);
    expect(sources).toEqual([
      { ...chart, helm: { valuesFiles: ['$values/source-2/prod.yaml'] } },
      { repoURL: 'file:///snapshots', targetRevision: 'commit-1', ref: 'values' },
    ]);
  });

  test('of a plain folder with kustomize settings gets a kustomization', async () => {
    const { snapshots } = await load(
      using({ path: 'web', kustomize: { namePrefix: 'a-' } }, { 'web/a.yaml': configMap('a') }),
    );
    expect(snapshots[0]!['source-1/kustomization.yaml']).toBe('{"resources":["a.yaml"]}');
  });
});

test.each<[RegExp, object, Files]>([
  [
    /^e.yaml:\d+:13: there is no folder "wbe" beside this file. Did you mean "web"/,
    { path: 'wbe' },
    { 'web/a.yaml': configMap('a') },
  ],
  [/is a file. Name its folder/, { path: 'web/a.yaml' }, { 'web/a.yaml': configMap('a') }],
  [/has no manifests to deploy. For its subfolders/, { path: 'web' }, { 'web/sub/a.yaml': configMap('a') }],
  [/^web\/a.yaml:2:1: this line is indented with a tab/, { path: 'web' }, { 'web/a.yaml': 'a:\n\tb: 1' }],
  [
    /^web\/a.yaml:1:1: a manifest needs both apiVersion and kind/,
    { path: 'web' },
    { 'web/a.yaml': { kind: 'Service', metadata: {} } },
  ],
  [/has no Chart.yaml/, { path: 'web', helm: {} }, { 'web/a.yaml': configMap('a') }],
  [/has no file "prod.yaml"/, { path: 'web', helm: { valuesFiles: ['prod.yaml'] } }, { 'web/Chart.yaml': {} }],
  [/cannot have kustomize settings too/, { path: 'web', kustomize: {} }, { 'web/a.yaml': configMap('$(params.a)') }],
])('a local source is refused with %s', async (message, source, files) => {
  const { run, messages } = await load(using(source, files));
  expect(messages).toEqual([expect.stringMatching(message)]);
  expect(run).toBeUndefined();
});
