// Components through the real Argo CD, Helm and Kustomize, judged by what their pods answer.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/api/package.ts';

const scratch = mkdtempSync(join(tmpdir(), 'petri-components-'));
const fixtures = packagePath('test/fixtures');

function petri(...args: string[]): Promise<string> {
  const options = { env: { ...process.env, PETRI_HOME: join(scratch, 'home') }, cwd: scratch };
  return new Promise((resolve, reject) =>
    execFile(process.execPath, [packagePath('bin/petri.js'), ...args], options, (error, stdout) =>
      error && !stdout ? reject(error) : resolve(stdout),
    ),
  );
}

async function passes(folder: string, results: string) {
  const outcome = JSON.parse(await petri('run', join(fixtures, folder), '--results', results, '--json'));
  expect(outcome.exitCode, JSON.stringify([outcome.message, outcome.error, outcome.failureLogs])).toBe(0);
  expect(outcome.verdict).toBe('passed');
  return outcome;
}

beforeAll(() => petri('up'));

afterAll(async () => {
  await petri('down');
  rmSync(scratch, { recursive: true, force: true });
});

test.concurrent('a chart, an overlay and a plain folder in two namespaces get their parameters exactly', async () => {
  const results = join(scratch, 'three-ways');
  const result = await passes('three-ways', results);

  // The workflow prints the page of each pod, which is made from that pod's environment, arguments and files.
  const logs = readdirSync(results, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.log'));
  const pages = logs
    .flatMap((file) => readFileSync(join(results, file), 'utf8').split('\n'))
    .filter((line) => line.startsWith('page '));
  const values = '4651090|1.10|a,b|true|$HOME|{x\\y} "q" $(A) $$ #:';
  expect(pages).toEqual([
    `page chart in front: ${values}|from-values-file`,
    `page overlay in front: ${values}|2 replicas`,
    `page patched in back: ${values}|patched`,
    `page plain in back: ${values}|rate = 1.10; home = \${HOME}`,
  ]);
  expect(result.metrics).toMatchObject({ pages: 4 });
});

test.concurrent('a folder in the older layout runs to a pass', async () => {
  const { workflow } = await passes('older-layout/shop', join(scratch, 'older'));
  expect(workflow.phase).toBe('Succeeded');
});
