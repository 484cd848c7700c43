import type { KubeObject } from '../kube/objects.ts';
import { readLabConfig } from './lab-config.ts';
import type { LabSettings } from './settings.ts';

/** The configured repositories as Argo CD's credential templates: each serves every URL that starts with its own. */
export async function repoCredentialSecrets(settings: LabSettings, namespace: string): Promise<KubeObject[]> {
  if (settings.offline) return [];
  const { repositories } = await readLabConfig(settings);
  return repositories.map(({ url, type, plainHttp, login }, index) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: `lab-repository-${index}`,
      namespace,
      labels: { 'argocd.argoproj.io/secret-type': 'repo-creds' },
    },
    stringData: {
      url,
      type,
      ...login,
      // A chart repository written with no scheme is, to Argo CD, an OCI registry.
      ...(type === 'helm' && !url.includes('://') && { enableOCI: 'true' }),
      ...(plainHttp && { insecureOCIForceHttp: 'true' }),
    },
  }));
}
