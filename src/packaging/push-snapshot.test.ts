// A real Git remote in a folder. The hub is a list of records.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { folderWith } from '../../test/support/user-files.ts';
import type { Kube } from '../kube/client.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { PushedSnapshots } from './push-snapshot.ts';

const ended = {
  phase: 'Complete',
  conditions: [{ type: 'CleanedUp', status: 'True' }],
  timeline: { cleanedUp: 'now' },
};

function sharedHub() {
  const [remote, folder] = [folderWith({}), folderWith({ 'web.yaml': 'kind: ConfigMap\n' })];
  const git = (...args: string[]) => String(execFileSync('git', ['--git-dir', remote, ...args]));
  git('init', '--quiet', '--bare');
  const records: KubeObject[] = [];
  const kube = { list: async ({ kind }: Resource) => records.filter((each) => each.kind === kind) } as unknown as Kube;
  function command(namespace = 'team') {
    const hub = { kube, server: 'https://hub.example', remote: async () => remote };
    const snapshots = new PushedSnapshots({ env: process.env, warn: () => undefined }, hub);
    snapshots.use(namespace);
    return snapshots;
  }
  async function start(kind = 'Experiment') {
    const snapshots = command();
    const spec = await snapshots.push(folder);
    const record: KubeObject = {
      apiVersion: 'v1',
      kind,
      metadata: { name: 'a', annotations: snapshots.annotations() },
      spec,
    };
    records.push(record);
    return { snapshots, record };
  }
  const commits = () => git('for-each-ref', '--format=%(objectname)').split('\n').filter(Boolean);
  return { folder, records, command, start, commits };
}

test('a snapshot that two runs share goes with the last of them', async () => {
  const { start, commits } = sharedHub();
  const [first, second] = [await start(), await start()];
  first.record.status = ended;
  await first.snapshots.removeUnused();
  expect(commits()).toHaveLength(1);
  second.record.status = ended;
  await second.snapshots.removeUnused();
  expect(commits()).toEqual([]);
});

test('what a killed command pushed goes with the next command in its namespace', async () => {
  const { start, command, commits } = sharedHub();
  (await start()).record.status = ended;
  await command('other').removeUnused();
  expect(commits()).toHaveLength(1);
  await command().removeUnused();
  expect(commits()).toEqual([]);
});

test('a push whose run does not exist yet is left by other commands, and removed by its own', async () => {
  const { folder, command, commits } = sharedHub();
  const own = command();
  await own.push(folder);
  await command().removeUnused();
  expect(commits()).toHaveLength(1);
  await own.removeUnused();
  expect(commits()).toEqual([]);
});

test("a Schedule's snapshot stays until the Schedule is removed", async () => {
  const { records, start, command, commits } = sharedHub();
  const { snapshots, record } = await start('Schedule');
  await snapshots.removeUnused();
  expect(commits()).toHaveLength(1);
  const teardown = command();
  teardown.use('team', record);
  records.pop();
  await teardown.removeUnused();
  expect(commits()).toEqual([]);
});
