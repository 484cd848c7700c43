// A folder as a Git repository of one commit. Git is handed the bytes, so no setting or ignore file can change them.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { lstat, mkdir, mkdtemp, readdir, readFile, readlink, realpath, rename, rm } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { executeBriefly } from '../system/process.ts';

export type Snapshot = { repoURL: string; revision: string };

/** Where the hub's programs see the snapshots: the same on every machine, and with nothing to escape in a URL. */
export const snapshotMount = '/run/petri/snapshots';

const limitBytes = 256 * 2 ** 20;

type Entry = { path: string; mode: '100644' | '100755' | '120000'; content: Buffer };

export async function snapshot(folder: string, into: string, searchPath: string | undefined): Promise<Snapshot> {
  const stream = importStream(await entriesOf(await realpath(folder)));
  const name = `${createHash('sha256').update(stream).digest('hex').slice(0, 16)}.git`;
  const repository = join(into, name);
  const env = { PATH: searchPath, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
  if (!existsSync(repository)) {
    await mkdir(into, { recursive: true });
    const staged = await mkdtemp(`${repository}.partial-`);
    try {
      await executeBriefly(['git', 'init', '--quiet', '--bare', '--template=', '--initial-branch=main', staged], {
        env,
      });
      await executeBriefly(['git', '--git-dir', staged, '-c', 'core.fsync=none', 'fast-import', '--quiet'], {
        env,
        input: stream,
      });
      await rename(staged, repository);
    } catch (error) {
      // Another command may have stored the same content meanwhile.
      if (!existsSync(repository)) throw error;
    } finally {
      await rm(staged, { recursive: true, force: true });
    }
  }
  const revision = await readFile(join(repository, 'refs/heads/main'), 'utf8');
  return { repoURL: `file://${snapshotMount}/${name}`, revision: revision.trim() };
}

async function entriesOf(root: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  let bytes = 0;
  async function visit(file: string): Promise<void> {
    const stat = await lstat(file);
    const path = relative(root, file);
    if (stat.isDirectory()) {
      const names = (await readdir(file)).filter((name) => name.toLowerCase() !== '.git');
      for (const name of names.sort()) await visit(join(file, name));
    } else if (stat.isSymbolicLink()) {
      entries.push({ path, mode: '120000', content: Buffer.from(await linkWithin(root, file)) });
    } else if (stat.isFile()) {
      bytes += stat.size;
      if (bytes > limitBytes) {
        throw new Error(`${root} holds more than ${limitBytes / 2 ** 20} MB. Point the source at the manifests alone.`);
      }
      entries.push({ path, mode: stat.mode & 0o100 ? '100755' : '100644', content: await readFile(file) });
    }
  }
  if (!(await lstat(root)).isDirectory()) throw new Error(`${root} is not a folder`);
  await visit(root);
  return entries;
}

/** The link's target, relative to the link, so that it holds wherever the commit is checked out. */
async function linkWithin(root: string, link: string): Promise<string> {
  const written = await readlink(link);
  const target = await realpath(link).catch(() => resolve(dirname(link), written));
  const fromRoot = relative(root, target);
  if (fromRoot === '..' || fromRoot.startsWith('../') || isAbsolute(fromRoot)) {
    throw new Error(`${link} is a link to ${written}, which is outside ${root}. Copy it into the folder.`);
  }
  return relative(dirname(link), target) || '.';
}

function importStream(entries: Entry[]): Buffer {
  const data = (content: Buffer): Buffer[] => [Buffer.from(`data ${content.length}\n`), content, Buffer.from('\n')];
  return Buffer.concat([
    Buffer.from('commit refs/heads/main\ncommitter Petri <petri@localhost> 946684800 +0000\n'),
    ...data(Buffer.from('Snapshot of a local folder\n')),
    ...entries.flatMap(({ path, mode, content }) => [
      Buffer.from(`M ${mode} inline ${quotePath(path)}\n`),
      ...data(content),
    ]),
  ]);
}

function quotePath(path: string): string {
  return `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
