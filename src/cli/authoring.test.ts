import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { configMap, experimentWith, type Files, folderWith, manifest, petriIn } from '../../test/support/user-files.ts';
import { packagePath } from '../system/package.ts';

const clean = `apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: demo
spec:
  description: Café
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: web
          params: {tag: "1.10", debug: "no"}
        - app: web
          namespace: other
          params: {tag: "1.10", debug: "no"}
  workflow: {template: noop}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: web
spec:
  sources:
    - {repoURL: "https://charts.example.com", chart: web, targetRevision: "2.0"}
`;

const objects = parseAllDocuments(clean).map((document) => document.toJS());
const documentsOf = (text: string) => parseAllDocuments(text).map((document) => document.toJS());

const exported = objects.map((object) => ({
  ...object,
  metadata: {
    ...object.metadata,
    uid: '5f1c',
    resourceVersion: '7',
    generation: 1,
    creationTimestamp: '2026-02-05T10:00:00Z',
    finalizers: ['experiments.illm.io/finalizer'],
    managedFields: [{ manager: 'kubectl' }],
    annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{}', 'experiments.illm.io/end': 'interrupted' },
  },
  status: { phase: 'Complete' },
}));

describe('plan', () => {
  const sameParams = '{tag: "1.10", debug: "no"}';

  test.each<[string, Files[string]]>([
    ['a byte order mark', `\ufeff${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['UTF-16', Buffer.from(`\ufeff${clean.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le').swap16()],
    ['comments', `# Title\n${clean.replaceAll('\n', ' # note\n')}`],
    [
      'anchors',
      clean.replace(sameParams, `&same ${sameParams}`).replace(`params: ${sameParams}`, 'params: {<<: *same}'),
    ],
    ['empty documents', `---\n---\n${clean.replace('---', '---\n# nothing\n---')}---\n...\n`],
    ['unquoted values', clean.replaceAll('"', '')],
    ['fields left empty', clean.replace('  targets:', '  tags:\n  targets:')],
    ['a JSON array', JSON.stringify(objects, null, '\t')],
    ['JSON objects one after another', objects.map((object) => JSON.stringify(object, null, 2)).join('\n')],
    ['a List', { apiVersion: 'v1', kind: 'List', items: objects }],
    [
      'the output of kubectl get',
      { apiVersion: 'v1', kind: 'List', metadata: { resourceVersion: '' }, items: exported },
    ],
  ])('is the same for a file with %s', async (_, content) => {
    const root = folderWith({ 'clean/e.yaml': clean, 'mes expériences/e.yaml': content });
    const expected = await petriIn(root, ['plan', '@clean']);
    expect(expected).toMatchObject({ code: 0, out: expect.stringContaining('value: "1.10"') });
    expect(await petriIn(root, ['plan', '@mes expériences'])).toEqual(expected);
    expect(await petriIn(root, ['plan', '-'], readFileSync(join(root, 'mes expériences/e.yaml')))).toEqual(expected);
  });

  test('prints every object as YAML, the same as in JSON, and the cost', async () => {
    const root = folderWith({ 'e.yaml': clean });
    const { out } = await petriIn(root, ['plan', '@']);
    const kinds = documentsOf(out).map(({ kind }) => kind);
    expect(kinds.filter((kind) => kind === 'Application')).toHaveLength(2);
    expect(kinds).toEqual(expect.arrayContaining(['Experiment', 'Namespace', 'AppProject', 'Secret', 'Workflow']));
    expect(JSON.parse((await petriIn(root, ['plan', '@', '--json'])).out).objects).toEqual(documentsOf(out));
    expect(out).toMatch(/# Estimated cost: none.*\n$/);
    expect((await petriIn(root, ['plan', '@', '--cluster', 'gke'])).out).toMatch(/# Estimated cost: unknown.*\n$/);
  });

  test.for(['gke', 'talos', 'vcluster'])(
    'previews hello-app on %s with no hub, and warns of its image',
    async (type) => {
      const { code, out, err } = await petriIn('', ['plan', packagePath('examples/hello-app'), '--cluster', type]);
      expect(code).toBe(0);
      expect(documentsOf(out).map(({ kind }) => kind)).toContain(type === 'vcluster' ? 'Application' : 'Cluster');
      expect(err).toContain('exists only on local and kind clusters');
      expect(err.includes('placeholder')).toBe(type !== 'vcluster');
    },
  );

  test('masks credentials, wherever a parameter took them', async () => {
    const patches = [
      { target: { kind: 'Secret' }, merge: { stringData: { dsn: 'user=a pass=$(params.dbPassword)' } } },
    ];
    const source = { repoURL: 'https://git.example.com/a.git', path: 'a' };
    const sources = [
      { ...source, helm: { values: { auth: { apiKey: 'first-hidden', existingSecret: 'shown' }, removed: null } } },
      { ...source, kustomize: { patches } },
    ];
    const params = { 'admin.password': 'second-hidden', dbPassword: 'third"hidden' };
    const root = folderWith({
      'e.yaml': [experimentWith([{ app: 'web', params }]), manifest('Component', 'web', { sources })],
    });
    const { out } = await petriIn(root, ['plan', '@']);
    expect(out).toContain('existingSecret: shown');
    expect(out).not.toContain('hidden');
  });

  test('shows the shared clusters of a Comparison, and a trial of each variant', async () => {
    const template = {
      targets: [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web' }] }],
      workflow: { template: 'noop' },
    };
    const spec = { template, matrix: [{ param: 'size', values: [1, 2] }], metrics: [{ name: 'p95', better: 'lower' }] };
    const root = folderWith({
      'c.yaml': manifest('Comparison', 'c', spec),
      'components/web/a.yaml': configMap('a', { size: '$(params.size)' }),
    });
    const { out } = await petriIn(root, ['plan', '@']);
    expect(out).toContain('# What the trials share');
    const applications = documentsOf(out).filter(({ kind }) => kind === 'Application');
    expect(applications.map((each) => each.spec.sources[0].helm.valuesObject.params.size)).toEqual(['1', '2']);
  });

  test('prints nothing for a manifest with an unknown name', async () => {
    const outcome = await petriIn(folderWith({ 'e.yaml': clean.replace('app: web', 'app: wbe') }), ['plan', '@']);
    expect(outcome).toEqual({
      code: 2,
      out: '',
      err: 'e.yaml:11:16: there is no Component "wbe". Did you mean "web"?\n',
    });
  });
});

describe('validate', () => {
  const mistaken = `apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata: {name: demo, labels: {team: a b}}
spec:
  ttlDays: "3"
  selfHeal: false
  targets:
    - name: app
      clustr: {type: locl}
      depends: [loadgen]
      components: [{app: wbe}]
    - name: loadgen
      cluster: {type: hub}
      depends: [app, ap]
  workflow: {template: nop}
`;

  test('reports every problem at once, each once, with its place and a suggestion', async () => {
    const root = folderWith({
      'e.yaml': mistaken,
      'web.yaml': manifest('Component', 'web', { sources: [{ path: 'gone' }] }),
    });
    const { code, out, err } = await petriIn(root, ['validate', '@']);
    expect([code, out]).toEqual([2, '']);
    expect(err.split('\n')).toEqual([
      expect.stringMatching(/^e.yaml:3:39: the label "team" must be/),
      'e.yaml:5:12: spec.ttlDays must be a number, not "3". Write it without quotes.',
      'e.yaml:6:3: spec has no field "selfHeal". It belongs in spec.targets[0]: check its indentation.',
      'e.yaml:9:7: spec.targets[0] has no field "clustr". Did you mean "cluster"?',
      expect.stringMatching(/^e.yaml:9:22: .* not "locl". Did you mean "local"\?$/),
      'e.yaml:11:26: there is no Component "wbe". Did you mean "web"?',
      'e.yaml:14:17: targets depend on each other: app -> loadgen -> app',
      'e.yaml:14:22: target "loadgen" depends on "ap", which is not a target. Did you mean "app"?',
      expect.stringMatching(/^e.yaml:15:24: .* Did you mean "noop"\?$/),
      'web.yaml:7:13: there is no folder "gone" beside this file.',
      '10 errors',
      '',
    ]);
  });

  test('with --schema-only follows no reference', async () => {
    const root = folderWith({ 'e.yaml': experimentWith([{ app: 'elsewhere' }], { series: 'a' }) });
    expect(await petriIn(root, ['validate', '--schema-only', '@e.yaml'])).toEqual({
      code: 0,
      out: 'Valid: 1 Experiment, 1 warning\n',
      err: 'e.yaml:12:3: warning: Petri does not act on spec.series\n',
    });
  });

  test('with --json prints one document, for valid and invalid paths alike', async () => {
    const root = folderWith({ 'a/e.yaml': clean, 'b/e.yaml': clean.replace('Café', '[') });
    const { code, out } = await petriIn(root, ['validate', '--json', '@a', '@b', '@absent']);
    expect(code).toBe(2);
    expect(JSON.parse(out)).toMatchObject({
      valid: false,
      objects: [{ kind: 'Experiment', name: 'demo', file: 'a/e.yaml' }, { kind: 'Component' }],
      problems: [
        { severity: 'error', file: 'absent', message: 'there is no such file or folder' },
        { severity: 'error', file: 'b/e.yaml', line: expect.any(Number), column: expect.any(Number) },
      ],
    });
  });

  test("places a variant's problem where the Comparison says it", async () => {
    const text = `apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata: {name: c}
spec:
  template: {targets: [{name: app, cluster: {type: local}}], workflow: {template: noop}}
  matrix: [{apps: [web, wbe]}]
  metrics: [{name: p95, better: lower}]`;
    const { err } = await petriIn(folderWith({ 'c.yaml': text, 'components/web/a.yaml': configMap('a') }), [
      'validate',
      '@',
    ]);
    expect(err).toBe('c.yaml:6:25: there is no Component "wbe". Did you mean "web"?\n1 error\n');
  });

  test("leaves a Component's own ConfigMap to that Component", async () => {
    const files = {
      'c.yaml': manifest('Component', 'web', { sources: [{ path: '.' }] }),
      'a.yaml': configMap('$(params.name)'),
    };
    expect(await petriIn(folderWith(files), ['validate', '@'])).toMatchObject({ code: 0, err: '' });
  });

  test('looks into the subfolders of a folder that has no manifest itself', async () => {
    const root = folderWith({
      'a/e.yaml': clean,
      'team/b/e.yaml': clean,
      'team/b/web/a.yaml': configMap('a'),
      'docs/a.md': '',
    });
    expect(await petriIn(root, ['validate', '@'])).toEqual({
      code: 0,
      out: 'Valid: 2 Experiments, 2 Components\n',
      err: '',
    });
  });

  test.each<[string, Files[string], RegExp]>([
    ['an empty file', '', /^e.yaml: there is no manifest/],
    ['plain text', 'hello', /^e.yaml:1:1: this is not a manifest/],
    [
      "another project's Component",
      { apiVersion: 'kustomize.config.k8s.io/v1alpha1', kind: 'Component' },
      /there is no manifest/,
    ],
    [
      'a misspelt kind',
      clean.replace('kind: Experiment', 'kind: Experimnt'),
      /^e.yaml:2:7: .* Did you mean "Experiment"/,
    ],
    [
      'a wrong version',
      clean.replace('v1alpha1', 'v1'),
      /^e.yaml:1:13: apiVersion must be experiments.illm.io\/v1alpha1/,
    ],
    ['a file over the limit', `${clean}#${'x'.repeat(1024 * 1024)}`, /^e.yaml: it is larger than the limit of 1 MiB/],
  ])('refuses %s', async (_, content, message) => {
    const { code, err } = await petriIn(folderWith({ 'e.yaml': content }), ['validate', '@e.yaml']);
    expect([code, err]).toEqual([2, expect.stringMatching(message)]);
  });

  test('finds the one mistake in a folder of 1,000 manifests', async () => {
    const files = Array.from({ length: 1000 }, (_, n) => [
      `${n}.yaml`,
      clean.replaceAll(/(?<=(app|name): )web/g, `web-${n}`),
    ]);
    files[777]![1] = files[777]![1]!.replace('noop', 'nope');
    const { err } = await petriIn(folderWith(Object.fromEntries(files)), ['validate', '@']);
    expect(err).toMatch(/^777.yaml:16:24: .*\n1 error\n$/);
  });
});

describe('init', () => {
  const examples = readdirSync(packagePath('examples'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'components')
    .map(({ name }) => name);

  test.each(examples)('copies %s with all that it uses, and the copy has the same plan', async (name) => {
    const root = folderWith({});
    expect(await petriIn(root, ['init', '@new folder', '--from', name])).toMatchObject({
      code: 0,
      out: expect.stringContaining("petri run 'new folder'"),
    });
    const copy = await petriIn(root, ['plan', '@new folder']);
    expect(copy.code).toBe(0);
    expect(copy.out).toBe((await petriIn(root, ['plan', packagePath('examples', name)])).out);
  });

  test('writes nothing if one file is in the way', async () => {
    const root = folderWith({});
    writeFileSync(join(root, 'experiment.yaml'), 'mine');
    expect(await petriIn(root, ['init', '@'])).toMatchObject({
      code: 2,
      err: expect.stringContaining('experiment.yaml would be overwritten'),
    });
    expect(readdirSync(root)).toEqual(['experiment.yaml']);
  });

  test('suggests a near example', async () => {
    const root = folderWith({});
    expect(await petriIn(root, ['init', '@a', '--from', 'helo-app'])).toMatchObject({
      code: 2,
      err: expect.stringContaining('Did you mean "hello-app"?'),
    });
    expect(existsSync(join(root, 'a'))).toBe(false);
  });
});

test('the schema for editors knows every kind, refuses unknown fields and takes unquoted params', async () => {
  const { definitions } = JSON.parse((await petriIn(folderWith({}), ['schema'])).out);
  expect(Object.keys(definitions)).toEqual(['Experiment', 'Component', 'Comparison', 'Schedule']);
  const { spec } = definitions.Experiment.properties;
  expect(spec.additionalProperties).toBe(false);
  expect(spec.properties.workflow.properties.params.additionalProperties.type).toEqual(['string', 'number', 'boolean']);
});
