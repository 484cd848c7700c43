// A snapshot goes with its hub or its last run, so a result folder keeps a copy under `sources/<commit>`.
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Bundle } from '../../api/experiment/bundle.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { credentialValues } from '../../api/masking/mask-manifest.ts';
import { redactor } from '../../api/masking/redact.ts';
import { writeFiles } from '../../manifests/local/snapshot-files.ts';
import { snapshotMount } from '../../packaging/snapshot.ts';
import { sourcesFolder } from '../../results/folder-files.ts';
import { isInnerPath, type Result } from '../../results/format.ts';
import { executeForBytes } from '../../system/process.ts';
import { maskSources, type SourceFiles } from './masked-sources.ts';

export type SnapshotOrigin = {
  env: Record<string, string | undefined>;
  /** For a local hub: the folders that may hold its snapshots' repositories. */
  folders?: string[];
  /** For a shared hub: `hub.snapshotRemote`. */
  remote?: string;
};

/** With the Experiment, the values of its credentials are masked in the copy too. */
export type SaveSources = (result: Result, dir: string, experiment?: Experiment) => Promise<void>;

export const commitPattern = /^[0-9a-f]{40}([0-9a-f]{24})?$/;

/** One saver reads each snapshot once, however many trials it serves. A snapshot that is gone is passed over. */
export function sourceSaver(origin: SnapshotOrigin): SaveSources {
  const read = new Map<string, Promise<SourceFiles | undefined>>();
  return async ({ manifest }, dir, experiment) => {
    const { components = [] } = (manifest.spec as { bundle?: Bundle } | undefined)?.bundle ?? {};
    const known = credentialValues(experiment?.spec);
    for (const { spec } of components) {
      for (const { repoURL = '', targetRevision: revision = '' } of spec.sources) {
        const home = join(dir, sourcesFolder, revision);
        if (!commitPattern.test(revision) || existsSync(home)) continue;
        const key = `${repoURL} ${revision}`;
        if (!read.has(key)) read.set(key, readSnapshot(origin, repoURL, revision));
        const files = await read.get(key);
        if (files) await writeCopy(home, maskSources(files, spec.secretParameters, known));
      }
    }
  };
}

async function writeCopy(home: string, files: SourceFiles): Promise<void> {
  await mkdir(join(home, '..'), { recursive: true });
  const stage = await mkdtemp(`${home}.partial-`);
  try {
    await writeFiles(stage, files);
    await rename(stage, home);
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}

function git(env: SnapshotOrigin['env'], repository: string, args: string[], input = ''): Promise<Buffer> {
  return executeForBytes(['git', '--git-dir', repository, ...args], { env, input, timeoutMs: 120_000 });
}

async function readSnapshot(
  { env, folders = [], remote }: SnapshotOrigin,
  repoURL: string,
  revision: string,
): Promise<SourceFiles | undefined> {
  if (repoURL.startsWith(`file://${snapshotMount}/`)) {
    const repository = folders.map((folder) => join(folder, basename(repoURL))).find((path) => existsSync(path));
    return repository === undefined ? undefined : readCommit(env, repository, revision);
  }
  if (remote === undefined || repoURL !== redactor()(remote)) return undefined;
  const scratch = await mkdtemp(join(tmpdir(), 'petri-snapshot-'));
  try {
    await git(env, scratch, ['init', '--quiet', '--bare', '--template=']);
    const fetched = await git(env, scratch, ['fetch', '--quiet', '--', remote, revision]).catch(() => undefined);
    return fetched && (await readCommit(env, scratch, revision));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Read blob by blob: `git archive` and `git checkout` would obey a `.gitattributes` among the files. */
async function readCommit(env: SnapshotOrigin['env'], repository: string, revision: string): Promise<SourceFiles> {
  const listing = String(await git(env, repository, ['ls-tree', '-r', '-z', revision]));
  const entries = listing.split('\0').flatMap((line) => {
    const [, mode, id = '', path = ''] = /^(100644|100755) blob (\w+)\t(.*)$/s.exec(line) ?? [];
    return mode && isInnerPath(path.replace(/[\\:\p{Cc}]/gu, '_')) ? [{ id, path, executable: mode === '100755' }] : [];
  });
  const blobs = await git(
    env,
    repository,
    ['cat-file', '--batch=%(objectsize)'],
    entries.map(({ id }) => `${id}\n`).join(''),
  );
  const files: SourceFiles = new Map();
  let position = 0;
  for (const { path, executable } of entries) {
    const start = blobs.indexOf('\n', position) + 1;
    const end = start + Number(blobs.toString('latin1', position, start));
    files.set(path, { content: blobs.subarray(start, end), executable });
    position = end + 1;
  }
  return files;
}
