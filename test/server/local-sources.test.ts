// Users' files against the programs that own their formats: kubectl, Helm and Kustomize.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { kustomizeFor } from '../../src/client/render-programs.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools, type Toolbox } from '../../src/local-hub/tools/toolbox.ts';
import { writeFiles } from '../../src/manifests/local/snapshot-files.ts';
import { isRecord, readYaml, valueAt } from '../../src/manifests/yaml/yaml.ts';
import { chartAt, type LoadedWeb, loadWeb, runOfWeb } from '../support/local-sources.ts';
import { type Files, folderWith, toYaml } from '../support/user-files.ts';

let tools: Toolbox;

beforeAll(async () => {
  tools = await ensureServerTools(labSettings(process.env), () => undefined);
});

async function run(program: string, ...args: string[]) {
  return (await promisify(execFile)(tools.path(program), args, { env: { ...process.env, ...tools.env } })).stdout;
}

const valuesIn = (text: string) => readYaml('f', text).documents.map(({ value }) => value);

async function snapshotOf({ run: loaded }: LoadedWeb) {
  const [folder, { files, spec }] = [folderWith({}), loaded!.gathered.components[0]!];
  await writeFiles(folder, files);
  return join(folder, spec.sources[0]!.path!);
}

test('YAML that kubectl takes gives the same values', async () => {
  const samples = [
    'a: [k6, run, -]',
    'a: [-, -x, {b: -}]',
    'a: [echo, Done:, http://a:80/b, b:c]',
    'a: {b:c, "d":e, f}',
    'a:\n  b: "one\n  two\n\nthree"\n  c: 1',
    "a:\n  - 'one\ntwo'\n  - 3",
    'a:\n  b: [one,\n  two,\nthree\n]\n  c: {d: 1,\ne: 2,}',
    'a: [one, # comment\n# more\n  two]',
    'a: "text"# comment',
    'a: "it\\\'s \\x41\\u00e9\\_\\e"',
    'a: "one\\\n\n  two"',
    'on: 1\nNo: 2\n010: 3\n1.50: 4\n0x1F: 5\n"yes": 6\n1e7: 7',
    'a: &a {b: 1, c: 1}\nd: {b: 2, <<: *a, c: 2}\ne: {<<: [{b: 3}, *a]}',
    'a: !!binary aGk=\nb: !!str 1\nc: !!int "2"\nd: !custom 3\ne: !!float 1',
    'a: |+\n  one\n\nb: >-\n  one\n   two\n\n  three\nc: |2\n    one\n',
    'a: |\n  one\n  \ttwo\n# comment\nb:\t1',
    '? a\n: 1\nb:\n- c\n-\n- - d',
    'a: one\n  two\n  - three\nb: c#d\ne: =',
    'a: &a-b 1\nc: *a-b\nd: [*a-b, *a-b]',
  ];
  const text = samples
    .map((sample, index) => `apiVersion: example.com/v1\nkind: Any\nmetadata: {name: a${index}}\n${sample}\n`)
    .join('---\n');
  const file = join(folderWith({ 'a.yaml': text }), 'a.yaml');
  const printed = await run('kubectl', 'annotate', '--local', '-f', file, 'a-', '-o', 'json');
  const withoutMetadata = (value: unknown) => ({ ...(value as object), metadata: undefined });
  const theirs = JSON.parse(`[${printed.replaceAll('\n}\n{', '\n},{')}]`) as unknown[];
  expect(valuesIn(text).map(withoutMetadata)).toEqual(theirs.map(withoutMetadata));
});

test.each([
  '*.sql\n# a.txt\n\n  docs/  \n',
  '/a.txt\ndocs/*.txt',
  'a.txt/\ndeep',
  '[a-b].???\r\n\\#c',
  '*/deep/*\n[^.C]*.sql',
  '\ufeffa.txt',
])('a snapshot has the files that Helm loads with the .helmignore %j', async (rules) => {
  const names = ['a.txt', 'b.sql', '#c', 'docs/a.txt', 'docs/deep/a.txt', 'other/docs', 'other/docs.sql/a'];
  const listing = 'names:\n{{ range $name, $_ := .Files }}- {{ quote $name }}\n{{ end }}';
  const own = { '.helmignore': rules, 'templates/a.yaml': listing };
  const root = folderWith({
    ...runOfWeb(),
    ...chartAt('web', { ...own, ...Object.fromEntries(names.map((name) => [name, ''])) }),
  });
  const loaded = valueAt(valuesIn(await run('helm', 'template', join(root, 'web')))[0], ['names']) as string[];
  expect((await loadWeb(root)).names).toEqual([...loaded, 'Chart.yaml', 'templates/a.yaml'].sort());
});

test('the chart of "helm create" renders the same from its snapshot, and takes each of its values', async () => {
  const root = folderWith(runOfWeb());
  await run('helm', 'create', join(root, 'web'));
  const untouched = await loadWeb(root);
  expect(untouched.messages).toEqual([]);
  expect(await run('helm', 'template', await snapshotOf(untouched))).toBe(
    await run('helm', 'template', join(root, 'web')),
  );

  const leavesOf = (value: unknown, path: string[]): string[] =>
    isRecord(value) && Object.keys(value).length
      ? Object.entries(value).flatMap(([key, each]) => leavesOf(each, [...path, key]))
      : [path.join('.')];
  const leaves = leavesOf(valuesIn(readFileSync(join(root, 'web/values.yaml'), 'utf8'))[0], []);
  const names = [...leaves, 'resources.limits.cpu', 'podLabels.team', 'image.tga', 'replicas'];
  writeFileSync(
    join(root, 'e.yaml'),
    toYaml(runOfWeb(Object.fromEntries(names.map((name) => [name, '1'])))['e.yaml'] as object),
  );
  expect((await loadWeb(root)).messages.map((each) => /value "(.*)", so/.exec(each)?.[1] ?? each)).toEqual([
    'image.tga',
    'replicas',
  ]);
});

describe('a kustomization with helmCharts', () => {
  const kustomize = kustomizeFor({ env: process.env, notify: console.error }, { install: false });
  const overlay = (word: string, expression = '.Values.word'): Files => ({
    'web/kustomization.yaml': { helmCharts: [{ name: 'site', valuesFile: 'site.yaml', valuesInline: { word } }] },
    'web/site.yaml': { other: 'from the file' },
    'web/notes.txt': '',
    ...chartAt('web/charts/site', {
      'values.yaml': {},
      'templates/a.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {word: {{ ${expression} | quote }}, other: {{ .Values.other }} }`,
    }),
  });

  test('builds from its snapshot', async () => {
    const loaded = await loadWeb(folderWith({ ...runOfWeb(), ...overlay('hello') }), { kustomize });
    expect(loaded.messages).toEqual([]);
    expect(loaded.names).not.toContain('notes.txt');
    const built = await kustomize(await snapshotOf(loaded), { needed: true, usesHelm: true });
    expect(valuesIn(built!)).toMatchObject([{ data: { word: 'hello', other: 'from the file' } }]);
  });

  test('takes a placeholder that the chart passes on', async () => {
    const files = { ...runOfWeb({ w: 'hello' }), ...overlay('$(params.w)') };
    const { messages, run: loaded } = await loadWeb(folderWith(files), { kustomize });
    expect(messages).toEqual([]);
    expect(loaded!.gathered.components[0]!.spec.sources[0]!.substitutes).toEqual(['w']);
  });

  test('is refused where the chart computes with a placeholder', async () => {
    const files = { ...runOfWeb({ w: 'hello' }), ...overlay('$(params.w)', '.Values.word | len') };
    expect((await loadWeb(folderWith(files), { kustomize })).messages).toEqual([
      expect.stringMatching(/^c.yaml:.* computes data.word of ConfigMap "a" from a placeholder/),
    ]);
  });
});
