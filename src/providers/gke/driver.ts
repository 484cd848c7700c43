// GKE, through Crossplane's GCP provider.
import * as z from 'zod';
import { type GkeConfig, gkeConfig } from '../../api/config/providers.ts';
import { nodesOf } from '../../api/cost.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Credentials } from '../../kube/kubeconfig.ts';
import { resource, secrets, secretValue } from '../../kube/objects.ts';
import {
  type ClusterDriver,
  conditionOn,
  nameOf,
  type ClusterObject,
  type NotReady,
  type ClusterMetadata,
  waitingOn,
} from '../driver.ts';
import { accountObjects, accountToken, binding, inside } from '../inside.ts';
import { createOwn } from '../metadata.ts';
import type { ClusterRequest } from '../provider.ts';
import { type CrossplaneApi, crossplaneApis, gkeObjects } from './objects.ts';

const placeholder = 'your-project';

const observed = z.object({
  endpoint: z.string().min(1),
  masterAuth: z.object({ clusterCaCertificate: z.string().optional() }).optional(),
});

export function gkeDriver(given: GkeConfig | undefined, googleToken: () => Promise<string>): ClusterDriver {
  const config = given ?? gkeConfig.parse({ project: placeholder });
  return {
    type: 'gke',
    nameLimit: 40,
    leaksResources: true,
    configured: given !== undefined,
    // The cluster takes its nodes with it. Deleting the pool first would drain them, one by one.
    parts: ['Cluster', 'NodePool'].flatMap((kind) =>
      Object.values(crossplaneApis).map(({ apiVersion, clusterScoped }) => ({
        ...resource<ClusterObject>(apiVersion, kind),
        clusterScoped,
      })),
    ),
    partCount: 2,
    async problems({ cluster }, hub) {
      const zone = cluster.zone ?? config.zone;
      const { problem } = hub ? await chooseApi(hub, config) : {};
      return [
        !given &&
          `providers.gke.project is not set in the operator's configuration, so ${placeholder} is a placeholder`,
        !/-[a-z]$/.test(zone) &&
          `"${zone}" is not a zone such as us-central1-a. In a region, GKE would make nodeCount nodes in every zone`,
        problem,
      ].filter((each) => typeof each === 'string');
    },
    async beforeCreating() {
      await googleToken();
    },
    async objects(request, clusterMetadata, hub, present = []) {
      const begun = Object.values(crossplaneApis).find(({ apiVersion }) => apiVersion === present[0]?.apiVersion);
      const api = begun ?? (hub && (await chooseApi(hub, config)).api) ?? crossplaneApis[config.api ?? 'namespaced'];
      return gkeObjects(request, clusterMetadata, config, api);
    },
    notReady,
    secretName: tokenSecretName,
    credentials: (hub, clusterMetadata, [cluster], request) =>
      signIn(hub, clusterMetadata, cluster, request, googleToken),
    nodePorts: ({ cluster }) => ({ nodes: nodesOf(cluster), type: config.nodeAddress }),
  };
}

async function chooseApi(hub: Kube, config: GkeConfig): Promise<{ api?: CrossplaneApi; problem?: string }> {
  const candidates = config.api ? [crossplaneApis[config.api]] : Object.values(crossplaneApis);
  const lacking: string[] = [];
  for (const api of candidates) {
    if (!(await hub.serves(resource(api.apiVersion, 'NodePool')))) continue;
    const providerConfig = await hub.get(api.providerConfigs, { name: config.providerConfig }).catch((error) => {
      // Someone who only previews need not be allowed to see it.
      if (hasStatus(error, 403)) return 'hidden';
      throw error;
    });
    if (providerConfig) return { api };
    lacking.push(api.providerConfigs.kind);
  }
  const versions = candidates.map(({ apiVersion }) => apiVersion).join(' or ');
  return {
    problem: lacking.length
      ? `Crossplane has no ${lacking.join(' or ')} "${config.providerConfig}". Create one, or name another in providers.gke.providerConfig`
      : `the hub does not serve Cluster and NodePool (${versions}). Install Crossplane and its provider-gcp-container`,
  };
}

function notReady(parts: ClusterObject[]): NotReady | undefined {
  const part = parts.find((each) => conditionOn(each, 'Ready')?.status !== 'True');
  if (!part) return undefined;
  const trouble = ['LastAsyncOperation', 'Synced']
    .map((type) => conditionOn(part, type))
    .find((condition) => condition?.status === 'False' && condition.message);
  return trouble?.message && isFinal(trouble.message)
    ? { kind: 'failed', message: `${nameOf(part)}: ${trouble.message}` }
    : waitingOn(part, trouble?.message);
}

/** Crossplane retries every failure for ever. Only Google's status code tells a mistake from bad luck. */
function isFinal(message: string): boolean {
  return (
    /googleapi: Error 40[03]\b/.test(message) &&
    !/quota|rate ?limit|precondition|incompatible operation|try again|retry/i.test(message)
  );
}

function tokenSecretName({ name }: ClusterMetadata): string {
  return `${name}-token`;
}

/**
 * GKE hands out no credentials. The operator signs in once with its Google identity and makes a ServiceAccount in
 * the new cluster, whose token opens that cluster and no other. So Argo CD and workflows need no Google identity.
 */
async function signIn(
  hub: Kube,
  clusterMetadata: ClusterMetadata,
  cluster: ClusterObject | undefined,
  request: ClusterRequest,
  googleToken: () => Promise<string>,
): Promise<Credentials> {
  const { endpoint, masterAuth } = observed.safeParse(cluster?.status?.atProvider).data ?? {};
  if (!endpoint) throw new Error('Crossplane has not reported its endpoint');
  // A DNS endpoint's certificate is signed publicly, and not by the cluster's own authority.
  const authority = endpoint.endsWith('.gke.goog') ? undefined : masterAuth?.clusterCaCertificate;
  const server = { server: `https://${endpoint}`, ca: authority && Buffer.from(authority, 'base64').toString() };
  const kept = { ...clusterMetadata, name: tokenSecretName(clusterMetadata) };
  const known = secretValue(await hub.get(secrets, kept), 'token');
  if (known) return { ...server, token: known };

  const account = { ...clusterMetadata, name: `petri-${clusterMetadata.name}`, namespace: 'kube-system' };
  const grant = binding({ ...account, namespace: undefined }, 'cluster-admin', account);
  const token = await inside({ ...server, token: await googleToken() }, async (kube) => {
    const present = await accountToken(kube, account);
    if (present) return present;
    for (const object of [grant, ...accountObjects(account)]) await createOwn(kube, object, request);
    return accountToken(kube, account);
  });
  if (!token) throw new Error('its ServiceAccount has no token yet');
  await createOwn(hub, { apiVersion: 'v1', kind: 'Secret', metadata: kept, stringData: { token } }, request);
  return { ...server, token };
}
