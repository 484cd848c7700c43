import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { createSecureContext, type SecureContext } from 'node:tls';
import * as z from 'zod';
import { messageOf } from '../../../system/errors.ts';
import { hostRequest } from '../../../system/host-request.ts';
import { isLoopback } from '../../../system/proxy.ts';
import { type LabConfig, type Login, readLabConfig } from '../../lab-config.ts';
import type { LabSettings } from '../../settings.ts';
import type { Installer } from '../../tools/install-once.ts';
import { trustedCas } from '../../trust.ts';
import { PullRefused, type Wanted } from './content.ts';

const acceptedTypes = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  '*/*',
].join(', ');
const maxRedirects = 5;

type Headers = Record<string, string>;

const tokenAnswer = z.object({ token: z.string().optional(), access_token: z.string().optional() });

/** The client side of the OCI distribution protocol, as far as pulls need it. */
export class Upstream {
  readonly #settings: LabSettings;
  readonly #config: LabConfig;
  readonly #signal: AbortSignal;
  readonly #authorizations = new Map<string, string>();
  #trust: SecureContext | undefined;

  constructor(settings: LabSettings, config: LabConfig, signal: AbortSignal) {
    this.#settings = settings;
    this.#config = config;
    this.#signal = signal;
  }

  /** Resolves only with a 200, or a 206 for a range, having logged in if the registry asked for it. */
  async request(
    method: 'GET' | 'HEAD',
    { host, repository, kind, reference }: Wanted,
    headers: Headers = {},
  ): Promise<IncomingMessage> {
    const registry = this.#config.registries.find((entry) => entry.host === host);
    const scheme = (registry?.plainHttp ?? isLoopback(host.split(':')[0] ?? '')) ? 'http' : 'https';
    const url = new URL(
      `${scheme}://${host === 'docker.io' ? 'registry-1.docker.io' : host}/v2/${repository}/${kind}/${reference}`,
    );
    const scope = `${host}/${repository}`;
    let response = await this.#follow(method, url, this.#authorizations.get(scope), headers);
    if (response.statusCode === 401) {
      const challenge = response.resume().headers['www-authenticate'] ?? '';
      const authorization = await this.#answer(challenge, url, repository, registry?.login);
      if (authorization) {
        this.#authorizations.set(scope, authorization);
        response = await this.#follow(method, url, authorization, headers);
      }
    }
    const status = response.statusCode ?? 502;
    if (status === 200 || status === 206) return response;
    response.resume();
    if (status !== 401 && status !== 403) throw new PullRefused(status, `${host} answered ${status} for ${repository}`);
    const cause = registry?.login
      ? 'refused the credentials in'
      : 'has no such public image, and there are no credentials for it in';
    throw new PullRefused(403, `${host} ${cause} ${this.#settings.configFile}`);
  }

  /** A plain download, through the same proxy and CAs. */
  async get(url: URL, headers: Headers): Promise<IncomingMessage> {
    const response = await this.#follow('GET', url, undefined, headers);
    const status = response.statusCode ?? 502;
    if (status === 200 || status === 206) return response;
    response.resume();
    throw new PullRefused(status, `${url.host} answered ${status}`);
  }

  async #answer(challenge: string, registry: URL, repository: string, login?: Login): Promise<string | undefined> {
    const basic = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
    if (!/^bearer /i.test(challenge)) return basic;
    const fields = new Map([...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) => [key, value]));
    const realm = new URL(fields.get('realm') ?? '', registry);
    refuseDowngrade(registry, realm);
    const service = fields.get('service');
    if (service) realm.searchParams.set('service', service);
    realm.searchParams.set('scope', fields.get('scope') ?? `repository:${repository}:pull`);
    const response = await this.#follow('GET', realm, basic);
    const status = response.statusCode ?? 502;
    if (status !== 200) {
      response.resume();
      if (status >= 500 || status === 429)
        throw new PullRefused(status, `${realm.host} answered ${status} for a token`);
      return undefined;
    }
    // A parser's message would quote the answer, and with it the token.
    const { data } = tokenAnswer.safeParse(await json(response).catch(() => undefined));
    const token = data?.token || data?.access_token;
    if (!token) throw new PullRefused(502, `${realm.host} sent no token`);
    return `Bearer ${token}`;
  }

  /** Blobs are often redirected to a store on another host, which must not see the registry's credentials. */
  async #follow(method: string, start: URL, authorization?: string, more: Headers = {}): Promise<IncomingMessage> {
    const { hostEnv } = this.#settings;
    this.#trust ??= createSecureContext({ ca: trustedCas(hostEnv, this.#config.caFiles) });
    let url = start;
    for (let hops = 0; hops <= maxRedirects; hops++) {
      const headers = {
        accept: acceptedTypes,
        'user-agent': 'petri',
        ...more,
        ...(authorization && url.origin === start.origin && { authorization }),
      };
      const { host } = url;
      const response = await hostRequest(url, {
        method,
        headers,
        env: hostEnv,
        trust: this.#trust,
        signal: this.#signal,
      }).catch((error: unknown) =>
        Promise.reject(new PullRefused(502, `Could not reach ${host}: ${messageOf(error)}`)),
      );
      const { location } = response.headers;
      if (!location || ![301, 302, 303, 307, 308].includes(response.statusCode ?? 0)) return response;
      response.resume();
      url = new URL(location, url);
      refuseDowngrade(start, url);
    }
    throw new PullRefused(502, `${start.host} redirected more than ${maxRedirects} times`);
  }
}

/** Keeps logins secret, and keeps a registry from steering the host to its own plain-HTTP services. */
function refuseDowngrade(registry: URL, next: URL): void {
  if (registry.protocol === 'https:' && next.protocol !== 'https:') {
    throw new PullRefused(502, `${registry.host} pointed to ${next.host} without TLS`);
  }
}

export async function upstreamFor({ settings, signal = new AbortController().signal }: Installer): Promise<Upstream> {
  return new Upstream(settings, await readLabConfig(settings), signal);
}
