import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import type { Environment } from '../../../system/environment.ts';
import { isLoopback } from '../../../system/host-request.ts';

export type SharedProxy = { env: Record<string, string>; close(): void };

/** The host's proxy variables as they must read inside the lab. A proxy on loopback is relayed from `host`. */
export async function shareProxy(hostEnv: Environment, host: string, labCidr: string): Promise<SharedProxy> {
  const closing = new AbortController();
  const env: Record<string, string> = {};
  const set = (name: string, value: string): void => {
    env[name] = env[name.toUpperCase()] = value;
  };
  for (const name of ['http_proxy', 'https_proxy']) {
    const value = hostEnv[name] || hostEnv[name.toUpperCase()];
    const url = value ? URL.parse(value.includes('://') ? value : `http://${value}`) : null;
    if (!url) continue;
    if (isLoopback(url.hostname)) url.host = await relay(url, host, closing.signal);
    set(name, url.href);
  }
  if (Object.keys(env).length > 0) {
    const direct = [
      hostEnv.no_proxy || hostEnv.NO_PROXY,
      labCidr,
      host,
      'localhost',
      '127.0.0.1',
      '.svc',
      '.cluster.local',
    ];
    set('no_proxy', direct.filter(Boolean).join(','));
  }
  return { env, close: () => closing.abort() };
}

async function relay(proxy: URL, host: string, signal: AbortSignal): Promise<string> {
  const target = {
    host: proxy.hostname.replace(/^\[|\]$/g, ''),
    port: Number(proxy.port || (proxy.protocol === 'https:' ? 443 : 80)),
  };
  const clients = new Set<{ destroy(): void }>();
  const server = createServer((client) => {
    clients.add(client);
    pipeline(client, connect(target), client, () => clients.delete(client));
  });
  signal.addEventListener('abort', () => clients.forEach((client) => client.destroy()));
  await once(server.listen({ host, port: 0, signal }), 'listening');
  return `${host}:${(server.address() as AddressInfo).port}`;
}
