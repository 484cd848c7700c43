// One cluster of the lab, hub or target, from an empty folder to a node that runs pods.
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Kube } from '../../../kube/client.ts';
import { formatKubeconfig } from '../../../kube/kubeconfig.ts';
import { snapshotMount } from '../../../packaging/snapshot.ts';
import type { Environment } from '../../../system/environment.ts';
import { messageOf } from '../../../system/errors.ts';
import { allSettledOrThrow } from '../../../system/parallel.ts';
import { until } from '../../../system/wait.ts';
import { install } from '../../install.ts';
import type { LabSettings } from '../../settings.ts';
import type { Toolbox } from '../../tools/toolbox.ts';
import { runAddons } from '../addons/addons.ts';
import type { AddonBuilds } from '../addons/builds.ts';
import { runCloud } from '../cloud/cloud.ts';
import type { ClusterRecord, LabFolder } from '../folder.ts';
import { hubSlot } from '../network/addresses.ts';
import type { Network } from '../network/network.ts';
import { nodeImages, prepullArgs, writeRegistryHosts } from '../registry/containerd.ts';
import { removeCluster } from '../removal.ts';
import { createSandbox, type Sandbox } from '../sandbox.ts';
import { apiServer, apiServerReady, apiServerServing, controllerManager, etcd, writeKeys } from './control-plane.ts';
import * as programs from './node-programs.ts';
import { runsPods } from './node-readiness.ts';
import { nodeSetupScript } from './node-setup.ts';
import type { Node } from './node.ts';
import { enforceShortGrace } from './short-grace.ts';

/** What all the clusters of one lab share. */
export type LabContext = {
  settings: LabSettings;
  state: LabFolder;
  tools: Toolbox;
  addons: AddonBuilds;
  network: Network;
  registryUrl: string;
  /** Absent offline. `env` holds the host's proxy and CAs. */
  egress?: { nameserver: string; env: Environment };
  log(text: string): void;
};

const serverFlags = {
  // A node's loss is the supervisor's to report. Left to Kubernetes, a new node would stay tainted for seconds.
  'disable-admission-plugins': 'TaintNodesByCondition',
  // The server has one user, and its plain limits on requests in flight cost less.
  'enable-priority-and-fairness': false,
};
// The programs' heaps are small, and collecting them a third as often saves a fifth of their start-up's CPU time.
const goRuntime = { GOGC: '300' };
const controllers = {
  controllers: '*,-node-lifecycle-controller',
  // At the default of 15 s, a short load could end before an autoscaler has looked at its new metrics.
  'horizontal-pod-autoscaler-sync-period': '2s',
};

export class Cluster {
  readonly slot: number;
  readonly address: string;
  /** These resolve in this order, and reject if the cluster fails or is removed first. */
  readonly started: Promise<Node>;
  readonly serving: Promise<Node>;
  readonly ready: Promise<Node>;
  /** Resolves with the cause, if a program dies or the start fails. Removal is no failure. */
  readonly failure: Promise<string>;
  waitingFor = 'the API server';

  readonly #context: LabContext;
  readonly #ending = new AbortController();
  readonly #pulled = new Set<string>();
  #addons: Promise<void> | undefined;
  #fail: (message: string) => void = () => undefined;

  constructor(context: LabContext, slot: number, record: Pick<ClusterRecord, 'name' | 'id'>) {
    this.#context = context;
    this.slot = slot;
    this.address = context.network.addresses.node(slot);
    this.failure = new Promise((resolve) => {
      this.#fail = (message) => {
        if (!this.signal.aborted) resolve(message);
        this.#ending.abort(new Error(message));
      };
    });
    setMaxListeners(0, this.signal);
    const cgroup = `petri-${context.state.id}-${slot}`;
    context.state.cluster(slot).write({ ...record, cgroup });
    this.started = this.#start(cgroup);
    this.serving = this.started.then((node) => this.#serve(node));
    this.ready = this.serving.then((node) => this.#join(node));
    this.ready.catch((error: unknown) => this.#fail(messageOf(error)));
  }

  /** Fires once the cluster has failed or is being removed. */
  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  /** Pulls one image after another. A pod would pull it anyway, so a failure is only logged. */
  async prepull(images: readonly string[]): Promise<void> {
    try {
      const { sandbox, facts } = await this.started;
      const socket = `/proc/${sandbox.init.pid}/root${programs.containerdSocket}`;
      await until('containerd', () => existsSync(socket), { signal: this.signal, timeoutMs: Infinity });
      for (const image of images.map(withTag)) {
        if (this.#pulled.has(image)) continue;
        this.#pulled.add(image);
        await sandbox
          .run('ctr', prepullArgs(programs.registryHostsFolder(facts.folder), image))
          .catch((error: unknown) => {
            this.signal.throwIfAborted();
            this.#context.log(`could not pull ${image} ahead of time: ${messageOf(error)}`);
          });
      }
    } catch {
      // The cluster has ended, and `failure` says why.
    }
  }

  /** Stops whatever is under way, so that nothing writes to the cluster's folder any more. */
  async halt(): Promise<void> {
    this.#ending.abort(new Error('the cluster is being removed'));
    (await this.started.catch(() => undefined))?.kube.close();
    await this.ready.catch(() => undefined);
    await this.#addons;
  }

  async remove(): Promise<void> {
    await this.halt();
    await removeCluster(this.#context.state, this.slot, this.#context.tools.env);
  }

  async #start(cgroup: string): Promise<Node> {
    const { settings, state, tools, network, registryUrl, egress } = this.#context;
    const { slot, address } = this;
    const { addresses } = network;
    const folder = state.clusterFolder(slot);
    const name = slot === hubSlot ? 'hub' : `node-${slot}`;
    const facts = { name, address, folder, cgroup, addresses, cniDir: tools.cniDir, nameserver: egress?.nameserver };
    const plane = { folder, address, port: 6443, ...addresses };
    await mkdir(join(folder, 'tmp'), { recursive: true, mode: 0o700 });

    const own = [state.root, settings.cacheDir, settings.argoWorkflowsDir ?? ''];
    const folders = Object.fromEntries(own.map((path) => [path, path]));
    if (slot === hubSlot) folders[snapshotMount] = state.snapshots;
    const enter = async (): Promise<Sandbox> => {
      const sandbox = await createSandbox({
        tools: { ...tools, env: { ...tools.env, ...goRuntime } },
        folder,
        setup: nodeSetupScript({ ...facts, folders }),
        died: this.#fail,
      });
      state.cluster(slot).amend({ init: sandbox.init });
      sandbox.start(etcd());
      await network.connect(sandbox, slot);
      return sandbox;
    };
    const [sandbox, keys] = await allSettledOrThrow([enter(), writeKeys(plane)]);
    sandbox.start(apiServer(plane, serverFlags));
    await programs.writeNodeFiles(facts, keys);
    await writeRegistryHosts(programs.registryHostsFolder(folder), registryUrl, settings);
    sandbox.start(programs.containerd(egress?.env ?? {}));
    void this.prepull(nodeImages);
    const reach = (port: number): Promise<string> => network.reach(address, port);
    const server = `https://${await reach(plane.port)}`;
    // The server's certificate names no address on loopback.
    const connection = server === keys.admin.server ? keys.admin : { ...keys.admin, server, serverName: 'kubernetes' };
    await writeFile(state.kubeconfig(slot), formatKubeconfig(name, connection), { mode: 0o600 });
    return { facts, sandbox, keys, connection, reach, kube: new Kube(connection, { retryMs: Infinity }) };
  }

  async #serve(node: Node): Promise<Node> {
    await apiServerServing(node.kube, this.signal);
    this.#context.log(`${node.facts.name}: the API server answers`);
    return node;
  }

  async #join(node: Node): Promise<Node> {
    const { facts, sandbox, kube } = node;
    this.waitingFor = 'the node to be Ready';
    sandbox.start(programs.kubelet(facts));
    if (this.slot !== hubSlot) void describeApi(kube);
    await install(kube, programs.nodeRights(), this.signal);
    // The rest need the built-in roles.
    await apiServerReady(kube, this.signal);
    sandbox.start(controllerManager(controllers));
    sandbox.start(programs.scheduler());
    sandbox.start(programs.proxy(facts));
    sandbox.start(programs.coredns());
    void runCloud({
      kube,
      nodeName: facts.name,
      nodeAddress: facts.address,
      volumesDir: join(facts.folder, 'volumes'),
      loadBalancerAddresses: facts.addresses.loadBalancers(this.slot),
      signal: this.signal,
      log: (text) => this.#context.log(`${facts.name}: ${text}`),
    });
    void enforceShortGrace({ kube, signal: this.signal, log: (text) => this.#context.log(text) }, sandbox);
    const { addons: builds } = this.#context;
    this.#addons = runAddons({ node, builds, signal: this.signal, log: (text) => this.#context.log(text) });
    await runsPods(kube, facts, this.signal);
    await install(kube, programs.dnsService(facts), this.signal);
    this.waitingFor = 'its add-ons';
    this.#context.log(`${facts.name}: Ready`);
    return node;
  }
}

/** Argo CD's first sync waits for this document, which the API server takes half a second to build and then keeps. */
async function describeApi(kube: Kube): Promise<void> {
  const request = {
    once: true,
    path: '/openapi/v2',
    accept: 'application/com.github.proto-openapi.spec.v2@v1.0+protobuf',
  };
  (await kube.transport.open(request).catch(() => undefined))?.destroy();
}

/** The kubelet assumes `latest`, and `ctr` does not. */
function withTag(image: string): string {
  return /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
}
