import { randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { tarball } from '../../test/support/result-samples.ts';
import { unpack } from './archive.ts';

let root: string;
beforeEach(() => void (root = mkdtempSync(join(tmpdir(), 'petri-archive-'))));
afterEach(() => rmSync(root, { recursive: true }));

const into = (archive: Buffer, room = { bytes: 1e7, entries: 100 }) =>
  unpack(Readable.from([archive]), join(root, 'out'), room);

test('files keep their bytes and their executable bit, and lose setuid', async () => {
  const content = randomBytes(3_000_000);
  await into(
    tarball(
      { path: 'a/', type: 'Directory' },
      { path: 'a/b/big', content, mode: 0o6777 },
      { path: 'a/empty' },
      { path: 'a/last', content: 'z' },
    ),
  );
  expect(readFileSync(join(root, 'out/a/b/big')).equals(content)).toBe(true);
  expect(statSync(join(root, 'out/a/b/big')).mode & 0o7100).toBe(0o100);
  expect(['empty', 'last'].map((name) => readFileSync(join(root, 'out/a', name), 'utf8'))).toEqual(['', 'z']);
});

test('nothing is written outside the folder, by a path or through a link', async () => {
  const skipped = await into(
    tarball(
      { path: '../escaped', content: 'x' },
      { path: join(root, 'absolute'), content: 'x' },
      { path: 'door', type: 'SymbolicLink', linkpath: root },
      { path: 'door/through', content: 'x' },
      { path: 'twin', type: 'Link', linkpath: '../escaped' },
      { path: 'pipe', type: 'FIFO' },
    ),
  );
  expect(skipped).toEqual(['../escaped', join(root, 'absolute'), 'door', 'twin', 'pipe']);
  expect(readdirSync(root, { recursive: true, encoding: 'utf8' }).sort()).toEqual([
    'out',
    'out/door',
    'out/door/through',
  ]);
});

test('an archive that would pass a cap is given up', async () => {
  await expect(into(tarball({ path: 'zeros', content: Buffer.alloc(2e7) }))).rejects.toThrow('too large');
  const many = Array.from({ length: 101 }, (_, index) => ({ path: `${index}` }));
  await expect(into(tarball(...many))).rejects.toThrow('too many files');
});

test('an archive that is cut short, or is none, is an error', async () => {
  const whole = tarball({ path: 'a', content: randomBytes(500_000) });
  for (const broken of [
    whole.subarray(0, 200_000),
    gzipSync(gunzipSync(whole).subarray(0, 200_000)),
    gzipSync('text'),
    Buffer.from('text'),
  ])
    await expect(into(broken)).rejects.toThrow();
});
