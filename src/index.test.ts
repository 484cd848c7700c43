// What the library does without a hub. test/long/library.test.ts has runs and deployments.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sampleRun } from '../test/support/report-samples.ts';
import { experimentWith, folderWith } from '../test/support/user-files.ts';
import { compare, connect, InputError, load, readResult } from './index.ts';
import { packagePath } from './system/package.ts';

const withoutHub = () => connect({ env: { ...process.env, PETRI_HOME: join(folderWith({}), 'home') } });

test('load rejects with each problem and its line', async () => {
  const root = folderWith({ 'e.yaml': experimentWith([], { tll: '1h' }) });
  const error = await load(root).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error).toMatchObject({
    problems: [{ severity: 'error', file: join(root, 'e.yaml'), line: 11, message: expect.stringContaining('"ttl"') }],
  });
});

test('validate and plan follow references, and start no hub', async () => {
  const petri = await withoutHub();
  const hello = await load(packagePath('examples/hello-app'));
  expect(await petri.validate(hello)).toEqual({ valid: true, problems: [] });
  expect((await petri.plan(hello)).objects.map(({ kind }) => kind)).toContain('Application');

  const broken = await load(folderWith({ 'e.yaml': experimentWith([{ app: 'nowhere' }]) }));
  const problems = [{ line: 11, message: expect.stringContaining('nowhere') }];
  expect(await petri.validate(broken)).toMatchObject({ valid: false, problems });
  await expect(petri.run(broken)).rejects.toMatchObject({ name: 'InputError', problems });
  await petri.close();
  await expect(petri.plan(hello)).rejects.toThrow('closed');
});

test('a signal that has fired already rejects the run before anything is created', async () => {
  const petri = await withoutHub();
  const options = { results: join(folderWith({}), 'out'), signal: AbortSignal.abort(new Error('no time')) };
  await expect(petri.run(await load(packagePath('examples/hello-app')), options)).rejects.toThrow('no time');
});

test('compare gives the analysis and the gate as values, and readResult the saved file', async () => {
  const runs = (folder: string, p95: number) =>
    Array.from({ length: 8 }, (_, index) => [
      `${folder}/${index}/result.json`,
      JSON.stringify(sampleRun({ uid: `${folder}${index}`, metrics: { p95: p95 + index / 100 } })),
    ]);
  const root = folderWith(Object.fromEntries([...runs('main', 10), ...runs('branch', 12)]));
  expect(await compare([join(root, 'main'), join(root, 'branch')], { failIf: ['p95 > +5%'] })).toMatchObject({
    verdict: 'failed',
    gate: { verdict: 'failed' },
    analysis: { comparisons: [{ metric: 'p95', verdict: 'worse' }] },
  });
  expect(await readResult(join(root, 'main/0'))).toEqual(
    JSON.parse(readFileSync(join(root, 'main/0/result.json'), 'utf8')),
  );
  await expect(readResult(root)).rejects.toBeInstanceOf(InputError);
});
