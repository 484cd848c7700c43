import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { experimentWith, type Files, folderWith } from '../../../test/support/user-files.ts';
import { experimentSpecOf } from '../../api/run-manifest.ts';
import { k6FilesName } from '../../workflows/k6/inputs.ts';
import { formatDiagnostic } from '../../system/diagnostics.ts';
import { loadProject } from '../project.ts';

async function gather(files: Files, params: object = { file: 'main.js' }) {
  const root = folderWith({
    'experiment.yaml': experimentWith([], { workflow: { template: 'k6-http', params } }),
    ...files,
  });
  const { run, diagnostics } = await loadProject(root);
  const sent = run && experimentSpecOf(run.manifest).bundle?.configMaps?.find(({ name }) => name === k6FilesName);
  return {
    paths: sent?.data?.files
      ?.trim()
      .split('\n')
      .map((line) => line.replace(/^\S+ /, '')),
    errors: diagnostics.map((each) => formatDiagnostic(each).replaceAll(`${root}/`, '')),
  };
}

test('a test is sent with the modules and data that it reaches, and with nothing else', async () => {
  expect(
    await gather({
      'main.js': `import 'k6/http'; import 'https://example.test/lib.js'; export * from './lib/a.js';
        // import './commented.js';
        try { open('./optional.json'); } catch {}`,
      'lib/a.js': "require('./b.cjs'); const folder = '../data/'; open(folder + 'users.csv');",
      'lib/b.cjs': "require('./a.js');",
      'data/users.csv': 'ann',
      'data/other.csv': 'bob',
      'commented.js': '',
      '.env': 'A=1',
    }),
  ).toEqual({ paths: ['data/users.csv', 'lib/a.js', 'lib/b.cjs', 'main.js'], errors: [] });
});

test('a computed path takes the files that fit it, but none that is hidden or that Git ignores', async () => {
  const files = {
    'main.js': 'open(`./data/${__VU}.json`);',
    '.gitignore': 'private.json',
    ...Object.fromEntries(['1.json', '.2.json', 'private.json', '3.txt'].map((name) => [`data/${name}`, '{}'])),
  };
  expect((await gather(files)).paths).toEqual(['data/1.json', 'main.js']);
});

test.each<[string, Files, RegExp]>([
  ['script', {}, /^experiment\.yaml:\d+:\d+: .*there is no file "main\.js"/],
  ['module', { 'main.js': "\nimport './lib';", 'lib.js': '' }, /^main\.js:2:1: .*k6 needs the whole name, "lib\.js"/],
  ['data file', { 'main.js': "open('user.csv');", 'users.csv': '' }, /^main\.js:1:1: .*Did you mean "users\.csv"/],
  ['package', { 'main.js': "import 'lodash';" }, /^main\.js:1:1: .*k6 cannot import "lodash"/],
  ['absolute path', { 'main.js': "open('/data/users.csv');" }, /^main\.js:1:1: .*runs in a pod/],
  ['bracket', { 'main.js': "import './a.js';", 'a.js': '\nf((' }, /^a\.js:2:\d+: .*does not parse/],
])('a missing %s is one error, with its place', async (_, files, error) => {
  expect((await gather(files)).errors).toEqual([expect.stringMatching(error)]);
});

test('a test that is too large is refused, and its largest file named', async () => {
  const { errors } = await gather({ 'main.js': "open('big.bin', 'b');", 'big.bin': randomBytes(700_000) });
  expect(errors).toEqual([expect.stringMatching(/may be 750 KB.*big\.bin/)]);
});

test.each([
  ["import './lib.js';", ['line 1 of the script needs "./lib.js"']],
  ["\nopen('users.csv');", ['line 2 of the script needs "users.csv"']],
  ['const users: number = 1;', ['For TypeScript, use file']],
  ["import 'k6/http'; try { open('users.csv'); } catch {}", []],
  ['const address = {{workflow.parameters.app-address}};', []],
])('the inline script %j is checked before the run', async (script, errors) => {
  expect((await gather({}, { script })).errors).toEqual(errors.map((error) => expect.stringContaining(error)));
});
