// Follows a target's pods while the workflow runs: what crashed, which images ran, and what was written to the nodes.
import type { Kube } from '../../kube/client.ts';
import { type KubeObject, type Resource, resource } from '../../kube/objects.ts';
import { watch } from '../../kube/watch.ts';
import type { Window } from '../metrics/load-window.ts';
import { CrashLog, type CrashOptions, type WatchedPod } from './crashes.ts';
import { imageDigestsOf } from './evidence.ts';
import { type CollectTarget, isPetris, type Pod as RecordedPod } from './target.ts';

type Container = { volumeMounts?: { name: string; readOnly?: boolean }[] };

type Pod = WatchedPod &
  RecordedPod & {
    spec?: {
      containers?: Container[];
      initContainers?: Container[];
      volumes?: { name: string; hostPath?: { path: string; type?: string } }[];
    };
  };

type Job = KubeObject & { status?: { conditions?: { type: string; status: string }[] } };
type Volume = KubeObject & { spec?: { claimRef?: object } };

const pods = resource<Pod>('v1', 'Pod');
const jobs = resource<Job>('batch/v1', 'Job');
const volumes = resource<Volume>('v1', 'PersistentVolume');

/** No step of a workflow starts sooner, so a run that ends by then needs no watch. */
const watchAfterMs = 1000;

export type PodFindings = {
  /** The crashes, without those in the `outages` that faults caused. */
  breaches(outages?: Window[]): string[];
  images: Record<string, string>;
  /** Where the run kept data that deleting its objects does not remove. */
  keptState?: string;
};

export class PodMonitor {
  readonly #target: CollectTarget;
  readonly #options: CrashOptions;
  readonly #crashes: CrashLog;
  readonly #succeededJobs = new Set<string>();
  readonly #images: Record<string, string> = {};
  readonly #stopped = new AbortController();
  readonly #timer: NodeJS.Timeout;
  #watching: { kube: Kube; stop: AbortController; jobs: boolean } | undefined;
  #keptState: string | undefined;

  constructor(target: CollectTarget, options: CrashOptions) {
    this.#target = target;
    this.#options = options;
    this.#crashes = new CrashLog(options);
    // Repeated, because the connection is replaced when the cluster's credentials are rotated.
    this.#timer = setInterval(() => this.#watch(), watchAfterMs).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#stopped.abort();
  }

  /** Rejects if the cluster cannot be read, and may be called again. `until` is when the workflow ended. */
  async finish(until: number, { withVolumes }: { withVolumes: boolean }): Promise<PodFindings> {
    this.stop();
    const { kube } = this.#target;
    if (!kube) throw new Error('its cluster is not ready');
    for (const pod of await this.#list(kube, pods)) this.#see(pod, true);
    if (this.#crashes.awaitsJobs) for (const job of await this.#list(kube, jobs)) this.#seeJob(job);
    const handMade = (withVolumes ? await kube.list(volumes) : []).find(
      ({ metadata, spec }) => spec?.claimRef && !metadata.annotations?.['pv.kubernetes.io/provisioned-by'],
    );
    return {
      breaches: (outages) => this.#crashes.breaches(until, this.#succeededJobs, outages),
      images: this.#images,
      keptState: this.#keptState ?? (handMade && `PersistentVolume ${handMade.metadata.name} keeps its data`),
    };
  }

  get #namespaces(): (string | undefined)[] {
    return this.#target.shared ? this.#target.namespaces : [undefined];
  }

  async #list<T extends KubeObject>(kube: Kube, kind: Resource<T>): Promise<T[]> {
    return (await Promise.all(this.#namespaces.map((namespace) => kube.list(kind, { namespace })))).flat();
  }

  #watch(): void {
    const { kube } = this.#target;
    if (!kube) return;
    if (this.#watching?.kube !== kube) {
      this.#watching?.stop.abort();
      this.#watching = { kube, stop: new AbortController(), jobs: false };
      this.#follow(pods, (pod) => this.#see(pod, false));
    }
    if (this.#watching.jobs || !this.#crashes.awaitsJobs) return;
    this.#watching.jobs = true;
    this.#follow(jobs, (job) => this.#seeJob(job));
  }

  #follow<T extends KubeObject>(kind: Resource<T>, see: (object: T) => void): void {
    if (!this.#watching) return;
    const signal = AbortSignal.any([this.#stopped.signal, this.#watching.stop.signal]);
    for (const namespace of this.#namespaces)
      void watch(this.#watching.kube, kind, { namespace, signal }, (event) => 'object' in event && see(event.object));
  }

  #seeJob({ metadata, status }: Job): void {
    const done = status?.conditions?.some(
      (each) => (each.type === 'Complete' || each.type === 'SuccessCriteriaMet') && each.status === 'True',
    );
    if (done && metadata.uid) this.#succeededJobs.add(metadata.uid);
  }

  #see(pod: Pod, final: boolean): void {
    const { name, namespace = '' } = pod.metadata;
    if (isPetris(pod)) return;
    this.#crashes.see(pod, final);
    const isRuns =
      this.#target.namespaces.includes(namespace) ||
      !/^(kube|gke|gmp)-|^local-path-storage$/.test(namespace) ||
      this.#options.deployed.some((each) => each.namespace === namespace && name.startsWith(each.name));
    if (!isRuns) return;
    Object.assign(this.#images, imageDigestsOf([pod]));
    const path = writableHostPath(pod);
    if (path) this.#keptState ??= `Pod ${name} can write to ${path} on its node`;
  }
}

function writableHostPath({ spec }: Pod): string | undefined {
  const containers: Container[] = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])];
  const writable = containers.flatMap(({ volumeMounts = [] }) => volumeMounts).filter(({ readOnly }) => !readOnly);
  return spec?.volumes?.find(
    ({ name, hostPath }) =>
      hostPath && !/Socket|Device/.test(hostPath.type ?? '') && writable.some((mount) => mount.name === name),
  )?.hostPath?.path;
}
