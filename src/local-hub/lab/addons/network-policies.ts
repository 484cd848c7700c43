// kube-network-policies, as a program on the node. The program judges the first packet of each connection.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Kube } from '../../../kube/client.ts';
import { type KubeObject, pathOf, resource } from '../../../kube/objects.ts';
import { logTail } from '../../../system/daemon.ts';
import { until } from '../../../system/wait.ts';
import { install } from '../../install.ts';
import { flags, writePrivate } from '../cluster/control-plane.ts';
import type { AddonContext } from './context.ts';
import { followNewPods, queueNumber, queueRules, withoutQueueRules } from './packet-rules.ts';
import { clusterRole, grant } from './rbac.ts';

const label = 'kube-network-policies';
const account = { name: 'petri-network-policies', namespace: 'kube-system' };
const tokenSeconds = 5 * 365 * 24 * 3600;

// The program reads only a pod's kind of credentials. The new mount namespace hides them from the node's other programs.
const asInPod = `folder=/var/run/secrets/kubernetes.io/serviceaccount
mkdir -p /var/run/secrets; mount -n -t tmpfs tmpfs /var/run/secrets; mkdir -p $folder
cp pki/ca.crt $folder/ca.crt; cp pki/${label}.token $folder/token
exec "$@"`;

export async function startPolicyEnforcer(context: AddonContext, program: string): Promise<void> {
  const { sandbox } = context.node;
  const restore = (rules: string): Promise<string> => sandbox.run('iptables-restore', ['--noflush', '--wait'], rules);
  // The rules come first. The kernel drops new connections until the program reads the queue, and TCP then tries again,
  // so a policy that a workflow has just applied lets nothing through meanwhile.
  await restore(queueRules);
  try {
    await Promise.all([followNewPods(context, restore), startProgram(context, program)]);
  } catch (error) {
    if (!context.signal.aborted) await restore(withoutQueueRules);
    throw error;
  }
}

async function startProgram({ node, signal }: AddonContext, program: string): Promise<void> {
  const { kube, keys, sandbox, facts } = node;
  await install(kube, rights(), signal);
  await writePrivate(facts.folder, `pki/${label}.token`, await requestToken(kube));
  const server = new URL(keys.admin.server);
  const args = flags({
    'hostname-override': facts.name,
    'nfqueue-id': queueNumber,
    'metrics-bind-address': '127.0.0.1:0',
    // Would queue pods' queries to the node's DNS server, which no policy can select by its labels.
    'netfilter-bug-1766-fix': false,
  });
  sandbox.start({
    program: 'unshare',
    label,
    args: ['--mount', '/bin/sh', '-ec', asInPod, label, program, ...args],
    env: { KUBERNETES_SERVICE_HOST: server.hostname, KUBERNETES_SERVICE_PORT: server.port },
  });
  // The program opens the queue only once it has read every policy, pod and namespace.
  const readsQueue = async (): Promise<boolean> => {
    const queues = await readFile(`/proc/${sandbox.init.pid}/net/netfilter/nfnetlink_queue`, 'utf8');
    if (new RegExp(`^\\s*${queueNumber}\\s`, 'm').test(queues)) return true;
    throw new Error(logTail(join(facts.folder, `${label}.log`), 2));
  };
  await until(`${label} to read its queue`, readsQueue, { signal, timeoutMs: Infinity });
}

function rights(): KubeObject[] {
  const verbs = ['list', 'watch'];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    {
      ...grant(`system:serviceaccount:${account.namespace}:${account.name}`, account.name),
      metadata: { name: account.name },
    },
    clusterRole(account.name, [
      { apiGroups: [''], resources: ['pods', 'namespaces'], verbs },
      { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs },
    ]),
  ];
}

async function requestToken(kube: Kube): Promise<string> {
  const { status } = await kube.transport.json<{ status: { token: string } }>({
    method: 'POST',
    path: `${pathOf(resource('v1', 'ServiceAccount'), account)}/token`,
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: { expirationSeconds: tokenSeconds } },
  });
  return status.token;
}
