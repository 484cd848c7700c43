// Three shapes of repository, from `petri init` on, with no file edited to suit Petri.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { Workspace } from '../support/petri.ts';
import {
  chartRepository,
  commitAll,
  createChart,
  git,
  kustomizeRepository,
  twoServiceRepository,
} from '../support/repositories.ts';

const workspace = new Workspace();
beforeAll(() => workspace.petri('up'));
afterAll(() => workspace.remove());

function repository(name: string, files: Record<string, string>) {
  const root = join(workspace.dir, name);
  for (const [path, content] of Object.entries(files)) workspace.write(join(name, path), content);
  const read = (path: string) => readFileSync(join(root, path), 'utf8');
  return {
    root,
    read,
    async petri(...args: string[]) {
      const { code, stdout, stderr } = await workspace.start(args, undefined, root).finished;
      return { code, text: stderr + stdout };
    },
    edit: (path: string, from: string, to: string) => writeFileSync(join(root, path), read(path).replace(from, to)),
  };
}

const exits = (code: number, text: string | RegExp = '') => ({ code, text: expect.stringMatching(text) });

test.concurrent(
  "helm create's chart: the working tree is measured, or another revision, and the result says which",
  async () => {
    const { root, petri, read, edit } = repository('shop', chartRepository);
    await createChart(root, 'deploy/shop', 'example.com/acme/shop');
    commitAll(root);
    expect(await petri('init')).toEqual(exits(0, 'Loads the Service shop'));
    git(root, 'add', 'petri.yaml');
    git(root, 'commit', '--message=Add the experiment');
    const commit = git(root, 'rev-parse', 'HEAD');

    expect(await petri('run', '--results', 'results/clean')).toEqual(exits(0, 'Nothing is left behind'));
    const { revision, targets } = JSON.parse(read('results/clean/result.json'));
    const { digest } = revision.images[0];
    expect(revision).toMatchObject({
      commit,
      branch: 'main',
      dirty: false,
      images: [{ name: 'example.com/acme/shop' }],
    });
    expect(targets[0].images).toEqual([{ image: `built.petri.local/shop@${digest}`, digest }]);
    expect(read('results/clean/report.html')).toContain(commit);

    edit('www/index.html', 'hello', 'goodbye');
    expect(await petri('run', 'petri.yaml')).toEqual(exits(1, /checks.*main at \w+, with uncommitted changes/s));

    edit('petri.yaml', '- path: deploy/shop', '- repoURL: .\n      targetRevision: main\n      path: deploy/shop');
    expect(await petri('run', '--results', 'results/main')).toEqual(exits(0));
    expect(JSON.parse(read('results/main/result.json')).revision).toMatchObject({
      sources: [{ targetRevision: 'main', commit }],
    });
    expect(git(root, 'status', '--porcelain')).toBe('M petri.yaml\n M www/index.html\n?? results/');

    git(root, 'checkout', '--quiet', 'petri.yaml');
    appendFileSync(join(root, 'Dockerfile'), 'RUN echo "out of cheese" && false\n');
    const broken = await petri('run');
    expect(broken).toEqual(exits(2, /petri.yaml:\d+:\d+: the image .* could not be built:.*\n\s+out of cheese\n/s));
    expect(broken.text).not.toContain('Creating clusters');
  },
);

test.concurrent('a Kustomize overlay: each test measures anew, and a second deploy updates the first', async () => {
  const { root, petri, read, edit } = repository('site', kustomizeRepository);
  commitAll(root);
  await petri('init');
  expect(await petri('deploy')).toEqual(exits(0, 'petri test site'));
  for (const folder of ['first', 'second'])
    expect(await petri('test', 'site', '--results', `results/${folder}`)).toEqual(exits(0));
  const [first, second] = ['first', 'second'].map((folder) => JSON.parse(read(`results/${folder}/result.json`)));
  expect(second.uid).toBe(`${first.uid}-2`);
  expect(second.workflow.startedAt > first.workflow.startedAt).toBe(true);
  expect(await petri('logs', 'site', '--app')).toEqual(exits(0, /^dev-site-\S+ .*response:200$/m));

  edit('www/index.html', 'hello', 'goodbye');
  expect(await petri('deploy')).toEqual(exits(0, 'Updating site'));
  expect(await petri('test', 'site')).toEqual(exits(1, /checks +0%/));
  expect((await petri('ls')).text.match(/^site\S*/gm)).toEqual(['site']);

  edit('petri.yaml', 'name: app', 'name: other');
  expect(await petri('deploy')).toEqual(exits(2, 'petri teardown site'));
  expect(await petri('teardown', 'site')).toEqual(exits(0, 'Nothing is left behind'));
  expect(await petri('test', 'site')).toEqual(exits(2, 'petri deploy'));
});

test.concurrent(
  'two services and a database: petri dev follows each save, also a broken one, until Ctrl-C',
  async () => {
    const { root, petri, edit } = repository('pair', twoServiceRepository);
    commitAll(root);
    await petri('init');
    const oneStream = ['sh', '-c', 'exec "$@" 2>&1', 'sh', process.execPath, packagePath('bin', 'petri.js')];
    const dev = workspace.start(['dev'], oneStream, root);
    let passes = 0;
    const next = async () => {
      const before = dev.output.stdout.length;
      await dev.says(new RegExp(`(Watching for changes[^]*?){${++passes}}`));
      return dev.output.stdout.slice(before);
    };
    try {
      expect(await next()).toContain('pair: passed');
      // No pod's spec changes, and yet the pods must read the new value.
      edit('k8s/config.yaml', 'hello', 'goodbye');
      expect(await next()).toMatch(/pair: failed.*checks +0% +was 100%/s);
      edit('services/web/Dockerfile', 'RUN ', 'RUN false && ');
      expect(await next()).toContain('"acme/shop-web" could not be built');
      git(root, 'checkout', '--quiet', 'services', 'k8s');
      edit('k8s/db.yaml', 'petri.local/redis-server', 'redis:7');
      expect(await next()).toMatch(
        /pair: failed\n +Target "app": the image \S*redis:7 cannot be pulled.*The lab is offline/,
      );
      git(root, 'checkout', '--quiet', 'k8s');
      expect(await next()).toMatch(/pair: passed.*checks +100% +was 0%/s);
      writeFileSync(join(root, 'README.md'), 'A shop.');
      expect(await next()).toContain('Nothing that is deployed or tested has changed');
    } finally {
      dev.child.kill('SIGINT');
    }
    expect(await dev.finished).toMatchObject({ code: 130, stdout: expect.stringContaining('Nothing is left behind') });
  },
);
