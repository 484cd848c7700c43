import { randomBytes } from 'node:crypto';
import pRetry from 'p-retry';
import { type Conditioned, conditionOf } from '../../api/conditions.ts';
import { annotations } from '../../api/names.ts';
import { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { type KubeObject, namespaces, type ObjectMeta, resourceOf } from '../../kube/objects.ts';
import { mayPass } from '../../kube/transport.ts';
import { waitFor } from '../../kube/watch.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import type { HubConnection } from '../hub.ts';
import { checkSecretsAllowed, type SecretValues, sendSecrets } from '../secrets/workflow-secrets.ts';
import type { Session } from '../session.ts';

export type Manifest = { apiVersion: string; kind: string; metadata: Partial<ObjectMeta> };

type Record = KubeObject & { status?: Conditioned };

/** Creates an Experiment or Comparison. It replaces a finished one of its name, and never disturbs a live one. */
export async function submit<T extends KubeObject>(
  hub: HubConnection,
  manifest: Manifest,
  progress: Session['progress'],
  signal: AbortSignal,
  secrets: SecretValues = {},
): Promise<T> {
  const { namespace = 'default' } = manifest.metadata;
  if (hub.credentials && namespace !== 'default')
    await hub.kube.apply({ apiVersion: 'v1', kind: namespaces.kind, metadata: { name: namespace } });

  await checkSecretsAllowed(hub.kube, namespace, secrets);
  const created = await create<T>(hub, manifest, progress, signal);
  await sendSecrets(hub.kube, created, secrets).catch(async (error: unknown) => {
    await hub.kube.remove(resourceOf(created), created.metadata, { uid: created.metadata.uid });
    throw error;
  });
  return created;
}

async function create<T extends KubeObject>(
  hub: HubConnection,
  manifest: Manifest,
  progress: Session['progress'],
  signal: AbortSignal,
): Promise<T> {
  const { name: wanted, namespace = 'default' } = manifest.metadata;
  let name = wanted;
  for (;;) {
    signal.throwIfAborted();
    const object = { ...manifest, metadata: { ...manifest.metadata, name, namespace } } as T;
    try {
      return await createOnce(hub.kube, object);
    } catch (error) {
      if (hasStatus(error, 400, 403, 404, 413, 422))
        throw new InputError(`The hub refused the ${manifest.kind}: ${messageOf(error)}`);
      if (hasStatus(error, 401, 429)) throw error;
      // The reply may be all that was lost, and then a run is under way that nobody follows.
      if (!hasStatus(error, 409))
        throw new Error(
          `The ${manifest.kind} may or may not have been created: ${messageOf(error)}. petri ls will tell.`,
        );
    }
    if (wanted === undefined || (name === wanted && (await deleteFinishedRun(hub, object, progress, signal)))) continue;
    name = `${wanted.slice(0, 240).replace(/[-.]+$/, '')}-${randomBytes(3).toString('hex')}`;
    progress(`${wanted} is still live, so this run is ${name}`);
  }
}

/** After a failure that may pass, looks whether the object was made all the same, and else sends it again. */
function createOnce<T extends KubeObject>(kube: Kube, object: T): Promise<T> {
  const { metadata } = object;
  const id = randomBytes(8).toString('hex');
  const marked = {
    ...object,
    metadata: { ...metadata, annotations: { ...metadata.annotations, [annotations.submission]: id } },
  };
  async function send(attempt: number): Promise<T> {
    try {
      return await kube.create(marked);
    } catch (error) {
      const mayExist = metadata.name && (mayPass(error) || (attempt > 1 && hasStatus(error, 409)));
      const found = mayExist ? await kube.get(resourceOf(object), metadata) : undefined;
      if (found?.metadata.annotations?.[annotations.submission] === id) return found as T;
      throw error;
    }
  }
  return pRetry(send, {
    retries: 8,
    minTimeout: 200,
    maxTimeout: 3000,
    shouldRetry: ({ error }) => Boolean(metadata.name) && mayPass(error),
  });
}

/** Whether the name is free now. An earlier run that is being removed is waited for, so that it leaves nothing. */
async function deleteFinishedRun(
  { kube, lost }: HubConnection,
  object: KubeObject,
  progress: Session['progress'],
  signal: AbortSignal,
): Promise<boolean> {
  const { name, namespace } = object.metadata;
  const resource = resourceOf(object);
  const where = { name, namespace, signal: AbortSignal.any([signal, lost]) };
  const earlier = await waitFor<Record, { record?: Record }>(kube, resource, where, (record) => {
    const cleanup = conditionOf(record?.status, 'CleanedUp');
    const leaving =
      cleanup?.reason === 'Removing' ||
      cleanup?.reason === 'AwaitingNamespace' ||
      (cleanup?.status === 'True' && record?.metadata.finalizers?.length);
    if (!record || !leaving) return { record };
    progress(`Waiting for the last run of ${name} to finish cleaning up`);
    return undefined;
  });
  if (!earlier.record) return true;
  if (conditionOf(earlier.record.status, 'CleanedUp')?.status !== 'True') return false;
  await kube.remove(resource, where, { uid: earlier.record.metadata.uid }).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  return true;
}
