import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import pRetry from 'p-retry';
import { agentThrough } from '../system/proxy.ts';
import { ApiError, hasStatus } from './errors.ts';

/** How to reach and sign in to an API server. Certificates and keys are PEM text. */
export type Connection = {
  server: string;
  ca?: string;
  cert?: string;
  key?: string;
  serverName?: string;
  insecure?: boolean;
  /** An HTTP or SOCKS proxy that leads to the server. */
  proxyUrl?: string;
  /** A function is asked before each request, for tokens that rotate. */
  token?: string | (() => Promise<string>);
  /** Last say on each request, for what only a user's own kubeconfig can hold, such as a plugin. */
  prepare?: (options: https.RequestOptions) => Promise<void>;
};

export type Request = {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  signal?: AbortSignal;
  /** The longest silence to put up with, before the answer and within it. Zero waits for ever. */
  idleMs?: number;
  /** Takes a connection of its own, so that a watch or a log never holds one of the pool's. */
  stream?: boolean;
  /** For a probe, whose caller wants the first answer. */
  once?: boolean;
};

/** `retryMs` is how long to go on with a request whose failure may pass. A caller with its own retries leaves it out. */
export type TransportOptions = { retryMs?: number };

class Silence extends Error {}

/** Whether the server may well answer otherwise in a moment. */
export function mayPass(error: unknown): boolean {
  return error instanceof Silence || hasStatus(error, 429, 500, 503, 504);
}

const poolSize = 16;
const defaultIdleMs = 30_000;
const retryAfter = { times: 5, longestMs: 10_000 };

/** Keep-alive HTTP to one API server. */
export class Transport {
  readonly #connection: Connection;
  readonly #base: URL;
  readonly #pool: http.Agent;
  readonly #streams: http.Agent;
  readonly #tls: https.AgentOptions;
  readonly #retryMs: number;
  #proxied: Promise<http.Agent> | undefined;
  #closed = false;

  constructor(connection: Connection, { retryMs = 0 }: TransportOptions = {}) {
    this.#retryMs = retryMs;
    const { server, ca, cert, key, serverName, insecure } = connection;
    this.#connection = connection;
    this.#base = new URL(server);
    const Agent = this.#base.protocol === 'http:' ? http.Agent : https.Agent;
    this.#tls = connection.prepare
      ? {}
      : {
          secureContext: createSecureContext({ ca, cert, key }),
          rejectUnauthorized: !insecure,
          ...(serverName && { servername: serverName }),
        };
    this.#pool = new Agent({ ...this.#tls, keepAlive: true, maxSockets: poolSize });
    this.#streams = new Agent(this.#tls);
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Whether requests are waiting for a connection. */
  get backlogged(): boolean {
    return Object.keys(this.#pool.requests).length > 0;
  }

  /** Resolves with a successful response, still unread. */
  open(request: Request): Promise<IncomingMessage> {
    return this.#retried(request, () => this.#open(request));
  }

  json<T>(request: Request): Promise<T> {
    return this.#retried(request, async () => JSON.parse(await readText(await this.#open(request))) as T);
  }

  /** A POST that failed in any way but a 429 may have made its object, so only its caller can tell whether to repeat it. */
  #retried<T>({ method, stream, once, signal }: Request, send: () => Promise<T>): Promise<T> {
    if (this.#retryMs === 0 || stream || once) return send();
    return pRetry(send, {
      retries: Infinity,
      maxRetryTime: this.#retryMs,
      minTimeout: 100,
      maxTimeout: 3000,
      randomize: true,
      signal,
      shouldRetry: ({ error }) => !this.#closed && (method === 'POST' ? hasStatus(error, 429) : mayPass(error)),
    });
  }

  async #open(request: Request): Promise<IncomingMessage> {
    for (let repeats = 0; ; repeats++) {
      const response = await this.#send(request);
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return response;
      const error = ApiError.fromResponse(status, await readText(response));
      // A busy server did nothing with the request, and says when to send it again.
      const waitMs = status === 429 ? Number(response.headers['retry-after']) * 1000 : NaN;
      if (Number.isNaN(waitMs) || request.once || repeats === retryAfter.times) throw error;
      await sleep(Math.min(waitMs, retryAfter.longestMs), undefined, { signal: request.signal });
    }
  }

  /** Ends every request in flight, and refuses new ones. */
  close(): void {
    this.#closed = true;
    this.#pool.destroy();
    this.#streams.destroy();
    void this.#proxied?.then((agent) => agent.destroy());
  }

  async #send(request: Request): Promise<IncomingMessage> {
    const { token, prepare, proxyUrl } = this.#connection;
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const headers: http.OutgoingHttpHeaders = {
      accept: request.accept ?? 'application/json, */*',
      'user-agent': 'petri',
    };
    if (token) headers.authorization = `Bearer ${typeof token === 'string' ? token : await token()}`;
    if (body !== undefined) {
      headers['content-type'] = request.contentType ?? 'application/json';
      headers['content-length'] = Buffer.byteLength(body);
    }
    const options: https.RequestOptions = {
      hostname: this.#base.hostname.replace(/^\[|\]$/g, ''),
      port: this.#base.port,
      path: this.#base.pathname.replace(/\/$/, '') + request.path + queryOf(request.query),
      method: request.method ?? 'GET',
      timeout: request.idleMs ?? defaultIdleMs,
      signal: request.signal,
      headers,
    };
    await prepare?.(options);
    options.agent = request.stream ? this.#streams : this.#pool;
    if (proxyUrl)
      Object.assign(options, this.#tls, { agent: await (this.#proxied ??= agentThrough(proxyUrl, this.#base)) });
    if (this.#closed) throw new Error(`the connection to ${this.#base.origin} is closed`);
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const outgoing = (this.#base.protocol === 'http:' ? http : https).request(options, (answer) =>
        resolve((response = answer)),
      );
      outgoing.on('timeout', () =>
        (response ?? outgoing).destroy(new Silence(`${this.#base.origin} did not answer in time`)),
      );
      outgoing.on('error', reject);
      outgoing.end(body);
    });
  }
}

function queryOf(query: Request['query'] = {}): string {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined);
  return pairs.length
    ? `?${pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join('&')}`
    : '';
}

export function readText(response: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = '';
    response.setEncoding('utf8');
    response.on('data', (chunk: string) => (text += chunk));
    response.on('end', () => resolve(text));
    response.on('error', reject);
  });
}
