import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { experimentWith } from '../../test/support/result-samples.ts';
import { snapshot } from '../lab/snapshot.ts';
import { saveResult } from '../results/folder.ts';
import { resultOf } from '../results/record.ts';
import { keepSources, manifestFromResult } from './rerun.ts';

let root: string;
beforeEach(() => void (root = mkdtempSync(join(tmpdir(), 'petri-rerun-'))));
afterEach(() => rmSync(root, { recursive: true }));

const commit = 'a'.repeat(40);
const digest = `sha256:${'b'.repeat(64)}`;
const onHub = (hub: string) => (folder: string) => snapshot(folder, join(root, hub), process.env.PATH);

function recorded(sources: object[], revisions: string[]) {
  const templates = [{ name: 'main', container: { image: 'tool:1' } }];
  const spec = {
    targets: [{ name: 'app', cluster: { type: 'local', borrowFrom: 'holder' }, components: [{ app: 'web' }] }],
    bundle: {
      components: [{ name: 'web', spec: { sources } }],
      workflowTemplates: [{ name: 'noop', spec: { templates } }],
    },
  };
  const components = [{ name: 'web', namespace: 'default', health: 'Healthy', revisions }];
  return resultOf(experimentWith(spec, { phase: 'Complete', targets: [{ name: 'app', phase: 'Ready', components }] }));
}

test('sources and workflow images are pinned, and whatever is not is named', async () => {
  const sources = [
    { repoURL: 'https://me:pw@git.example/web', path: '.' },
    { repoURL: 'https://charts.example', chart: 'db', targetRevision: '1.*' },
    { repoURL: 'https://git.example/late', path: '.', targetRevision: 'main' },
  ];
  const result = recorded(sources, [commit, '1.4.2']);
  result.workflow = { name: 'w', images: [{ image: 'tool:1', digest }] };
  Object.assign(result.targets[0]!, { kubernetesVersion: 'v1.34.3', images: [{ image: 'nginx:1', digest }] });
  await saveResult(root, result);
  const { manifest, unpinned } = await manifestFromResult(root);
  expect(manifest.spec.bundle!.components![0]!.spec.sources).toMatchObject([
    { repoURL: 'https://git.example/web', targetRevision: commit },
    { targetRevision: '1.4.2' },
    { targetRevision: 'main' },
  ]);
  expect(JSON.stringify(manifest.spec.bundle!.workflowTemplates)).toContain(`"tool:1@${digest}"`);
  expect(manifest.spec.targets[0]!.cluster).toEqual({ type: 'local' });
  expect(unpinned).toEqual([
    'Component "web" follows main of https://git.example/late: no revision was recorded',
    `the image nginx:1 is named by a tag; it was ${digest}`,
    'target "app" gets its provider\'s Kubernetes version; it had v1.34.3',
  ]);
});

test('a local folder gives the same commit on another hub, unless its copy was changed or lost', async () => {
  const [folder, dir] = [join(root, 'web'), join(root, 'result')];
  mkdirSync(join(folder, 'bin'), { recursive: true });
  writeFileSync(join(folder, 'bin/start'), '#!/bin/sh\n', { mode: 0o755 });
  const keeper = keepSources(onHub('first'));
  const { repoURL, revision } = await keeper.snapshot(folder);
  rmSync(folder, { recursive: true });
  await saveResult(dir, recorded([{ repoURL, targetRevision: revision, path: '.' }], [revision]));
  await expect(manifestFromResult(dir)).rejects.toThrow(`has no sources/${revision}`);

  await keeper.saveTo(dir);
  const rerun = await manifestFromResult(dir);
  const { spec } = await rerun.prepare(onHub('second'));
  expect(spec.bundle!.components![0]!.spec.sources).toMatchObject([{ repoURL, targetRevision: revision }]);
  writeFileSync(join(dir, 'sources', revision, 'extra'), '');
  await expect((await manifestFromResult(dir)).prepare(onHub('second'))).rejects.toThrow('has changed since the run');
});
