// A stand-in for someone else's OCI registry, with the logins and redirects that real ones use.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { digestOf } from '../../src/local-hub/images/layer.ts';

export type StandInRegistry = {
  /** Whether the request was the registry's to answer. */
  handle(request: IncomingMessage, response: ServerResponse): boolean;
  /** Returns the manifest's digest. */
  push(name: string, manifest: Buffer, blobs: Buffer[]): string;
  /** By digest. A test may swap the bytes. */
  content: Map<string, Buffer>;
  /** How often each digest was sent. */
  downloads: Map<string, number>;
};

export type StandInOptions = {
  auth: 'token' | 'basic';
  login: { username: string; password: string };
  /** Another origin for this same handler, to which blobs are redirected. It refuses credentials, as S3 does. */
  blobStore?: () => string;
};

export function basic({ username, password }: StandInOptions['login']): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

export function standInRegistry({ auth, login, blobStore }: StandInOptions): StandInRegistry {
  const content = new Map<string, Buffer>();
  const tags = new Map<string, string>();
  const downloads = new Map<string, number>();

  function send(request: IncomingMessage, response: ServerResponse, digest: string): void {
    const bytes = content.get(digest);
    if (!bytes) return void response.writeHead(404).end();
    const isManifest = [...tags.values()].includes(digest);
    if (request.method === 'GET') downloads.set(digest, (downloads.get(digest) ?? 0) + 1);
    response.writeHead(200, {
      'content-type': isManifest ? 'application/vnd.oci.image.manifest.v1+json' : 'application/octet-stream',
      'content-length': bytes.length,
      'docker-content-digest': digest,
    });
    response.end(bytes);
  }

  function answer(request: IncomingMessage, response: ServerResponse, path: string): void {
    const { authorization, host } = request.headers;
    if (path === '/token') {
      if (authorization !== basic(login)) return void response.writeHead(401).end();
      return void response.setHeader('content-type', 'application/json').end('{"token":"granted"}');
    }
    if (path.startsWith('/store/')) {
      return authorization ? void response.writeHead(400).end() : send(request, response, path.slice('/store/'.length));
    }
    if (authorization !== (auth === 'token' ? 'Bearer granted' : basic(login))) {
      const origin = `${'encrypted' in request.socket ? 'https' : 'http'}://${host}`;
      const challenge =
        auth === 'token' ? `Bearer realm="${origin}/token",service="stand-in"` : 'Basic realm="stand-in"';
      return void response.writeHead(401, { 'www-authenticate': challenge }).end();
    }
    const [, repository, kind, reference] = /^\/v2\/(.+)\/(manifests|blobs)\/(.+)$/.exec(path) ?? [];
    if (!reference) return void response.writeHead(path === '/v2/' ? 200 : 404).end();
    if (kind === 'blobs' && blobStore) {
      return void response.writeHead(307, { location: `${blobStore()}/store/${reference}` }).end();
    }
    send(request, response, tags.get(`${repository}:${reference}`) ?? reference);
  }

  return {
    content,
    downloads,
    handle(request, response) {
      const { pathname } = new URL(request.url ?? '/', 'http://registry');
      if (!/^\/(v2\/|store\/|token$)/.test(pathname)) return false;
      answer(request, response, pathname);
      return true;
    },
    push(name, manifest, blobs) {
      for (const bytes of [manifest, ...blobs]) content.set(digestOf(bytes), bytes);
      tags.set(name, digestOf(manifest));
      return digestOf(manifest);
    },
  };
}
