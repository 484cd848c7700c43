import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Environment } from '../system/environment.ts';
import { proxyFor } from '../system/proxy.ts';
import { parseKubeconfig } from './kubeconfig.ts';
import type { Connection } from './transport.ts';
import { type Choice, chosenKubeconfig } from './user-kubeconfig.ts';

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

/** As for kubectl, `HTTPS_PROXY` and `NO_PROXY` count where the kubeconfig has no `proxy-url`. */
export function withProxy<T extends Connection>(connection: T, env: Environment): T {
  const proxyUrl = connection.proxyUrl ?? proxyFor(new URL(connection.server), env)?.href;
  return proxyUrl ? { ...connection, proxyUrl } : connection;
}

/** The user's own kubeconfig. The library, which takes 0.8 s and 70 MB, loads only for plugins and paths. */
export async function userConnection(choice: Choice): Promise<Connection> {
  const text = chosenKubeconfig(choice);
  try {
    return withProxy(parseKubeconfig(text), choice.env);
  } catch {
    const config = await libraryConfig(text);
    const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
    const prepare = (options: RequestOptions): Promise<void> => config.applyToHTTPSOptions(options);
    return withProxy({ server, proxyUrl, prepare }, choice.env);
  }
}

export async function libraryConfig(kubeconfig: string): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromString(kubeconfig);
  return config;
}
