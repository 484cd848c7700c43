// The state folder. Whatever could outlast a crash is written here before it is made, so that removal needs no memory.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { ClusterId } from '../providers/provider.ts';
import { RecordFile, unlessAbsent } from '../system/files.ts';
import type { ProcessIdentity } from '../system/process-identity.ts';

export type NetworkRecord = {
  /** The host's end of the veth. */
  link: string;
  /** The `unreachable` route. Its metric tells it from another lab's claim to the same range. */
  range: string;
  metric: number;
  /** The network namespace that holds the link and the route, and the boot in which that number meant it. */
  hostNamespace: number;
  boot: string;
  init?: ProcessIdentity;
};

export type ClusterRecord = {
  /** For people: the hub, a target's cluster name, or a spare. */
  name: string;
  cgroup: string;
  /** Absent for the hub, and for a spare that no target has claimed. */
  id?: ClusterId;
  init?: ProcessIdentity;
};

export const socketName = 'supervisor.sock';

export class StateFolder {
  readonly root: string;
  /** Differs between two state folders on one machine, and so names what they put on the host. */
  readonly id: string;
  readonly lockFile: string;
  readonly supervisorLog: string;
  readonly operatorLog: string;
  /** Holds all that goes with the lab. The logs above stay until the next lab starts. */
  readonly lab: string;
  readonly snapshots: string;
  readonly supervisor: RecordFile<ProcessIdentity>;
  readonly network: RecordFile<NetworkRecord>;
  /** The environment of the lab's programs, whose PATH finds `ip` again. */
  readonly environment: RecordFile<Record<string, string>>;
  /** The cgroup v2 controllers that were off at the root before the lab. */
  readonly idleControllers: RecordFile<string[]>;

  constructor(stateDir: string) {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    this.root = realpathSync(stateDir);
    this.id = createHash('sha256').update(this.root).digest('hex').slice(0, 8);
    this.lockFile = join(this.root, 'supervisor.lock');
    this.supervisorLog = join(this.root, 'supervisor.log');
    this.operatorLog = join(this.root, 'operator.log');
    this.lab = join(this.root, 'petri-lab');
    this.snapshots = join(this.lab, 'snapshots');
    this.supervisor = new RecordFile(join(this.root, 'supervisor.json'));
    this.network = new RecordFile(join(this.lab, 'network.json'));
    this.environment = new RecordFile(join(this.lab, 'environment.json'));
    this.idleControllers = new RecordFile(join(this.lab, 'idle-controllers.json'));
  }

  clusterFolder(slot: number): string {
    return join(this.lab, 'clusters', String(slot));
  }

  /** Beside the cluster's folder, so that it is the last thing to go. */
  cluster(slot: number): RecordFile<ClusterRecord> {
    return new RecordFile(`${this.clusterFolder(slot)}.json`);
  }

  slots(): number[] {
    const names = unlessAbsent(() => readdirSync(join(this.lab, 'clusters'))) ?? [];
    return names.filter((name) => /^\d+\.json$/.test(name)).map((name) => Number.parseInt(name, 10));
  }
}
