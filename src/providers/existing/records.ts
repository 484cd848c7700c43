// A local hub can die with all that it knows. So each `existing` cluster on which a run has namespaces is on record in
// the state folder too, from before the first namespace is made until the last is confirmed gone.
import { mkdir, readdir, readFile, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import writeFileAtomic from 'write-file-atomic';
import { withProxy } from '../../kube/connect.ts';
import { type Credentials, formatKubeconfig, parseKubeconfig } from '../../kube/kubeconfig.ts';
import { namespaces, type Ref } from '../../kube/objects.ts';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { inside } from '../inside.ts';
import * as owned from '../metadata.ts';
import type { ClusterId } from '../provider.ts';
import { removeOperatorAccount } from './account.ts';

export type ExistingRecord = ClusterId & {
  namespaces: string[];
  kubeconfig: string;
  /** The operator's copy of the kubeconfig. The hub that has this Secret is still in charge of the namespaces. */
  secret: Ref;
  /** Set once the namespaces have been named to the user as left behind. */
  reported?: boolean;
};

export class ExistingRecords {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, 'existing');
  }

  fileOf({ owner, target }: ClusterId): string {
    return join(this.#folder, `${owner.uid}-${target}.json`);
  }

  async write(record: ExistingRecord): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeFileAtomic(this.fileOf(record), JSON.stringify(record), { mode: 0o600 });
  }

  async rotate(id: ClusterId, credentials: Credentials): Promise<void> {
    const record = await readRecord(this.fileOf(id));
    if (record) await this.write({ ...record, kubeconfig: formatKubeconfig('existing', credentials) });
  }

  async remove(id: ClusterId): Promise<void> {
    await rm(this.fileOf(id), { force: true });
  }

  async list(): Promise<ExistingRecord[]> {
    const names = (await readdir(this.#folder).catch(unlessMissing)) ?? [];
    const files = names.filter((name) => name.endsWith('.json')).map((name) => join(this.#folder, name));
    return (await Promise.all(files.map(readRecord))).flatMap((record) => record ?? []);
  }

  /**
   * Deletes the namespaces that a dead hub left, and waits until they are gone. Namespaces that stay are named with the
   * cause, and keep their record.
   */
  async clear(
    records: ExistingRecord[],
    timeoutMs: number,
    env: Environment,
  ): Promise<{ removed: string[]; leftovers: string[] }> {
    const receipt = { removed: [] as string[], leftovers: [] as string[] };
    const clearOne = async (record: ExistingRecord): Promise<void> => {
      const connection = parseKubeconfig(record.kubeconfig);
      const what = `namespace ${record.namespaces.join(', ')} on ${connection.server}, of ${record.owner.name}`;
      try {
        await deleteNamespaces(withProxy(connection, env), record, Date.now() + timeoutMs);
        await this.remove(record);
        receipt.removed.push(what);
      } catch (error) {
        await this.write({ ...record, reported: true });
        const advice = `\`petri down\` tries again. If that cluster is gone for good, delete ${this.fileOf(record)}`;
        receipt.leftovers.push(`${what}: ${messageOf(error).replace(/\.$/, '')}. ${advice}`);
      }
    };
    await Promise.all(records.map(clearOne));
    if (records.length > 0) await rmdir(this.#folder).catch(() => undefined);
    return receipt;
  }
}

/** Only the namespaces that carry the run's labels, so never a namesake that someone else made. */
async function deleteNamespaces(connection: Credentials, id: ClusterId, deadline: number): Promise<void> {
  for (;;) {
    const remaining = await inside(connection, async (kube) => {
      const own = await kube.list(namespaces, { labelSelector: owned.selectorOf('existing', id) });
      for (const namespace of own) await owned.removeOwn(kube, namespaces, namespace);
      if (own.length === 0) await removeOperatorAccount(kube, id);
      return own;
    });
    if (remaining.length === 0) return;
    if (Date.now() >= deadline) throw new Error('still being deleted, perhaps because of a finalizer');
    await sleep(500);
  }
}

async function readRecord(file: string): Promise<ExistingRecord | undefined> {
  const text = await readFile(file, 'utf8').catch(unlessMissing);
  return text ? (JSON.parse(text) as ExistingRecord) : undefined;
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
  return undefined;
}
