// A chart from `helm create` with a StatefulSet added, under a k6 test in three files with a data file.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';
import { packagePath } from '../../src/system/package.ts';
import { execute } from '../../src/system/process.ts';
import { Workspace } from '../support/petri.ts';

const workspace = new Workspace();

beforeAll(async () => {
  const tools = await ensureServerTools(labSettings(process.env), () => undefined);
  await execute([tools.path('helm'), 'create', 'chart'], { env: tools.env, cwd: workspace.dir });
  cpSync(packagePath('test/fixtures/ordinary-service'), workspace.dir, { recursive: true });
  const manifest = readFileSync(join(workspace.dir, 'experiment.yaml'), 'utf8');
  workspace.write(
    'hangs.yaml',
    manifest.replace('answers: 1000000', 'answers: 20').replace('name: shop', 'name: hangs'),
  );
});

afterAll(() => workspace.remove());

test.concurrent('passes, with a clean receipt', async ({ expect }) => {
  const { code, json, stderr } = await workspace.json('run', 'experiment.yaml');
  expect(json, stderr).toMatchObject({
    verdict: 'passed',
    metrics: { checks: 1 },
    cleanup: { pending: [], leftovers: [] },
  });
  expect([code, json.metrics.requests > 20]).toEqual([0, true]);
});

test.concurrent('fails, and says why, when the server hangs after 20 requests', async () => {
  const { code, stdout, stderr } = await workspace.petri('run', 'hangs.yaml');
  expect(stdout, stderr).toMatch(/hangs: failed\n.*never answered/s);
  expect(stdout).toContain('Nothing is left behind.');
  expect(code).toBe(1);
});
