import { hasStatus } from './errors.ts';
import { type KubeObject, pathOf, type Ref, type Resource, resourceOf } from './objects.ts';
import { type Connection, Transport, type TransportOptions } from './transport.ts';

export type Selection = { namespace?: string; labelSelector?: string; fieldSelector?: string };

export type Page<T> = { items: T[]; resourceVersion: string };

export type Preconditions = { uid?: string; resourceVersion?: string };

/** The verbs on single objects, which are all that a reconciler needs. */
export type Objects = Pick<Kube, 'get' | 'create' | 'replace' | 'patch' | 'remove'>;

const pageSize = 250;

/** The verbs of the Kubernetes API. For logs, proxies and discovery, use `transport`. */
export class Kube {
  readonly transport: Transport;

  constructor(connection: Connection, options?: TransportOptions) {
    this.transport = new Transport(connection, options);
  }

  /** A live read; undefined where the server says 404. */
  get<T extends KubeObject>(resource: Resource<T>, ref: Ref): Promise<T | undefined> {
    return unlessMissing(this.transport.json<T>({ path: pathOf(resource, ref) }));
  }

  async *pages<T extends KubeObject>(
    resource: Resource<T>,
    selection: Selection = {},
    signal?: AbortSignal,
  ): AsyncGenerator<Page<T>> {
    const { namespace, ...selectors } = selection;
    let next: string | undefined;
    do {
      const { items, metadata } = await this.transport.json<{
        items: T[] | null;
        metadata: { resourceVersion: string; continue?: string };
      }>({
        path: pathOf(resource, { namespace }),
        query: { ...selectors, limit: pageSize, continue: next },
        signal,
      });
      // Lists of built-in kinds leave these two out of their items.
      for (const item of items ?? []) Object.assign(item, { apiVersion: resource.apiVersion, kind: resource.kind });
      yield { items: items ?? [], resourceVersion: metadata.resourceVersion };
      next = metadata.continue || undefined;
    } while (next);
  }

  async list<T extends KubeObject>(resource: Resource<T>, selection: Selection = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(resource, selection)) items.push(...page.items);
    return items;
  }

  create<T extends KubeObject>(object: T, options: { dryRun?: 'All'; resource?: Resource } = {}): Promise<T> {
    const { dryRun, resource = resourceOf(object) } = options;
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return this.transport.json<T>({
      method: 'POST',
      path,
      body: object,
      query: { fieldManager: 'petri', fieldValidation: 'Strict', dryRun },
    });
  }

  /** Server-side apply, taking over fields that others set. */
  apply<T extends KubeObject>(object: T): Promise<T> {
    return this.transport.json<T>({
      method: 'PATCH',
      path: pathOf(resourceOf(object), object.metadata),
      query: { fieldManager: 'petri', force: true, fieldValidation: 'Strict' },
      contentType: 'application/apply-patch+yaml',
      body: object,
    });
  }

  /** Fails with 409 unless the object's `resourceVersion` is still the server's. */
  replace<T extends KubeObject>(object: T, subresource?: 'status'): Promise<T> {
    const path = pathOf(resourceOf(object), object.metadata) + (subresource ? `/${subresource}` : '');
    return this.transport.json<T>({ method: 'PUT', path, body: object });
  }

  /** A JSON merge patch. With `metadata.resourceVersion` in it, a concurrent change fails it with 409. */
  patch<T extends KubeObject>(resource: Resource<T>, ref: Ref, patch: object, subresource?: 'status'): Promise<T> {
    const path = pathOf(resource, ref) + (subresource ? `/${subresource}` : '');
    return this.transport.json<T>({ method: 'PATCH', path, body: patch, contentType: 'application/merge-patch+json' });
  }

  /** Asks for deletion. Resolves with the object while it lingers, and with undefined once it is gone. */
  async remove<T extends KubeObject>(
    resource: Resource<T>,
    ref: Ref,
    preconditions?: Preconditions,
    gracePeriodSeconds?: number,
  ): Promise<T | undefined> {
    const body = { propagationPolicy: 'Background', preconditions, gracePeriodSeconds };
    const answer = await unlessMissing(this.transport.json<T>({ method: 'DELETE', path: pathOf(resource, ref), body }));
    return answer?.metadata.deletionTimestamp ? answer : undefined;
  }

  async serves({ apiVersion, plural }: Resource): Promise<boolean> {
    const path = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const group = await unlessMissing(this.transport.json<{ resources: { name: string }[] }>({ path }));
    return group?.resources.some(({ name }) => name === plural) ?? false;
  }

  close(): void {
    this.transport.close();
  }
}

async function unlessMissing<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
