// The lab as a whole: its network, its registry, the hub with its operator, and the provider of targets.
import { setMaxListeners } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Credentials } from '../../kube/kubeconfig.ts';
import { messageOf } from '../../system/errors.ts';
import { executeBriefly } from '../../system/process.ts';
import { within } from '../../system/wait.ts';
import type { Hooks, HubEvents, Needs, RunningHub, RunningOperator } from '../backend.ts';
import type { LabSettings } from '../settings.ts';
import { ensureTools } from '../tools/toolbox.ts';
import { AddonBuilds } from './addons/builds.ts';
import { installAddons } from './addons/hub.ts';
import { idleControllers, vacateRootScript } from './cluster/cgroups.ts';
import { coreSeparator } from './cluster/pod-cores.ts';
import { podCounters } from './cluster/pod-counters.ts';
import { Cluster, type LabContext } from './cluster/cluster.ts';
import type { LabFolder } from './folder.ts';
import { hubSlot } from './network/addresses.ts';
import { startEgress } from './network/egress.ts';
import { createNetwork } from './network/network.ts';
import { LocalProvider } from './provider.ts';
import { hubImages } from './registry/containerd.ts';
import { startRegistry } from './registry/registry.ts';
import { removeLab } from './removal.ts';

/** For a client to create the Experiment that its spare clusters are for. */
const spareMs = 30_000;
const reportMs = 30_000;

export class Lab implements RunningHub {
  /** Resolves as soon as clusters can be started. */
  readonly hubCreated: Promise<{ hub: Cluster; provider: LocalProvider; context: LabContext }>;
  /** Resolves as soon as Experiments can be created. */
  readonly ready: Promise<{ credentials: Credentials; operator: RunningOperator }>;

  readonly #settings: LabSettings;
  readonly #state: LabFolder;
  readonly #events: HubEvents;
  readonly #ending = new AbortController();
  readonly #services: { close(): unknown }[] = [];
  #kept = false;
  #halted: Promise<void> | undefined;

  constructor(settings: LabSettings, state: LabFolder, hooks: Hooks, events: HubEvents) {
    this.#settings = settings;
    this.#state = state;
    this.#events = events;
    this.hubCreated = this.#create();
    this.ready = this.#open(hooks);
    this.ready.catch((error: unknown) => this.#fail(`The local hub did not start: ${messageOf(error)}`));
    setMaxListeners(0, this.#ending.signal);
  }

  get operator(): Promise<RunningOperator> {
    return this.ready.then(({ operator }) => operator);
  }

  isKept(): boolean {
    return this.#kept;
  }

  keep(): void {
    this.#kept = true;
  }

  async prepare({ clusters, images }: Needs, detached: AbortSignal): Promise<Credentials> {
    const { hub, provider } = await this.hubCreated;
    for (const signal of [detached, this.#ending.signal]) signal.throwIfAborted();
    const dropSpares = provider.reserve(clusters);
    detached.addEventListener('abort', dropSpares);
    // Targets that boot beside the hub want every core, and leave time for pulls while their apps deploy. With no
    // target to boot, the hub's node is the next thing that anyone needs.
    const pull = (): Promise<void> => hub.prepull([...hubImages, ...images]);
    void (clusters > 0 ? this.ready.then(pull, () => undefined) : pull());
    const began = Date.now();
    const report = setInterval(
      () => this.#events.progress(`Still starting the local hub: waiting for ${hub.waitingFor}`),
      reportMs,
    );
    try {
      const { credentials } = await this.ready;
      if (clusters === 0) await hub.ready;
      // A machine that is slow to start a hub is slow to submit a run.
      setTimeout(dropSpares, Math.max(spareMs, Date.now() - began)).unref();
      return credentials;
    } finally {
      clearInterval(report);
    }
  }

  halt(): Promise<void> {
    return (this.#halted ??= this.#halt());
  }

  async #create(): Promise<{ hub: Cluster; provider: LocalProvider; context: LabContext }> {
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
    await executeBriefly(['/bin/sh', '-c', vacateRootScript], { env: tools.env });
    const network = await createNetwork(
      state,
      tools,
      (message) => this.#fail(`The lab's network failed: ${message}`),
      settings.rootless,
    );
    this.#services.push(network);
    const registry = await startRegistry({ settings, access: network, log });
    this.#services.push(registry);
    const egress = await startEgress({
      settings,
      toolbox: tools,
      network,
      logFile: join(state.lab, 'egress.log'),
      log: progress,
    });
    if (egress) this.#services.push(egress);
    log(`the network is up, on ${network.addresses.range}`);

    const context = { settings, state, tools, addons, network, registryUrl: registry.url, egress, log };
    const hub = new Cluster(context, hubSlot, { name: 'hub' });
    void hub.failure.then((message) => this.#fail(`The local hub failed: ${message}`));
    return { hub, provider: new LocalProvider(context), context };
  }

  async #open(hooks: Hooks): Promise<{ credentials: Credentials; operator: RunningOperator }> {
    const { hub, provider, context } = await this.hubCreated;
    const { config, admin, operator: connection } = await installAddons(context, hub, hooks.manifests);
    const state = this.#state;
    const cgroups = (): string[] => state.slots().flatMap((slot) => state.cluster(slot).read()?.cgroup ?? []);
    const operator = await hooks.startOperator({
      connection,
      config,
      provider,
      localPods: { counters: podCounters(cgroups), separateCores: coreSeparator(cgroups, context.tools.env) },
      logFile: state.operatorLog,
    });
    this.#events.log('the operator runs');
    return { credentials: admin, operator };
  }

  async #halt(): Promise<void> {
    this.#ending.abort();
    const created = await this.hubCreated.catch(() => undefined);
    await created?.hub.halt();
    // An operator that hangs must not keep the clusters alive.
    const stopped = this.ready.then(({ operator }) => operator.stop()).catch(() => undefined);
    await within(5000, 'the operator', stopped).catch(() => undefined);
    await created?.provider.close();
    await Promise.allSettled(this.#services.map(async (service) => service.close()));
  }

  #fail(message: string): void {
    if (!this.#ending.signal.aborted) this.#events.failed(message);
  }
}
