// A virtual cluster on the hub: vcluster's Helm chart, deployed by Argo CD.
import type { OperatorConfig } from '../api/config/config.ts';
import { minute } from '../api/duration.ts';
import { applications, hubServer, renderApplication, terminatePatch } from '../delivery/application.ts';
import { appProjects } from '../delivery/project.ts';
import { applicationView } from '../delivery/view.ts';
import type { Kube } from '../kube/client.ts';
import type { KubeObject, ObjectMeta } from '../kube/objects.ts';
import { type ClusterDriver, type ClusterMetadata, kubeconfigIn, nameOf, unserved, waitingOn } from './driver.ts';
import { nodeAddresses, rbac } from './inside.ts';

type Values = Record<string, unknown>;

export function vclusterDriver(config: OperatorConfig): ClusterDriver {
  const inArgoCd = ({ name, ...rest }: ClusterMetadata): ObjectMeta => ({
    ...rest,
    name: `vcluster-${name}`,
    namespace: config.namespaces.argocd,
  });
  const secretName = ({ name }: ClusterMetadata): string => `vc-${name}`;

  /** Its Services are copied to the hub, so its node ports are the hub's. */
  async function address(hub: Kube): Promise<string> {
    const found = config.hub.address ?? (await nodeAddresses(hub))[0];
    if (!found) throw new Error('no node of the hub is Ready');
    return found;
  }

  return {
    type: 'vcluster',
    nameLimit: 40,
    leaksResources: false,
    hostsPods: true,
    // Argo CD cannot delete an Application whose project is gone.
    parts: (clusterMetadata) =>
      [applications, appProjects].map((resource) => ({ resource, ...inArgoCd(clusterMetadata) })),
    outsideKinds: [applications, appProjects],
    problems: async (_, hub) => (hub ? unserved(hub, [[applications, 'Argo CD']]) : []),
    objects: async (_, clusterMetadata) => argoObjects(config, clusterMetadata, inArgoCd(clusterMetadata)),
    async hastenDeletion(hub, part) {
      if (part.kind !== applications.kind || !applicationView(part).sync.running) return;
      await hub.patch(applications, part.metadata, { ...terminatePatch, metadata: { uid: part.metadata.uid } });
    },
    notReady([application]) {
      if (!application) return undefined;
      const { state, message } = applicationView(application);
      if (state === 'failed') return { kind: 'failed', message: `${nameOf(application)}: ${message}` };
      return state === 'ready' ? undefined : waitingOn(application, message);
    },
    secretName,
    credentials: (hub, clusterMetadata) =>
      kubeconfigIn(hub, { ...clusterMetadata, name: secretName(clusterMetadata) }, 'config'),
    nodePorts: () => ({ address }),
  };
}

function argoObjects(config: OperatorConfig, { name, namespace }: ClusterMetadata, metadata: ObjectMeta): KubeObject[] {
  const { chart, values } = config.providers.vcluster;
  const required: [path: string[], value: unknown][] = [
    // By default the kubeconfig points at localhost. vcluster's certificate has this name, and not the one with `.svc`.
    [['exportKubeConfig', 'server'], `https://${name}.${namespace}:443`],
    // A vcluster's pods are on the hub's network, so its policies have an effect only as copies on the hub.
    [['sync', 'toHost', 'networkPolicies', 'enabled'], true],
  ];
  const valuesObject = required.reduce((all, [path, value]) => withValue(all, path, value), values);
  const source = {
    repoURL: chart.repo,
    chart: chart.name,
    targetRevision: chart.version,
    helm: { releaseName: name, valuesObject },
  };
  // The chart has a ClusterRole only where the admin's values need one. No author's text reaches this project.
  const clusterResourceWhitelist = ['ClusterRole', 'ClusterRoleBinding'].map((kind) => ({ group: rbac, kind }));
  const spec = {
    sourceRepos: [chart.repo],
    destinations: [{ server: hubServer, namespace }],
    clusterResourceWhitelist,
  };
  return [
    { apiVersion: appProjects.apiVersion, kind: appProjects.kind, metadata, spec },
    renderApplication({
      metadata,
      project: metadata.name,
      destination: { server: hubServer },
      namespace,
      delivery: {
        namespace,
        components: [],
        sources: [source],
        syncOptions: ['ServerSideApply=true'],
        ignoreDifferences: [],
      },
      selfHeal: false,
      createNamespace: false,
      timeoutMs: 20 * minute,
    }),
  ];
}

function withValue(values: Values, [key = '', ...below]: string[], value: unknown): Values {
  return { ...values, [key]: below.length > 0 ? withValue((values[key] ?? {}) as Values, below, value) : value };
}
