import { labels, shortHash } from '../../api/names.ts';
import { applications } from '../../delivery/application.ts';
import { appProjects } from '../../delivery/project.ts';
import { type ApplicationView, applicationView } from '../../delivery/view.ts';
import { type KubeObject, namespaces, type Resource, secrets } from '../../kube/objects.ts';
import type { ChildId, Role, WorkflowView } from '../../lifecycle/experiment/observed.ts';
import { Cache } from '../../runtime/cache.ts';
import { viewOf } from '../../workflows/view.ts';
import { workflows } from '../../workflows/workflow.ts';

/** A child as it is cached: its metadata, and what the planner needs of the rest. A Secret's data is never kept. */
export type Digest = KubeObject & { application?: ApplicationView; workflow?: WorkflowView; blocker?: string };

type Namespace = { status?: { conditions?: { status: string; message?: string }[] } };

const kindOf: Record<Role, string> = {
  namespace: namespaces.kind,
  project: appProjects.kind,
  registration: secrets.kind,
  kubeconfig: secrets.kind,
  application: applications.kind,
  workflow: workflows.kind,
};
const roles = Object.keys(kindOf) as Role[];

export const childResources: Resource[] = [applications, secrets, appProjects, workflows, namespaces];

/** What the operator has made on the hub, found by label. Secrets are watched in Argo CD's namespace alone. */
export class Children {
  readonly #caches: Record<Role, Cache<Digest>>;

  constructor(argocdNamespace: string) {
    const options = {
      labelSelector: labels.role,
      trim: digest,
      index: ({ metadata }: Digest) => metadata.labels?.[labels.uid],
    };
    this.#caches = {
      namespace: new Cache<Digest>(namespaces, options),
      project: new Cache<Digest>(appProjects, options),
      registration: new Cache<Digest>(secrets, { ...options, namespace: argocdNamespace }),
      kubeconfig: new Cache<Digest>(secrets, { ...options, unwatched: true }),
      application: new Cache<Digest>(applications, options),
      workflow: new Cache<Digest>(workflows, options),
    };
    const { namespace, kubeconfig } = this.#caches;
    namespace.onChange(({ metadata }, gone) => {
      for (const each of gone ? kubeconfig.indexed(metadata.labels?.[labels.uid] ?? '') : [])
        if (each.metadata.namespace === metadata.name) kubeconfig.forget(each);
    });
  }

  /** The caches that a watch keeps current. */
  get caches(): Cache<Digest>[] {
    return Object.values(this.#caches).filter((cache) => cache !== this.#caches.kubeconfig);
  }

  cacheFor(role: Role): Cache<Digest> {
    return this.#caches[role];
  }

  /** The object of this name, if the run with this UID made it. */
  find(uid: string, child: ChildId): Digest | undefined {
    const object = this.#caches[child.role].get(child);
    return object && belongsTo(uid, object) ? object : undefined;
  }

  of(uid: string): Digest[] {
    return this.caches.flatMap((cache) => cache.indexed(uid));
  }
}

export function belongsTo(uid: string, { metadata }: KubeObject): boolean {
  return metadata.labels?.[labels.uid] === uid;
}

/** Labels get copied, with `kubectl get -o yaml`. Our names end in the hash of the UID, which a copy's do not. */
export function idOf({ kind, metadata }: KubeObject): ChildId | undefined {
  const { name, namespace, labels: ownLabels = {} } = metadata;
  const role = roles.find((each) => each === ownLabels[labels.role] && kindOf[each] === kind);
  const suffix = `-${shortHash(ownLabels[labels.uid] ?? '')}`;
  if (!role || !(name.endsWith(suffix) || namespace?.endsWith(suffix))) return undefined;
  return { role, kind, name, namespace, target: ownLabels[labels.target] || undefined };
}

export function digest(object: KubeObject): Digest {
  const { apiVersion, kind, metadata } = object;
  const application = kind === 'Application' ? applicationView(object) : undefined;
  const workflow = kind === 'Workflow' ? viewOf(object) : undefined;
  return {
    apiVersion,
    kind,
    metadata,
    application,
    workflow,
    blocker: metadata.deletionTimestamp && (application?.blocker ?? blockerOf(object)),
  };
}

function blockerOf(object: KubeObject): string | undefined {
  if (object.kind === 'Namespace') {
    const conditions = (object as Namespace).status?.conditions ?? [];
    return (
      conditions.flatMap(({ status, message }) => (status === 'True' && message ? [message] : [])).join('; ') ||
      undefined
    );
  }
  const { finalizers = [] } = object.metadata;
  return finalizers.length > 0 ? `held by the finalizer ${finalizers.join(', ')}` : undefined;
}
