// The pod of a `k6-http` step, played on this machine: its volumes are folders, and its command runs the real k6.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Slices } from '../../src/api/comparison/slices.ts';
import { experimentSpecOf } from '../../src/api/run-manifest.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureCondaPackages } from '../../src/local-hub/tools/conda.ts';
import { imagePackages } from '../../src/local-hub/tools/pins.ts';
import { loadProject } from '../../src/manifests/project.ts';
import { readingsOf } from '../../src/results/metrics/outputs.ts';
import { mergeReadings } from '../../src/results/metrics/readings.ts';
import { freePort } from '../../src/system/ports.ts';
import { k6FaultsKey, k6FilesName, k6SlicesKey, k6WorkFolder, moveK6Inputs } from '../../src/workflows/k6/inputs.ts';
import { k6Template } from '../../src/workflows/k6/k6.ts';
import { k6Programs } from '../../src/workflows/k6/programs.ts';
import { experimentWith, toYaml } from './user-files.ts';

export type K6Step = {
  params: Record<string, string>;
  /** The user's files. The manifest is put in `project/`. */
  files?: Record<string, string | Buffer>;
  env: Record<string, string>;
  hasFaults?: boolean;
  slices?: Slices;
};

export type K6Outcome = {
  code: number | string;
  /** The termination log. */
  message: string;
  log: string;
  summary: string;
  metrics: Record<string, number>;
  breaches: string[];
  gaps: string[];
};

export async function runK6Step(step: K6Step): Promise<K6Outcome> {
  const root = mkdtempSync(join(tmpdir(), 'petri-k6-'));
  try {
    return await runIn(root, step);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

async function runIn(root: string, { params, files, env, hasFaults, slices }: K6Step): Promise<K6Outcome> {
  const write = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  };
  const read = (path: string) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : '');

  if (files) {
    for (const [path, content] of Object.entries(files)) write(`user/${path}`, content);
    write('user/project/experiment.yaml', toYaml(experimentWith([], { workflow: { template: 'k6-http', params } })));
    const { run, diagnostics } = await loadProject(join(root, 'user/project'));
    if (!run) throw new Error(JSON.stringify(diagnostics));
    const sent = experimentSpecOf(run.manifest).bundle?.configMaps?.find(({ name }) => name === k6FilesName);
    for (const [key, text] of Object.entries(sent?.data ?? {})) write(`petri/inputs/${key}`, text);
    for (const [key, text] of Object.entries(sent?.binaryData ?? {}))
      write(`petri/inputs/${key}`, Buffer.from(text, 'base64'));
    rmSync(join(root, 'user'), { recursive: true });
  }

  const template = k6Template({}, 'holds' in params ? 'k6-capacity' : 'k6-http');
  if (hasFaults) write(`petri/inputs/${k6FaultsKey}`, 'true');
  const given = Object.entries(params).map(([name, value]) => ({ name, value }));
  const spec = { entrypoint: template.name, arguments: { parameters: given }, templates: [template] };
  const target = {
    name: 'app',
    address: '127.0.0.1',
    clusterName: '',
    endpoint: '',
    kubeconfigSecret: '',
    namespace: '',
  };
  for (const [key, text] of Object.entries(moveK6Inputs(spec, [target])!)) write(`petri/inputs/${key}`, text);
  const parameters = template.inputs!.parameters!.map(
    (each) => given.find(({ name }) => name === each.name) ?? { name: each.name, value: each.default },
  );
  write('petri/inputs/parameters.json', JSON.stringify(parameters));
  for (const [name, text] of Object.entries(k6Programs)) write(`petri/programs/${name}`, text);
  mkdirSync(join(root, k6WorkFolder));

  if (slices) {
    write(`petri/inputs/${k6SlicesKey}`, JSON.stringify(slices));
    write('petri/programs/hub.js', 'export const mayStartLoad = () => true, sayReady = () => true;');
    // A pod has a network of its own.
    const port = String(await freePort());
    for (const file of ['run.sh', 'meet.js', 'release.js'].map((name) => `petri/programs/${name}`))
      write(file, read(file).replaceAll('6565', port));
  }

  const args = [join(root, 'petri/programs/run.sh'), join(root, 'termination-log')];
  const { code, log } = await new Promise<{ code: number | string; log: string }>((resolve) =>
    execFile('sh', args, { env, maxBuffer: 2 ** 28 }, (error, out, err) =>
      resolve({ code: error?.code ?? 0, log: out + err }),
    ),
  );
  const summary = read(`${k6WorkFolder}/summary.json`);
  const { metrics, breaches, gaps } = mergeReadings([readingsOf(params.output ?? 'k6-summary', summary)]);
  const values = Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
  return { code, message: read('termination-log').trim(), log, summary, metrics: values, breaches, gaps };
}

/** An environment in which `k6` is the one that `petri.local/k6` has. */
export async function k6Environment() {
  const installer = { settings: labSettings(process.env), progress: (text: string) => console.error(text) };
  const prefix = await ensureCondaPackages(installer, 'k6', [`k6=${imagePackages.k6}`]);
  return { PATH: `${prefix}/bin:${process.env.PATH}`, K6_NO_USAGE_REPORT: 'true' };
}
