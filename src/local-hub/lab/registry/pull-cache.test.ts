import { once } from 'node:events';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { describe, expect, it, onTestFinished } from 'vitest';
import { basic, standInRegistry } from '../../../../test/support/registry.ts';
import type { Environment } from '../../../system/environment.ts';
import { digestOf } from '../../images/layer.ts';
import { labSettings } from '../../settings.ts';
import { createAuthority } from '../cluster/certificates.ts';
import { directAccess } from '../network/host-access.ts';
import { startRegistry } from './registry.ts';

const login = { username: 'reader', password: 'open-sesame' };
const manifest = Buffer.from('{"schemaVersion":2}');
const blob = Buffer.alloc(3_000_000, 'layer');

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function setUp(auth: 'token' | 'basic' = 'token') {
  const folder = await mkdtemp(join(tmpdir(), 'petri-pulls-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const upstream = standInRegistry({ auth, login, blobStore: () => `http://${store}` });
  upstream.push('team/app:1', manifest, [blob]);
  const server = createServer(upstream.handle);
  const host = await listen(server);
  const store = await listen(createServer(upstream.handle));

  async function start(config: object = { registries: [{ host, ...login }] }, env: Environment = {}) {
    await writeFile(join(folder, 'lab.yaml'), JSON.stringify(config));
    const settings = labSettings({ PETRI_CACHE: folder, PETRI_LAB_CONFIG: join(folder, 'lab.yaml'), ...env });
    const log: string[] = [];
    const registry = await startRegistry({
      settings,
      access: directAccess('127.0.0.1'),
      prepare: [],
      log: (text) => log.push(text),
    });
    onTestFinished(() => registry.close());
    const pull = (path: string, from = host, method = 'GET') =>
      fetch(`${registry.url}/v2/team/app/${path}?ns=${from}`, { method });
    return { pull, log };
  }
  return { folder, upstream, server, host, start };
}

describe("the lab's registry, for another registry's images", () => {
  it.each(['token', 'basic'] as const)('logs in by %s, and downloads a blob once for many pulls', async (auth) => {
    const { upstream, start } = await setUp(auth);
    const { pull } = await start();
    const tagged = await pull('manifests/1');
    expect(tagged.headers.get('docker-content-digest')).toBe(digestOf(manifest));
    expect(tagged.headers.get('content-type')).toBe('application/vnd.oci.image.manifest.v1+json');
    const layer = async () => digestOf(Buffer.from(await (await pull(`blobs/${digestOf(blob)}`)).arrayBuffer()));
    const pulled = [...(await Promise.all([layer(), layer(), layer()])), await layer()];
    expect(new Set(pulled)).toEqual(new Set([digestOf(blob)]));
    expect([...upstream.downloads.values()]).toEqual([1, 1]);
  });

  it('follows a tag that has moved, and serves it as last seen to an offline lab', async () => {
    const { upstream, start } = await setUp();
    const { pull } = await start();
    await pull('manifests/1');
    upstream.push('team/app:1', Buffer.from('{"moved":true}'), []);
    expect(await (await pull('manifests/1')).json()).toEqual({ moved: true });

    const offline = await start(undefined, { PETRI_OFFLINE: '1' });
    expect(await (await offline.pull('manifests/1')).json()).toEqual({ moved: true });
    expect((await offline.pull(`blobs/${digestOf(blob)}`)).statusText).toContain('The lab is offline');
  });

  it.each<[string, RequestListener, string]>([
    ['is overloaded', (_, response) => response.writeHead(503).end(), 'answered 503'],
    ['limits the rate', (_, response) => response.writeHead(429).end(), 'answered 429'],
    ['drops the connection', ({ socket }) => socket.destroy(), 'Could not reach'],
    [
      'names a new image, and then fails to send it',
      ({ method }, response) =>
        response
          .writeHead(method === 'HEAD' ? 200 : 500, { 'docker-content-digest': digestOf(Buffer.from('new')) })
          .end(),
      'answered 500',
    ],
  ])("does not serve a tag's old image online when its registry %s", async (_, failing, cause) => {
    const { server, start } = await setUp();
    const { pull } = await start();
    expect((await pull('manifests/1')).status).toBe(200);
    server.removeAllListeners('request').on('request', failing);
    const refused = await pull('manifests/1');
    expect([refused.ok, refused.statusText]).toEqual([false, expect.stringContaining(cause)]);
    // A digest cannot have moved.
    expect((await pull(`manifests/${digestOf(manifest)}`)).status).toBe(200);
  });

  it('keeps nothing of a blob that does not match its digest', async () => {
    const { folder, upstream, start } = await setUp();
    upstream.content.set(digestOf(blob), Buffer.from('damaged'));
    const { pull } = await start();
    expect((await pull(`blobs/${digestOf(blob)}`)).statusText).toContain('does not match');
    expect(await readdir(join(folder, 'images/pulled'))).toEqual([]);
  });

  it('says where credentials go, and never shows them', async () => {
    const { host, start } = await setUp();
    expect((await (await start({})).pull('manifests/1')).statusText).toMatch(/no credentials for it in .*lab\.yaml/);
    const { pull, log } = await start({ registries: [{ host, username: 'reader', password: 'wrong-secret' }] });
    const refused = await pull('manifests/1');
    expect(refused.statusText).toContain('refused the credentials');
    expect(refused.statusText + (await refused.text()) + log.join()).not.toContain('wrong-secret');
  });

  it('refuses writes, and paths that name no manifest or blob', async () => {
    const { host, start } = await setUp();
    const { pull } = await start();
    expect((await pull('manifests/1', host, 'PUT')).status).toBe(405);
    expect((await pull('blobs/latest')).status).toBe(404);
    expect((await pull('manifests/1', `${host}/elsewhere`)).status).toBe(404);
    expect((await pull('manifests/absent')).status).toBe(404);
  });

  it("goes through the host's proxy, trusts only the configured CAs, and stays on TLS", async () => {
    const { folder, upstream, start } = await setUp();
    const authority = await createAuthority('test');
    await writeFile(join(folder, 'ca.pem'), authority.cert);
    const secure = await listen(
      createTlsServer(await authority.server('registry', ['registry.test']), upstream.handle),
    );
    const asked = new Set<string>();
    const proxy = createServer().on('connect', (request, client) => {
      asked.add(`${request.url} ${request.headers['proxy-authorization']}`);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(client, connect(Number(secure.split(':')[1]), '127.0.0.1'), client, () => undefined);
    });
    const env = { HTTPS_PROXY: `http://me:p%40ss@${await listen(proxy)}` };
    const registries = [{ host: 'registry.test', ...login }];

    const wary = await start({ registries }, env);
    expect((await wary.pull('manifests/1', 'registry.test')).statusText).toContain('certificate');
    const { pull } = await start({ registries, caFiles: ['ca.pem'] }, env);
    expect(await (await pull('manifests/1', 'registry.test')).text()).toBe(manifest.toString());
    // This registry's blob store has no TLS.
    expect((await pull(`blobs/${digestOf(blob)}`, 'registry.test')).statusText).toContain('without TLS');
    expect([...asked]).toEqual([`registry.test:443 ${basic({ username: 'me', password: 'p@ss' })}`]);
  });
});
