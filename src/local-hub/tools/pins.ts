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
};

/** Programs taken from the system, and the Debian package to unpack where one is missing. */
export const systemPackages: Readonly<Record<string, readonly string[]>> = {
  containerd: ['containerd', 'containerd-shim-runc-v2', 'ctr'],
  iptables: ['iptables', 'iptables-save', 'iptables-restore'],
  iproute2: ['ip'],
  'busybox-static': ['busybox'],
};

export const goToolchain = { minimum: '1.25.7', package: 'go-nocgo>=1.25.7' };

/** Versions in `petri.local` images. Any other package gets the newest there is when its image is first made. */
export const imagePackages: Readonly<Record<string, string>> = {
  ...labPackages,
  k6: '1.2.3',
  jq: '1.8.2',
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

/** Installed only for a run that builds an image. buildah needs SQLite, and its package does not say so. */
export const buildahPackages = ['buildah=1.43.0', 'libsqlite'];

/** For a lab on Arm, for which conda-forge has no k6. */
export const k6Module = { program: 'k6', module: 'go.k6.io/k6' };

/** Built only for a run that delays or cuts a Service. */
export const toxiproxyRelease = {
  program: 'toxiproxy',
  module: 'github.com/Shopify/toxiproxy/v2/cmd/server',
  version: 'v2.11.0',
};

/** `builds` go by Node's names for the platform and the architecture. */
export const micromambaRelease: { url: string; builds: Record<string, { file: string; sha256: string }> } = {
  url: 'https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0',
  builds: {
    'linux-x64': {
      file: 'micromamba-linux-64',
      sha256: '366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3',
    },
    'linux-arm64': {
      file: 'micromamba-linux-aarch64',
      sha256: '9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7',
    },
  },
};
