// The Kind cluster that is the hub: creating it, installing its add-ons, and removing it with its targets.
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { configMap } from '../../api/config/config.ts';
import { Kube } from '../../kube/client.ts';
import { type Credentials, parseKubeconfig } from '../../kube/kubeconfig.ts';
import { type KubeObject, namespaces, resourceOf } from '../../kube/objects.ts';
import { type Engine, findEngine, KindCommand, kindConfiguration } from '../../providers/kind/command.ts';
import { preferLoadedImages } from '../../providers/kind/loaded-images.ts';
import { KindProvider } from '../../providers/kind/provider.ts';
import { messageOf } from '../../system/errors.ts';
import { freePorts } from '../../system/ports.ts';
import { until } from '../../system/wait.ts';
import type { Removal } from '../backend.ts';
import { repoCredentialSecrets } from '../credentials.ts';
import { isLocalImage } from '../images/names.ts';
import { install } from '../install.ts';
import { readLabConfig } from '../lab-config.ts';
import type { LabSettings } from '../settings.ts';
import type { Progress } from '../tools/install-once.ts';
import {
  gitconfig,
  kindHubConfig,
  nodePorts,
  nodeSnapshots,
  ownObjects,
  releaseObjects,
  type Releases,
} from './addons.ts';
import { type HubRecord, KindFolder } from './folder.ts';
import { kindHost } from './host.ts';

/** For a first pull of every image. */
const startMs = 15 * 60_000;

export class KindHub {
  readonly folder: KindFolder;
  readonly #settings: LabSettings;
  readonly #progress: Progress;
  readonly #loaded = new Set<string>();

  constructor(settings: LabSettings, progress: Progress) {
    this.folder = new KindFolder(settings);
    this.#settings = settings;
    this.#progress = progress;
  }

  providerOf(type: 'kind' | 'local'): KindProvider {
    return new KindProvider({}, this.#settings.hostEnv, kindHost(this.#settings, this.#progress, type));
  }

  /** Takes up a hub that an earlier supervisor finished, and replaces one that it did not. */
  async open(
    manifests: KubeObject[],
    releases: Releases,
    signal: AbortSignal,
  ): Promise<HubRecord & { credentials: Credentials }> {
    const earlier = this.folder.record.read();
    const record = earlier?.addonsInstalled ? earlier : await this.#create(earlier, signal);
    const credentials = parseKubeconfig(await readFile((await this.#kind(record.engine)).kubeconfig, 'utf8'));
    const kube = new Kube(credentials, { retryMs: startMs });
    try {
      await until("the hub's API server", async () => !!(await kube.get(namespaces, { name: 'default' })), {
        signal,
        everyMs: 250,
      });
      await install(kube, manifests, signal);
      if (!record.addonsInstalled) await this.#installAddons(kube, record, releases, signal);
    } finally {
      kube.close();
    }
    this.folder.record.amend({ addonsInstalled: true });
    return { ...record, credentials };
  }

  async load(engine: Engine, images: string[], signal: AbortSignal): Promise<void> {
    for (const image of images.filter((each) => !this.#loaded.has(each))) {
      const archive = await kindHost(this.#settings, this.#progress).imageArchive(image);
      await (await this.#kind(engine)).load(archive, signal);
      this.#loaded.add(image);
    }
  }

  /** What cannot be removed stays on record, for the next `petri down`. */
  async remove(): Promise<Removal> {
    const receipt: Removal = { removed: [], leftovers: [] };
    const attempt = (name: string, removal: Promise<void>): Promise<number> =>
      removal.then(
        () => receipt.removed.push(`Kind cluster ${name}`),
        (error: unknown) => receipt.leftovers.push(`Kind cluster ${name}: ${messageOf(error)}`),
      );
    for (const provider of [this.providerOf('local'), this.providerOf('kind')]) {
      await Promise.all((await provider.list()).map((id) => attempt(provider.clusterName(id), provider.delete(id))));
    }
    const record = this.folder.record.read();
    if (record) await attempt(this.folder.name, this.#delete(record.engine));
    return receipt;
  }

  async #kind(engine: Engine): Promise<KindCommand> {
    const program = await kindHost(this.#settings, this.#progress).program();
    return new KindCommand({
      program,
      engine,
      env: this.#settings.hostEnv,
      name: this.folder.name,
      folder: this.folder.hub,
    });
  }

  async #delete(engine: Engine): Promise<void> {
    await (await this.#kind(engine)).delete();
    await rm(this.folder.hub, { recursive: true, force: true });
  }

  async #create(unfinished: HubRecord | undefined, signal: AbortSignal): Promise<HubRecord> {
    if (unfinished) await this.#delete(unfinished.engine);
    const engine = findEngine(this.#settings.hostEnv);
    if (!engine) throw new Error('it needs docker or podman on PATH');
    const kind = await this.#kind(engine);
    if (await kind.exists()) throw new Error(`a Kind cluster named ${this.folder.name} exists, and is not on record`);
    const [store = 0, ui = 0] = await freePorts(2);
    const record: HubRecord = { engine, ports: { store, ui } };
    this.folder.record.write(record);
    await mkdir(this.folder.snapshots, { recursive: true });
    await writeFile(join(this.folder.snapshots, 'gitconfig'), gitconfig);
    const extraMounts = [{ hostPath: this.folder.snapshots, containerPath: nodeSnapshots, readOnly: true }];
    const extraPortMappings = (['store', 'ui'] as const).map((each) => ({
      containerPort: nodePorts[each],
      hostPort: record.ports[each],
      listenAddress: '127.0.0.1',
    }));
    const file = join(this.folder.hub, 'kind.yaml');
    await writeFile(file, kindConfiguration([{ role: 'control-plane', extraMounts, extraPortMappings }]));
    this.#progress(`Creating the hub, a Kind cluster on ${engine}`);
    await kind.create(file, signal);
    return record;
  }

  async #installAddons(
    kube: Kube,
    { engine, ports }: HubRecord,
    releases: Releases,
    signal: AbortSignal,
  ): Promise<void> {
    this.#progress('Installing Argo CD, Argo Workflows and the result store');
    const config = kindHubConfig(ports);
    const { storeImage } = await readLabConfig(this.#settings);
    await this.load(engine, [storeImage].filter(isLocalImage), signal);
    const { operator, argocd } = config.namespaces;
    const data = { [configMap.key]: stringify(config, { compat: 'yaml-1.1' }) };
    const objects = [
      ...(await releaseObjects(releases.argocd, argocd, signal)),
      ...(await releaseObjects(releases.argo, 'argo', signal)),
      ...(await repoCredentialSecrets(this.#settings, argocd)),
      ...ownObjects(config, storeImage),
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: configMap.name, namespace: operator }, data },
    ];
    await install(
      kube,
      [operator, argocd, 'argo'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
      signal,
    );
    await preferLoadedImages(kube);
    await install(kube, objects, signal);
    for (const workload of objects.filter(({ kind }) => kind === 'Deployment' || kind === 'StatefulSet')) {
      const name = `${workload.kind} ${workload.metadata.name}`;
      this.#progress(`Waiting for ${name}`);
      const ready = async (): Promise<boolean> =>
        !!((await kube.get(resourceOf(workload), workload.metadata))?.status as { readyReplicas?: number } | undefined)
          ?.readyReplicas;
      await until(name, ready, { signal, timeoutMs: startMs, everyMs: 250 });
    }
  }
}
