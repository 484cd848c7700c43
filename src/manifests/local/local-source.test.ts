import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chartAt, loadWeb, runOfWeb } from '../../../test/support/local-sources.ts';
import { configMap, type Files, folderWith } from '../../../test/support/user-files.ts';

const plain = { 'web/a.yaml': configMap('a') };
const overlay = { ...plain, 'web/kustomization.yaml': { resources: ['a.yaml'] } };
const from = (source: object, params = {}) => runOfWeb(params, { sources: [{ path: 'web', ...source }] });

describe('a file that Git ignores', () => {
  async function snapshotOf(files: Files, { tracked = [] as string[], isRepository = true } = {}) {
    const root = folderWith({ ...runOfWeb(), '.gitignore': '.env\n*.local*\n*.tgz\nvendor/\n', ...files });
    if (isRepository) execFileSync('git', ['init', '--quiet'], { cwd: root });
    if (tracked.length) execFileSync('git', ['add', '--force', ...tracked], { cwd: root });
    const { names, messages } = await loadWeb(root);
    expect(messages).toEqual([]);
    return names;
  }

  test('stays out of an overlay, unless the kustomization names it', async () => {
    const secretGenerator = [{ name: 's', envs: ['db.local'], files: ['key=tls.local'] }];
    const files = { 'web/.env': 'A=1', 'web/db.local': 'B=1', 'web/tls.local': '' };
    expect(await snapshotOf({ ...files, 'web/kustomization.yaml': { secretGenerator } })).toEqual([
      'db.local',
      'kustomization.yaml',
      'tls.local',
    ]);
  });

  test.each([true, false])('stays out of a chart, unless Helm reads it (in a repository: %s)', async (isRepository) => {
    const chart = chartAt('web', {
      '.env': '',
      'values.local.yaml': {},
      'prod.local.yaml': {},
      'charts/db-1.0.0.tgz': '',
      'conf/a.local': '',
      'conf/deeper/b.local': '',
      'templates/a.yaml': '{{ (.Files.Glob "conf/*").AsConfig }}',
    });
    const files = { ...chart, ...from({ helm: { valuesFiles: ['prod.local.yaml'] } }) };
    expect(await snapshotOf(files, { isRepository })).toEqual([
      'Chart.yaml',
      'charts/db-1.0.0.tgz',
      'conf/a.local',
      'prod.local.yaml',
      'templates/a.yaml',
    ]);
  });

  test('goes with a chart when a parameter names it for a template to read', async () => {
    const chart = chartAt('web', { 'a.local': '', 'b.local': '', 'templates/a.yaml': '{{ .Files.Get .Values.file }}' });
    expect(await snapshotOf({ ...chart, ...runOfWeb({ file: 'a.local' }) })).toEqual([
      'Chart.yaml',
      'a.local',
      'templates/a.yaml',
    ]);
  });

  test('is not ignored once Git tracks it', async () => {
    const chart = chartAt('web', { 'a.local': '', 'b.local': '' });
    expect(await snapshotOf(chart, { tracked: ['web/a.local'] })).toEqual(['Chart.yaml', 'a.local']);
  });

  test('goes with a chart that lies wholly in an ignored folder', async () => {
    const chart = chartAt('vendor/web', { 'values.yaml': {}, 'templates/a.yaml': '', '.env': '' });
    expect(await snapshotOf({ ...chart, ...from({ path: 'vendor/web' }) })).toEqual([
      'Chart.yaml',
      'templates/a.yaml',
      'values.yaml',
    ]);
  });

  test('is among the values files that a parameter may choose only if the run chooses it', async () => {
    const chart = chartAt('web', { 'v/a.yaml': {}, 'v/b.local.yaml': {}, 'v/c.local.yaml': {} });
    const run = from({ helm: { valuesFiles: ['v/$(params.env).yaml'] } }, { env: 'b.local' });
    expect(await snapshotOf({ ...chart, ...run })).toEqual(['Chart.yaml', 'v/a.yaml', 'v/b.local.yaml']);
  });
});

test('a file that .helmignore lists may be of any size, and may be a link to nowhere', async () => {
  const chart = chartAt('web', { '.helmignore': 'dumps/\nresult\n', 'dumps/a.sql': Buffer.alloc(11_000_000) });
  const root = folderWith({ ...runOfWeb(), ...chart });
  symlinkSync('gone', join(root, 'web/result'));
  expect(await loadWeb(root)).toMatchObject({ messages: [], names: ['.helmignore', 'Chart.yaml'] });
});

test("a result that was cut off stays out of a snapshot, and a user's own result.json does not", async () => {
  const chart = chartAt('web', {
    'cut-off/comparison.json': '{"formatVersion": 1, "uid": "a"}',
    '.petri-partial-a/logs/a.log': '',
    'data/result.json': '{}',
  });
  expect((await loadWeb(folderWith({ ...runOfWeb(), ...chart }))).names).toEqual(['Chart.yaml', 'data/result.json']);
});

describe('a link that leads nowhere', () => {
  test.each<[string, string, Files]>([
    ['in a plain folder', 'web/b.yaml', plain],
    ['in place of a subfolder', 'web/more', { ...plain, ...from({ directory: { recurse: true } }) }],
    ['in an overlay', 'web/b.yaml', overlay],
    ['in place of a base', 'base', { 'web/kustomization.yaml': { resources: ['../base'] } }],
    ['in a chart', 'web/templates', chartAt('web')],
    ['in place of a values file', 'v.yaml', { ...chartAt('web'), ...from({ helm: { valuesFiles: ['../v.yaml'] } }) }],
    ['in place of the source', 'web', {}],
    ['beside the manifest', 'workflow.yaml', plain],
  ])('is refused %s', async (_, link, files) => {
    const root = folderWith({ ...runOfWeb(), ...files });
    symlinkSync('moved', join(root, link));
    expect((await loadWeb(root)).messages).toEqual([
      `${link}: this is a symbolic link to "moved", which leads nowhere`,
    ]);
  });

  test("is passed over where it is an editor's lock, or could not be a manifest", async () => {
    const root = folderWith({ ...runOfWeb(), ...plain });
    for (const link of ['.#a.yaml', 'README.md']) symlinkSync('moved', join(root, 'web', link));
    expect(await loadWeb(root)).toMatchObject({ messages: [], names: ['a.yaml'] });
  });
});

describe('a placeholder that nothing would fill', () => {
  const text = 'a: $(params.a)';
  const inData = (value: string): Files => ({ 'web/a.yaml': configMap('a', { a: '$(params.a)', b: value }) });

  test.each<[RegExp, Files]>([
    [/^web\/templates\/a.yaml:1:4: .* in a chart/, chartAt('web', { 'templates/a.yaml': text })],
    [/^web\/values.yaml:1:4: .* in a chart/, chartAt('web', { 'values.yaml': text })],
    [/^web\/a.conf:1:4: /, chartAt('web', { 'a.conf': text, 'templates/a.yaml': '{{ .Files.Get "a.conf" }}' })],
    [
      /^v.yaml:1:4: .* in a values file/,
      { ...chartAt('web'), 'v.yaml': text, ...from({ helm: { valuesFiles: ['../v.yaml'] } }) },
    ],
    [/^web\/a.jsonnet:1:4: .* in Jsonnet/, { 'web/a.jsonnet': text }],
    [
      /^web\/x\/a.yaml:.* in a folder that a parameter chooses/,
      { 'web/x/a.yaml': configMap('$(params.a)'), ...from({ path: 'web/$(params.a)' }, { a: 'x' }) },
    ],
    [/^web\/a.yaml:.*"\$\(params.a" is not a placeholder/, inData('$(params.a')],
    [/^web\/a.yaml:.*"\$\( params.a \)" is not a placeholder/, inData('$( params.a )')],
    [/^c.yaml:.* in a key/, { ...chartAt('web'), ...from({ helm: { values: { '$(params.a)': 1 } } }) }],
  ])('is refused with %s', async (message, files) => {
    const { messages } = await loadWeb(folderWith({ ...runOfWeb({ a: 'x' }), ...files }));
    expect(messages).toEqual([expect.stringMatching(message)]);
  });

  test.each<[string, Files]>([
    ['a comment', { 'values.yaml': `b: 1 # ${text}`, 'templates/a.yaml': `{{/* ${text} */}}` }],
    ['a README', { 'README.md': text }],
    ["Tekton's own objects", { 'templates/a.yaml': `apiVersion: tekton.dev/v1\n${text}` }],
  ])('is left alone in %s', async (_, files) => {
    expect((await loadWeb(folderWith({ ...runOfWeb(), ...chartAt('web', files) }))).messages).toEqual([]);
  });
});
