import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { SecureContext } from 'node:tls';
import type { Environment } from './environment.ts';
import { proxyFor } from './proxy.ts';
import { within } from './wait.ts';

const idleMs = 30_000;

type Options = {
  method: string;
  headers: Record<string, string>;
  env: Environment;
  trust: SecureContext;
  signal: AbortSignal;
};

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
