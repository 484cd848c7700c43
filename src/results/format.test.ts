// These folders were written by real runs on the lab. Never edit one: every later release must open them as they are.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { experimentManifest } from '../api/experiment/experiment.ts';
import { packagePath } from '../system/package.ts';
import { failureLogs } from './folder.ts';
import { readResult } from './format.ts';

const passed = packagePath('test/fixtures/results/v1-passed');
const failed = packagePath('test/fixtures/results/v1-failed');

test.each([passed, failed])(
  'every field and file of a saved folder is still read, and its manifest is still valid',
  async (dir) => {
    const result = await readResult(dir);
    expect(result).toMatchObject(JSON.parse(readFileSync(join(dir, 'result.json'), 'utf8')));
    expect(result.logs.map(({ path }) => statSync(join(dir, path)).size)).toEqual(
      result.logs.map(({ bytes }) => bytes),
    );
    expect(experimentManifest.safeParse(result.manifest).error).toBeUndefined();
  },
);

test('a saved pass gives its verdict, metrics and artifacts', async () => {
  const { verdict, metrics, artifacts, outputs } = await readResult(passed);
  const noise = readFileSync(join(passed, artifacts.find(({ globalName }) => globalName === 'noise')!.path));
  expect({ verdict, metrics }).toMatchObject({ verdict: 'passed', metrics: { depth: 15 } });
  expect(createHash('sha256').update(noise).digest('hex')).toBe(outputs.digest);
});

test("a saved failure gives its step's log", async () => {
  expect(await failureLogs(failed)).toMatchObject([{ name: 'load', tail: expect.stringContaining('threshold') }]);
});
