// Killing a workload's pods.
import { workloadOf } from '../kube/pods.ts';
import { isReady, isRunning, type LiveSubject, type Pod, pods } from './subjects.ts';

async function podsOf({ cluster, kind, name, namespace }: LiveSubject): Promise<Pod[]> {
  return (await cluster.list(pods, { namespace })).filter((pod) => {
    const workload = workloadOf(pod);
    return workload.kind === kind && workload.name === name;
  });
}

/** Gives how many were running. A repeat spares the replacements, which were made after `due`. */
export async function killPods(subject: LiveSubject, due: number): Promise<number> {
  const victims = (await podsOf(subject)).filter(
    (pod) => isRunning(pod) && Date.parse(pod.metadata.creationTimestamp ?? '') <= due,
  );
  await Promise.all(victims.map(({ metadata }) => subject.cluster.remove(pods, metadata, { uid: metadata.uid }, 0)));
  return victims.length;
}

export async function readyPodCount(subject: LiveSubject): Promise<number> {
  return (await podsOf(subject)).filter(isReady).length;
}
