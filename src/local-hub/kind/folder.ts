import { basename, join } from 'node:path';
import { shortHash } from '../../api/names.ts';
import type { Credentials } from '../../kube/kubeconfig.ts';
import type { Engine } from '../../providers/kind/command.ts';
import { RecordFile } from '../../system/files.ts';
import type { LabSettings } from '../settings.ts';
import { credentialsIn } from '../state.ts';

/** Written before the hub's container is made, and removed after it. */
export type HubRecord = {
  engine: Engine;
  /** On this machine's loopback. */
  ports: { store: number; ui: number };
  addonsInstalled?: boolean;
  kept?: boolean;
};

/** Where a Kind hub keeps its state. */
export class KindFolder {
  readonly root: string;
  readonly name: string;
  readonly hub: string;
  readonly snapshots: string;
  readonly record: RecordFile<HubRecord>;

  constructor({ stateDir }: LabSettings) {
    this.root = join(stateDir, 'kind');
    this.name = `petri-hub-${shortHash(stateDir)}`;
    this.hub = join(this.root, 'hub');
    this.snapshots = join(this.hub, 'snapshots');
    this.record = new RecordFile(join(this.hub, 'hub.json'));
  }

  /** Holds a folder for each target's cluster. `type` is what manifests call those clusters. */
  clusters(type: 'kind' | 'local'): string {
    return join(this.root, `${type}-clusters`);
  }

  /** Kind's own kubeconfig, whose server is on loopback. With Docker Desktop, a node's address is out of reach. */
  credentialsFor(cluster: string): Credentials | undefined {
    const types = ['local', 'kind'] as const;
    return types.map((type) => credentialsIn(join(this.clusters(type), basename(cluster), 'kubeconfig'))).find(Boolean);
  }
}
