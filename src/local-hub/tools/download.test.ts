import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startReleaseRegistry } from '../../../test/support/release-registry.ts';
import { folderWith } from '../../../test/support/user-files.ts';
import { digestOf } from '../images/layer.ts';
import { labSettings } from '../settings.ts';
import { argoWorkflowsFolder, ensureArgoWorkflows } from './argo-workflows.ts';
import { ensureMicromamba } from './micromamba.ts';

const programs = { 'workflow-controller': randomBytes(100_000), argoexec: randomBytes(100_000) };

async function machine(env: Record<string, string> = {}) {
  const registry = await startReleaseRegistry(folderWith(programs));
  onTestFinished(registry.close);
  const stop = new AbortController();
  const said: string[] = [];
  // A build from source is called off as it begins.
  const progress = (text: string) => (
    said.push(text),
    text.startsWith('Building') && stop.abort(new Error('it would build'))
  );
  const settings = labSettings({ HOME: folderWith({}), PETRI_ARGO_IMAGES: `${registry.host}/argoproj`, ...env });
  return { registry, said, settings, installer: { settings, progress, signal: stop.signal } };
}

test("Argo Workflows' programs come from the top layers of its release images, once", async () => {
  const { registry, installer } = await machine();
  const folder = await ensureArgoWorkflows(installer);
  for (const [name, bytes] of Object.entries(programs))
    expect([readFileSync(join(folder, name)).equals(bytes), statSync(join(folder, name)).mode & 0o111]).toEqual([
      true,
      0o111,
    ]);
  await ensureArgoWorkflows(installer);
  expect(registry.requests).toHaveLength(6);
});

test('a download that keeps breaking off is an error, installs nothing, and goes on from there the next time', async () => {
  const { registry, settings, installer } = await machine();
  registry.cutAfter = 10_000;
  await expect(ensureArgoWorkflows(installer)).rejects.toThrow(
    /Could not download (argoexec|workflow-controller).*Run this again/,
  );
  expect(existsSync(argoWorkflowsFolder(settings))).toBe(false);
  Object.assign(registry, { cutAfter: Infinity, requests: [] });
  expect(readFileSync(join(await ensureArgoWorkflows(installer), 'argoexec')).equals(programs.argoexec)).toBe(true);
  expect(registry.requests.filter((line) => line.startsWith(registry.layers.argoexec!))).toEqual([
    expect.stringMatching(/from [1-9]\d{3,}$/),
  ]);
});

test('a corrupt download is an error, and no later run trusts it', async () => {
  const { registry, settings, installer } = await machine();
  const good = registry.content.get(registry.layers.argoexec!)!;
  registry.content.set(registry.layers.argoexec!, Buffer.from('an error page'));
  await expect(ensureArgoWorkflows(installer)).rejects.toThrow('The download of argoexec is corrupt');
  expect(existsSync(argoWorkflowsFolder(settings))).toBe(false);
  registry.content.set(registry.layers.argoexec!, good);
  expect(readFileSync(join(await ensureArgoWorkflows(installer), 'argoexec')).equals(programs.argoexec)).toBe(true);
});

test('offline, no registry is asked, and without an answer the programs are built', async () => {
  const offline = await machine({ PETRI_OFFLINE: '1' });
  await expect(ensureArgoWorkflows(offline.installer)).rejects.toThrow('it would build');
  expect(offline.registry.requests).toEqual([]);

  const { registry, said, installer } = await machine();
  registry.close();
  await expect(ensureArgoWorkflows(installer)).rejects.toThrow('it would build');
  expect(said[0]).toContain('release images are out of reach');
});

test('a machine without micromamba gets the pinned one, and no other', async () => {
  const { registry, installer } = await machine();
  const program = Buffer.from('#!/bin/sh\n');
  const build = { file: 'micromamba', sha256: digestOf(program).slice(7) };
  const release = {
    url: `http://${registry.host}/download`,
    builds: { [`${process.platform}-${process.arch}`]: build },
  };
  await expect(ensureMicromamba(installer, release)).rejects.toThrow('answered 404');
  registry.content.set('micromamba', Buffer.from('another'));
  await expect(ensureMicromamba(installer, release)).rejects.toThrow('corrupt');
  registry.content.set('micromamba', program);
  expect(readFileSync(await ensureMicromamba(installer, release))).toEqual(program);
});
