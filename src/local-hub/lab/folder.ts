// The lab's part of the state folder. Whatever could outlast a crash is recorded before it is made, so that removal
// needs no memory.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { shortHash } from '../../api/names.ts';
import type { ClusterId } from '../../providers/provider.ts';
import { RecordFile, unlessAbsent } from '../../system/files.ts';
import type { ProcessIdentity } from '../../system/process-identity.ts';
import { StateFolder } from '../state.ts';

export type NetworkRecord = {
  /** The host's end of the veth. A lab without root has no link on the host, and no route. */
  link?: string;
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

export class LabFolder extends StateFolder {
  /** Differs between two state folders on one machine, and so names what they put on the host. */
  readonly id = shortHash(this.root);
  /** Holds all that goes with the lab. */
  readonly lab = join(this.root, 'petri-lab');
  readonly snapshots = join(this.lab, 'snapshots');
  readonly network = new RecordFile<NetworkRecord>(join(this.lab, 'network.json'));
  /** The environment of the lab's programs, whose PATH finds `ip` again. */
  readonly environment = new RecordFile<Record<string, string>>(join(this.lab, 'environment.json'));
  /** The cgroup v2 controllers that were off at the root before the lab. */
  readonly idleControllers = new RecordFile<string[]>(join(this.lab, 'idle-controllers.json'));

  clusterFolder(slot: number): string {
    return join(this.lab, 'clusters', String(slot));
  }

  /** For this machine's use. */
  kubeconfig(slot: number): string {
    return join(this.clusterFolder(slot), 'host.kubeconfig');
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
