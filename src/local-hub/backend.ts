// What the supervisor and its clients need of a kind of local hub. There are two: the lab, and a hub in Kind.
import type { OperatorConfig } from '../api/config/config.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { LocalPods } from '../kube/pods.ts';
import type { Connection } from '../kube/transport.ts';
import type { Snapshot } from '../packaging/snapshot.ts';
import type { Provider } from '../providers/provider.ts';
import type { Installer } from './tools/install-once.ts';

export type HubType = 'local' | 'kind';

/** The local hub cannot be used. The message is whole, and says what to do. */
export class LocalHubError extends Error {
  override readonly name = 'LocalHubError';
}

/** What a removal confirmed gone, and what it could not remove. */
export type Removal = { removed: string[]; leftovers: string[] };

/** The operator, as far as the supervisor knows it. */
export type RunningOperator = {
  /** Whether any Experiment, Comparison or Schedule still needs the hub. */
  busy(): boolean;
  /** The listener is called whenever `busy` may have changed. */
  onChange(listener: () => void): void;
  stop(): Promise<void>;
};

export type Hooks = {
  /** Petri's own CRDs and roles. */
  manifests: KubeObject[];
  startOperator(hub: {
    connection: Connection;
    config: OperatorConfig;
    provider: Provider;
    localPods?: LocalPods;
    logFile: string;
  }): Promise<RunningOperator>;
};

export type HubEvents = { log(text: string): void; progress(text: string): void; failed(message: string): void };

/** What one client's run needs first: target clusters to begin booting, and `petri.local` images on the hub. */
export type Needs = { clusters: number; images: string[] };

/** A hub that is starting or has started, in the supervisor's process. */
export type RunningHub = {
  operator: Promise<RunningOperator>;
  /** Whether the hub stays until `petri down`. */
  isKept(): boolean;
  keep(): void;
  /** Resolves once the client can submit its run. `detached` fires when the client has gone. */
  prepare(needs: Needs, detached: AbortSignal): Promise<Credentials>;
  /** Stops the operator and all work in progress, so that `Backend.remove` can follow. */
  halt(): Promise<void>;
};

export type Backend = {
  type: HubType;
  /** How long a supervisor may take to remove the hub, before it is taken for stuck. */
  removalMs: number;
  /** Whether any part of such a hub is on this machine. */
  exists(): boolean;
  /** The hub's name, if the hub would go on under a new supervisor, as a Kind cluster does after a reboot. */
  resumable(): string | undefined;
  /** In the client's process, before a supervisor starts: checks the machine, and installs programs and images. */
  install(images: string[], installer: Omit<Installer, 'settings'>): Promise<void>;
  /** The command that a supervisor is started under. It may be empty. */
  launcher(): string[];
  /** How this machine reaches the cluster of this name, if the backend has made it. */
  credentialsFor(cluster: string): Credentials | undefined;
  /** In the supervisor's process. */
  start(hooks: Hooks, events: HubEvents): Promise<RunningHub>;
  /** Puts a folder where the hub's Argo CD can read it. */
  snapshot(folder: string): Promise<Snapshot>;
  /** For the holder of the state folder's lock. It goes by records on disk, and never rejects. */
  remove(): Promise<Removal>;
};
