import { createReadStream, statSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { stripVTControlCharacters } from 'node:util';
import { builtRegistry } from '../../../api/revision.ts';
import { messageOf } from '../../../system/errors.ts';
import { unlessAbsent } from '../../../system/files.ts';
import { ensureImage, manifestType } from '../../images/assemble.ts';
import { ImageStore } from '../../images/built/store.ts';
import { digestOf } from '../../images/layer.ts';
import { BadImageName, localRegistry } from '../../images/names.ts';
import { readLabConfig } from '../../lab-config.ts';
import type { LabSettings } from '../../settings.ts';
import type { Installer } from '../../tools/install-once.ts';
import type { HostAccess } from '../network/host-access.ts';
import { hubImages, nodeImages } from './containerd.ts';
import { type Content, isDigest, PullRefused, type Wanted } from './content.ts';
import { PullCache } from './pull-cache.ts';
import { Upstream } from './upstream.ts';

export type RegistryOptions = {
  settings: LabSettings;
  access: Pick<HostAccess, 'listen'>;
  log: (text: string) => void;
  /** Images to assemble at once, rather than on their first pull. */
  prepare?: readonly string[];
};

export type Registry = { url: string; close(): Promise<void> };

const routePattern =
  /^\/v2\/([a-z0-9][\w.-]*(?:\/[a-z0-9][\w.-]*)*)\/(manifests|blobs)\/(\w[\w.-]{0,127}|sha256:[0-9a-f]{64})$/;
const hostPattern = /^[a-z0-9][a-z0-9.-]*(?::\d{1,5})?$/i;

/** A read-only OCI registry for every cluster of the lab: it assembles `petri.local` images, serves those that were built here, and caches all others. */
export async function startRegistry(options: RegistryOptions): Promise<Registry> {
  const { settings, access, log, prepare = [...nodeImages, ...hubImages] } = options;
  const closing = new AbortController();
  const local = new LocalImages({ settings, progress: log, signal: closing.signal });
  const config = await readLabConfig(settings);
  const remote = new PullCache(
    settings,
    settings.offline ? undefined : new Upstream(settings, config, closing.signal),
    log,
  );
  const find = (wanted: Wanted): Promise<Content> =>
    wanted.host === builtRegistry
      ? findBuilt(new ImageStore(settings), wanted)
      : (wanted.host === localRegistry ? local : remote).find(wanted);
  const server = createServer((request, response) => {
    serve(request, response, find).catch((error: unknown) => {
      log(`${request.method} ${request.url}: ${messageOf(error)}`);
      refuse(response, error);
    });
  });
  const address = await access.listen(server);
  const prepared = prepare.map((name) =>
    local.assemble(name).catch((error: unknown) => log(`${name}: ${messageOf(error)}`)),
  );
  return {
    url: `http://${address}`,
    async close() {
      closing.abort();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await Promise.all([closed, ...prepared]);
    },
  };
}

class LocalImages {
  readonly #installer: Installer;
  /** A client resolves a name before it asks for any digest, so this holds whatever it can ask for. */
  readonly #byDigest = new Map<string, Content>();

  constructor(installer: Installer) {
    this.#installer = installer;
  }

  async find({ repository, kind, reference }: Wanted): Promise<Content> {
    if (kind === 'manifests' && !isDigest(reference))
      return this.assemble(`${localRegistry}/${repository}:${reference}`);
    const content = this.#byDigest.get(reference);
    if (!content) throw new PullRefused(404, `no assembled image has ${reference}`);
    return content;
  }

  async assemble(name: string): Promise<Content> {
    const { manifest, config, layers } = await ensureImage(this.#installer, name);
    const mediaType = 'application/octet-stream';
    const top = { digest: digestOf(manifest), size: manifest.length, mediaType: manifestType, source: manifest };
    const parts = [
      { digest: digestOf(config), size: config.length, mediaType, source: config },
      ...layers.map(({ digest, size, file }) => ({ digest, size, mediaType, source: { file } })),
    ];
    for (const content of [top, ...parts]) this.#byDigest.set(content.digest, content);
    return top;
  }
}

async function findBuilt(store: ImageStore, { repository, kind, reference }: Wanted): Promise<Content> {
  const file = store.blob(reference);
  const found = isDigest(reference) && unlessAbsent(() => statSync(file));
  if (!found) throw new PullRefused(400, "This machine's cache does not have that built image. Run its manifest again");
  if (kind === 'manifests') await store.use(repository, reference);
  const mediaType = kind === 'manifests' ? manifestType : 'application/octet-stream';
  return { digest: reference, size: found.size, mediaType, source: { file } };
}

async function serve(
  request: IncomingMessage,
  response: ServerResponse,
  find: (wanted: Wanted) => Promise<Content>,
): Promise<void> {
  if (request.method !== 'GET' && request.method !== 'HEAD') throw new PullRefused(405, 'this registry is read-only');
  const url = new URL(request.url ?? '/', 'http://registry');
  if (url.pathname === '/v2/') return void response.end('{}');
  const [, repository, kind, reference] = routePattern.exec(url.pathname) ?? [];
  // containerd tells a mirror which registry it stands for in this parameter.
  const host = url.searchParams.get('ns') ?? localRegistry;
  if (!repository || !reference || !hostPattern.test(host) || (kind === 'blobs' && !isDigest(reference))) {
    throw new PullRefused(404, 'no such manifest or blob');
  }
  const content = await find({ host, repository, kind: kind === 'blobs' ? 'blobs' : 'manifests', reference });
  response.writeHead(200, {
    'content-type': content.mediaType,
    'content-length': content.size,
    'docker-content-digest': content.digest,
  });
  if (request.method === 'HEAD') response.end();
  else if (Buffer.isBuffer(content.source)) response.end(content.source);
  else await pipeline(createReadStream(content.source.file, { highWaterMark: 2 ** 20 }), response);
}

/** containerd asks with HEAD, so only the status line reaches a pod's events; and of a 404, not even that. */
function refuse(response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const message = stripVTControlCharacters(messageOf(error));
  const status = error instanceof PullRefused ? error.status : error instanceof BadImageName ? 400 : 502;
  response.writeHead(status, message.replace(/[^!-~]+/g, ' ').slice(0, 500), { 'content-type': 'application/json' });
  response.end(JSON.stringify({ errors: [{ code: status === 404 ? 'NAME_UNKNOWN' : 'UNSUPPORTED', message }] }));
}
