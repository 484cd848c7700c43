import { once } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { BlockList, isIP, type Socket } from 'node:net';
import { connect, type SecureContext } from 'node:tls';
import type { Environment } from './environment.ts';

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
  const proxy = proxyFor(url, env);
  const secure = { secureContext: trust };
  const common = { method, headers: { ...headers, host: url.host }, signal };
  let request: ClientRequest;
  if (!proxy) {
    request = clientFor(url).request(url, { ...common, ...secure, agent: false });
  } else if (url.protocol === 'http:') {
    request = askProxy(proxy, { ...common, ...secure, path: url.href });
  } else {
    const path = `${url.hostname}:${url.port || 443}`;
    const asked = askProxy(proxy, { ...secure, method: 'CONNECT', path, headers: { host: path }, signal });
    const [answer, socket] = (await once(send(asked), 'connect')) as [IncomingMessage, Socket];
    if (answer.statusCode !== 200) {
      socket.destroy();
      throw new Error(`the proxy at ${proxy.host} answered ${answer.statusCode}`);
    }
    const name = { host: url.hostname, servername: isIP(url.hostname) ? undefined : url.hostname };
    request = https.request(url, { ...common, createConnection: () => connect({ socket, ...name, ...secure }) });
  }
  const [response] = (await once(send(request), 'response')) as [IncomingMessage];
  return response;
}

function askProxy(
  proxy: URL,
  options: Omit<https.RequestOptions, 'headers'> & { headers: Record<string, string> },
): ClientRequest {
  const login = Buffer.from(`${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`);
  const headers = {
    ...options.headers,
    ...(proxy.username && { 'proxy-authorization': `Basic ${login.toString('base64')}` }),
  };
  const servername = isIP(proxy.hostname) ? '' : proxy.hostname;
  return clientFor(proxy).request(proxy.origin, { ...options, headers, servername, agent: false });
}

function clientFor(url: URL): Pick<typeof https, 'request'> {
  return url.protocol === 'https:' ? https : http;
}

function send(request: ClientRequest): ClientRequest {
  // Set on the socket itself, the limit covers connecting too.
  request.once('socket', (socket) => {
    socket.setTimeout(idleMs, () => request.destroy(new Error(`silent for ${idleMs / 1000} s`)));
  });
  // After the response has begun, its reader gets the error.
  return request.on('error', () => undefined).end();
}
