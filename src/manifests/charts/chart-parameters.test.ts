import { join } from 'node:path';
import { create } from 'tar';
import { describe, expect, test } from 'vitest';
import { chartAt, loadWeb, runOfWeb } from '../../../test/support/local-sources.ts';
import { type Files, folderWith, manifest, toYaml } from '../../../test/support/user-files.ts';

const messagesOf = async (files: Files) => (await loadWeb(folderWith(files))).messages;
const template = (text: string): Files => ({ 'templates/a.yaml': text });

/** Those of `names` that are refused, when all are given at once. */
async function refused(names: string[], files: Files, spec: object = {}) {
  const messages = await messagesOf({
    ...runOfWeb(Object.fromEntries(names.map((name) => [name, 'x'])), spec),
    ...files,
  });
  return messages.map((message) => /reads the value "(.*)", so/.exec(message)?.[1] ?? message);
}

test('a misspelt parameter is refused at its place, with the name that the chart reads', async () => {
  const files = { ...runOfWeb({ wokers: 8 }), ...chartAt('web', template('{{ .Values.workers }}')) };
  expect(await messagesOf(files)).toEqual([
    expect.stringMatching(/^e.yaml:\d+:\d+: no chart of Component "web" reads the value "wokers".*mean "workers"/),
  ]);
});

test.each<[string, string, Files?]>([
  ['a field', '{{ .Values.a.b }}'],
  ['toYaml of its parent', '{{ toYaml .Values.a | nindent 2 }}'],
  ['a range over its parent', '{{ range $key, $_ := .Values.a }}{{ $key }}{{ end }}'],
  ['with', '{{ with .Values.a }}{{ .b }}{{ end }}'],
  ['else with', '{{ with .Values.c }}{{ else with .Values.a }}{{ .b }}{{ end }}'],
  ['the root within a range', '{{ range until 2 }}{{ $.Values.a.b }}{{ end }}'],
  ['a variable', '{{ $v := .Values }}{{ $v.a.b }}'],
  ['a variable that is assigned again', '{{ $v := dict }}{{ if true }}{{ $v = .Values.a }}{{ end }}{{ $v.b }}'],
  ['index', '{{ index .Values "a" "b" }}'],
  ['a computed key', '{{ get .Values.a (lower "B") }}'],
  ['dig', '{{ dig "b" "none" .Values.a }}'],
  ['hasKey', '{{ if hasKey .Values.a "b" }}set{{ end }}'],
  ['parentheses', '{{ ((.Values).a | default dict).b }}'],
  ['a test of an empty map', '{{ if .Values.a }}set{{ end }}', { 'values.yaml': { a: {} } }],
  ['a merge', '{{ $m := dict }}{{ $_ := merge $m .Values.a }}{{ $m.b }}'],
  ['a named template', '{{ template "n" .Values.a }}', { 'templates/_n.tpl': '{{ define "n" }}{{ .b }}{{ end }}' }],
  [
    'a context in a dict',
    '{{ include "n" (dict "context" $) }}',
    { 'templates/_n.tpl': '{{ define "n" }}{{ .context.Values.a.b }}{{ end }}' },
  ],
  [
    'a context in a list',
    '{{ include "n" (list 1 .) }}',
    { 'templates/_n.tpl': '{{ define "n" }}{{ (index . 1).Values.a.b }}{{ end }}' },
  ],
  ['tpl of a value', '{{ tpl .Values.c . }}', { 'values.yaml': { c: '{{ .Values.a.b }}' } }],
  ['tpl of a key', '{{ tpl (toYaml .Values.c) . }}', { 'values.yaml': { c: { '{{ .Values.a.b }}': 1 } } }],
  ['tpl of a file', '{{ tpl (.Files.Get "app.conf") . }}', { 'app.conf': '{{ .Values.a.b }}' }],
  ['tpl of a CRD', '{{ tpl (.Files.Get "crds/a.yaml") . }}', { 'crds/a.yaml': '{{ .Values.a.b }}' }],
])('a value that is read through %s is taken, and another is refused', async (_, text, more) => {
  expect(await refused(['a.b', 'z'], chartAt('web', { ...template(text), ...more }))).toEqual(['z']);
});

test.each([
  ['prints all values', '{{ toJson .Values }}'],
  ['replaces its values', '{{ $_ := set $ "Values" (mergeOverwrite .Values.defaults .Values) }}'],
  ['builds the text for tpl', '{{ tpl (printf "{{ .Values.%s }}" "z") . }}'],
  ['calls a library that is not downloaded', '{{ include "common.all" . }}'],
  ['has a template that cannot be parsed', '{{ if }'],
])('a chart that %s takes any parameter', async (_, text) => {
  expect(await refused(['z'], chartAt('web', template(text)))).toEqual([]);
});

test('a value that is only in values.yaml, in a comment, or beside one that is read, is refused', async () => {
  const text = '{{/* .Values.old */}}{{ if .Values.a }}{{ .Values.a.b }}{{ end }}';
  const files = chartAt('web', { ...template(text), 'values.yaml': { idle: 1, a: { b: 1 } } });
  expect(await refused(['a.c', 'idle', 'old'], files)).toEqual(['a.c', 'idle', 'old']);
});

test("a parameter that another parameter's template reads is taken", async () => {
  const files = chartAt('web', template('{{ tpl .Values.a . }}'));
  expect(await messagesOf({ ...runOfWeb({ a: '{{ .Values.b }}', b: 'x' }), ...files })).toEqual([]);
});

describe('a subchart', () => {
  const sub = template('{{ .Values.size }} {{ .Values.global.zone }}');
  const names = ['db.size', 'db.szie', 'global.zone', 'global.zoen', 'size'];
  const wrong = ['db.szie', 'global.zoen', 'size'];

  test('reads its own values and the global ones', async () => {
    expect(await refused(names, { ...chartAt('web'), ...chartAt('web/charts/db', sub) })).toEqual(wrong);
  });

  test('is read from its archive', async () => {
    const root = folderWith(chartAt('db', sub));
    const archive = await create({ gzip: true, cwd: join(root) }, ['db']).concat();
    expect(await refused(names, chartAt('web', { 'charts/db-1.0.0.tgz': archive }))).toEqual(wrong);
  });

  test('is found by its path and its alias, and Helm reads its condition and tags', async () => {
    const dependencies = [{ name: 'lib', alias: 'db', repository: 'file://../lib', condition: 'db.use', tags: ['t'] }];
    const files = { ...chartAt('web', {}, { dependencies }), ...chartAt('lib', sub) };
    expect(await refused([...names, 'db.use', 'tags.t'], files)).toEqual(wrong);
  });

  test('that is not downloaded may read any of its own values and the global ones', async () => {
    const dependencies = [{ name: 'db', repository: 'https://charts.example.com' }];
    expect(await refused(names, chartAt('web', {}, { dependencies }))).toEqual(['size']);
  });
});

test('a parameter needs only one chart of the Component, and a remote chart may read any', async () => {
  const files = { ...chartAt('web', template('{{ .Values.a }}')), ...chartAt('db', template('{{ .Values.b }}')) };
  const remote = { repoURL: 'https://charts.example.com', chart: 'a', targetRevision: '1.0.0' };
  expect(await refused(['a', 'b', 'z'], files, { sources: [{ path: 'web' }, { path: 'db' }] })).toEqual(['z']);
  expect(await refused(['z'], files, { sources: [{ path: 'web' }, remote] })).toEqual([]);
});

test("a Component's own defaults, Helm parameters and placeholders are checked too", async () => {
  const helm = { parameters: [{ name: 'own', value: '1' }], values: { inline: '$(params.p)' } };
  const spec = { sources: [{ path: 'web', helm }], parameters: [{ name: 'preset', default: '1' }] };
  expect((await refused(['p'], chartAt('web', template('{{ .Values.a }}')), spec)).sort()).toEqual([
    'inline',
    'own',
    'preset',
  ]);
});

test("a parameter gets the type of the chart's schema or default, where its value fits", async () => {
  const chart = chartAt('web', {
    ...template('{{ toYaml .Values }}'),
    'values.yaml': { replicas: 1, debug: false, tag: '1', limit: 1 },
    'values.schema.json': JSON.stringify({ properties: { port: { type: 'integer' } } }),
  });
  const params = { replicas: 0, debug: true, tag: 2, limit: '1Gi', port: 80 };
  const { run } = await loadWeb(folderWith({ ...runOfWeb(params), ...chart }));
  const { parameters = [] } = run!.gathered.components[0]!.spec;
  expect(Object.fromEntries(parameters.map(({ name, type }) => [name, type]))).toEqual({
    replicas: 'int',
    debug: 'bool',
    port: 'int',
  });
});

describe('a null', () => {
  const chart = chartAt('web', template('{{ .Values.a }}'));
  const written = (files: Files, text: string): Files =>
    Object.fromEntries(
      Object.entries(files).map(([name, file]) => [name, toYaml(file as object).replace('HERE', text)]),
    );
  const refusal = expect.stringMatching(/^\w+.yaml:\d+:\d+: .*"a" cannot be null.*helm\.values/);

  test.each(['null', '~'])('written as %s is refused for a chart', async (text) => {
    expect(await messagesOf({ ...written(runOfWeb({ a: 'HERE' }), text), ...chart })).toEqual([refusal]);
  });

  test('is refused as a default', async () => {
    const files = runOfWeb({}, { parameters: [{ name: 'a', default: 'HERE' }] });
    expect(await messagesOf({ ...written(files, 'null'), ...chart })).toEqual([refusal]);
  });

  test('is refused in a matrix', async () => {
    const comparison = manifest('Comparison', 'c', {
      template: {
        targets: [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web' }] }],
        workflow: { template: 'noop' },
      },
      matrix: [{ param: 'a', values: ['x', 'HERE'] }],
      metrics: [{ name: 'p95', better: 'lower' }],
    });
    expect(await messagesOf({ ...written({ ...runOfWeb(), 'e.yaml': comparison }, 'null'), ...chart })).toEqual([
      refusal,
    ]);
  });

  test('in quotes is the word', async () => {
    expect(await messagesOf({ ...written(runOfWeb({ a: 'HERE' }), '"null"'), ...chart })).toEqual([]);
  });
});
