// Builds outside a lab: the real buildah and a stand-in registry, and a stand-in for Docker.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { operatorConfig } from '../../src/api/config/config.ts';
import { buildImages } from '../../src/client/images/build.ts';
import type { Session } from '../../src/client/session.ts';
import { saveImageArchive } from '../../src/local-hub/images/assemble.ts';
import { builtImageArchive } from '../../src/local-hub/images/built/archives.ts';
import { digestOf } from '../../src/local-hub/images/layer.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { standInEngine } from '../support/stand-ins/engine.ts';
import { folderWith } from '../support/user-files.ts';

const installer = { settings: labSettings(process.env), progress() {} };

async function build(folder: string, image: object, more: Partial<Session> = {}, hub = {}) {
  const env = { ...process.env, PETRI_HOME: join(folderWith({}), 'home') };
  const session = { env, progress() {}, notify() {}, reportLeftovers() {}, ...more };
  const builds = [{ image: { name: 'acme/test-web', ...image }, folder, place: { file: 'petri.yaml', line: 1 } }];
  return [...(await buildImages(session, builds, operatorConfig.parse({ hub }))).values()][0]!;
}

const twoStages = 'FROM petri.local/busybox AS first\nARG WORD\nRUN echo $WORD $RANDOM >/word\nFROM first\nRUN false\n';

test('a build with its target and arguments is cached, and another argument gives another image', async () => {
  const folder = folderWith({ Dockerfile: twoStages });
  const withWord = (WORD: string) => build(folder, { context: '.', target: 'first', args: { WORD } });
  const first = await withWord('a b; $(false)');
  expect(first).toMatch(/^built\.petri\.local\/test-web@sha256:\w{64}$/);
  expect([await withWord('a b; $(false)'), await withWord('c')].map((image) => image === first)).toEqual([true, false]);
});

test('offline, a base image from a registry is refused with the reason', async () => {
  await expect(build(folderWith({ Dockerfile: 'FROM registry.invalid/node:22\n' }), { context: '.' })).rejects.toThrow(
    'Offline, a build starts only from',
  );
});

test("Docker's archive and an OCI archive of one image give one digest, by which containerd is told to name it", async () => {
  const docker = await saveImageArchive(installer.settings, 'petri.local/busybox', installer.progress);
  const image = await build('/', { archive: docker });
  const oci = join(folderWith({}), 'oci.tar');
  await copyFile(await builtImageArchive(installer, image), oci);
  expect(await build('/', { archive: oci })).toBe(image);
  expect(JSON.parse(String(execFileSync('tar', ['-xOf', oci, 'index.json']))).manifests[0].annotations).toEqual({
    'io.containerd.image.name': image,
  });
  await expect(build(folderWith({ 'a.tar': 'text' }), { archive: 'a.tar' })).rejects.toThrow(
    'petri.yaml:1: a.tar cannot be used as an image',
  );
});

test("for a shared hub, the image is pushed to the admin's registry, and named by its digest there", async () => {
  const manifests = new Map<string, string>();
  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { method, url = '' } = request;
    const body = await buffer(request);
    if (method === 'PUT' && url.includes('/manifests/')) manifests.set(url, digestOf(body));
    const status = { GET: 200, HEAD: 404, POST: 202, PATCH: 202, PUT: 201 }[method!];
    response.writeHead(status ?? 405, { location: '/v2/upload' }).end();
  }
  const server = createServer((request, response) => void answer(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const imageRegistry = `127.0.0.1:${(server.address() as AddressInfo).port}/team`;
  const folder = folderWith({ Dockerfile: 'FROM scratch\nCOPY Dockerfile /\n' });
  // With no engine on PATH, buildah builds.
  const session = { context: 'shared', env: { ...process.env, PATH: folder } };

  await expect(build(folder, { context: '.' }, session)).rejects.toThrow('hub.imageRegistry');
  const image = await build(folder, { context: '.' }, session, { imageRegistry });
  expect([...manifests]).toEqual([[expect.stringContaining('/v2/team/test-web/manifests/'), image.split('@')[1]]]);
  expect(image).toContain(`${imageRegistry}/test-web@sha256:`);
});

test("the user's engine builds and pushes, where there is one", async () => {
  const engine = await standInEngine(folderWith({}), 'docker', { server: 'https://127.0.0.1:9' });
  copyFileSync(
    await saveImageArchive(installer.settings, 'petri.local/busybox', installer.progress),
    join(engine.folder, 'image.tar'),
  );
  const folder = folderWith({ Dockerfile: 'FROM scratch\n' });
  const session = { context: 'shared', env: { ...engine.env, PETRI_CACHE: join(engine.folder, 'cache') } };
  expect(
    await build(folder, { context: '.', args: { A: '1' } }, session, { imageRegistry: 'registry.test/team' }),
  ).toBe('registry.test/team/test-web@sha256:pushed');
  const calls = await engine.calls();
  expect(calls.map((call) => call.split(' ')[1])).toEqual(['build', 'save', 'tag', 'push', 'image', 'rmi']);
  expect(calls[0]).toContain(`--platform=linux/amd64 --build-arg=A=1 ${folder}`);
  expect(readFileSync(join(engine.folder, 'Dockerfile'), 'utf8')).toBe('FROM scratch\n');
});
