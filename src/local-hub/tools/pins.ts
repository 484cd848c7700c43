/** The lab's programs on conda-forge. Argo Workflows is pinned in assets/argo-workflows. */
export const labPackages: Readonly<Record<string, string>> = {
  'kubernetes-server': '1.34.3',
  'kubernetes-client': '1.34.3',
  'kubernetes-node': '1.34.3',
  etcd: '3.4.16',
  'argocd-cli': '3.4.3',
  'kubernetes-helm': '4.2.0',
  kustomize: '5.8.1',
  runc: '1.4.1',
  'cni-plugins': '1.3.0',
  coredns: '1.8.4',
  'redis-server': '8.8.0',
  'minio-server': '2025.01.20.14.49.07',
  k6: '1.2.3',
  jq: '1.8.2',
};

/** Programs taken from the system, and the Debian package to unpack where one is missing. */
export const systemPackages: Readonly<Record<string, readonly string[]>> = {
  containerd: ['containerd', 'containerd-shim-runc-v2', 'ctr'],
  iptables: ['iptables', 'iptables-save', 'iptables-restore'],
  iproute2: ['ip'],
  'busybox-static': ['busybox'],
  passt: ['pasta'],
};

export const goToolchain = { minimum: '1.25.7', package: 'go-nocgo>=1.25.7' };

/** Versions in `petri.local` images. Any other package gets the newest there is when its image is first made. */
export const imagePackages: Readonly<Record<string, string>> = {
  ...labPackages,
  nginx: '1.31.1',
  traefik: '3.7.1',
  caddy: '2.11.2',
  prometheus: '2.34.0',
  jaeger: '1.31.0',
  seaweedfs: '4.18',
  'valkey-server': '9.1.0',
  postgresql: '18.6',
  opensearch: '3.5.0',
};

/** Installed only for a run that builds an image. */
export const buildahPackage = 'buildah=1.43.0';
