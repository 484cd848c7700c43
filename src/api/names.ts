import { createHash } from 'node:crypto';

export const group = 'experiments.illm.io';
export const apiVersion = `${group}/v1alpha1`;
export const finalizer = `${group}/finalizer`;

/** The manifest that a command takes when it is given none. */
export const defaultManifest = 'petri.yaml';

export const labels = {
  experiment: `${group}/experiment`,
  namespace: `${group}/namespace`,
  target: `${group}/target`,
  /** Tells the children that the operator itself makes, from those of providers. */
  role: `${group}/role`,
  uid: `${group}/uid`,
} as const;

/** On the pod and the Service that a delay or a cut adds to a target. */
export const faultProxyLabel = `${group}/fault-proxy`;

export const annotations = {
  /** `deploy` holds a run before its workflow, and `workflow` holds it after. */
  pauseAfter: `${group}/pause-after`,
  /** Ends the run and removes what it made, keeping the record. The value says why. */
  end: `${group}/end`,
  /** The `petri.local` and built images that a run names, with commas between them, for providers that must load them. */
  images: `${group}/images`,
  /** On a trial, as JSON: the revisions that its sources resolved to in earlier trials. */
  pins: `${group}/pins`,
  /** As JSON: the state of the Git repository that the manifest came from. */
  revision: `${group}/revision`,
  /** A random mark, by which a command knows its own object after a reply was lost. */
  submission: `${group}/submission`,
  /** The Experiment's whole name, which may be too long for a label. */
  owner: `${group}/owner`,
} as const;

/** The Experiment that a child belongs to. */
export type Owner = { namespace: string; name: string; uid: string };

export type LabelsAndAnnotations = { labels: Record<string, string>; annotations: Record<string, string> };

export function hasFinalizer({ metadata }: { metadata: { finalizers?: string[] } }): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

export function shortHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 8);
}

/**
 * `<experiment>-<parts>-<hash of the UID>`, as a DNS label that starts with a letter. Where that has to be
 * changed or cut, the parts are hashed too, so that two children of one run never end up with one name.
 */
export function childName(owner: Owner, parts: string[] = [], limit = 63): string {
  const plain = [owner.name, ...parts].join('-');
  const hash = shortHash(owner.uid);
  const label = plain
    .toLowerCase()
    .replace(/[^a-z0-9-]+/g, '-')
    .replace(/^(?![a-z])/, 'x');
  if (label === plain && parts.length < 2 && plain.length + hash.length < limit) return `${plain}-${hash}`;
  const tail = `${parts.length ? `-${shortHash(parts.join('/')).slice(0, 5)}` : ''}-${hash}`;
  return label.slice(0, limit - tail.length).replace(/-+$/, '') + tail;
}

/** The run's own namespace on the hub. */
export function runNamespace(owner: Owner): string {
  return childName(owner);
}

export function labelValue(text: string): string {
  return text.slice(0, 63).replace(/[^A-Za-z0-9]+$/, '');
}

/** What every child carries from its creation. */
export function ownerMetadata(owner: Owner, target?: string): LabelsAndAnnotations {
  return {
    labels: {
      [labels.experiment]: labelValue(owner.name),
      [labels.namespace]: owner.namespace,
      [labels.uid]: owner.uid,
      [labels.target]: target ?? '',
    },
    annotations: { [annotations.owner]: owner.name },
  };
}

/** Undefined unless Petri made the object. */
export function ownerOf(metadata: Partial<LabelsAndAnnotations>): Owner | undefined {
  const uid = metadata.labels?.[labels.uid];
  const namespace = metadata.labels?.[labels.namespace];
  const name = metadata.annotations?.[annotations.owner] ?? metadata.labels?.[labels.experiment];
  return uid && namespace && name ? { namespace, name, uid } : undefined;
}
