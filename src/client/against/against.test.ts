import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git } from '../../../test/support/repositories.ts';
import { configMap, experimentWith, folderWith, manifest, petriIn, toYaml } from '../../../test/support/user-files.ts';
import type { ComparisonManifest } from '../../api/comparison/comparison.ts';
import { variantSpecs } from '../../api/comparison/variants.ts';
import { librarySession } from '../library/session.ts';
import { type LoadFlags, loadRunnable } from '../load.ts';

const k6 = { workflow: { template: 'k6-http', params: { service: 'web' } } };

/** The manifest is added after the commit, and the app is changed. */
function repository(more: object = k6, component: object = { sources: [{ path: 'k8s' }] }) {
  const root = folderWith({ 'k8s/web.yaml': configMap('web', { side: 'committed' }), Dockerfile: 'FROM scratch\n' });
  const commit = commitAll(root);
  writeFileSync(join(root, 'k8s/web.yaml'), toYaml(configMap('web', { side: 'edited' })));
  writeFileSync(
    join(root, 'petri.yaml'),
    toYaml([manifest('Component', 'web', component), experimentWith([{ app: 'web' }], more)]),
  );
  return { root, commit };
}

const load = (root: string, flags: LoadFlags = {}) =>
  loadRunnable(librarySession({}), join(root, 'petri.yaml'), { against: 'main', ...flags });
const specOf = async (root: string, flags?: LoadFlags) =>
  ((await load(root, flags)).manifest as ComparisonManifest).spec;

test('each side deploys its own files under one name, and the checkout stays as it is', async () => {
  const { root, commit } = repository(
    { ...k6, ttl: '2h' },
    { sources: [{ path: 'k8s' }], images: [{ name: 'web', context: '.' }] },
  );
  const state = () => [
    git(root, 'status', '--porcelain'),
    git(root, 'worktree', 'list'),
    readFileSync(join(root, '.git/index')),
  ];
  const before = state();
  const project = await load(root);
  const snapshot = async (folder: string) => ({
    repoURL: 'file:///snapshots',
    revision: /side: (\w+)/.exec(readFileSync(join(folder, 'source-1/web.yaml'), 'utf8'))![1]!,
  });
  const { spec } = (await project.prepare(snapshot)) as ComparisonManifest;
  const sides = variantSpecs(spec).map(({ name, spec: { bundle } }) => [
    name,
    ...bundle!.components!.flatMap((each) => [each.name, each.spec.sources[0]!.targetRevision]),
  ]);
  expect(sides).toEqual([
    ['main', 'web', 'committed'],
    ['working-tree', 'web', 'edited'],
  ]);
  expect(spec).toMatchObject({
    method: 'interleaved',
    margin: '1%',
    ttl: '2h',
    metrics: [{ name: 'rps' }, { name: 'avg' }],
  });
  expect(project.builds.map((build) => build.commit?.commit)).toEqual([undefined, commit]);
  expect(project.revision).toMatchObject({ commit, dirty: true, against: { name: 'main', commit } });
  expect(state()).toEqual(before);
});

test("the flags choose the metrics, and a rule's metric is judged too", async () => {
  const { root, commit } = repository();
  const spec = await specOf(root, { against: 'HEAD~0', metric: ['p50'], failIf: ['p95 > +5%'], margin: '3%' });
  expect(spec).toMatchObject({ margin: '3%', metrics: [{ name: 'p50' }, { name: 'p95' }] });
  expect(spec.variants![0]!.name).toBe(commit.slice(0, 8));
});

test('what cannot be interleaved is paired, and criteria say what to judge', async () => {
  const hypothesis = { claim: 'It is quick.', successCriteria: [{ metric: 'tps', operator: 'gt', value: 1 }] };
  expect(await specOf(repository({ workflow: { template: 'noop' }, hypothesis }).root)).toMatchObject({
    method: 'paired',
    metrics: [{ name: 'tps', better: 'higher' }],
  });
  expect((await specOf(repository({ ...k6, faults: [{ at: '1s', kill: 'deployment/web' }] }).root)).method).toBe(
    'paired',
  );
});

test.each([
  [
    k6,
    undefined,
    ['--against', 'mian'],
    /--against: the repository has no revision "mian"\. Check its name, or run "git fetch"/,
  ],
  [k6, undefined, ['--against', 'main', '--margin', '2'], /--margin: must be a percentage/],
  [k6, undefined, ['--against', 'main', '--metric', 'p59'], /which way is better for p59/],
  [k6, undefined, ['--against', 'main', '--trials', '3'], /--trials: .* at least 7 trials/],
  [k6, undefined, ['--metric', 'rps'], /go with --against/],
  [{}, undefined, ['--against', 'main'], /needs an Experiment with a workflow/],
  [{ workflow: { template: 'noop' } }, undefined, ['--against', 'main'], /Say what to judge/],
  [
    k6,
    { sources: [{ repoURL: 'https://git.example/web', path: 'k8s' }] },
    ['--against', 'main'],
    /both sides would be the same/,
  ],
  [
    k6,
    { sources: [{ path: 'k8s' }], images: [{ name: 'web', archive: 'Dockerfile' }] },
    ['--against', 'main'],
    /petri.yaml:\d+:\d+: --against cannot build "web" from main/,
  ],
])('a mistake is refused before anything is created: %#', async (more, component, flags, message) => {
  const { code, err } = await petriIn(repository(more, component).root, ['run', '@petri.yaml', ...flags]);
  expect([code, err]).toEqual([2, expect.stringMatching(message)]);
});

test('a shallow clone that lacks the revision is told what to do', async () => {
  const { root, commit } = repository();
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', '--message=Add the test');
  const clone = folderWith({});
  git(clone, 'clone', '--quiet', '--depth=1', `file://${root}`, '.');
  await expect(load(clone, { against: commit })).rejects.toThrow(/shallow: run "git fetch --unshallow"/);
});
