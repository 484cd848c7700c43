// Signed, streamed requests to an S3 endpoint. Over node:http, which unlike fetch can time a silence.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { AwsV4Signer } from 'aws4fetch';
import { XMLParser } from 'fast-xml-parser';
import pRetry from 'p-retry';
import { readText } from '../../kube/transport.ts';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { agentThrough, proxyFor } from '../../system/proxy.ts';

export type Keys = { accessKey: string; secretKey: string; sessionToken?: string };

export type S3Request = {
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  url: URL;
  service?: 's3' | 'sts';
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** The longest silence to put up with. */
  idleMs?: number;
  signal?: AbortSignal;
};

/** `env` holds the proxy variables. Without `keys` a request goes unsigned. */
export type Sender = { region: string; env: Environment; keys?: Keys };

const proxyAgents = new Map<string, Promise<http.Agent>>();

/** The store refused, or did not answer. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
  /** S3's own word, such as `NoSuchKey`. Undefined where nothing answered. */
  readonly code: string | undefined;
  readonly passing: boolean;

  constructor(message: string, code?: string, passing = false) {
    super(message);
    this.code = code;
    this.passing = passing;
  }
}

/** Resolves with a successful response, still unread. Refused connections and 5xx answers are tried again, briefly. */
export function send(request: S3Request, sender: Sender): Promise<IncomingMessage> {
  return pRetry(() => sendOnce(request, sender), {
    retries: 3,
    minTimeout: 100,
    factor: 4,
    shouldRetry: ({ error }) => !request.signal?.aborted && error instanceof StoreError && error.passing,
  });
}

async function signedHeaders(request: S3Request, { keys, region }: Sender): Promise<Record<string, string>> {
  const { method, url, service = 's3', headers = {}, body } = request;
  if (!keys) return headers;
  const signed = await new AwsV4Signer({
    method,
    url: url.href,
    headers,
    // S3 takes an unsigned payload; STS does not.
    body: service === 'sts' ? String(body) : undefined,
    accessKeyId: keys.accessKey,
    secretAccessKey: keys.secretKey,
    sessionToken: keys.sessionToken,
    service,
    region,
  }).sign();
  return Object.fromEntries(signed.headers);
}

function agentFor(url: URL, env: Environment): Promise<http.Agent> | undefined {
  const proxy = proxyFor(url, env)?.href;
  const key = `${url.origin} ${proxy}`;
  if (proxy && !proxyAgents.has(key)) proxyAgents.set(key, agentThrough(proxy, url));
  return proxyAgents.get(key);
}

async function sendOnce(request: S3Request, sender: Sender): Promise<IncomingMessage> {
  const { method, url, body, signal, idleMs = 20_000 } = request;
  const length = method !== 'GET' && { 'content-length': Buffer.byteLength(body ?? '') };
  const headers = { ...length, ...(await signedHeaders(request, sender)) };
  const agent = await agentFor(url, sender.env);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    let answer: IncomingMessage | undefined;
    const options = { method, headers, agent, signal, timeout: idleMs };
    const outgoing = (url.protocol === 'http:' ? http : https).request(url, options, (each) =>
      resolve((answer = each)),
    );
    outgoing.on('timeout', () =>
      (answer ?? outgoing).destroy(new StoreError(`the store at ${url.origin} did not answer in time`)),
    );
    outgoing.on('error', (error) =>
      reject(
        error instanceof StoreError
          ? error
          : new StoreError(`the store at ${url.origin} cannot be reached: ${causeOf(error)}`, undefined, true),
      ),
    );
    outgoing.end(body);
  });
  const status = response.statusCode ?? 0;
  if (status >= 200 && status < 300) return response;
  throw refusal(url, status, await readText(response));
}

function causeOf(error: NodeJS.ErrnoException): string {
  return error.name === 'AbortError' ? 'time ran out' : (error.code ?? messageOf(error));
}

export function refusal(url: URL, status: number, xml: string): StoreError {
  const answer = answerIn(xml);
  const { Code: code = `HTTP ${status}`, Message: message } = answer.Error ?? answer;
  const cause = message ? `${code}: ${message.slice(0, 300)}` : code;
  return new StoreError(`the store at ${url.origin} answered ${cause}`, code, status >= 500 || status === 429);
}

/** The fields of S3's and STS's answers that Petri reads. */
export type Answer = {
  Code?: string;
  Message?: string;
  Error?: Answer;
  Contents?: { Key: string; Size: string }[];
  NextContinuationToken?: string;
  UploadId?: string;
  ETag?: string;
  AssumeRoleResult?: Assumed;
  AssumeRoleWithWebIdentityResult?: Assumed;
};

type Assumed = { Credentials?: Partial<Record<'AccessKeyId' | 'SecretAccessKey' | 'SessionToken', string>> };

const parser = new XMLParser({
  ignoreDeclaration: true,
  // Keys must stay as they were written, even where they look like numbers or end in a space.
  parseTagValue: false,
  trimValues: false,
  // This also turns on numeric references, in which some stores write quotes.
  htmlEntities: true,
  processEntities: { maxTotalExpansions: Infinity, maxExpandedLength: Infinity },
  isArray: (name) => name === 'Contents',
});

/** The content of the root element. A proxy's error page, which need not be XML, has none of the fields. */
export function answerIn(xml: string): Answer {
  try {
    return (Object.values(parser.parse(xml) as object).find((root) => typeof root === 'object') as Answer) ?? {};
  } catch {
    return {};
  }
}

export function encodeKey(key: string): string {
  const encode = (part: string): string =>
    encodeURIComponent(part).replace(
      /[!'()*]/g,
      (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  return key.split('/').map(encode).join('/');
}
