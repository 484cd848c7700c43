import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { specWith } from '../../../test/support/comparisons.ts';
import { experimentWith } from '../../../test/support/result-samples.ts';
import { type Files, folderWith } from '../../../test/support/user-files.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { variantSpecs } from '../../api/comparison/variants.ts';
import { experimentManifest } from '../../api/experiment/experiment.ts';
import { experimentSpecOf } from '../../api/run-manifest.ts';
import { promptForSecrets } from '../../cli/prompt.ts';
import { snapshot } from '../../packaging/snapshot.ts';
import { saveResult } from '../../results/folder.ts';
import { resultOf } from '../../results/record.ts';
import { saveFigures, trialFolder } from '../results/comparison-files.ts';
import { sourceSaver } from '../results/save-sources.ts';
import { readSecrets } from '../secrets/workflow-secrets.ts';
import { runAgain } from './run-again.ts';

function textIn(dir: string) {
  return readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => `${parentPath}/${name}\n${readFileSync(join(parentPath, name), 'utf8')}`)
    .join('\n');
}

/** Saves a run as any later command would: from the Experiment and the hub, with the user's folder gone. */
async function saved(files: Files, params: object = {}, workflowParams: object = {}) {
  const [folder, root] = [folderWith(files), folderWith({})];
  const [dir, hub, nextHub] = [join(root, 'result'), join(root, 'hub'), join(root, 'next')];
  const { repoURL, revision } = await snapshot(folder, hub, process.env.PATH);
  rmSync(folder, { recursive: true });
  const experiment = experimentWith({
    targets: [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web', params }] }],
    workflow: { template: 'noop', params: workflowParams },
    bundle: { components: [{ name: 'web', spec: { sources: [{ repoURL, targetRevision: revision, path: '.' }] } }] },
  });
  const result = resultOf(experiment);
  await saveResult(dir, result);
  await sourceSaver({ env: process.env, folders: [hub] })(result, dir, experiment);
  async function again(env: Record<string, string> = {}) {
    const rerun = await runAgain({ env }, dir);
    const spec = experimentSpecOf(await rerun.prepare((from) => snapshot(from, nextHub, process.env.PATH)));
    const source = spec.bundle!.components![0]!.spec.sources[0]!;
    const git = ['--git-dir', join(nextHub, basename(source.repoURL!)), 'show'];
    return {
      spec,
      source,
      file: (path: string) => String(execFileSync('git', [...git, `${source.targetRevision}:${path}`])),
    };
  }
  return { dir, revision, experiment, again };
}

const plain = { 'web.yaml': 'kind: ConfigMap\n' };

test('a local folder gives the same commit on another hub, unless its copy was changed or lost', async () => {
  const { dir, revision, again } = await saved(plain);
  expect((await again()).source.targetRevision).toBe(revision);
  writeFileSync(join(dir, 'sources', revision, 'extra'), '');
  await expect(again()).rejects.toThrow('has changed since the run');
  rmSync(join(dir, 'sources'), { recursive: true });
  await expect(again()).rejects.toThrow(`has no sources/${revision}`);
});

test('each masked parameter and header is asked for, and the manifest is then the one that ran', async () => {
  const headers = 'Accept: */*\nX-Api-Key: fake-2222\nAuthorization: Bearer fake-3333';
  const { dir, experiment, again } = await saved(plain, { 'db-password': 'fake-$&1111' }, { headers });
  expect(textIn(dir)).not.toContain('fake-');
  await expect(again()).rejects.toThrow(
    /PETRI_SECRET_DB_PASSWORD.*PETRI_SECRET_X_API_KEY.*PETRI_SECRET_AUTHORIZATION/s,
  );
  const env = { PETRI_SECRET_X_API_KEY: 'fake-2222', PETRI_SECRET_AUTHORIZATION: 'fake-3333' };
  await expect(again({ ...env, PETRI_SECRET_DB_PASSWORD: '' })).rejects.toThrow('PETRI_SECRET_DB_PASSWORD');
  await expect(again({ ...env, PETRI_SECRET_DB_PASSWORD: '[redacted]' })).rejects.toThrow('Give the value itself');
  expect((await again({ ...env, PETRI_SECRET_DB_PASSWORD: 'fake-$&1111' })).spec).toEqual(experiment.spec);
});

test('a script that itself says [redacted] runs, and runs again as it was written', async () => {
  const { experiment, again } = await saved(plain, {}, { script: 'echo "token: [redacted]"' });
  expect(await readSecrets({ env: {} }, experiment)).toEqual({});
  expect((await again()).spec).toEqual(experiment.spec);
});

test('a terminal asks for a masked value, and does not show it', async () => {
  const { dir } = await saved(plain, {}, { 'api-token': 'fake-1111' });
  const terminal = () => Object.assign(new PassThrough(), { isTTY: true });
  const context = { stdin: terminal(), stderr: terminal() };
  context.stdin.write('typed-2222\r');
  const { manifest } = await runAgain({ env: {}, prompt: (...asked) => promptForSecrets(context, ...asked) }, dir);
  expect(experimentSpecOf(manifest).workflow!.params).toEqual({ 'api-token': 'typed-2222' });
  expect(String(context.stderr.read())).toMatch(/Value of api-token, at spec\.workflow\.params.*: \n$/);
});

test("a Secret's values are in no saved file, and are put back as the files wrote them", async () => {
  const { dir, again } = await saved({
    'secret.yaml': `kind: Secret\ndata:\n  one: ${btoa('fake-1111')}\nstringData:\n  two: |\n    fake-2222\n`,
    'kustomization.yaml':
      'secretGenerator:\n- {name: s, literals: [three=fake-3333], envs: [vars], files: [four.txt]}\n',
    'four.txt': 'fake-4444\n',
    vars: 'FIVE=fake-5555\n',
    'chart/values.yaml': 'replicas: 3\nlicence: fake-6666\n',
    'chart/templates/secret.yaml': 'kind: Secret\ndata:\n  a: {{ .Values.licence | b64enc }}\n',
  });
  expect(textIn(dir)).not.toMatch(new RegExp(`fake-|${btoa('fake-1111')}`));
  const { file } = await again({
    PETRI_SECRET_ONE: 'new-1',
    PETRI_SECRET_TWO: 'new: "2"',
    PETRI_SECRET_THREE: 'new-3',
    PETRI_SECRET_FOUR_TXT_FILE: join(folderWith({ value: 'new\n4\n' }), 'value'),
    PETRI_SECRET_FIVE: 'new-5',
    PETRI_SECRET_LICENCE: 'new-6',
  });
  expect(file('secret.yaml')).toBe(
    `kind: Secret\ndata:\n  one: "${btoa('new-1')}"\nstringData:\n  two: "new: \\"2\\""\n`,
  );
  expect(file('kustomization.yaml')).toContain('literals: [three=new-3],');
  expect(['four.txt', 'vars', 'chart/values.yaml'].map(file)).toEqual([
    'new\n4\n',
    'FIVE=new-5\n',
    'replicas: 3\nlicence: "new-6"\n',
  ]);
});

test.each([
  [
    'variants',
    { variants: ['1111', '2222'].map((each, at) => ({ name: `v${at}`, workflowParams: { token: `fake-${each}` } })) },
    { PETRI_SECRET_V0_TOKEN: 'new-1', PETRI_SECRET_V1_TOKEN: 'new-2' },
  ],
  [
    'matrix',
    { variants: undefined, matrix: [{ workflowParam: 'token', values: ['fake-1111', 'fake-2222'] }] },
    { PETRI_SECRET_TOKEN: 'new-1', PETRI_SECRET_TOKEN_2: 'new-2' },
  ],
])('a comparison keeps no credential of its %s, and asks for each', async (_, design, env) => {
  const [dir, spec] = [folderWith({}), specWith(design)];
  const trials = [];
  for (const [index, variant] of variantSpecs(spec).entries()) {
    const experiment = experimentWith(variant.spec);
    const { uid } = experiment.metadata;
    const trial = { number: index + 1, round: 1, variant: variant.name, experiment: 't', uid, outcome: 'passed' };
    await saveResult(join(dir, trialFolder(trial)), resultOf(experiment));
    trials.push(trial);
  }
  const status = { trials, seed: 1, endedAt: '2026-01-01T00:01:00Z' };
  await saveFigures(dir, { ...experimentWith(), kind: 'Comparison', spec, status } as unknown as Comparison);
  expect(textIn(dir)).not.toContain('fake-');
  const { manifest } = await runAgain({ env }, dir);
  const variants = variantSpecs((manifest as Comparison).spec);
  expect(variants.map((variant) => variant.spec.workflow!.params)).toEqual([{ token: 'new-1' }, { token: 'new-2' }]);
});

test.each([{ 'api-token': 'fake-1111' }, { headers: 'X-Api-Key: fake-1111' }, { url: 'http://me:fake-1111@web' }])(
  'a manifest that was copied out of a result is refused: %j',
  async (params) => {
    const { manifest } = resultOf(experimentWith({ workflow: { template: 'noop', params } }));
    await expect(readSecrets({ env: {} }, experimentManifest.parse(manifest))).rejects.toThrow(
      /spec\.workflow\.params.*stands for a masked value/s,
    );
  },
);

test("a workflow's secrets come from the environment, and a missing one is named", async () => {
  const secrets = [{ name: 'TOKEN', fromEnv: 'CI_TOKEN' }, { name: 'KEY' }];
  const manifest = experimentManifest.parse(
    resultOf(experimentWith({ workflow: { template: 'noop', secrets } })).manifest,
  );
  expect(await readSecrets({ env: { CI_TOKEN: 'a', KEY: 'b' } }, manifest)).toEqual({ TOKEN: 'a', KEY: 'b' });
  await expect(readSecrets({ env: { KEY: 'b' } }, manifest)).rejects.toThrow(/CI_TOKEN +the workflow's secret TOKEN/);
});
