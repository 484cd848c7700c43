import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import pRetry from 'p-retry';
import type { OperatorConfig } from '../../api/config/config.ts';
import { artifactsName, resultPrefix, type StoreConfig } from '../../api/config/store.ts';
import { hour, minute, second } from '../../api/duration.ts';
import { type Experiment, type ExperimentSpec, ownerFor, runIdOf } from '../../api/experiment/experiment.ts';
import { ownerMetadata, runNamespace } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { type KubeObject, pathOf, type Secret, secrets, secretValue } from '../../kube/objects.ts';
import { readText } from '../../kube/transport.ts';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { isPassing, untilDeadline } from './retry.ts';
import { answerIn, encodeKey, type Keys, refusal, type S3Request, send, StoreError } from './s3.ts';
import { assumeRole, runSession } from './sts.ts';

export type StoredObject = { key: string; bytes: number };

/** Gives the keys in the Secret of that name. */
export type KeySource = (secret: string, signal?: AbortSignal) => Promise<Keys>;

type Call = Omit<S3Request, 'url'> & { key?: string; query?: Record<string, string> };

/** S3 copies at most 5 GiB at once. */
const copyPartBytes = 4 * 2 ** 30;

/** A bucket in any S3 store. */
export class Store {
  readonly config: StoreConfig;
  readonly #keySource: KeySource;
  readonly #env: Environment;
  #cached: { keys: Keys; until: number } | undefined;

  /** `env` holds the proxy variables. */
  constructor(config: StoreConfig, keySource: KeySource, env: Environment = {}) {
    this.config = config;
    this.#keySource = keySource;
    this.#env = env;
  }

  /** The same bucket, as the holder of these keys sees it. */
  as(keys: Keys): Store {
    return new Store({ ...this.config, webIdentity: undefined }, () => Promise.resolve(keys), this.#env);
  }

  urlOf(uid: string): string {
    return `s3://${this.config.bucket}/${resultPrefix(uid)}`;
  }

  /** A Secret is read again each minute, so that it can be rotated. A session is replaced halfway through its hour. */
  async keys(signal?: AbortSignal): Promise<Keys> {
    if (this.#cached && this.#cached.until >= Date.now()) return this.#cached.keys;
    const { secret, webIdentity, region } = this.config;
    const session = { name: 'petri-operator', roleArn: webIdentity?.roleArn, lifetimeMs: hour };
    const keys = await (webIdentity
      ? assumeRole(this.config, session, { region, env: this.#env }, signal)
      : this.#keySource(secret, signal));
    this.#cached = { keys, until: Date.now() + (webIdentity ? hour / 2 : minute) };
    return keys;
  }

  /** `range` is HTTP's: `0-99`, or `-100` for the last hundred bytes. */
  open(key: string, signal?: AbortSignal, range?: string): Promise<IncomingMessage> {
    return this.#send({ method: 'GET', key, signal, headers: range ? { range: `bytes=${range}` } : {} });
  }

  /** Undefined where there is no such object. */
  async read(key: string, signal?: AbortSignal, range?: string): Promise<Buffer | undefined> {
    try {
      return await buffer(await this.open(key, signal, range));
    } catch (error) {
      if (error instanceof StoreError && error.code === 'NoSuchKey') return undefined;
      throw error;
    }
  }

  async put(key: string, body: string | Uint8Array, signal?: AbortSignal): Promise<void> {
    const type = key.endsWith('.json') ? 'application/json' : 'text/plain; charset=utf-8';
    await this.#text({ method: 'PUT', key, body, signal, headers: { 'content-type': type, ...this.#encryption } });
  }

  async *list(prefix: string, signal?: AbortSignal): AsyncGenerator<StoredObject> {
    let token: string | undefined;
    do {
      const query = { 'list-type': '2', prefix, ...(token && { 'continuation-token': token }) };
      const page = answerIn(await this.#text({ method: 'GET', query, signal }));
      yield* (page.Contents ?? []).map(({ Key: key, Size }) => ({ key, bytes: Number(Size) }));
      token = page.NextContinuationToken;
    } while (token);
  }

  /** Within the store: no byte passes through this process. */
  async copy(from: StoredObject, key: string, signal?: AbortSignal, partBytes = copyPartBytes): Promise<void> {
    const source = { 'x-amz-copy-source': `/${this.config.bucket}/${encodeKey(from.key)}` };
    const slow = { key, signal, idleMs: 10 * minute };
    if (from.bytes <= partBytes) {
      await this.#text({ ...slow, method: 'PUT', headers: { ...source, ...this.#encryption } });
      return;
    }
    const begun = await this.#text({ ...slow, method: 'POST', query: { uploads: '' }, headers: this.#encryption });
    const { UploadId: uploadId = '' } = answerIn(begun);
    try {
      let parts = '';
      for (let start = 0, part = 1; start < from.bytes; start += partBytes, part++) {
        const range = `bytes=${start}-${Math.min(start + partBytes, from.bytes) - 1}`;
        const headers = { ...source, 'x-amz-copy-source-range': range };
        const xml = await this.#text({ ...slow, method: 'PUT', query: { partNumber: `${part}`, uploadId }, headers });
        parts += `<Part><PartNumber>${part}</PartNumber><ETag>${answerIn(xml).ETag}</ETag></Part>`;
      }
      const body = `<CompleteMultipartUpload>${parts}</CompleteMultipartUpload>`;
      await this.#text({ ...slow, method: 'POST', query: { uploadId }, body });
    } catch (error) {
      // The parts of an unfinished upload are billed, and no listing shows them.
      void this.#text({ method: 'DELETE', key, query: { uploadId } }).catch(() => undefined);
      throw error;
    }
  }

  async remove(key: string, signal?: AbortSignal): Promise<void> {
    await this.#text({ method: 'DELETE', key, signal });
  }

  /** What the run's pods sign in with. The session starts now, so ask just before the workflow is submitted. */
  async artifactSecret(experiment: Experiment, signal?: AbortSignal): Promise<KubeObject> {
    const owner = ownerFor(experiment);
    const keys = await this.runKeys(runIdOf(experiment), experiment.spec, signal);
    const entries = Object.entries<string | undefined>(keys).flatMap(([name, value]): [string, string][] =>
      value ? [[name, Buffer.from(value).toString('base64')]] : [],
    );
    const metadata = { name: artifactsName, namespace: runNamespace(owner), ...ownerMetadata(owner) };
    return { apiVersion: 'v1', kind: 'Secret', metadata, data: Object.fromEntries(entries) };
  }

  async runKeys(uid: string, spec: ExperimentSpec, signal?: AbortSignal): Promise<Keys> {
    const { artifacts, webIdentity, region } = this.config;
    if (artifacts.secret) return this.#keySource(artifacts.secret, signal);
    const sender = { region, env: this.#env, keys: webIdentity ? undefined : await this.keys(signal) };
    return assumeRole(this.config, runSession(this.config, uid, spec), sender, signal);
  }

  get #encryption(): Record<string, string> {
    const { kmsKeyArn } = this.config;
    return kmsKeyArn
      ? { 'x-amz-server-side-encryption': 'aws:kms', 'x-amz-server-side-encryption-aws-kms-key-id': kmsKeyArn }
      : {};
  }

  async #send({ key, query = {}, ...request }: Call): Promise<IncomingMessage> {
    const { endpoint, bucket, region } = this.config;
    // A URL would resolve these, and so name another object.
    if (key?.split('/').some((part) => part === '.' || part === '..'))
      throw new StoreError(`"${key}" is not a usable key`, 'InvalidKey');
    const url = new URL(`/${bucket}${key === undefined ? '' : `/${encodeKey(key)}`}`, endpoint);
    url.search = Object.entries(query)
      .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
      .join('&');
    return send({ ...request, url }, { region, env: this.#env, keys: await this.keys(request.signal) });
  }

  async #text(call: Call): Promise<string> {
    const xml = await readText(await this.#send(call));
    // A copy that fails after it has begun still answers 200.
    if (xml.includes('<Error>')) throw refusal(new URL(this.config.endpoint), 500, xml);
    return xml;
  }
}

/** The operator's view of the store. It makes no request until it is used. */
export function openStore(
  hub: Kube,
  { store, namespaces }: Pick<OperatorConfig, 'store' | 'namespaces'>,
  env?: Environment,
): Store | undefined {
  const keySource: KeySource = (name, signal) => keysIn(hub, namespaces.operator, name, signal);
  return store && new Store({ ...store, endpoint: store.operatorEndpoint ?? store.endpoint }, keySource, env);
}

/** A user's view: at `publicEndpoint`, and with keys of their own, since few may read the operator's Secret. */
export function openStoreAsUser(
  hub: Kube,
  { store, namespaces }: Pick<OperatorConfig, 'store' | 'namespaces'>,
  env: Environment,
): Store | undefined {
  if (!store) return undefined;
  const {
    PETRI_STORE_ACCESS_KEY: accessKey,
    PETRI_STORE_SECRET_KEY: secretKey,
    PETRI_STORE_SESSION_TOKEN: sessionToken,
  } = env;
  return new Store(
    { ...store, webIdentity: undefined, endpoint: store.publicEndpoint ?? store.operatorEndpoint ?? store.endpoint },
    async (name, signal) => {
      if (accessKey && secretKey) return { accessKey, secretKey, sessionToken };
      return keysIn(hub, namespaces.operator, name, signal).catch((error: unknown) => {
        throw new StoreError(`${messageOf(error)}. Set PETRI_STORE_ACCESS_KEY and PETRI_STORE_SECRET_KEY.`);
      });
    },
    env,
  );
}

async function keysIn(hub: Kube, namespace: string, name: string, signal?: AbortSignal): Promise<Keys> {
  const read = (): Promise<Secret> => hub.transport.json({ path: pathOf(secrets, { namespace, name }), signal });
  const secret = await pRetry(read, { ...untilDeadline(signal), maxRetryTime: 15 * second }).catch((error: unknown) => {
    const message = `the store's Secret ${namespace}/${name} cannot be read: ${messageOf(error)}`;
    throw new StoreError(message, 'NoKeys', isPassing(error));
  });
  const [accessKey, secretKey] = ['accessKey', 'secretKey'].map((key) => secretValue(secret, key)?.trim());
  if (!accessKey || !secretKey)
    throw new StoreError(`the Secret ${namespace}/${name} needs accessKey and secretKey`, 'NoKeys');
  return { accessKey, secretKey };
}
