import { type Credentials, encode } from '../kube/kubeconfig.ts';
import type { KubeObject, ObjectMeta } from '../kube/objects.ts';

export type Registration = {
  metadata: ObjectMeta;
  credentials: Credentials;
  /** The run's namespaces, on a cluster that others use too. */
  confinedTo?: string[];
};

/** Registers a cluster with Argo CD, under the Secret's own name. */
export function renderClusterSecret({ metadata, credentials, confinedTo }: Registration): KubeObject {
  const { server, ca, cert, key, token, serverName, insecure, proxyUrl } = credentials;
  if (/^(localhost|127\.[\d.]+|\[::1?\]|0\.0\.0\.0)$/.test(new URL(server).hostname)) {
    throw new Error(
      `the cluster's address, ${server}, is loopback, which Argo CD's pods cannot reach. Use an address that they can`,
    );
  }
  const tlsClientConfig = {
    insecure: insecure ?? false,
    serverName,
    caData: encode(ca),
    certData: encode(cert),
    keyData: encode(key),
  };
  const config = { bearerToken: token, tlsClientConfig, proxyUrl };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { ...metadata, labels: { ...metadata.labels, 'argocd.argoproj.io/secret-type': 'cluster' } },
    stringData: {
      name: metadata.name,
      // Argo CD tells clusters apart by URL, and its client drops the query. So each run has an entry of its own.
      server: confinedTo ? `${server}?petri=${metadata.name}` : server,
      config: JSON.stringify(config),
      ...(confinedTo && { namespaces: confinedTo.join(','), clusterResources: 'false' }),
    },
  };
}
