import { setMaxListeners } from 'node:events';
import { createServer } from 'node:net';
import type { Environment } from '../../../system/environment.ts';
import { isLoopback } from '../../../system/proxy.ts';
import type { Addresses } from './addresses.ts';
import { type HostAccess, passOn } from './host-access.ts';

export type SharedProxy = { env: Record<string, string>; close(): void };

/** The host's proxy variables as they must read inside the lab. A proxy on loopback is passed on from the lab's `host` address. */
export async function shareProxy(
  hostEnv: Environment,
  { listen }: Pick<HostAccess, 'listen'>,
  { host, range: labCidr }: Pick<Addresses, 'host' | 'range'>,
): Promise<SharedProxy> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const env: Record<string, string> = {};
  const set = (name: string, value: string): void => {
    env[name] = env[name.toUpperCase()] = value;
  };
  for (const name of ['http_proxy', 'https_proxy']) {
    const value = hostEnv[name] || hostEnv[name.toUpperCase()];
    const url = value ? URL.parse(value.includes('://') ? value : `http://${value}`) : null;
    if (!url) continue;
    if (isLoopback(url.hostname)) url.host = await listen(passOn(createServer(), targetOf(url), closing.signal));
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

function targetOf({ hostname, port, protocol }: URL): { host: string; port: number } {
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}
