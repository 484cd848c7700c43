// The programs that make a control plane into a cluster of one node, with their files and their rights.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { KubeObject } from '../../../kube/objects.ts';
import { labNodeLabel } from '../../../providers/features/addons.ts';
import type { ProgramSpec } from '../../../system/daemon.ts';
import type { Environment } from '../../../system/environment.ts';
import { pauseImage } from '../../images/names.ts';
import { isInUserNamespace } from '../../rootless.ts';
import { clusterRole, grant } from '../addons/rbac.ts';
import type { Addresses } from '../network/addresses.ts';
import { flags, type Keys, kubeletClient, writePair, writePrivate } from './control-plane.ts';

export type NodeFacts = {
  name: string;
  address: string;
  folder: string;
  cgroup: string;
  addresses: Addresses;
  cniDir: string;
  /** Where names outside the cluster are looked up. Offline there is none. */
  nameserver: string | undefined;
};

export const containerdSocket = '/run/containerd/containerd.sock';

export function registryHostsFolder(folder: string): string {
  return join(folder, 'registries');
}

export async function writeNodeFiles(node: NodeFacts, keys: Keys): Promise<void> {
  const { name, address, folder } = node;
  await mkdir(join(folder, 'cni'), { recursive: true });
  await Promise.all([
    keys.enrol('kubelet', { user: `system:node:${name}`, group: 'system:nodes' }),
    keys.enrol('scheduler', { user: 'system:kube-scheduler' }),
    keys.enrol('proxy', { user: 'system:kube-proxy' }),
    keys.enrol('coredns', { user: 'coredns' }),
    writePair(folder, 'kubelet', keys.authority.server(name, [name, address])),
    writePrivate(folder, 'containerd.toml', containerdConfig(node)),
    writePrivate(folder, 'cni/10-pods.conflist', JSON.stringify(podNetwork(node))),
    writePrivate(folder, 'kubelet.json', JSON.stringify(kubeletConfig(node), undefined, 2)),
    writePrivate(folder, 'Corefile', corefile(node)),
  ]);
}

function containerdConfig({ folder, cniDir }: NodeFacts): string {
  const text = JSON.stringify;
  return `version = 2
# It would create a folder on the host.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = ${text(pauseImage)}
  # Without CAP_SYS_RESOURCE a process cannot lower its OOM score.
  restrict_oom_score_adj = true
  # It would load a profile into the host's kernel, which would outlast the lab.
  disable_apparmor = true
  # systemd does not delegate this controller.
  disable_hugetlb_controller = true
  cni = { bin_dir = ${text(cniDir)}, conf_dir = ${text(join(folder, 'cni'))} }
  registry = { config_path = ${text(registryHostsFolder(folder))} }
`;
}

function podNetwork({ addresses }: NodeFacts): object {
  const ipam = { type: 'host-local', ranges: [[{ subnet: addresses.podRange }]], routes: [{ dst: '0.0.0.0/0' }] };
  return {
    cniVersion: '1.0.0',
    name: 'pods',
    plugins: [
      // Routed, so that Services and policies see every packet. On a bridge they need the kernel module br_netfilter.
      { type: 'ptp', ipMasq: true, ipam },
      { type: 'portmap', capabilities: { portMappings: true } },
    ],
  };
}

function kubeletConfig({ address, folder, cgroup }: NodeFacts): object {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: `unix://${containerdSocket}`,
    cgroupDriver: 'cgroupfs',
    cgroupRoot: `/${cgroup}`,
    failSwapOn: false,
    oomScoreAdj: 0,
    // Lets the kubelet go on without the kernel log and the limits that only the machine's root may touch.
    featureGates: { KubeletInUserNamespace: isInUserNamespace() },
    resolvConf: '/etc/resolv.conf',
    clusterDNS: [address],
    clusterDomain: 'cluster.local',
    volumePluginDir: join(folder, 'volume-plugins'),
    serializeImagePulls: false,
    registryPullQPS: 0,
    // The disk and the memory that it sees are the host's, so what fills them is seldom a pod of its own.
    imageGCHighThresholdPercent: 100,
    evictionHard: {},
    tlsCertFile: join(folder, 'pki/kubelet.crt'),
    tlsPrivateKeyFile: join(folder, 'pki/kubelet.key'),
    authentication: { x509: { clientCAFile: join(folder, 'pki/ca.crt') } },
  };
}

function corefile({ nameserver }: NodeFacts): string {
  const cluster =
    'kubernetes cluster.local in-addr.arpa {\n    kubeconfig coredns.kubeconfig coredns\n    pods insecure\n  }';
  const outside = nameserver
    ? `forward . ${nameserver} {\n    force_tcp\n  }`
    : 'template ANY ANY {\n    rcode NXDOMAIN\n  }';
  return `cluster.local in-addr.arpa {\n  errors\n  ${cluster}\n}\n. {\n  ${outside}\n}\n`;
}

export function containerd(env: Environment): ProgramSpec {
  return { program: 'containerd', args: ['--config', 'containerd.toml'], env };
}

export function kubelet({ address }: NodeFacts): ProgramSpec {
  return {
    program: 'kubelet',
    args: flags({
      kubeconfig: 'kubelet.kubeconfig',
      config: 'kubelet.json',
      'node-ip': address,
      'node-labels': labNodeLabel,
      // By default cAdvisor reads a pod's CPU and memory every 10 to 20 s, which is longer than many loads last.
      'housekeeping-interval': '1s',
    }),
  };
}

export function scheduler(): ProgramSpec {
  return {
    program: 'kube-scheduler',
    args: flags({ kubeconfig: 'scheduler.kubeconfig', 'leader-elect': false, 'secure-port': 0 }),
  };
}

export function proxy({ addresses }: NodeFacts): ProgramSpec {
  const args = flags({
    kubeconfig: 'proxy.kubeconfig',
    'cluster-cidr': addresses.podRange,
    // A Service should answer as soon as its pod is Ready.
    'iptables-min-sync-period': '0s',
    // It would set route_localnet, which opens what listens on the node's loopback to pods.
    'iptables-localhost-nodeports': false,
    // Zero leaves these as they are; the first is machine-wide.
    'conntrack-max-per-core': 0,
    'conntrack-tcp-timeout-established': '0s',
    'conntrack-tcp-timeout-close-wait': '0s',
  });
  return { program: 'kube-proxy', args };
}

export function coredns(): ProgramSpec {
  return { program: 'coredns', args: ['-conf', 'Corefile'] };
}

export function nodeRights(): KubeObject[] {
  const verbs = ['list', 'watch'];
  return [
    grant(kubeletClient, 'system:kubelet-api-admin'),
    grant('coredns', 'petri-coredns'),
    clusterRole('petri-coredns', [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
    ]),
  ];
}

/** Pods are given the node's address, but charts that configure nginx name this Service as their resolver. */
export function dnsService({ address }: NodeFacts): KubeObject[] {
  return nodeService('kube-dns', address, [
    { name: 'dns', port: 53, protocol: 'UDP' },
    { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  ]);
}

/** A Service in kube-system for a program that runs on the node itself. */
export function nodeService(name: string, address: string, ports: object[]): KubeObject[] {
  const metadata = { name, namespace: 'kube-system' };
  return [
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports } },
    {
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: { ...metadata, labels: { 'kubernetes.io/service-name': metadata.name } },
      addressType: 'IPv4',
      endpoints: [{ addresses: [address], conditions: { ready: true } }],
      ports,
    },
  ];
}
