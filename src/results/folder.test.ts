import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { experimentWith } from '../../test/support/result-samples.ts';
import { saveResult, writeFolder } from './folder.ts';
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

test("the same run keeps its files; another run's go, but not the user's own", async () => {
  const first = fresh();
  await saveResult(root, first);
  for (const name of ['logs', 'sources', 'notes']) mkdirSync(join(root, name));
  await saveResult(root, { ...first, verdict: 'passed' });
  expect(existsSync(join(root, 'logs'))).toBe(true);
  await saveResult(root, fresh());
  expect(readdirSync(root)).toEqual(['notes', 'result.json']);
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
