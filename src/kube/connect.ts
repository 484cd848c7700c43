import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { parseKubeconfig } from './kubeconfig.ts';
import type { Connection } from './transport.ts';

type Choice = { kubeconfig?: string; context?: string };

const accountFolder = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The pod's own service account. The kubelet replaces its token, so it is read again every minute. */
export async function inClusterConnection(host: string, port: string): Promise<Connection> {
  let token = { value: '', readAt: -Infinity };
  return {
    server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
    ca: await readFile(`${accountFolder}/ca.crt`, 'utf8'),
    async token() {
      if (performance.now() - token.readAt > 60_000) {
        token = { value: (await readFile(`${accountFolder}/token`, 'utf8')).trim(), readAt: performance.now() };
      }
      return token.value;
    },
  };
}

/** The user's own kubeconfig. The library, which takes 0.8 s and 70 MB, loads only for plugins, proxies and paths. */
export async function userConnection(choice: Choice): Promise<Connection> {
  const inline =
    choice.kubeconfig &&
    (await readFile(choice.kubeconfig, 'utf8')
      .then((text) => parseKubeconfig(text, choice.context))
      .catch(() => undefined));
  if (inline) return inline;

  const config = await userKubeConfig(choice);
  const cluster = config.getContextObject(config.getCurrentContext()) && config.getCurrentCluster();
  if (!cluster) {
    const known = config.getContexts().map(({ name }) => name);
    throw new Error(
      `the kubeconfig has no context "${config.getCurrentContext() ?? ''}". It has: ${known.join(', ') || 'none'}`,
    );
  }
  return {
    server: cluster.server,
    async prepare(options: RequestOptions) {
      await config.applyToHTTPSOptions(options);
      // The library's agent opens a connection per request, so it is kept only where it leads through a proxy.
      if (!cluster.proxyUrl) delete options.agent;
    },
  };
}

export async function userKubeConfig(choice: Choice): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  if (choice.kubeconfig) config.loadFromFile(choice.kubeconfig);
  else config.loadFromDefault();
  if (choice.context) config.setCurrentContext(choice.context);
  return config;
}
