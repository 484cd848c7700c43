// Components through the real Argo CD, Helm and Kustomize, judged by what their pods answer.
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, test, vi } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { applications } from '../../src/delivery/application.ts';
import { Kube } from '../../src/kube/client.ts';
import { userConnection } from '../../src/kube/connect.ts';
import { valueAt } from '../../src/manifests/yaml/yaml.ts';
import { Workspace } from '../support/petri.ts';

const workspace = new Workspace();
const fixture = (name: string) => packagePath('test/fixtures', name);
let hub: Kube;

beforeAll(async () => {
  const { code, stderr } = await workspace.petri('up');
  if (code !== 0) throw new Error(stderr);
  const kubeconfig = workspace.write('hub.yaml', (await workspace.petri('kubeconfig')).stdout);
  hub = new Kube(await userConnection({ kubeconfig, env: {} }));
});

afterAll(async () => {
  hub?.close();
  await workspace.remove();
});

async function run(name: string) {
  const { code, json } = await workspace.json('run', fixture(name));
  return { code, ...json, why: JSON.stringify([json.message, json.error, json.failureLogs]) };
}

/** The sources of the run's Applications, as Argo CD says that it compared them. */
function echoedSources(experiment: string, count: number) {
  const read = async () => {
    const all = await hub.list(applications, { namespace: 'argocd' });
    const own = all.filter(({ metadata }) => metadata.labels?.experiment === experiment);
    const echoes = own.map((each) => valueAt(each, ['status', 'sync', 'comparedTo', 'sources'])).filter(Boolean);
    if (echoes.length < count) throw new Error('Argo CD has not compared every Application');
    return echoes.flat() as object[];
  };
  return vi.waitFor(read, { timeout: 180_000, interval: 500 });
}

test.concurrent(
  'a chart, overlays and a plain folder in two namespaces get their parameters exactly',
  async ({ expect }) => {
    const [outcome, echoed] = await Promise.all([run('three-ways'), echoedSources('three-ways', 2)]);
    expect(outcome, outcome.why).toMatchObject({ code: 0, verdict: 'passed', metrics: { pages: 4 } });

    // The workflow prints each pod's page, which is made from that pod's environment, arguments and files.
    const steps = resolve(workspace.dir, outcome.results, 'logs/steps');
    const lines = readdirSync(steps).flatMap((file) => readFileSync(join(steps, file), 'utf8').split('\n'));
    const values = '4651090|1.10|a,b|true|$HOME|{x\\y} "q" $(A) $$ #:';
    expect
      .soft(lines.filter((line) => line.startsWith('page ')))
      .toEqual([
        `page chart in front: ${values}|from-values-file`,
        `page overlay in front: ${values}|2 replicas`,
        `page patched in back: ${values}|patched`,
        `page plain in back: ${values}|rate = 1.10; home = \${HOME}`,
      ]);

    const { objects } = (await workspace.json('plan', fixture('three-ways'))).json;
    const planned = (objects as object[]).flatMap((object) => valueAt(object, ['spec', 'sources']) ?? []) as object[];
    const withoutSnapshot = (source: object) => ({ ...source, repoURL: '', targetRevision: '' });
    expect(new Set(echoed.map(withoutSnapshot))).toEqual(new Set(planned.map(withoutSnapshot)));
  },
);

test.concurrent('a folder in the older layout runs to a pass', async ({ expect }) => {
  const outcome = await run('older-layout/shop');
  expect(outcome, outcome.why).toMatchObject({ code: 0, verdict: 'passed', workflow: { phase: 'Succeeded' } });
});
