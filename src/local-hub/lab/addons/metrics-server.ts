// metrics-server, as a program on the node, behind the API server's aggregation layer.
import { Kube } from '../../../kube/client.ts';
import { type KubeObject, resource } from '../../../kube/objects.ts';
import { readText } from '../../../kube/transport.ts';
import { podMetrics } from '../../../providers/features/features.ts';
import { until } from '../../../system/wait.ts';
import { install } from '../../install.ts';
import { flags, frontProxyFlags } from '../cluster/control-plane.ts';
import { nodeService } from '../cluster/node-programs.ts';
import type { AddonContext } from './context.ts';
import { clusterRole, grant } from './rbac.ts';

const user = 'petri-metrics-server';
const port = 10_261;
const apiServices = resource('apiregistration.k8s.io/v1', 'APIService');
const apiServiceName = 'v1beta1.metrics.k8s.io';

export async function hasMetricsApi({ node }: AddonContext): Promise<boolean> {
  return (await node.kube.get(apiServices, { name: apiServiceName })) !== undefined;
}

export async function startMetricsServer(context: AddonContext, program: string): Promise<void> {
  const { node, signal } = context;
  const { kube, keys, sandbox, facts } = node;
  await Promise.all([keys.enrol('metrics-server', { user }), install(kube, rights(), signal)]);
  const kubeconfig = 'metrics-server.kubeconfig';
  sandbox.start({
    program,
    label: 'metrics-server',
    args: flags({
      kubeconfig,
      'authentication-kubeconfig': kubeconfig,
      'authorization-kubeconfig': kubeconfig,
      'authentication-skip-lookup': true,
      'client-ca-file': 'pki/ca.crt',
      ...frontProxyFlags,
      'bind-address': facts.address,
      'secure-port': port,
      // The kubelet's certificate names the node's address.
      'tls-cert-file': 'pki/kubelet.crt',
      'tls-private-key-file': 'pki/kubelet.key',
      'kubelet-preferred-address-types': 'InternalIP',
      // The shortest that metrics-server accepts.
      'metric-resolution': '10s',
      'kubelet-request-timeout': '5s',
    }),
  });
  // A registered API that does not answer stalls discovery, and with it Argo CD and the deletion of namespaces.
  const server = `https://${await node.reach(port)}`;
  const direct = new Kube({ ...keys.admin, server, serverName: facts.name });
  const isLive = async (): Promise<boolean> =>
    (await readText(await direct.transport.open({ path: '/livez' }))) === 'ok';
  await until('metrics-server', isLive, { signal, everyMs: 100, timeoutMs: Infinity }).finally(() => direct.close());
  if (!(await hasMetricsApi(context))) for (const object of registration(facts.address)) await kube.apply(object);
  await until('metrics.k8s.io to be served', () => kube.serves(podMetrics), {
    signal,
    everyMs: 100,
    timeoutMs: Infinity,
  });
}

function rights(): KubeObject[] {
  return [
    grant(user, user),
    clusterRole(user, [
      { apiGroups: [''], resources: ['pods', 'nodes', 'nodes/metrics'], verbs: ['get', 'list', 'watch'] },
      { apiGroups: ['authentication.k8s.io'], resources: ['tokenreviews'], verbs: ['create'] },
      { apiGroups: ['authorization.k8s.io'], resources: ['subjectaccessreviews'], verbs: ['create'] },
    ]),
  ];
}

function registration(address: string): KubeObject[] {
  const service = { name: user, namespace: 'kube-system' };
  return [
    ...nodeService(service.name, address, [{ name: 'https', port }]),
    {
      apiVersion: apiServices.apiVersion,
      kind: apiServices.kind,
      metadata: { name: apiServiceName },
      spec: {
        group: 'metrics.k8s.io',
        version: 'v1beta1',
        service: { ...service, port },
        // The connection stays on the node. With a caBundle here, the usual chart of metrics-server could not take over.
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    },
  ];
}
