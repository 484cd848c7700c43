// What a Kind hub runs: Argo's official releases, with a few adjustments, and a store.
import { randomBytes } from 'node:crypto';
import { parseAllDocuments } from 'yaml';
import { noIsolation, type OperatorConfig, operatorConfig, publicImages } from '../../api/config/config.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { snapshotMount } from '../../packaging/snapshot.ts';
import { argoCdSettings } from '../argo-cd-settings.ts';
import type { HubRecord } from './folder.ts';

/** The address of each release's manifest, by the namespace that it goes into. */
export type Releases = { argocd: string; argo: string };

export const officialReleases: Releases = {
  // v3.5.1
  argocd:
    'https://raw.githubusercontent.com/argoproj/argo-cd/109ca7ca71139e514114499d294a492e7910a965/manifests/core-install.yaml',
  argo: 'https://github.com/argoproj/argo-workflows/releases/download/v4.1.2/install.yaml',
};

const bucket = 'results';

/** Where the hub's node has this machine's snapshots. */
export const nodeSnapshots = '/petri/snapshots';

/** Below the range from which Kubernetes picks node ports itself, and clear of those that the examples use. */
export const nodePorts = { store: 30_001, ui: 30_002 };

const clusterScoped =
  /^(Namespace|CustomResourceDefinition|PriorityClass|Cluster.*|.*(WebhookConfiguration|AdmissionPolicy(Binding)?))$/;

type Container = { args?: string[]; env?: object[]; volumeMounts?: object[] };
type Workload = KubeObject & { spec: { template: { spec: { containers: Container[]; volumes?: object[] } } } };

export function kindHubConfig({ store, ui }: HubRecord['ports']): OperatorConfig {
  return operatorConfig.parse({
    policy: { hubTargetNamespaces: ['*'], podSecurity: 'privileged', isolation: noIsolation },
    hub: { workflowsUrl: `https://localhost:${ui}` },
    // conda-forge has no k6 for Arm, which Apple's machines are.
    images: { local: true, ...publicImages },
    store: { endpoint: 'http://store.petri-system.svc:9000', operatorEndpoint: `http://127.0.0.1:${store}`, bucket },
  });
}

export async function releaseObjects(url: string, namespace: string, signal: AbortSignal): Promise<KubeObject[]> {
  const response = await fetch(url, { signal }).catch((error: Error) => {
    throw new Error(`could not download ${url}: ${(error.cause as Error | undefined)?.message ?? error.message}`);
  });
  if (!response.ok) throw new Error(`could not download ${url}: it answered ${response.status}`);
  const objects = parseAllDocuments(await response.text()).flatMap((each) => (each.toJS() as KubeObject | null) ?? []);
  for (const object of objects) {
    if (!clusterScoped.test(object.kind)) object.metadata.namespace = namespace;
    adjustments[`${object.kind} ${object.metadata.name}`]?.(object);
  }
  return objects;
}

const adjustments: Record<string, (object: KubeObject) => void> = {
  'ConfigMap argocd-cm'(object) {
    object.data = { ...(object.data as Record<string, string> | undefined), ...argoCdSettings };
  },
  'Deployment argocd-repo-server'(object) {
    const pod = (object as Workload).spec.template.spec;
    (pod.volumes ??= []).push({ name: 'snapshots', hostPath: { path: nodeSnapshots } });
    const [server = {}] = pod.containers;
    (server.volumeMounts ??= []).push({ name: 'snapshots', mountPath: snapshotMount, readOnly: true });
    (server.env ??= []).push({ name: 'GIT_CONFIG_SYSTEM', value: `${snapshotMount}/gitconfig` });
  },
  // The UI asks for no login, so it may only look.
  'Deployment argo-server'(object) {
    (object as Workload).spec.template.spec.containers[0]?.args?.push('--auth-mode=server');
  },
  'ClusterRole argo-server-cluster-role'(object) {
    const rules = object.rules as { verbs: string[] }[];
    object.rules = rules
      .map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => ['get', 'list', 'watch'].includes(verb)) }))
      .filter(({ verbs }) => verbs.length > 0);
  },
};

/** Git reads no repository that another user owns, unless the system's configuration says that it may. */
export const gitconfig = '[include]\n\tpath = /etc/gitconfig\n[safe]\n\tdirectory = *\n';

function nodePort(namespace: string, name: string, app: string, port: number, on: number): KubeObject {
  const spec = { type: 'NodePort', selector: { app }, ports: [{ port, nodePort: on }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace }, spec };
}

export function ownObjects(
  { namespaces: { operator: namespace }, store }: OperatorConfig,
  image: string,
): KubeObject[] {
  const stringData = { accessKey: randomBytes(10).toString('hex'), secretKey: randomBytes(20).toString('hex') };
  const name = store?.secret ?? '';
  const fromSecret = (variable: string, key: string): object => ({
    name: variable,
    valueFrom: { secretKeyRef: { name, key } },
  });
  const container = {
    name: 'minio',
    image,
    imagePullPolicy: 'IfNotPresent',
    // To MinIO on a single drive, a folder is a bucket.
    command: ['sh', '-c', `mkdir -p /data/${bucket} && exec minio server /data`],
    env: [
      fromSecret('MINIO_ROOT_USER', 'accessKey'),
      fromSecret('MINIO_ROOT_PASSWORD', 'secretKey'),
      { name: 'MINIO_UPDATE', value: 'off' },
    ],
    readinessProbe: { httpGet: { path: '/minio/health/cluster', port: 9000 }, periodSeconds: 2 },
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const labels = { app: 'store' };
  const template = {
    metadata: { labels },
    spec: { containers: [container], volumes: [{ name: 'data', emptyDir: {} }] },
  };
  return [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, stringData },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'store', namespace },
      spec: { selector: { matchLabels: labels }, template },
    },
    nodePort(namespace, 'store', 'store', 9000, nodePorts.store),
    nodePort('argo', 'ui', 'argo-server', 2746, nodePorts.ui),
  ];
}
