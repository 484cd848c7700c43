// Moves what Argo wrote into the result folder. It goes by the store's own listing, so that nothing is lost with a
// Workflow that was deleted or whose nodes are out of reach; the nodes only give the names.
import { artifactPrefix } from '../../api/config/store.ts';
import { inParallel } from '../../system/parallel.ts';
import { culpritsOf } from '../../workflows/view.ts';
import {
  hasFailed,
  type OutputArtifact,
  stepName,
  type Workflow,
  type WorkflowNode,
} from '../../workflows/workflow.ts';
import { type Artifact, isInnerPath, type Log } from '../format.ts';
import { maskItem } from '../mask-result.ts';
import type { Store, StoredObject } from '../store/store.ts';
import { fileName, type Upload } from '../store/upload.ts';

const maxObjects = 10_000;
/** Of a longer log, this much of its start and as much of its end are kept. */
const logHalf = 2 * 2 ** 20;

type Origin = { key: string; artifact: OutputArtifact; node?: WorkflowNode; step: string; globalName?: string };

/** Resolves with the keys that are now safe to remove. */
export async function saveArtifacts(
  upload: Upload,
  workflow: Workflow | undefined,
  nodes: WorkflowNode[],
): Promise<string[]> {
  const { store, result, signal } = upload;
  const prefix = artifactPrefix(result.uid);
  const origins = originsOf(workflow, nodes);
  const groups = new Map<Origin, StoredObject[]>();
  let count = 0;
  for await (const object of store.list(prefix, signal)) {
    if (++count > maxObjects) {
      result.missing.push(`all but the first ${maxObjects} objects in ${store.config.bucket}/${prefix}`);
      break;
    }
    const origin = originOf(object.key, origins) ?? strayOrigin(object.key, prefix);
    if (!groups.get(origin)?.push(object)) groups.set(origin, [object]);
  }
  for (const origin of origins.values())
    if (!groups.has(origin) && !isLog(origin))
      result.missing.push(`the artifact ${describe(origin)}: it is not in the run's part of the store`);

  const culprits = new Set(
    workflow && hasFailed(workflow.status ?? {}) ? culpritsOf(nodes, workflow.metadata.name) : [],
  );
  const saved: string[] = [];
  const sizeOf = (objects: StoredObject[]): number => objects.reduce((sum, { bytes }) => sum + bytes, 0);
  let room = store.config.maxArtifactsGb * 1e9;
  // The small ones first: a deadline or the cap then costs the fewest.
  const queue = [...groups].sort(([, a], [, b]) => sizeOf(a) - sizeOf(b));
  await inParallel(queue, 4, async ([origin, objects]) => {
    const [first] = objects;
    if (first && isLog(origin)) {
      const failed = origin.node && culprits.has(origin.node);
      if (await saveLog(upload, origin, first, failed || undefined)) saved.push(first.key);
    } else if ((room -= sizeOf(objects)) < 0) {
      result.missing.push(
        `the artifact ${describe(origin)}: the run's artifacts pass ${store.config.maxArtifactsGb} GB. It stays at ${store.config.bucket}/${origin.key}`,
      );
    } else {
      saved.push(...(await saveArtifact(upload, origin, objects)));
    }
  });
  return saved;
}

function isLog({ artifact, key }: Origin): boolean {
  return artifact.name.endsWith('-logs') && key.endsWith(`/${artifact.name.replace(/-logs$/, '')}.log`);
}

function describe({ artifact, step }: Origin): string {
  return `"${artifact.name}" of step "${step}"`;
}

function originsOf(workflow: Workflow | undefined, nodes: WorkflowNode[]): Map<string, Origin> {
  const origins = new Map<string, Origin>();
  const keyOf = ({ s3 }: OutputArtifact): string => s3?.key?.replace(/\/$/, '') ?? '';
  for (const node of nodes.filter(({ type }) => type === 'Pod')) {
    const step = stepName(node, workflow?.metadata.name ?? '');
    for (const artifact of node.outputs?.artifacts ?? []) {
      const elsewhere = ['gcs', 'azure', 'oss', 'artifactory', 'hdfs', 'http'].some((kind) => kind in artifact);
      const key = elsewhere ? `${node.id}/${artifact.name}` : keyOf(artifact);
      if (key) origins.set(key, { key, artifact, node, step });
    }
  }
  for (const artifact of workflow?.status?.outputs?.artifacts ?? []) {
    const key = keyOf(artifact);
    if (key) origins.set(key, { key, artifact, step: 'workflow', ...origins.get(key), globalName: artifact.name });
  }
  return origins;
}

/** A folder that was stored with `archive: none` is many objects below one key. */
function originOf(key: string, origins: Map<string, Origin>): Origin | undefined {
  const parent = key.slice(0, Math.max(0, key.lastIndexOf('/')));
  return origins.get(key) ?? (parent ? originOf(parent, origins) : undefined);
}

/** Argo's keys are `<pod>/<artifact>.tgz` and `<pod>/main.log`. */
function strayOrigin(key: string, prefix: string): Origin {
  const [step = '', ...rest] = key.slice(prefix.length).split('/');
  const file = rest.join('/') || step;
  const artifact = {
    name: file.replace(/\.tgz$/, '').replace(/^main\.log$/, 'main-logs'),
    archive: file.endsWith('.tgz') ? {} : { none: {} },
  };
  return { key, step, artifact };
}

async function saveLog(
  upload: Upload,
  { artifact, node, step }: Origin,
  { key, bytes }: StoredObject,
  failed?: boolean,
): Promise<boolean> {
  const read = async (range?: string): Promise<string> =>
    (await upload.store.read(key, upload.signal, range))?.toString() ?? '';
  const container = artifact.name.replace(/-logs$/, '');
  const name = container === 'main' ? step : `${step} (${container})`;
  const truncated = bytes > 2 * logHalf || undefined;
  const log: Omit<Log, 'bytes'> = {
    kind: 'step',
    name,
    path: `${upload.reservePath('logs/steps', name)}.log`,
    step: node?.id,
    failed,
    truncated,
  };
  if (!truncated) return upload.addLog(log, bytes ? await read() : '');
  // Cut between words, since half of a credential would not be recognised as one.
  const head = await read(`0-${logHalf - 1}`);
  const tail = await read(`-${logHalf}`);
  const cut = Math.max(head.lastIndexOf('\n'), head.lastIndexOf(' '), 0);
  return upload.addLog(
    log,
    `${head.slice(0, cut)}\n[... about ${bytes - 2 * logHalf} bytes left out ...]\n${tail.replace(/^\S*\s?/, '')}`,
  );
}

async function saveArtifact(upload: Upload, origin: Origin, objects: StoredObject[]): Promise<string[]> {
  const { artifact, node, step, globalName, key } = origin;
  const base = globalName
    ? upload.reservePath('artifacts', globalName)
    : upload.reservePath(`artifacts/steps/${fileName(maskItem(step, upload.redact))}`, artifact.name);
  const { archive = {} } = artifact;
  const saved: string[] = [];
  await inParallel(objects, 2, async (object) => {
    const inner = object.key.slice(key.length);
    const packed = (!inner && !('none' in archive) && !('zip' in archive)) || undefined;
    const extension = packed
      ? '.tgz'
      : 'zip' in archive
        ? '.zip'
        : base.includes('.', base.lastIndexOf('/'))
          ? ''
          : (/\.\w{1,8}$/.exec(key)?.[0] ?? '');
    const entry: Artifact = {
      name: artifact.name,
      step: node?.id,
      globalName,
      path: base + (inner || extension),
      bytes: object.bytes,
      packed,
    };
    if (!isInnerPath(entry.path) || /\/\.\.?(\/|$)/.test(object.key))
      return void upload.result.missing.push(
        `${JSON.stringify(inner || key)} in the artifact ${describe(origin)}: its name is not a safe path`,
      );
    if (await upload.addArtifact(object, entry.path)) upload.result.artifacts.push(entry);
    else
      upload.result.missing.push(`the artifact ${describe(origin)}: it holds a secret value, and is too large to mask`);
    saved.push(object.key);
  });
  return saved;
}

/** Removes what Argo wrote for a run: the given keys, or else all of it. The result folder stays. */
export async function removeArtifacts(store: Store, uid: string, signal?: AbortSignal, keys?: string[]): Promise<void> {
  const doomed = [...(keys ?? [])];
  if (!keys) for await (const { key } of store.list(artifactPrefix(uid), signal)) doomed.push(key);
  await inParallel(doomed, 8, (key) => store.remove(key, signal));
}
