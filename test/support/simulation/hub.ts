// An API server in a map: versions, preconditions, finalizers and namespaces, and a log of changes for watches.
import { ApiError } from '../../../src/kube/errors.ts';
import type { KubeObject, ObjectMeta, Ref } from '../../../src/kube/objects.ts';

export type Change = { type: 'changed' | 'deleted'; object: KubeObject };

export class SimulatedHub {
  readonly objects = new Map<string, KubeObject>();
  readonly changes: Change[] = [];
  readonly #now: () => number;
  version = 1;

  constructor(now: () => number) {
    this.#now = now;
  }

  all(kind: string) {
    return [...this.objects.values()].filter((object) => object.kind === kind);
  }

  get(kind: string, { namespace, name }: Ref) {
    return this.objects.get(`${kind} ${namespace} ${name}`);
  }

  create(object: KubeObject, uid = `uid-${this.version}`) {
    const { namespace } = object.metadata;
    const home =
      namespace && namespace !== 'default' && namespace !== 'argocd'
        ? (this.get('Namespace', { name: namespace }) ?? null)
        : undefined;
    if (home === null) throw new ApiError(404, 'NotFound', 'no such namespace');
    if (home?.metadata.deletionTimestamp) throw new ApiError(403, 'Forbidden', 'the namespace is being terminated');
    if (this.get(object.kind, object.metadata)) throw new ApiError(409, 'AlreadyExists', 'already exists');
    const finalizers = object.kind === 'Namespace' ? ['kubernetes'] : object.metadata.finalizers;
    return this.#store({
      ...object,
      metadata: { ...object.metadata, uid, finalizers, generation: 1, creationTimestamp: this.#time() },
    });
  }

  patch(kind: string, ref: Ref, patch: { metadata?: Partial<ObjectMeta>; spec?: unknown; status?: unknown }) {
    const old = this.#checked(kind, ref, patch.metadata);
    const next = merged(old, patch) as KubeObject;
    next.metadata = { ...next.metadata, generation: old.metadata.generation! + (patch.spec ? 1 : 0) };
    return this.#store(next);
  }

  remove(kind: string, ref: Ref, preconditions?: Partial<ObjectMeta>) {
    if (!this.get(kind, ref)) return undefined;
    const old = this.#checked(kind, ref, preconditions);
    if (!old.metadata.deletionTimestamp)
      this.#store({ ...old, metadata: { ...old.metadata, deletionTimestamp: this.#time() } });
    return this.get(kind, ref);
  }

  #checked(kind: string, ref: Ref, { uid, resourceVersion }: Partial<ObjectMeta> = {}) {
    const object = this.get(kind, ref);
    if (!object) throw new ApiError(404, 'NotFound', 'not found');
    const stale =
      (uid && uid !== object.metadata.uid) || (resourceVersion && resourceVersion !== object.metadata.resourceVersion);
    if (stale) throw new ApiError(409, 'Conflict', 'the object has been modified');
    return object;
  }

  #store(draft: KubeObject) {
    const object = { ...draft, metadata: { ...draft.metadata, resourceVersion: String(++this.version) } };
    const { namespace, name, deletionTimestamp, finalizers } = object.metadata;
    const gone = deletionTimestamp && !finalizers?.length;
    if (gone) this.objects.delete(`${object.kind} ${namespace} ${name}`);
    else this.objects.set(`${object.kind} ${namespace} ${name}`, object);
    this.changes.push({ type: gone ? 'deleted' : 'changed', object });
    return object;
  }

  #time() {
    return new Date(Math.floor(this.#now() / 1000) * 1000).toISOString();
  }
}

export function merged(base: unknown, patch: unknown): unknown {
  if (typeof patch !== 'object' || patch === null || Array.isArray(patch)) return patch;
  const result: Record<string, unknown> = typeof base === 'object' && !Array.isArray(base) ? { ...base } : {};
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name];
    else if (value !== undefined) result[name] = merged(result[name], value);
  }
  return result;
}
