import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import {
  chartRepository,
  createChart,
  dockerfile,
  k6Test,
  kustomizeRepository,
  twoServiceRepository,
  workload,
} from '../../../test/support/repositories.ts';
import { type Files, folderWith, petriIn } from '../../../test/support/user-files.ts';

async function initialised(files: Files, prepare?: (root: string) => Promise<void>) {
  const root = join(
    folderWith(Object.fromEntries(Object.entries(files).map(([path, text]) => [`shop/${path}`, text]))),
    'shop',
  );
  await prepare?.(root);
  const { code, out, err } = await petriIn(root, ['init', root]);
  expect([code, err]).toEqual([0, '']);
  expect(await petriIn(root, ['validate', '@petri.yaml'])).toMatchObject({ code: 0, err: '' });
  const [experiment, ...components] = parseAllDocuments(readFileSync(join(root, 'petri.yaml'), 'utf8')).map(
    (each) => each.toJS().spec,
  );
  return { root, out, workflow: experiment.workflow, components };
}

const web = (image: string) => workload('web', { image }, 8080);

test('a chart goes before manifests of the same service, and gets the port that the Dockerfile exposes', async () => {
  const files = { ...chartRepository, 'k8s/web.yaml': web('example.com/acme/shop:1') };
  const { out, workflow, components } = await initialised(files, (root) =>
    createChart(root, 'deploy/shop', 'example.com/acme/shop'),
  );
  expect(components).toEqual([
    {
      sources: [{ path: 'deploy/shop', helm: { values: { service: { port: 8080 } } } }],
      images: [{ name: 'example.com/acme/shop', context: '.' }],
    },
  ]);
  expect(workflow.params).toEqual({ service: 'shop', file: 'tests/k6/load.js' });
  expect(out).toContain('Left out k8s, which deploys the same as deploy/shop.');
});

test("of overlays, the one for development is taken, with its namespace, its image's new name and the test's variable", async () => {
  const { workflow, components } = await initialised(kustomizeRepository);
  expect(components).toEqual([
    {
      namespace: 'site-dev',
      sources: [{ path: 'k8s/overlays/dev' }],
      images: [{ name: 'example.com/acme/site', context: '.' }],
    },
  ]);
  expect(workflow.params).toEqual({ service: 'dev-site', file: 'load/load.js', urlVariable: 'TARGET_URL' });
});

test('of two services and a database, each Dockerfile gets its image, and the Service that nothing calls gets the load', async () => {
  const { workflow, components } = await initialised(twoServiceRepository);
  expect(components[0].images).toEqual([
    { name: 'acme/shop-api', context: 'services/api' },
    { name: 'acme/shop-web', context: 'services/web' },
  ]);
  expect(workflow.params.service).toBe('web');
});

test.each<[string, Files, object]>([
  [
    'in a folder of its own',
    { 'docker/Dockerfile': dockerfile(80) },
    { context: '.', dockerfile: 'docker/Dockerfile' },
  ],
  ['beside one for development', { Dockerfile: dockerfile(80), 'Dockerfile.dev': dockerfile(80) }, { context: '.' }],
  [
    'that copies from the top folder',
    { 'apps/site/Dockerfile': 'FROM scratch\nCOPY --chown=1 shared/lib apps/site /app/\n', 'shared/lib/a': '' },
    { context: '.', dockerfile: 'apps/site/Dockerfile' },
  ],
  [
    'that Compose names',
    {
      'a/Dockerfile': dockerfile(80),
      'b/Dockerfile': dockerfile(80),
      'compose.yaml':
        'services: {x: {image: "acme/thing:dev", build: {context: b, target: build, args: [A=1, B=$HOME]}}}',
    },
    { context: 'b', target: 'build', args: { A: '1' } },
  ],
  ['saved on Windows', { Dockerfile: `\uFEFF${dockerfile(80).replaceAll('\n', '\r\n')}` }, { context: '.' }],
])('a Dockerfile %s', async (_, files, image) => {
  const { components } = await initialised({ ...files, 'k8s/web.yaml': web('acme/thing:1') });
  expect(components[0].images).toEqual([{ name: 'acme/thing', ...image }]);
});

test('a Dockerfile alone gets a Deployment and a Service, and the built-in test', async () => {
  const { root, workflow } = await initialised({ Dockerfile: dockerfile(3000) });
  expect(readFileSync(join(root, 'petri-manifests/shop.yaml'), 'utf8')).toContain('port: 3000');
  expect(workflow).toEqual({ template: 'k6-http', params: { service: 'shop' } });
});

test("a test whose address is fixed is left out, so that nobody's production gets the load", async () => {
  const fixed = "import http from 'k6/http';\nexport default () => http.get('https://shop.example.com/');\n";
  const { out, workflow } = await initialised({ 'web.yaml': web('nginx'), 'perf/smoke.js': fixed });
  expect(workflow.params).toEqual({ service: 'web' });
  expect(out).toContain('Left out perf/smoke.js, whose address is fixed.');
});

test('a second init overwrites nothing', async () => {
  const { root } = await initialised({ 'k8s/web.yaml': web('nginx'), ...k6Test('k6', 'x') });
  expect(await petriIn(root, ['init', root])).toMatchObject({
    code: 2,
    err: expect.stringContaining('Nothing is overwritten'),
  });
});
