// Argo CD's controller, repo server and Redis, as programs on the hub's node. It needs no API server of its own.
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { KubeObject } from '../../../kube/objects.ts';
import type { Environment } from '../../../system/environment.ts';
import { argoCdSettings } from '../../argo-cd-settings.ts';
import { flags } from '../cluster/control-plane.ts';
import type { Node } from '../cluster/node.ts';

// Neither is on an address that a pod can reach.
const redis = '/run/redis.sock';
const repoServer = { address: '127.0.0.1', port: 8081 };

const user = 'argocd-application-controller';

export function argoCdObjects(namespace: string): KubeObject[] {
  const metadata = { namespace, labels: { 'app.kubernetes.io/part-of': 'argocd' } };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...metadata, name: 'argocd-cm' }, data: argoCdSettings },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, name: 'argocd-secret' },
      stringData: { 'server.secretkey': randomBytes(24).toString('base64') },
    },
  ];
}

function environment({ facts: { folder } }: Node, role: string): Environment {
  const data = join(folder, 'argocd');
  return {
    // One binary holds every Argo CD server.
    ARGOCD_BINARY_NAME: role,
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_TLS_DATA_PATH: data,
    ARGOCD_SSH_DATA_PATH: data,
    ARGOCD_PLUGINSOCKFILEPATH: data,
    // The default is in the machine's /tmp, where it would stay, and stop another user's lab.
    ARGOCD_ASK_PASS_SOCK: '/run/argocd-ask-pass.sock',
  };
}

/** Needs no Kubernetes, so it can start first. `outside` holds the host's proxy and CAs. */
export async function startRepoServer(node: Node, outside: Environment): Promise<void> {
  await mkdir(join(node.facts.folder, 'argocd'), { recursive: true });
  node.sandbox.start({
    program: 'redis-server',
    args: ['--port', '0', '--unixsocket', redis, '--save', '', '--hz', '1'],
  });
  node.sandbox.start({
    program: 'argocd',
    label: 'argocd-repo-server',
    args: flags({
      ...repoServer,
      'metrics-address': repoServer.address,
      'disable-tls': true,
      redis,
      logformat: 'text',
    }),
    env: { ...outside, ...environment(node, 'argocd-repo-server') },
  });
}

export async function startApplicationController(node: Node, namespace: string): Promise<void> {
  // It may do anything, as in Argo CD's own install, since it deploys whatever a `hub` target holds.
  await node.keys.enrol('argocd', { user, group: 'system:masters' }, namespace);
  node.sandbox.start({
    program: 'argocd',
    label: user,
    args: flags({
      'repo-server': `${repoServer.address}:${repoServer.port}`,
      'repo-server-plaintext': true,
      'persist-resource-health': true,
      redis,
      logformat: 'text',
    }),
    env: {
      ...environment(node, user),
      // Points https://kubernetes.default.svc at KUBECONFIG.
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      KUBECONFIG: join(node.facts.folder, 'argocd.kubeconfig'),
    },
  });
}
