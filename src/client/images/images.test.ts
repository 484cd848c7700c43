import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  commitAll,
  createChart,
  dockerfile,
  git,
  kustomizeRepository,
  workload,
} from '../../../test/support/repositories.ts';
import { experimentWith, type Files, folderWith, manifest, petriIn, toYaml } from '../../../test/support/user-files.ts';
import { deliveryOf, unreplacedImage } from '../../delivery/deliveries.ts';
import { workingRevision } from '../../manifests/local/git.ts';
import { withBuiltImages } from '../../manifests/local/image-replacement.ts';
import { pendingImage, withImages } from '../../manifests/local/local-component.ts';
import { loadProject } from '../../manifests/project.ts';
import { imageFieldsIn } from '../render.ts';
import { maskSources } from '../results/masked-sources.ts';
import { basesIn, withBuildRequest } from './build-request.ts';
import { renderComponent } from './render-component.ts';

const session = { env: process.env, notify() {} };
const built = pendingImage(0);

function project(files: Files, source: object, image: object) {
  const component = manifest('Component', 'web', { sources: [source], images: [image] });
  return folderWith({
    Dockerfile: dockerfile(80),
    ...files,
    'petri.yaml': [experimentWith([{ app: 'web' }]), component].map(toYaml).join('---\n'),
  });
}

async function imagesDeployedBy(root: string, params = {}) {
  const { run, diagnostics } = await loadProject(join(root, 'petri.yaml'));
  expect(diagnostics).toEqual([]);
  const objects = await renderComponent(
    session,
    { name: 'web', ...withImages(run!.gathered.components[0]!) },
    { params, install: true },
  );
  return { images: imageFieldsIn(objects), text: JSON.stringify(objects) };
}

describe('a built image takes the place of its name', () => {
  const pods = (...images: string[]) =>
    images.map((image, index) => workload(`w${index}`, { image }, 80)).join('---\n');

  test('in plain manifests, with any tag or digest, and of no name that only starts or ends like it', async () => {
    const same = ['acme/web', 'acme/web:1.2', 'docker.io/acme/web:latest', `acme/web:1@sha256:${'a'.repeat(64)}`];
    const others = ['acme/web-api:1', 'other/acme/web', 'acme/web/worker'];
    const root = project(
      { 'k8s/all.yaml': pods(...same, ...others).replaceAll('\n', '\r\n') },
      { path: 'k8s' },
      { name: 'acme/web', context: '.' },
    );
    expect((await imagesDeployedBy(root)).images).toEqual([...same.map(() => built), ...others]);
  });

  test('in manifests whose tag is a parameter', async () => {
    const root = project({ 'k8s/all.yaml': pods('web:$(params.tag)') }, { path: 'k8s' }, { name: 'web', context: '.' });
    expect((await imagesDeployedBy(root, { tag: '7' })).images).toEqual([built]);
  });

  test('in an overlay that renames it, and that forbids pulls', async () => {
    const root = project(
      kustomizeRepository,
      { path: 'k8s/overlays/dev' },
      { name: 'example.com/acme/site', context: '.' },
    );
    const { images, text } = await imagesDeployedBy(root);
    expect([images, text.includes('"imagePullPolicy":"IfNotPresent"')]).toEqual([[built], true]);
  });

  test('in a chart, which puts it together from its values', async () => {
    const root = project({}, { path: 'chart' }, { name: 'localhost:5000/web', context: '.' });
    await createChart(root, 'chart', 'localhost:5000/web');
    expect((await imagesDeployedBy(root)).images).toEqual([built, 'busybox']);
  });

  test("and a Secret in such a chart is still masked in the result's copy", async () => {
    const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: image-key}\nstringData:\n  license: abcdef123456\n';
    const files = {
      'chart/Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n',
      'chart/templates/key.yaml': secret,
    };
    const { run } = await loadProject(
      join(project(files, { path: 'chart' }, { name: 'web', context: '.' }), 'petri.yaml'),
    );
    const sent = [...withImages(run!.gathered.components[0]!).files].map(
      ([path, { content }]) => [path, { content: Buffer.from(content), executable: false }] as const,
    );
    expect([...maskSources(new Map(sent)).values()].map(({ content }) => String(content)).join()).toMatch(
      /license: (?!abcdef)/,
    );
  });

  test("in a remote chart's values and parameters", () => {
    const helm = {
      values: { image: { repository: 'web', tag: '1' }, job: { image: 'web:1' }, name: 'web' },
      parameters: [{ name: 'a.repository', value: 'web' }],
    };
    const spec = {
      type: 'app' as const,
      sources: [{ repoURL: 'https://charts.test', chart: 'c', helm }],
      images: [{ name: 'web', built: 'r/web@sha256:ab' }],
    };
    expect(withBuiltImages(spec, new Map(), () => false).spec.sources[0]?.helm).toMatchObject({
      values: { image: { repository: 'r/web@sha256', tag: 'ab' }, job: { image: 'r/web@sha256:ab' }, name: 'web' },
      parameters: [
        { name: 'a.repository', value: 'r/web@sha256' },
        { name: 'a.tag', value: 'ab' },
      ],
    });
  });

  test('or else the deployment fails', () => {
    const spec = { type: 'app' as const, sources: [], images: [{ name: 'web', built }] };
    const delivery = deliveryOf(undefined, [{ index: 0, name: 'web', ref: {}, spec }]);
    expect(unreplacedImage(delivery, ['docker.io/library/web:1'])).toContain('not the image that was built');
    expect([[built], [built, 'web:1'], ['redis']].map((running) => unreplacedImage(delivery, running))).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
});

test.each([
  [{ name: 'wbe', context: '.' }, 'no container of Component "web" has the image "wbe". Its images are: web:1'],
  [{ name: 'web' }, 'set context (a folder to build) or archive'],
  [{ name: 'web', context: 'app' }, 'there is no folder "app"'],
  [{ name: 'web', context: 'k8s' }, 'there is no file "k8s/Dockerfile"'],
  [{ name: 'web', archive: 'web.tar' }, 'there is no file "web.tar"'],
  [{ name: 'web', context: '.', args: { A: '$(params.a)' } }, 'it takes no parameters'],
])('the image %j is refused with its line', async (image, message) => {
  const root = project({ 'k8s/web.yaml': workload('web', { image: 'web:1' }, 80) }, { path: 'k8s' }, image);
  const { code, err } = await petriIn(root, ['validate', '@petri.yaml']);
  expect([code, /petri.yaml:\d+:\d+: /.test(err), err]).toEqual([2, true, expect.stringContaining(message)]);
});

test("a Dockerfile's petri.local bases are found through its arguments, and not in its comments", () => {
  const text =
    '# FROM petri.local/no\nARG V=20\nARG BASE=petri.local/jq\nfrom petri.local/nodejs:${V} AS a\nFROM $BASE\nCOPY --from=petri.local/k6 /a /b\n';
  expect(basesIn(text, { V: '22' })).toEqual(['petri.local/nodejs:22', 'petri.local/jq', 'petri.local/k6']);
});

const result = (folder: string) => ({ [`${folder}/result.json`]: '{}', [`${folder}/report.html`]: '' });

test('a build leaves out what .dockerignore names, and the results of earlier runs', async () => {
  const root = folderWith({
    Dockerfile: '',
    '.dockerignore': 'secrets',
    ...result('results/a'),
    ...result('src/out'),
    'src/main.js': '',
  });
  const ignored = await withBuildRequest({ name: 'web', context: '.' }, root, async ({ dockerfile: copy }) =>
    readFileSync(`${copy}.dockerignore`, 'utf8'),
  );
  expect(ignored.split('\n')).toEqual(['secrets', 'results', 'src/out']);
});

describe("the user's repository", () => {
  test('is dirty for an edit or a new file, and not for results', async () => {
    const [clean, edited] = [folderWith({ a: '', ...result('results/x') }), folderWith({ a: '', b: '' })];
    for (const root of [clean, edited]) {
      git(root, 'init', '--quiet', '--initial-branch=main');
      git(root, 'add', 'a');
      git(root, 'commit', '--quiet', '--message=a');
    }
    expect(await workingRevision(clean, {})).toEqual({
      commit: git(clean, 'rev-parse', 'HEAD'),
      branch: 'main',
      dirty: false,
    });
    git(edited, 'checkout', '--quiet', '--detach');
    expect(await workingRevision(edited, { GITHUB_HEAD_REF: 'fix' })).toMatchObject({ branch: 'fix', dirty: true });
    expect(await workingRevision(folderWith({}), {})).toBeUndefined();
  });

  test.each([
    [{ targetRevision: 'mian', path: 'k8s' }, 'the repository has no revision "mian"'],
    [{ targetRevision: '--help', path: 'k8s' }, 'the repository has no revision "--help"'],
    [{ targetRevision: 'main', path: 'deploy' }, 'main has no folder "deploy"'],
  ])('with %j is refused', async (source, message) => {
    const root = project(
      { 'k8s/web.yaml': workload('web', { image: 'web' }, 80) },
      { repoURL: '.', ...source },
      { name: 'web', context: '.' },
    );
    commitAll(root);
    expect(await petriIn(root, ['validate', '@petri.yaml'])).toMatchObject({
      code: 2,
      err: expect.stringContaining(message),
    });
  });
});
