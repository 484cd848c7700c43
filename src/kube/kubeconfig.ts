import { parse, stringify } from 'yaml';
import type { Connection } from './transport.ts';

/** A server and credentials that are complete in themselves. Certificates and keys are PEM text. */
export type Credentials = Omit<Connection, 'token' | 'prepare'> & { token?: string };

export type Entry = Record<string, unknown>;

/** The kubeconfig names a plugin or a file. */
export class NotInlineError extends Error {}

const clusterFields = [
  'server',
  'certificate-authority-data',
  'tls-server-name',
  'insecure-skip-tls-verify',
  'proxy-url',
  'extensions',
  'disable-compression',
];
const userFields = ['client-certificate-data', 'client-key-data', 'token', 'extensions'];

/**
 * Reads a kubeconfig that somebody else wrote. Plugins would run programs as the operator, and paths would read
 * its files, so only inline credentials pass. No error quotes the text.
 */
export function parseKubeconfig(text: string, contextName?: string): Credentials {
  const config = parseQuietly(text);
  const context = named(config, 'context', contextName ?? config['current-context']);
  const cluster = named(config, 'cluster', context.cluster);
  const user = named(config, 'user', context.user);
  const refused = [
    ...Object.keys(cluster).filter((field) => !clusterFields.includes(field)),
    ...Object.keys(user).filter((field) => !userFields.includes(field)),
  ];
  if (refused.length > 0) {
    throw new NotInlineError(
      `the kubeconfig uses ${refused.map((field) => `"${field.slice(0, 30)}"`).join(', ')}; only a token or a client certificate, written inline, is allowed`,
    );
  }
  return {
    server: serverUrl(textOf(cluster.server) ?? ''),
    ca: decode(cluster['certificate-authority-data']),
    serverName: textOf(cluster['tls-server-name']),
    insecure: cluster['insecure-skip-tls-verify'] === true || undefined,
    proxyUrl: proxyOf(textOf(cluster['proxy-url'])),
    cert: decode(user['client-certificate-data']),
    key: decode(user['client-key-data']),
    token: textOf(user.token),
  };
}

export function formatKubeconfig(name: string, credentials: Credentials, namespace?: string): string {
  const { server, ca, serverName, insecure, proxyUrl, cert, key, token } = credentials;
  const cluster = {
    server,
    'certificate-authority-data': encode(ca),
    'tls-server-name': serverName,
    'insecure-skip-tls-verify': insecure,
    'proxy-url': proxyUrl,
  };
  return kubeconfigOf(
    name,
    cluster,
    { 'client-certificate-data': encode(cert), 'client-key-data': encode(key), token },
    namespace,
  );
}

export function kubeconfigOf(name: string, cluster: Entry, user: Entry, namespace?: string): string {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  };
  return stringify(config, { compat: 'yaml-1.1', lineWidth: 0 });
}

function serverUrl(server: string): string {
  if (!server) throw new Error('the kubeconfig names no server');
  const url = server.includes('://') ? server : `https://${server}`;
  if (!URL.canParse(url) || !url.startsWith('https://'))
    throw new Error("the kubeconfig's server is not an https address");
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/+$/, '');
}

function proxyOf(url: string | undefined): string | undefined {
  if (url === undefined || (/^(https?|socks5):\/\//.test(url) && URL.canParse(url))) return url;
  throw new Error("the kubeconfig's proxy-url is not an http, https or socks5 address");
}

export function parseQuietly(text: string): Entry {
  try {
    const config: unknown = parse(text, { logLevel: 'error' }) ?? {};
    if (isEntry(config)) return config;
  } catch {
    // The parser's message quotes the line, which may be a key.
  }
  throw new Error('the kubeconfig is not a YAML mapping');
}

/** With no name given, a list of one is unambiguous. */
function named(config: Entry, what: 'context' | 'cluster' | 'user', name: unknown): Entry {
  const list = config[`${what}s`];
  const entries = Array.isArray(list) ? list.filter(isEntry) : [];
  const entry = !name && entries.length === 1 ? entries[0] : entries.find((candidate) => candidate.name === name);
  if (!entry) throw new Error(`the kubeconfig has no current ${what}`);
  const body = entry[what];
  return isEntry(body) ? body : {};
}

export function isEntry(value: unknown): value is Entry {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value ? value : undefined;
}

function decode(value: unknown): string | undefined {
  return typeof value === 'string' && value ? Buffer.from(value, 'base64').toString() : undefined;
}

export function encode(pem: string | undefined): string | undefined {
  return pem && Buffer.from(pem).toString('base64');
}
