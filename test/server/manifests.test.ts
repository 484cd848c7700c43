// The reader against the programs that it has to agree with: the API server, kubectl, Helm and Kustomize.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { crdOf } from '../../src/api/crd.ts';
import { kinds } from '../../src/api/kinds.ts';
import { experimentSpecOf } from '../../src/api/run-manifest.ts';
import { kustomizeFor } from '../../src/client/render-programs.ts';
import { deliveriesOf } from '../../src/delivery/deliveries.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools, type Toolbox } from '../../src/local-hub/tools/toolbox.ts';
import { writeFiles } from '../../src/manifests/local/snapshot-files.ts';
import { loadProject } from '../../src/manifests/project.ts';
import { readYaml } from '../../src/manifests/yaml/yaml.ts';
import { packagePath } from '../../src/system/package.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { configMap, experimentWith, type Files, folderWith, manifest, petriIn } from '../support/user-files.ts';

const upstream = packagePath('../shared/upstream-manifests');
let server: ApiServer;
let tools: Toolbox;

async function run(program: string, ...args: string[]) {
  return (await promisify(execFile)(tools.path(program), args, { env: { ...process.env, ...tools.env } })).stdout;
}

const kubectl = (...args: string[]) =>
  run('kubectl', '--kubeconfig', server.kubeconfigPath, `--cache-dir=${server.kubeconfigPath}.cache`, ...args);

beforeAll(async () => {
  tools = await ensureServerTools(labSettings(process.env), () => undefined);
  server = await startApiServer({ crds: kinds.map(crdOf) });
});

afterAll(() => server.stop());

describe('upstream manifests', () => {
  const absent = '../shared/upstream-manifests is not here';
  const filesOf = (revision: string) =>
    readdirSync(join(upstream, revision), { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.yaml'))
      .map((file) => join(upstream, revision, file));

  test('of the first revision apply, and only the fields that Petri never acted on are unknown', async ({ skip }) => {
    skip(!existsSync(upstream), absent);
    await kubectl('create', 'namespace', 'experiments');
    const files = ['--recursive', '-f', join(upstream, '2026-02-05')];
    const refusal = await kubectl('apply', '--validate=strict', '--dry-run=server', ...files).catch(String);
    expect(new Set(refusal.match(/(?<=unknown field "\S+\.)\w+(?=")/g))).toEqual(
      new Set(['serviceMonitor', 'tenant', 'transport']),
    );
    const applied = await kubectl('apply', '--validate=warn', ...files);
    expect(applied.match(/ created$/gm)).toHaveLength(filesOf('2026-02-05').length);
  });

  test('of both revisions load, with a warning for each field that Petri does not act on', async ({ skip }) => {
    skip(!existsSync(upstream), absent);
    const files = [...filesOf('2026-02-05'), ...filesOf('2026-02-23')];
    const { code, out } = await petriIn(folderWith({}), ['validate', '--schema-only', '--json', ...files]);
    const { objects, problems } = JSON.parse(out) as { objects: object[]; problems: { message: string }[] };
    expect([code, objects.length]).toEqual([0, files.length]);
    expect(
      [...new Set(problems.map(({ message }) => message.replace('Petri does not act on spec.', '')))].sort(),
    ).toEqual([
      'analyzerConfig',
      'hypothesis.focus',
      'hypothesis.questions',
      'observability.metricsPath',
      'observability.metricsPort',
      'observability.serviceMonitor',
      'publish',
      'targets[0].observability.tenant',
      'targets[0].observability.transport',
    ]);
  });
});

const target = { name: 'app', cluster: { type: 'local' } };
const git = { repoURL: 'https://git.example.com/a.git', path: 'a' };
const experiment = (more: object = {}) => manifest('Experiment', 'a', { targets: [target], ...more });
const withTarget = (more: object) => experiment({ targets: [{ ...target, ...more }] });
const withMetadata = (metadata: object) => ({ ...experiment(), metadata });
const component = (more: object = {}) => manifest('Component', 'a', { sources: [git], ...more });
const template = { targets: [target], workflow: { template: 'noop' } };
const design = { template, variants: [{ name: 'a' }, { name: 'b' }], metrics: [{ name: 'p95', better: 'lower' }] };
const comparison = (more: object = {}) => manifest('Comparison', 'a', { ...design, ...more });

const valid: Record<string, object> = {
  smallest: experiment(),
  'generated-name': withMetadata({ generateName: 'a-' }),
  'longest-name': withMetadata({ name: 'a'.repeat(253) }),
  labels: withMetadata({ name: 'a', labels: { 'example.com/Team': 'A_b.c', empty: '' } }),
  'ttl-bounds': experiment({ ttlDays: 365, keepOnFailure: '1d2h3m4s' }),
  'ttl-zero': experiment({ ttlDays: 0 }),
  'empty-field': experiment({ workflow: null }),
  depends: experiment({ targets: [target, { name: 'b', cluster: { type: 'hub' }, depends: ['app'] }] }),
  existing: withTarget({ cluster: { type: 'existing', kubeconfigSecret: { name: 'a' } } }),
  params: withTarget({ components: [{ app: 'a', params: { 'a.b[0]': '1.10' } }] }),
  component: component({ parameters: [{ name: 'a', type: 'number', default: '0.5' }] }),
  'inline-values': component({ sources: [{ ...git, helm: { values: { any: [{ thing: 1 }] } } }] }),
  comparison: comparison(),
  schedule: manifest('Schedule', 'a', { cron: '@daily', template }),
};

const invalid: Record<string, object> = {
  'no-name': withMetadata({}),
  'upper-case-name': withMetadata({ name: 'A' }),
  'long-name': withMetadata({ name: 'a'.repeat(254) }),
  'label-value': withMetadata({ name: 'a', labels: { a: 'b c' } }),
  'label-key': withMetadata({ name: 'a', labels: { 'a/b/c': 'd' } }),
  'label-number': withMetadata({ name: 'a', labels: { a: 1 } }),
  'no-spec': { ...experiment(), spec: undefined },
  misspelt: experiment({ ttlDay: 1 }),
  'misspelt-deep': withTarget({ cluster: { type: 'gke', nodecount: 1 } }),
  'no-targets': experiment({ targets: [] }),
  'many-targets': experiment({ targets: Array.from({ length: 17 }, (_, n) => ({ ...target, name: `t${n}` })) }),
  'same-target': experiment({ targets: [target, target] }),
  'reserved-target': withTarget({ name: 'experiment' }),
  'long-target': withTarget({ name: 'a'.repeat(41) }),
  'unknown-dependency': withTarget({ depends: ['b'] }),
  'own-dependency': withTarget({ depends: ['app'] }),
  'cluster-type': withTarget({ cluster: { type: 'azure' } }),
  'no-secret': withTarget({ cluster: { type: 'existing' } }),
  'spot-and-preemptible': withTarget({ cluster: { type: 'gke', spot: true, preemptible: true } }),
  'two-names': withTarget({ components: [{ app: 'a', config: 'b' }] }),
  'list-param': withTarget({ components: [{ app: 'a', params: { a: ['b'] } }] }),
  'ttl-too-long': experiment({ ttlDays: 366 }),
  'ttl-fraction': experiment({ ttlDays: 0.5 }),
  'ttl-quoted': experiment({ ttlDays: '1' }),
  'two-ttls': experiment({ ttlDays: 1, ttl: '1h' }),
  duration: experiment({ ttl: '1 hour' }),
  'criteria-alone': experiment({ hypothesis: { successCriteria: [{ metric: 'a', operator: 'lt', value: 1 }] } }),
  'no-sources': component({ sources: [] }),
  'same-parameter': component({ parameters: [{ name: 'a' }, { name: 'a' }] }),
  'argo-spelling': component({ sources: [{ ...git, helm: { valueFiles: ['a'] } }] }),
  'one-variant': comparison({ variants: [{ name: 'a' }] }),
  'parallel-on-shared': comparison({ parallelism: 2 }),
  'no-cron': manifest('Schedule', 'a', { template }),
};

test('the command line and the API server take and refuse the same files', async () => {
  const cases = { ...valid, ...invalid };
  const root = folderWith(Object.fromEntries(Object.entries(cases).map(([name, object]) => [`${name}.yaml`, object])));
  const takenBy = { petri: [] as string[], server: [] as string[] };
  for (const name of Object.keys(cases)) {
    const file = join(root, `${name}.yaml`);
    if ((await petriIn(root, ['validate', '--schema-only', file])).code === 0) takenBy.petri.push(name);
    await kubectl('create', '--dry-run=server', '--validate=strict', '-f', file).then(
      () => takenBy.server.push(name),
      (error: Error) => expect(error.message).toMatch(/invalid|BadRequest|unable to decode|cannot unmarshal/i),
    );
  }
  expect(takenBy).toEqual({ petri: Object.keys(valid), server: Object.keys(valid) });
});

test('unquoted values mean what they mean to kubectl', async () => {
  const words =
    `y n Yes NO on Off oN true tRue ~ null Null nULL 0 -0 +1 007 08 0644 0o17 0x1F -0x1f 0b11 1_000 1__0 _1 1. .5 -.5 1.10
    1e3 1E+3 1e . 1.2.3 12:30 190:20:30 2026-01-02 2026-01-02T03:04:05Z 100m 1Gi 0x 0xG + 1,000 4651090`.split(/\s+/);
  const text = `apiVersion: example.com/v1\nkind: Words\nmetadata: {name: a}\nwords:\n${words.map((word) => `  - ${word}\n`).join('')}`;
  const file = join(folderWith({ 'a.yaml': text }), 'a.yaml');
  const theirs = JSON.parse(await kubectl('annotate', '--local', '-f', file, 'a=b', '-o', 'json')).words;
  expect(readYaml(file, text).documents[0]!.value).toMatchObject({ words: theirs });
});

test('validate and plan find Components on the hub that is named', async () => {
  const root = folderWith({
    'hub/c.yaml': manifest('Component', 'on-the-hub', { sources: [git] }),
    'e.yaml': experimentWith([{ app: 'on-the-hub' }]),
    'typo.yaml': experimentWith([{ app: 'on-the-hbu' }]),
  });
  await kubectl('apply', '-f', join(root, 'hub'));
  const hub = ['--kubeconfig', server.kubeconfigPath];
  expect((await petriIn(root, ['validate', '@e.yaml'])).code).toBe(2);
  expect(await petriIn(root, ['validate', '@e.yaml', ...hub])).toMatchObject({ code: 0, err: '' });
  expect((await petriIn(root, ['validate', '@typo.yaml', ...hub])).err).toContain('Did you mean "on-the-hub"?');
  expect((await petriIn(root, ['plan', '@e.yaml', ...hub])).out).toContain(`repoURL: ${git.repoURL}`);
});

test('an overlay that Kustomize cannot build is refused with its words', async () => {
  const files = {
    'e.yaml': experimentWith([{ app: 'web' }]),
    'components/web/kustomization.yaml': { resources: ['gone.yaml'] },
  };
  const { code, err } = await petriIn(folderWith(files), ['validate', '@']);
  expect([code, err]).toEqual([2, expect.stringMatching(/^components\/web: Kustomize cannot build this: .*gone.yaml/)]);
});

describe('placeholders in a folder', () => {
  /** The objects that Helm renders from the snapshot of `web`, with the values that Argo CD would give it. */
  async function rendered(files: Files, params: Record<string, string>, parameters: object[] = []) {
    const web = manifest('Component', 'web', { sources: [{ path: 'web' }], parameters });
    const root = folderWith({ ...files, 'e.yaml': [experimentWith([{ app: 'web', params }]), web] });
    const kustomize = kustomizeFor({ env: process.env, notify: console.error }, { install: false });
    const { run: loaded, diagnostics } = await loadProject(root, { kustomize });
    expect(diagnostics).toEqual([]);
    const { targets, bundle } = experimentSpecOf(loaded!.manifest);
    const { path, helm } = deliveriesOf(targets[0]!, bundle!.components!)[0]!.sources[0]!;
    const snapshot = folderWith({ 'values.json': JSON.stringify(helm!.valuesObject) });
    await writeFiles(snapshot, loaded!.gathered.components[0]!.files);
    const output = await run('helm', 'template', join(snapshot, path!), '--values', join(snapshot, 'values.json'));
    return readYaml('helm', output).documents.map(({ value }) => value);
  }

  test('take any text exactly, in every style of YAML, and leave all other text alone', async () => {
    const tricky = [
      '4651090',
      '1.10',
      'a,b',
      'true',
      '$HOME',
      '',
      ' ',
      'a\n---\nb: 1\n',
      '{{ .Values }}',
      '<no value>',
      '"\'\\',
      '$(params.p0)',
      '# c',
    ];
    const texts = [...tricky, ...fc.sample(fc.string({ unit: 'grapheme' }), { seed: 5, numRuns: 100 })];
    const documents = texts.map(
      (_, n) => `apiVersion: v1
kind: ConfigMap
metadata: {name: c${n}, annotations: {a: $(params.p${n})}} # $(params.commented) {{ x }}
data:
  plain: $(params.p${n})
  single: &anchor 'it''s $(params.p${n})'
  alias: *anchor
  block: |
    a = $(params.p${n})
      \${HOME} $(date) $$(params.kept) {{ x }}

  folded: >-
    a
    $(params.p${n})
  untouched: "{{{ x }}} \${HOME} <no value>"
`,
    );
    const objects = await rendered(
      { 'web/a.yaml': documents.join('---\n') },
      Object.fromEntries(texts.map((text, n) => [`p${n}`, text])),
    );
    expect(objects).toEqual(
      texts.map((text, n) => ({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: `c${n}`, annotations: { a: text } },
        data: {
          plain: text,
          single: `it's ${text}`,
          alias: `it's ${text}`,
          block: `a = ${text}\n  \${HOME} $(date) $(params.kept) {{ x }}\n`,
          folded: `a ${text}`,
          untouched: '{{{ x }}} ${HOME} <no value>',
        },
      })),
    );
  });

  test('become numbers and booleans only where the field, the quoting and the declared type allow it', async () => {
    const text = `apiVersion: example.com/v1
kind: Any
metadata: {name: $(params.n)}
spec: {count: $(params.n), quoted: "$(params.n)", flag: $(params.flag), version: $(params.version), rate: $(params.rate), word: $(params.word),
  $(params.n): key, env: [{name: A, value: $(params.n)}], args: [$(params.n)]}`;
    const params = { n: '3', flag: 'false', version: '1.10', rate: '0.5', word: '7' };
    const [object] = await rendered({ 'web/a.yaml': text }, params, [
      { name: 'rate', type: 'number' },
      { name: 'word', type: 'string' },
    ]);
    expect(object).toMatchObject({
      metadata: { name: '3' },
      spec: {
        count: 3,
        quoted: '3',
        flag: false,
        version: '1.10',
        rate: 0.5,
        word: '7',
        3: 'key',
        env: [{ value: '3' }],
        args: ['3'],
      },
    });
  });

  test("are followed through an overlay's bases, generators and patches", async () => {
    const patch = '- {op: replace, path: /data/replaced, value: fixed}';
    const objects = await rendered(
      {
        'base/kustomization.yaml': {
          resources: ['a.yaml'],
          configMapGenerator: [{ name: 'conf', files: ['app.conf'] }],
        },
        'base/a.yaml': configMap('a', { kept: '$(params.a)', replaced: '$(params.gone)' }),
        'base/app.conf': 'workers $(params.a);\n',
        'web/kustomization.yaml': {
          resources: ['../base'],
          namePrefix: 'x-',
          patches: [{ target: { name: 'a' }, patch }],
        },
      },
      { a: '1.10' },
    );
    expect(objects).toMatchObject([
      { metadata: { name: 'x-a' }, data: { kept: '1.10', replaced: 'fixed' } },
      { data: { 'app.conf': 'workers 1.10;\n' } },
    ]);
  });
});
