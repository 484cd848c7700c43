import type { Agent } from 'node:http';
import { BlockList, isIP } from 'node:net';
import type { Environment } from './environment.ts';

export function isLoopback(hostname: string): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || (isIP(hostname) === 4 && hostname.startsWith('127.'));
}

/** The proxy that the usual variables choose for a URL. Node 20 reads none of them by itself. */
export function proxyFor(url: URL, env: Environment): URL | undefined {
  const variable = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const proxy = env[variable] || env[variable.toUpperCase()];
  const exceptions = (env.no_proxy || env.NO_PROXY || '').toLowerCase().split(/[\s,]+/);
  if (!proxy || isLoopback(url.hostname) || exceptions.some((entry) => covers(entry, url))) return undefined;
  return new URL(proxy.includes('://') ? proxy : `http://${proxy}`);
}

function covers(entry: string, { hostname, host }: URL): boolean {
  const [network = '', bits] = entry.split('/');
  if (bits !== undefined) {
    if (isIP(network) !== 4 || isIP(hostname) !== 4 || !/^([12]?\d|3[0-2])$/.test(bits)) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(bits));
    return range.check(hostname);
  }
  const domain = entry.replace(/^\*?\./, '');
  return entry === '*' || (domain !== '' && [hostname, host].some((name) => `.${name}`.endsWith(`.${domain}`)));
}

/** An agent for one server. It keeps its tunnels, but no plain connection, on which it could send only one request. */
export async function agentThrough(proxyUrl: string, { protocol }: URL): Promise<Agent> {
  const { ProxyAgent } = await import('proxy-agent');
  return new ProxyAgent({ keepAlive: protocol === 'https:', getProxyForUrl: () => proxyUrl });
}
