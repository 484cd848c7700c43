// What the released version wrote still opens whole.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { comparisonSpec } from '../src/api/comparison/comparison.ts';
import { comparisonStatus } from '../src/api/comparison/status.ts';
import { experimentSpec } from '../src/api/experiment/experiment.ts';
import { experimentStatus } from '../src/api/experiment/status.ts';
import { parseStored } from '../src/api/foreign-fields.ts';
import { scheduleSpec, scheduleStatus } from '../src/api/schedule.ts';
import { readConfig } from '../src/cli/config-file.ts';
import { runAgain } from '../src/client/rerun/run-again.ts';
import { readResult } from '../src/index.ts';
import { snapshot } from '../src/packaging/snapshot.ts';
import { packagePath } from '../src/system/package.ts';
import { folderWith, petriIn } from './support/user-files.ts';

const released = packagePath('test/fixtures/v1alpha1');
const read = (path: string) => parse(readFileSync(join(released, path), 'utf8'));

function copied() {
  const root = folderWith({});
  cpSync(released, root, { recursive: true });
  return root;
}

test.each(['run/result.json', 'comparison/comparison.json', 'comparison/trials/002-a/result.json'])(
  '%s is read unchanged',
  async (path) => {
    expect(await readResult(join(released, path))).toEqual(read(path));
  },
);

test.each(['run', 'comparison'])(
  'the %s gives each report, and can be run again without the idle fields',
  async (name) => {
    const root = copied();
    for (const format of ['html', 'markdown', 'junit', 'csv'])
      expect(await petriIn(root, ['report', `@${name}`, '--format', format])).toMatchObject({ code: 0, err: '' });
    const { manifest, prepare } = await runAgain({ env: {} }, join(root, name));
    expect(JSON.stringify(read(`${name}/${name === 'run' ? 'result' : name}.json`).manifest)).toContain('"transport"');
    expect(JSON.stringify(manifest)).not.toMatch(/"(transport|tenant|serviceMonitor)"/);
    // The saved sources give the very commit that the released version made of them.
    const again = await prepare((folder) => snapshot(folder, join(root, 'snapshots'), process.env.PATH));
    expect(JSON.stringify(again)).toContain('2a40ddc3d261408c3765fb64b0e531c4bf613867');
  },
);

test('the comparison is judged again from its trials', async () => {
  const { code, out } = await petriIn(copied(), ['compare', '@comparison', '--json']);
  expect([code, JSON.parse(out).summaries]).toEqual([0, read('comparison/comparison.json').summaries]);
});

test('the manifests load, with a warning for each field that Petri never acted on', async () => {
  const { code, err } = await petriIn(copied(), ['validate', '@manifests', '@more-manifests']);
  expect([code, err.match(/does not act on \S+/g)?.map((line) => line.split('.').at(-1))]).toEqual([
    0,
    ['transport', 'tenant', 'serviceMonitor', 'transport', 'serviceMonitor', 'transport'],
  ]);
});

test.each([
  ['experiment', experimentSpec, experimentStatus],
  ['comparison', comparisonSpec, comparisonStatus],
  ['schedule', scheduleSpec, scheduleStatus],
] as const)("the hub's %s keeps all its status, and a valid spec", (name, specSchema, statusSchema) => {
  const { spec, status } = read(`records/${name}.json`);
  expect(parseStored(z.object({ spec: specSchema }), { spec }).error).toBeUndefined();
  expect(parseStored(z.object({ status: statusSchema }), { status }).data?.status).toEqual(status);
});

test("the admin's configuration keeps every setting", async () => {
  expect(await readConfig(join(released, 'config.yaml'))).toMatchObject(read('config.yaml'));
});
