// The lab as a whole: its network, its registry, the hub with its operator, and the provider of targets.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { OperatorConfig } from '../../api/config/config.ts';
import type { Credentials } from '../../kube/kubeconfig.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { Connection } from '../../kube/transport.ts';
import type { Provider } from '../../providers/provider.ts';
import { messageOf } from '../../system/errors.ts';
import type { LabSettings } from '../settings.ts';
import type { StateFolder } from '../state.ts';
import { ensureTools } from '../tools/toolbox.ts';
import { AddonBuilds } from './addons/builds.ts';
import { furnishHub } from './addons/hub.ts';
import { idleControllers } from './cluster/cgroups.ts';
import { Cluster, type Ground } from './cluster/cluster.ts';
import { hubSlot } from './network/addresses.ts';
import { startWayOut } from './network/egress.ts';
import { createNetwork } from './network/network.ts';
import { LocalProvider } from './provider.ts';
import { startRegistry } from './registry/registry.ts';
import { type Receipt, removeLab } from './removal.ts';

export type Operator = {
  /** Whether any Experiment is still live. */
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
    logFile: string;
  }): Promise<Operator>;
};

export type LabEvents = { log(text: string): void; progress(text: string): void; failed(message: string): void };

export class Lab {
  /** Resolves as soon as clusters can be started. */
  readonly founded: Promise<{ hub: Cluster; provider: LocalProvider; ground: Ground }>;
  /** Resolves as soon as Experiments can be created. */
  readonly ready: Promise<{ credentials: Credentials; operator: Operator }>;

  readonly #settings: LabSettings;
  readonly #state: StateFolder;
  readonly #events: LabEvents;
  readonly #ending = new AbortController();
  readonly #services: { close(): unknown }[] = [];
  #halted: Promise<void> | undefined;

  constructor(settings: LabSettings, state: StateFolder, hooks: Hooks, events: LabEvents) {
    this.#settings = settings;
    this.#state = state;
    this.#events = events;
    this.founded = this.#found();
    this.ready = this.#open(hooks);
    this.ready.catch((error: unknown) => this.#fail(`The local hub did not start: ${messageOf(error)}`));
  }

  /** Stops the operator and all work in progress. */
  halt(): Promise<void> {
    return (this.#halted ??= this.#halt());
  }

  async remove(): Promise<Receipt> {
    await this.halt();
    return removeLab(this.#settings, this.#state);
  }

  async #found(): Promise<{ hub: Cluster; provider: LocalProvider; ground: Ground }> {
    const settings = this.#settings;
    const state = this.#state;
    const log = (text: string): void => this.#events.log(text);
    const { removed, leftovers } = await removeLab(settings, state);
    if (leftovers.length > 0) throw new Error(`an earlier lab could not be removed. Left: ${leftovers.join('; ')}`);
    if (removed.length > 0) this.#events.progress('Removed what an earlier lab left behind');

    const progress = (text: string): void => this.#events.progress(text);
    const tools = await ensureTools(settings, progress, this.#ending.signal);
    const addons = new AddonBuilds({ settings, progress, signal: this.#ending.signal });
    this.#services.push(addons);
    mkdirSync(state.snapshots, { recursive: true, mode: 0o700 });
    state.environment.write(tools.env);
    state.idleControllers.write(idleControllers());
    const network = await createNetwork(state, tools, (message) => this.#fail(`The lab's network failed: ${message}`));
    const registry = await startRegistry({ settings, host: network.addresses.host, log });
    this.#services.push(registry);
    const wayOut = await startWayOut({
      settings,
      toolbox: tools,
      netns: `/proc/${network.gateway.init.pid}/ns/net`,
      labCidr: network.addresses.range,
      logFile: join(state.lab, 'way-out.log'),
      log: progress,
    });
    if (wayOut) this.#services.push(wayOut);
    log(`the network is up, on ${network.addresses.range}`);

    const ground = { settings, state, tools, addons, network, registryUrl: registry.url, wayOut, log };
    const hub = new Cluster(ground, hubSlot, { name: 'hub' });
    void hub.failure.then((message) => this.#fail(`The local hub failed: ${message}`));
    return { hub, provider: new LocalProvider(ground), ground };
  }

  async #open(hooks: Hooks): Promise<{ credentials: Credentials; operator: Operator }> {
    const { hub, provider, ground } = await this.founded;
    const { config, admin, operator: connection } = await furnishHub(ground, hub, hooks.manifests);
    const operator = await hooks.startOperator({ connection, config, provider, logFile: this.#state.operatorLog });
    this.#events.log('the operator runs');
    return { credentials: admin, operator };
  }

  async #halt(): Promise<void> {
    this.#ending.abort();
    const founded = await this.founded.catch(() => undefined);
    await founded?.hub.halt();
    // An operator that hangs must not keep the clusters alive.
    const stopped = this.ready.then(({ operator }) => operator.stop()).catch(() => undefined);
    await Promise.race([stopped, new Promise((resolve) => setTimeout(resolve, 5000).unref())]);
    await founded?.provider.close();
    await Promise.allSettled(this.#services.map(async (service) => service.close()));
  }

  #fail(message: string): void {
    if (!this.#ending.signal.aborted) this.#events.failed(message);
  }
}
