import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource, resourceOf } from '../kube/objects.ts';
import { until } from '../system/wait.ts';

type Definition = KubeObject & {
  spec: { group: string; names: { kind: string; plural: string }; versions: { name: string; storage: boolean }[] };
  status?: { conditions?: { type: string; status: string; lastTransitionTime: string }[] | null };
};

/** Applies the objects all at once, and returns when the kinds that they define can be used. */
export async function install(kube: Kube, objects: KubeObject[], signal: AbortSignal): Promise<void> {
  await Promise.all(
    objects.map(async (object) => {
      const applied = await kube.apply(object);
      if (object.kind === 'CustomResourceDefinition') await establish(kube, applied as Definition, signal);
    }),
  );
}

async function establish(kube: Kube, definition: Definition, signal: AbortSignal): Promise<void> {
  const { group, names, versions } = definition.spec;
  const what = `${definition.metadata.name} to be served`;
  await until(what, () => backdate(kube, definition), { signal, timeoutMs: Infinity });
  await until(
    what,
    () => kube.serves(resource(`${group}/${versions.find(({ storage }) => storage)?.name}`, names.kind, names.plural)),
    {
      signal,
      timeoutMs: Infinity,
    },
  );
}

/**
 * For a kind's first five seconds the API server holds each create for two, so that its peers can learn of the kind.
 * This one has no peers.
 */
async function backdate(kube: Kube, definition: Definition): Promise<boolean> {
  const current = (await kube.get(resourceOf(definition), definition.metadata)) as Definition | undefined;
  const established = current?.status?.conditions?.find(
    ({ type, status }) => type === 'Established' && status === 'True',
  );
  if (!current || !established) return false;
  established.lastTransitionTime = new Date(Date.now() - 10_000).toISOString();
  await kube.replace(current, 'status');
  return true;
}
