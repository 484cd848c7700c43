// The baseline: hello-app's whole job with the same programs, driven by kubectl and with no operator.
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { saveImageArchive } from '../../src/local-hub/images/assemble.ts';
import { argoexecImage, pauseImage } from '../../src/local-hub/images/names.ts';
import { workflowsNamespace } from '../../src/local-hub/lab/addons/argo-workflows.ts';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import { createNetwork } from '../../src/local-hub/lab/network/network.ts';
import { removeLab } from '../../src/local-hub/lab/removal.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureTools } from '../../src/local-hub/tools/toolbox.ts';
import { snapshot } from '../../src/packaging/snapshot.ts';
import { packagePath } from '../../src/system/package.ts';
import { type HandMade, startCluster } from './cluster.ts';
import { installArgoCd, installWorkflows, workflowAccount } from './hub.ts';

/** Resolves with the seconds at which each trial's deployment was gone again. */
export type ByHand = (trials: number) => Promise<number[]>;

const script = `import http from 'k6/http';
export const options = { vus: 2, duration: '5s', thresholds: { http_req_failed: ['rate==0'] } };
export default () => void http.get(__ENV.URL);`;

/** The programs and images are made ahead, as Petri's are in a warm cache. */
export async function prepareByHand(): Promise<ByHand> {
  const settings = labSettings(process.env);
  const tools = await ensureTools(settings, console.error);
  const archivesOf = (...images: string[]): Promise<string[]> =>
    Promise.all([pauseImage, ...images].map((image) => saveImageArchive(settings, image, console.error)));
  const onHub = await archivesOf(argoexecImage, 'petri.local/k6');
  const onTarget = await archivesOf('petri.local/busybox');

  return async (trials) => {
    const state = new LabFolder(await mkdtemp(join(tmpdir(), 'petri-by-hand-')));
    try {
      const source = await commitApp(state);
      const machine = { settings, state, tools, network: await createNetwork(state, tools, () => undefined) };
      const [hub, target] = await Promise.all([startCluster(machine, 1, onHub), startCluster(machine, 2, onTarget)]);
      await Promise.all([installArgoCd(hub, target), installWorkflows(hub)]);
      const ends: number[] = [];
      for (let trial = 1; trial <= trials; trial++) {
        await deploy(hub, source);
        await load(hub, `load-${trial}`, `http://${target.facts.address}:30080/`);
        await hub.kubectl('-n argocd delete application/web --timeout=90s');
        ends.push(performance.now() / 1000);
      }
      return ends;
    } finally {
      const { leftovers } = await removeLab(settings, state);
      if (leftovers.length > 0) console.error(`Left behind in ${state.root}: ${leftovers.join('; ')}`);
      else await rm(state.root, { recursive: true });
    }
  };
}

/** Whoever did this by hand would not sit out the 30 s of grace, so the baseline's pod has none. */
async function commitApp(state: LabFolder): Promise<object> {
  const text = await readFile(packagePath('examples/hello-app/web/web.yaml'), 'utf8');
  const folder = join(state.root, 'web');
  await mkdir(folder);
  const quick = text
    .replace(/^( +)containers:/m, '$1terminationGracePeriodSeconds: 0\n$&')
    .replace(/^( +)image: .*/m, '$&\n$1imagePullPolicy: Never');
  await writeFile(join(folder, 'web.yaml'), quick);
  const { repoURL, revision } = await snapshot(folder, state.snapshots, process.env.PATH);
  return { repoURL, targetRevision: revision, path: '.' };
}

async function deploy({ kubectl }: HandMade, source: object): Promise<void> {
  await kubectl('create -f -', [
    {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: 'web', namespace: 'argocd', finalizers: ['resources-finalizer.argocd.argoproj.io'] },
      spec: {
        project: 'by-hand',
        source,
        destination: { name: 'app', namespace: 'default' },
        syncPolicy: { automated: {} },
      },
    },
  ]);
  for (const state of ['{.status.sync.status}=Synced', '{.status.health.status}=Healthy'])
    await kubectl(`-n argocd wait application/web --for=jsonpath=${state} --timeout=90s`);
}

async function load({ kubectl }: HandMade, name: string, url: string): Promise<void> {
  const step = {
    name: 'k6',
    script: {
      image: 'petri.local/k6',
      imagePullPolicy: 'Never',
      command: ['k6', 'run', '--no-usage-report', '--quiet', `--env=URL=${url}`, '--summary-export=/tmp/summary.json'],
      source: script,
    },
    outputs: { artifacts: [{ name: 'summary', path: '/tmp/summary.json' }] },
  };
  const spec = {
    serviceAccountName: workflowAccount,
    artifactRepositoryRef: { key: 'store' },
    entrypoint: step.name,
    templates: [step],
  };
  const inNamespace = `-n ${workflowsNamespace}`;
  await kubectl(`${inNamespace} create -f -`, [
    { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: { name }, spec },
  ]);
  await kubectl(`${inNamespace} wait workflow/${name} --for=condition=Completed --timeout=90s`);
  const outcome = await kubectl(`${inNamespace} get workflow/${name} -o jsonpath={.status.phase}:{.status.message}`);
  if (!outcome.startsWith('Succeeded')) throw new Error(`The baseline's workflow ended as ${outcome}`);
}
