export type ObjectMeta = {
  name: string;
  namespace?: string;
  generateName?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
};

export type KubeObject = { apiVersion: string; kind: string; metadata: ObjectMeta; [field: string]: unknown };

export type Secret = KubeObject & { data?: Record<string, string> };

export type Ref = { name: string; namespace?: string };

/** Where a kind is served. `T` is the shape that callers read; it exists only for the compiler. */
export type Resource<T extends KubeObject = KubeObject> = {
  apiVersion: string;
  kind: string;
  plural: string;
  readonly shape?: T;
};

export function resource<T extends KubeObject = KubeObject>(
  apiVersion: string,
  kind: string,
  plural = pluralOf(kind),
): Resource<T> {
  return { apiVersion, kind, plural };
}

export function resourceOf(object: Pick<KubeObject, 'apiVersion' | 'kind'>): Resource {
  return resource(object.apiVersion, object.kind);
}

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  if (word.endsWith('s')) return `${word}es`;
  return /[^aeiou]y$/.test(word) ? `${word.slice(0, -1)}ies` : `${word}s`;
}

export function pathOf({ apiVersion, plural }: Resource, { name, namespace }: Partial<Ref> = {}): string {
  const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${root}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

export function keyOf({ name, namespace }: Ref): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function refOf(key: string): Ref {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function secretValue(secret: Secret | undefined, key: string): string | undefined {
  const value = secret?.data?.[key];
  return value === undefined ? undefined : Buffer.from(value, 'base64').toString();
}

export const namespaces = resource('v1', 'Namespace');
export const secrets = resource<Secret>('v1', 'Secret');
