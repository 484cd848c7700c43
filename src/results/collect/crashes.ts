// Which deployed containers crashed during the workflow. A pod's status keeps only its last crash, and goes with the pod.
import { keyOf, type KubeObject } from '../../kube/objects.ts';
import { type Workload, workloadOf } from '../../kube/pods.ts';
import type { Window } from '../metrics/load-window.ts';

type Ended = { exitCode?: number; reason?: string; finishedAt?: string | null; containerID?: string };

type ContainerStatus = {
  name: string;
  state?: { terminated?: Ended; waiting?: { reason?: string } };
  lastState?: { terminated?: Ended };
};

export type WatchedPod = KubeObject & {
  spec?: { restartPolicy?: string; initContainers?: { name: string; restartPolicy?: string }[] };
  status?: {
    reason?: string;
    message?: string;
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
};

type Crash = { workload: Workload; job?: string; container?: string; cause: string; at: number; down?: boolean };

export type CrashOptions = {
  /** When the workflow began. */
  since: number;
  /** What Argo CD deployed. */
  deployed: Workload[];
  /** The target's `expectRestarts`. */
  expected: string[];
};

const systemNamespace = /^(kube|gke|gmp)-|^local-path-storage$/;

export class CrashLog {
  readonly #options: CrashOptions;
  readonly #crashes = new Map<string, Crash>();
  /** Workloads that ran before the workflow began, such as those that a deployed operator made. */
  readonly #earlier = new Set<string>();

  constructor(options: CrashOptions) {
    this.#options = options;
  }

  /** Whether a crash can still be forgiven by its Job's success. */
  get awaitsJobs(): boolean {
    return [...this.#crashes.values()].some(({ job }) => job !== undefined);
  }

  /** Takes in one state of a pod. `final` is its state once the workflow has ended. */
  see(pod: WatchedPod, final = false): void {
    const { since } = this.#options;
    const { metadata, status } = pod;
    const workload = workloadOf(pod);
    const old = Date.parse(metadata.creationTimestamp ?? '') + 1000 <= since;
    if (old && !systemNamespace.test(metadata.namespace ?? '')) this.#earlier.add(idOf(workload));
    const job = metadata.ownerReferences?.find(({ kind }) => kind === 'Job')?.uid;
    if (status?.reason === 'Evicted' && !this.#crashes.has(`${metadata.uid}`)) {
      const times = (status.containerStatuses ?? []).map(({ state }) =>
        Date.parse(state?.terminated?.finishedAt ?? ''),
      );
      const at = times.find(Number.isFinite) ?? (old ? 0 : since);
      this.#crashes.set(`${metadata.uid}`, { workload, job, cause: `was evicted (${status.message})`, at });
    }
    for (const container of [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]) {
      for (const ended of crashesOf(pod, container)) {
        const at = Date.parse(ended.finishedAt ?? '');
        // A container that crashed earlier, and has yet to come back, was down for the whole workflow.
        const down = final && container.state?.waiting?.reason === 'CrashLoopBackOff';
        const crash = {
          workload,
          job,
          container: container.name,
          cause: causeOf(ended),
          at: down ? Math.max(at, since) : at,
          down,
        };
        if (crash.at >= since) this.#crashes.set(`${metadata.uid} ${container.name} ${ended.containerID ?? at}`, crash);
      }
    }
  }

  /** A sentence for each container that crashed up to `until`. `succeededJobs` holds UIDs. A fault excuses those in `outages`. */
  breaches(until: number, succeededJobs: ReadonlySet<string>, outages: Window[] = []): string[] {
    const counts = new Map<string, number>();
    for (const { workload, job, container, cause, at, down } of this.#crashes.values()) {
      // A crash's time is cut to the second.
      if (!down && outages.some(({ start, end }) => at / 1000 > start - 1 && at / 1000 <= end)) continue;
      const during = at >= this.#options.since && at <= until;
      if (!during || succeededJobs.has(job ?? '') || !this.#counts(workload)) continue;
      const subject = `${container ? `container "${container}"` : 'a pod'} of ${workload.kind} ${workload.name}`;
      const text = `${subject} ${cause} during the workflow${job ? ', and its Job did not succeed' : ''}`;
      counts.set(text, (counts.get(text) ?? 0) + 1);
    }
    return [...counts].map(([text, count]) => (count > 1 ? `${text} (${count} times)` : text));
  }

  /** What the workflow itself starts is the workflow's to judge. */
  #counts(workload: Workload): boolean {
    const { deployed, expected } = this.#options;
    // A CronJob names each of its Jobs after itself and the time.
    const cronJob = { ...workload, kind: 'CronJob', name: workload.name.replace(/-\d+$/, '') };
    const candidates = workload.kind === 'Job' ? [workload, cronJob] : [workload];
    const isExpected = candidates.some(({ kind, name }) =>
      expected.some((each) => ['*', name, `${kind.toLowerCase()}/${name}`].includes(each.toLowerCase())),
    );
    const isDeployed = deployed.some((each) => candidates.some((candidate) => idOf(each) === idOf(candidate)));
    return !isExpected && (isDeployed || this.#earlier.has(idOf(workload)));
  }
}

function crashesOf({ metadata, spec, status }: WatchedPod, { name, state, lastState }: ContainerStatus): Ended[] {
  const init = spec?.initContainers?.find((each) => each.name === name);
  const isServer = init ? init.restartPolicy === 'Always' : (spec?.restartPolicy ?? 'Always') === 'Always';
  // The kubelet stops the containers of a pod that is deleted or evicted, and a finished Job's sidecars. That is no crash.
  const stopped = metadata.deletionTimestamp !== undefined || status?.reason === 'Evicted' || (init && isServer);
  const current = stopped && state?.terminated?.reason !== 'OOMKilled' ? undefined : state?.terminated;
  return [lastState?.terminated, current].filter(
    (ended): ended is Ended =>
      ended !== undefined && (isServer || ended.exitCode !== 0 || ended.reason === 'OOMKilled'),
  );
}

function causeOf({ reason, exitCode }: Ended): string {
  if (reason === 'OOMKilled') return 'ran out of memory and was killed (OOMKilled)';
  return exitCode === 0 ? 'exited and was restarted' : `crashed with exit code ${exitCode}`;
}

function idOf(workload: Workload): string {
  return `${workload.kind} ${keyOf(workload)}`;
}
