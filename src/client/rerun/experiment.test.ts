import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { experimentWith } from '../../../test/support/result-samples.ts';
import { saveResult } from '../../results/folder.ts';
import { resultOf } from '../../results/record.ts';
import { manifestFromResult } from './experiment.ts';

let root: string;
beforeEach(() => void (root = mkdtempSync(join(tmpdir(), 'petri-rerun-'))));
afterEach(() => rmSync(root, { recursive: true }));

const commit = 'a'.repeat(40);
const digest = `sha256:${'b'.repeat(64)}`;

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

test('a source stays unpinned where two variants had different revisions of it', async () => {
  const sources = [{ repoURL: 'https://git.example/web', path: '.', targetRevision: '$(params.ref)' }];
  await saveResult(root, recorded(sources, [commit]));
  const { manifest, unpinned } = await manifestFromResult(root, [recorded(sources, ['c'.repeat(40)])]);
  expect(manifest.spec.bundle!.components![0]!.spec.sources).toEqual(sources);
  expect(unpinned).toEqual([expect.stringContaining('its uses had different revisions')]);
});
