import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { BlockList, isIP } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Environment } from './environment.ts';
import { within } from './wait.ts';

const idleMs = 30_000;

type Options = {
  method: string;
  headers: Record<string, string>;
  env: Environment;
  trust: SecureContext;
  signal: AbortSignal;
};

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

/** One request as the host would make it: through its proxy, and trusting its CAs. */
export async function hostRequest(
  url: URL,
  { method, headers, env, trust, signal }: Options,
): Promise<IncomingMessage> {
  const { ProxyAgent } = await import('proxy-agent');
  const secure = { secureContext: trust };
  // The library's own choice of proxy knows neither address ranges nor loopback.
  const agent = new ProxyAgent({ ...secure, getProxyForUrl: () => proxyFor(url, env)?.href ?? '' });
  const request = (url.protocol === 'https:' ? https : http).request(url, {
    ...secure,
    method,
    headers,
    signal,
    agent,
  });
  const silent = (): unknown => request.destroy(new Error(`silent for ${idleMs / 1000} s`));
  // After the response has begun, its reader gets the error.
  request
    .setTimeout(idleMs, silent)
    .on('error', () => undefined)
    .end();
  const [response] = (await within(idleMs, url.host, once(request, 'response')).catch((error: unknown) => {
    request.destroy();
    throw error;
  })) as [IncomingMessage];
  return response;
}
