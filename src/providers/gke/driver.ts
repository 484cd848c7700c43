// GKE, through Crossplane's GCP provider.
import * as z from 'zod';
import { type GkeConfig, gkeConfig } from '../../api/config/providers.ts';
import { nodesOf } from '../../api/cost.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Credentials } from '../../kube/kubeconfig.ts';
import { type KubeObject, type Resource, resource } from '../../kube/objects.ts';
import type { Environment } from '../../system/environment.ts';
import { exchanged, tokenSecretName } from '../admin-account.ts';
import { type ClusterDriver, conditionOn, nameOf, type ClusterObject, type NotReady, waitingOn } from '../driver.ts';
import { type CrossplaneApi, crossplaneApis, gkeObjects } from './objects.ts';

const placeholder = 'your-project';

const observed = z.object({
  endpoint: z.string().min(1),
  masterAuth: z.object({ clusterCaCertificate: z.string().optional() }).optional(),
});

export function gkeDriver(
  given: GkeConfig | undefined,
  env: Environment,
  googleToken: () => Promise<string>,
): ClusterDriver {
  const config = given ?? gkeConfig.parse({ project: placeholder });
  return {
    type: 'gke',
    nameLimit: 40,
    leaksResources: true,
    parts: ({ name, namespace }) =>
      Object.values(crossplaneApis).map((api) => ({
        resource: clustersOf(api),
        name,
        ...(!api.clusterScoped && { namespace }),
      })),
    // Where GKE is not set up, the operator has no right to read its kinds.
    outsideKinds: given && [clustersOf(crossplaneApis.cluster)],
    partCount: 1,
    async problems({ cluster }, hub) {
      const zone = cluster.zone ?? config.zone;
      const { problem } = hub ? await chooseApi(hub, config) : {};
      return [
        !given &&
          `providers.gke.project is not set in the operator's configuration, so ${placeholder} is a placeholder`,
        !/-[a-z]$/.test(zone) &&
          `"${zone}" is not a zone such as us-central1-a. In a region, GKE would make nodeCount nodes in every zone`,
        given &&
          !config.nodeServiceAccount &&
          "providers.gke.nodeServiceAccount is not set, so any pod could take the rights of the project's default account",
        hub && (await isInProject(hub, config.project)) && sharedIdentities(config.project),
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
    // GKE hands out no credentials. The exchange spares Argo CD and the workflow a Google identity.
    async credentials(hub, clusterMetadata, [cluster], id) {
      const server = serverOf(cluster);
      return exchanged({ hub, env, clusterMetadata, id }, server, async () => ({
        ...server,
        token: await googleToken(),
      }));
    },
    nodePorts: ({ cluster }) => ({ nodes: nodesOf(cluster), type: config.nodeAddress }),
  };
}

function clustersOf({ apiVersion }: CrossplaneApi): Resource<ClusterObject> {
  return resource(apiVersion, 'Cluster');
}

/** A namespace and a ServiceAccount's name are one Google identity in every cluster of a project. */
function sharedIdentities(project: string): string {
  return (
    `the hub runs in the project ${project} too, where an experiment could take the Google identity of the operator or ` +
    'of Crossplane. Name a project for experiments alone in providers.gke.project'
  );
}

async function isInProject(hub: Kube, project: string): Promise<boolean> {
  const nodes = await hub
    .list(resource<KubeObject & { spec?: { providerID?: string } }>('v1', 'Node'))
    .catch(unlessHidden);
  return nodes?.some(({ spec }) => spec?.providerID?.startsWith(`gce://${project}/`)) ?? false;
}

/** Someone who only previews need not be allowed to see everything. The operator checks again. */
function unlessHidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
  return undefined;
}

async function chooseApi(hub: Kube, config: GkeConfig): Promise<{ api?: CrossplaneApi; problem?: string }> {
  const candidates = config.api ? [crossplaneApis[config.api]] : Object.values(crossplaneApis);
  const lacking: string[] = [];
  for (const api of candidates) {
    if (!(await hub.serves(clustersOf(api)))) continue;
    const isMissing = await hub
      .get(api.providerConfigs, { name: config.providerConfig })
      .then((found) => !found, unlessHidden);
    if (!isMissing) return { api };
    lacking.push(api.providerConfigs.kind);
  }
  const versions = candidates.map(({ apiVersion }) => apiVersion).join(' or ');
  return {
    problem: lacking.length
      ? `Crossplane has no ${lacking.join(' or ')} "${config.providerConfig}". Create one, or name another in providers.gke.providerConfig`
      : `the hub does not serve Cluster (${versions}). Install Crossplane and its provider-gcp-container`,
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

function serverOf(cluster: ClusterObject | undefined): Credentials {
  const { endpoint, masterAuth } = observed.safeParse(cluster?.status?.atProvider).data ?? {};
  if (!endpoint) throw new Error('Crossplane has not reported its endpoint');
  // A DNS endpoint's certificate is signed publicly, and not by the cluster's own authority.
  const authority = endpoint.endsWith('.gke.goog') ? undefined : masterAuth?.clusterCaCertificate;
  return { server: `https://${endpoint}`, ca: authority && Buffer.from(authority, 'base64').toString() };
}
