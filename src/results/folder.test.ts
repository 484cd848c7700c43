import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { experimentWith } from '../../test/support/result-samples.ts';
import { fileListName, filesIn } from './folder-files.ts';
import { checkWritable, saveResult, writeFolder } from './folder.ts';
import { parseResult, readResult } from './format.ts';
import { resultOf, withStatus } from './record.ts';

let root: string;
beforeEach(() => void (root = mkdtempSync(join(tmpdir(), 'petri-folder-'))));
afterEach(() => rmSync(root, { recursive: true }));

const fresh = () => resultOf(experimentWith());

test('a folder that is not a result is never written over', async () => {
  writeFileSync(join(root, 'result.json'), '{"of": "another tool"}');
  await expect(saveResult(root, fresh())).rejects.toThrow('is not a result folder');
  await expect(saveResult(join(root, 'result.json'), fresh())).rejects.toThrow('it is not a folder');
  expect(readdirSync(root)).toEqual(['result.json']);
});

test('a write that fails leaves nothing new, and the old result whole', async () => {
  const failing = async (stage: string) => {
    mkdirSync(join(stage, 'logs'));
    throw new Error('cut off');
  };
  await expect(writeFolder(join(root, 'new'), failing)).rejects.toThrow('cut off');
  expect(readdirSync(root)).toEqual([]);
  const old = fresh();
  await saveResult(root, old);
  await expect(writeFolder(root, failing)).rejects.toThrow('cut off');
  expect(readdirSync(root)).toEqual(['result.json']);
  expect((await readResult(root)).uid).toBe(old.uid);
});

/** Saves a run that has a log, a folder as an artifact, and a local source. */
function saveRun(dir: string, commit: string) {
  const result = {
    ...fresh(),
    logs: [{ kind: 'step' as const, name: 'load', path: `logs/steps/${commit[0]}.log`, bytes: 1 }],
    artifacts: [{ name: 'out', path: 'artifacts/out', bytes: 1 }],
    manifest: { targetRevision: commit },
  };
  return writeFolder(dir, async (stage) => {
    write(stage, result.logs[0]!.path, `artifacts/out/${commit[0]}.csv`, `sources/${commit}/web.yaml`);
    return result;
  });
}

function write(dir: string, ...paths: string[]) {
  for (const path of paths) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), path);
  }
}

const [first, second] = ['a'.repeat(40), 'b'.repeat(40)];

test('the same run keeps its files', async () => {
  const result = await saveRun(root, first);
  const before = await filesIn(root);
  await saveResult(root, { ...result, verdict: 'passed' });
  expect(await filesIn(root)).toEqual(before);
});

test.for(['with', 'without'])(
  "another run's files go, and the user's stay, in a folder %s a file list",
  async (list) => {
    await saveRun(root, first);
    if (list === 'without') rmSync(join(root, fileListName));
    const users = [
      'artifacts/mine',
      'artifacts/out/mine',
      'logs/steps/mine.log',
      `sources/${first}/mine`,
      'sources/mine',
    ];
    // Until the file system's coarse clock has moved on from result.json.
    do write(root, 'notes', ...users);
    while (statSync(join(root, 'notes')).ctimeMs <= statSync(join(root, 'result.json')).ctimeMs);
    await saveRun(root, second);
    const written = ['artifacts/out/b.csv', 'logs/steps/b.log', `sources/${second}/web.yaml`];
    expect((await filesIn(root)).sort()).toEqual([...users, ...written].sort());
    await saveResult(root, fresh());
    expect((await filesIn(root)).sort()).toEqual(users.toSorted());
    expect(existsSync(join(root, 'notes'))).toBe(true);
  },
);

test.for(['logs/steps/b.log', 'logs/steps/b.log/inner'])("the user's %s is not written over", async (path) => {
  const { uid } = await saveRun(root, first);
  write(root, path);
  const before = await filesIn(root);
  await expect(saveRun(root, second)).rejects.toThrow(`${path} is in the way`);
  expect([await filesIn(root), (await readResult(root)).uid]).toEqual([before, uid]);
});

test('neither a link nor a file list leads a removal out of the folder', async () => {
  const dir = join(root, 'result');
  const { uid } = await saveRun(dir, first);
  write(root, 'outside/steps/a.log', 'precious');
  rmSync(join(dir, 'logs'), { recursive: true });
  symlinkSync(join(root, 'outside'), join(dir, 'logs'));
  writeFileSync(join(dir, fileListName), JSON.stringify({ uid, files: ['../precious', 'logs/steps/a.log'] }));
  await saveResult(dir, fresh());
  expect(['outside/steps/a.log', 'precious'].filter((path) => !existsSync(join(root, path)))).toEqual([]);
});

test('the check before a run names what is in the way, and leaves nothing', async () => {
  write(root, 'results');
  await expect(checkWritable(join(root, 'results/run'))).rejects.toThrow(`${root}/results is not a folder`);
  await expect(checkWritable(join(root, 'x'.repeat(300)))).rejects.toThrow('cannot hold results');
  await checkWritable(join(root, 'new/deep'));
  expect(readdirSync(root)).toEqual(['results']);
});

test('a reader keeps added fields, and refuses a later format or a path that leaves the folder', () => {
  const read = (fields: object) => parseResult(JSON.stringify({ ...fresh(), ...fields }), 'r.json');
  expect(read({ added: 1 })).toHaveProperty('added', 1);
  expect(() => read({ formatVersion: 2 })).toThrow('Upgrade Petri');
  for (const path of ['../x', '/etc/x', 'a//b', 'javascript:x'])
    expect(() => read({ logs: [{ kind: 'step', name: 'a', bytes: 1, path }] })).toThrow('r.json: logs[0].path');
});

test('the final status brings the verdict, timeline and receipt, and keeps what was collected', () => {
  const at = (seconds: number) => `2026-01-01T00:00:0${seconds}.000Z`;
  const cleanup = { removed: [{ kind: 'Cluster', name: 'c' }], pending: [], leftovers: [] };
  const timeline = { admitted: at(1), provisioned: at(3) };
  const experiment = experimentWith({}, { phase: 'Complete', verdict: 'passed', metrics: { a: 1 }, timeline, cleanup });
  const result = withStatus({ ...fresh(), metrics: { a: 1, b: 2 } }, experiment);
  expect(result).toMatchObject({ verdict: 'passed', metrics: { a: 1, b: 2 }, cleanup });
  expect(result.timeline.at(-1)).toEqual({ phase: 'provision', startedAt: at(1), finishedAt: at(3) });
});
