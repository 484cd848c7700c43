import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { type Snapshot, snapshot } from './snapshot.ts';

const root = mkdtempSync(join(tmpdir(), 'petri-snapshot-'));
afterAll(() => rmSync(root, { recursive: true }));

function folderOf(files: Record<string, string>): string {
  const folder = mkdtempSync(join(root, 'folder é '));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const take = (folder: string, store = 'store') => snapshot(folder, join(root, store), process.env.PATH);

const git = ({ repoURL }: Snapshot, ...args: string[]) =>
  execFileSync('git', ['--git-dir', join(root, 'store', basename(repoURL)), ...args], { encoding: 'utf8' });

test('equal content is one commit, wherever, whenever and however often at once it is taken', async () => {
  const files = { 'a.yaml': 'a', 'sub/b.yaml': 'b' };
  const older = folderOf(files);
  utimesSync(join(older, 'a.yaml'), 1, 1);
  const [first, ...rest] = await Promise.all([take(older), take(folderOf(files)), take(older, 'elsewhere')]);
  expect(rest).toEqual([first, first]);
  expect((await take(folderOf({ ...files, 'a.yaml': 'changed' }))).revision).not.toBe(first.revision);
});

test('holds every file byte for byte, whatever Git would ignore or convert, and no .git', async () => {
  const odd = 'a "quoted"\\ name\nwith é.yaml';
  const kept = { '.gitattributes': '* text=auto', '.gitignore': '*.yaml', [odd]: 'x\r\ny\r\n' };
  const taken = await take(folderOf({ ...kept, '.git/config': '', 'chart/.git': 'gitdir: ../x' }));
  expect(git(taken, 'ls-tree', '-rz', '--name-only', taken.revision).split('\0').slice(0, -1)).toEqual(
    Object.keys(kept),
  );
  expect(git(taken, 'cat-file', 'blob', `${taken.revision}:${odd}`)).toBe('x\r\ny\r\n');
});

test('keeps the executable bit, and links within the folder as relative ones', async () => {
  const folder = folderOf({ 'base/run.sh': '' });
  chmodSync(join(folder, 'base/run.sh'), 0o755);
  symlinkSync(join(folder, 'base'), join(folder, 'link'));
  const taken = await take(folder);
  expect(git(taken, 'ls-tree', '-r', taken.revision)).toMatch(/^100755 .*base\/run.sh\n120000 .*link\n$/);
  expect(git(taken, 'cat-file', 'blob', `${taken.revision}:link`)).toBe('base');
});

test.each(['..', '../missing', 'self/..'])('refuses a link to %s, which leaves the folder', async (target) => {
  const folder = folderOf({});
  symlinkSync('.', join(folder, 'self'));
  symlinkSync(target, join(folder, 'link'));
  await expect(take(folder)).rejects.toThrow(`link is a link to ${target}, which is outside`);
});
