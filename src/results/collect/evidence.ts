// What the clusters know, and will take with them: their shape, images and logs, and after a failure their Events.
import type { Kube } from '../../kube/client.ts';
import { type KubeObject, pathOf, resource } from '../../kube/objects.ts';
import { readText, type Request } from '../../kube/transport.ts';
import { messageOf } from '../../system/errors.ts';
import { inParallel } from '../../system/parallel.ts';
import { culpritsOf } from '../../workflows/view.ts';
import { hasFailed, stepName, type Workflow, type WorkflowNode } from '../../workflows/workflow.ts';
import type { TargetRecord } from '../format.ts';
import { fileName, type Upload } from '../store/upload.ts';
import {
  type CollectTarget,
  type ContainerStatus,
  idleMs,
  isPetris,
  listAcross,
  listSome,
  type Pod,
  pods,
  workflowLabel,
} from './target.ts';

type Node = KubeObject & {
  status?: { capacity?: { cpu?: string; memory?: string }; nodeInfo?: { architecture?: string; osImage?: string } };
};

type Event = KubeObject & {
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  involvedObject?: { kind?: string; name?: string };
};

const nodes = resource<Node>('v1', 'Node');
const events = resource<Event>('v1', 'Event');
const maxContainers = 50;

/** The end of each log is kept, and more of it where the container is a failure's likely cause. */
const logLimits = {
  healthy: { tailLines: 1000, limitBytes: 2 ** 18 },
  failed: { tailLines: 2000, limitBytes: 2 ** 20 },
};

/** A read that fails is noted in the result, and gives undefined. */
function noting<T>({ result }: Upload, what: string, read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => void result.missing.push(`${what}: ${messageOf(error)}`));
}

export async function saveTarget(upload: Upload, target: CollectTarget, failed: boolean): Promise<void> {
  const { kube, name, namespaces } = target;
  const { result, signal } = upload;
  const record = result.targets.find((each) => each.name === name);
  if (!kube || !record) return;
  const [version, machines = [], all = []] = await Promise.all([
    noting(
      upload,
      `the version of target "${name}"`,
      kube.transport.json<{ gitVersion?: string }>({ path: '/version', idleMs, signal }),
    ),
    noting(upload, `the nodes of target "${name}"`, listSome(kube, nodes, {}, signal)),
    noting(upload, `the pods of target "${name}"`, listAcross(kube, pods, namespaces, signal)),
  ]);
  const own = all.filter((pod) => !isPetris(pod));
  const used = machines.filter(
    ({ metadata }) => !target.shared || all.some(({ spec }) => spec?.nodeName === metadata.name),
  );
  record.kubernetesVersion = version?.gitVersion;
  record.images = imagesOf(own);
  record.nodes = used.map(({ metadata, status }) => ({
    name: metadata.name,
    machineType: metadata.labels?.['node.kubernetes.io/instance-type'],
    cpu: status?.capacity?.cpu,
    memory: status?.capacity?.memory,
    architecture: status?.nodeInfo?.architecture,
    os: status?.nodeInfo?.osImage,
  }));
  await Promise.all([failed && saveEvents(upload, kube, name, namespaces), saveLogs(upload, kube, name, own, failed)]);
}

function containersOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/**
 * What the trials of a Comparison must agree on. A runtime gives the digest of an image's manifest where the kubelet
 * pulled it, and that of its configuration where it was loaded ahead. Those two differ, so each has a key of its own.
 */
export function imageDigestsOf(all: Pod[]): Record<string, string> {
  return Object.fromEntries(
    all.flatMap((pod) =>
      containersOf(pod).flatMap((container) => {
        const [found] = imagesOf([{ ...pod, status: { containerStatuses: [container] } }]);
        const isPulled = container.imageID?.includes('@');
        return found?.digest ? [[isPulled ? found.image : `${found.image} (preloaded)`, found.digest]] : [];
      }),
    ),
  );
}

export function imagesOf(all: Pod[]): TargetRecord['images'] {
  const images = all.flatMap((pod) =>
    containersOf(pod).map(({ name, image = '', imageID }) => ({
      // The status may name the image by another of its tags.
      image: pod.spec?.containers?.find((each) => each.name === name)?.image ?? image,
      digest: /sha256:[0-9a-f]{64}/.exec(imageID ?? '')?.[0],
    })),
  );
  return [...new Map(images.map((each) => [`${each.image}@${each.digest}`, each])).values()].sort((a, b) =>
    a.image.localeCompare(b.image),
  );
}

export async function saveEvents(upload: Upload, kube: Kube, target: string, namespaces: string[]): Promise<void> {
  const found = await noting(upload, `the Events of "${target}"`, listAcross(kube, events, namespaces, upload.signal));
  const lines = (found ?? []).map(
    ({ metadata, lastTimestamp, type, reason, involvedObject: subject, message, count = 1 }) => {
      const times = count > 1 ? ` (${count} times)` : '';
      return `${lastTimestamp ?? metadata.creationTimestamp} ${type} ${reason} ${metadata.namespace}/${subject?.kind}/${subject?.name}: ${message}${times}\n`;
    },
  );
  const path = `${upload.reservePath(`logs/targets/${fileName(target)}`, 'events')}.log`;
  if (lines.length)
    await upload.addLog({ kind: 'events', name: `Events of ${target}`, path, target }, lines.sort().join(''));
}

async function saveLogs(upload: Upload, kube: Kube, target: string, all: Pod[], runFailed: boolean): Promise<void> {
  const logs = all
    .flatMap((pod) =>
      containersOf(pod).flatMap(({ name: container, ready, restartCount, state }) => {
        const sick = !ready && state?.terminated?.exitCode !== 0;
        // While a container waits to restart, its log is that of the run that crashed.
        const current = (state?.running ?? state?.terminated ?? restartCount) ? [{ previous: false, sick }] : [];
        const earlier = restartCount && state?.running ? [{ previous: true, sick: true }] : [];
        return [...current, ...earlier].map((each) => ({ ...each, pod, container }));
      }),
    )
    .sort((a, b) => Number(b.sick) - Number(a.sick));
  if (logs.length > maxContainers)
    upload.result.missing.push(`the logs of ${logs.length - maxContainers} more containers in target "${target}"`);
  await inParallel(logs.slice(0, maxContainers), 4, async ({ pod, container, previous, sick }) => {
    const name = `${pod.metadata.name}/${container}${previous ? ' (previous)' : ''}`;
    const query = { container, previous, ...logLimits[sick ? 'failed' : 'healthy'] };
    const text = await noting(upload, `the log of ${name}`, podLog(kube, pod, query, upload.signal));
    const failed = (sick && runFailed) || undefined;
    if (text === undefined || (!text && !failed)) return;
    const path = `${upload.reservePath(`logs/targets/${fileName(target)}`, name)}.log`;
    await upload.addLog({ kind: 'pod', name, path, target, failed }, text);
  });
}

async function podLog(kube: Kube, pod: Pod, query: Request['query'], signal: AbortSignal): Promise<string> {
  return readText(await kube.transport.open({ path: `${pathOf(pods, pod.metadata)}/log`, query, idleMs, signal }));
}

/** The workflow's images, and the end of the log of each step that was cut off before Argo could store it. */
export async function saveWorkflowPods(
  upload: Upload,
  hub: Kube,
  workflow: Workflow,
  all: WorkflowNode[],
): Promise<void> {
  const { result, signal } = upload;
  const { name: workflowName, namespace } = workflow.metadata;
  const selection = { namespace, labelSelector: `${workflowLabel}=${workflowName}` };
  const found = (await noting(upload, "the workflow's pods", listSome(hub, pods, selection, signal))) ?? [];
  if (result.workflow) result.workflow.images = imagesOf(found);
  const logged = new Set(result.logs.map(({ step }) => step));
  const culprits = new Set(hasFailed(workflow.status ?? {}) ? culpritsOf(all, workflowName) : []);
  const unlogged = all.filter(({ id, type }) => type === 'Pod' && !logged.has(id));
  await inParallel(unlogged.slice(0, 100), 4, async (node) => {
    const name = stepName(node, workflowName);
    const pod = found.find(({ metadata }) => metadata.annotations?.['workflows.argoproj.io/node-id'] === node.id);
    if (!pod) return void result.missing.push(`the log of ${name}: its pod is gone`);
    const text = await noting(
      upload,
      `the log of ${name}`,
      podLog(hub, pod, { container: 'main', ...logLimits.failed }, signal),
    );
    const path = `${upload.reservePath('logs/steps', name)}.log`;
    if (text !== undefined)
      await upload.addLog({ kind: 'step', name, path, step: node.id, failed: culprits.has(node) || undefined }, text);
  });
  if (unlogged.length > 100)
    result.missing.push(`the logs of ${unlogged.length - 100} more steps, which Argo did not store`);
}
