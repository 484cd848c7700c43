import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../kube/errors.ts';
import { type Snapshot, snapshot } from '../lab/snapshot.ts';
import { type Context, InputError } from './context.ts';

/** Puts a local folder where a shared hub's Argo CD can read it, with the user's own Git credentials. */
export async function pushSnapshot({ env }: Context, folder: string, remote: string | undefined): Promise<Snapshot> {
  if (remote === undefined) {
    throw new InputError(
      'This hub cannot take local folders: its configuration has no hub.snapshotRemote. Push the folder, and give the source a repoURL.',
    );
  }
  const scratch = await mkdtemp(join(tmpdir(), 'petri-snapshot-'));
  try {
    const { repoURL, revision } = await snapshot(folder, scratch, env.PATH);
    const push = [
      '--git-dir',
      join(scratch, basename(repoURL)),
      'push',
      '--quiet',
      '--',
      remote,
      `${revision}:refs/heads/petri/${revision}`,
    ];
    await promisify(execFile)('git', push, { env }).catch((error: unknown) => {
      throw new Error(`Could not push a local folder to the hub's snapshot remote: ${messageOf(error)}`);
    });
    return { repoURL: remote, revision };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
