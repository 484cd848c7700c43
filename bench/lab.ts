import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus, freemem } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseAllDocuments } from 'yaml';
import { comparisonFile, comparisonResult } from '../src/analysis/result.ts';
import { readResult } from '../src/results/format.ts';
import { packagePath } from '../src/system/package.ts';
import { Workspace } from '../test/support/petri.ts';
import { prepareByHand } from './by-hand/job.ts';
import { alternate, type Figure, repeats, seconds } from './figures.ts';

const hello = packagePath('examples', 'hello-app');
const loadSeconds = 5;

export function helloApp(): Promise<Figure[]> {
  return withLab(async (petri) => {
    const byHand = await prepareByHand();
    await petri('up').then(() => petri('down'));
    const [samples = [], baseline = []] = await alternate(repeats, [
      () => seconds(() => petri('run', hello)),
      () => seconds(() => byHand(1)),
    ]);
    return [
      { work: 'hello-app, command to clean machine', unit: 's', samples, against: 'by hand', baseline, limit: 0.6 },
    ];
  });
}

/** An A/A comparison of hello-app gives both the time of a trial and the smallest difference that the lab can resolve. */
export function trials(): Promise<Figure[]> {
  return withLab(async (petri, workspace) => {
    const byHand = await prepareByHand();
    const baseline = gaps(await byHand(repeats + 1));
    await petri('run', writeSameTwice(workspace), '--results', 'aa');
    const result = comparisonResult.parse(JSON.parse(readFileSync(join(workspace.dir, 'aa', comparisonFile), 'utf8')));
    const samples = gaps(result.trials.map(({ finishedAt }) => Date.parse(finishedAt ?? '') / 1000));
    const beyondLoad = (times: number[]): number[] => times.map((time) => time - loadSeconds);
    const against = (limit: number, of = (times: number[]): number[] => times): object => ({
      against: 'by hand',
      baseline: of(baseline),
      limit,
    });
    return [
      { work: 'A trial on shared clusters', unit: 's', samples, ...against(1.2) },
      { work: 'The same, beyond its load', unit: 's', samples: beyondLoad(samples), ...against(0.45, beyondLoad) },
      ...result.comparisons.map(({ metric, verdict, interval: [low = NaN, high = NaN] = [] }) => ({
        work: `A/A ${metric}: half the interval (${verdict})`,
        unit: '%',
        samples: [(100 * (high - low)) / 2],
      })),
    ];
  });
}

/** Each save changes the server's command, so its pod is replaced. */
export function editLoop(): Promise<Figure[]> {
  return withLab(async (petri, workspace) => {
    const folder = join(workspace.dir, 'hello');
    cpSync(hello, folder, { recursive: true });
    const file = join(folder, 'web', 'web.yaml');
    const untilLoad = async (work: () => Promise<unknown>): Promise<number> => {
      const began = Date.now() / 1000;
      await work();
      const { series } = await readResult(join(workspace.dir, 'out'));
      return (series.find(({ metric }) => metric === 'load.rps')?.points[0]?.[0] ?? NaN) - began;
    };
    async function save(): Promise<number> {
      const dev = workspace.start(['dev', folder, '--results', 'out']);
      try {
        await dev.says(/Watching for changes/);
        return await untilLoad(() => {
          writeFileSync(file, readFileSync(file, 'utf8').replace('echo hello', '$&!'));
          return dev.says(/(Watching for changes[^]*){2}/);
        });
      } finally {
        dev.child.kill('SIGINT');
        await dev.finished;
      }
    }
    const whole = (): Promise<number> => untilLoad(() => petri('run', folder, '--results', 'out'));
    const [samples = [], baseline = []] = await alternate(repeats, [save, whole]);
    return [{ work: 'From a save to the load', unit: 's', samples, against: 'petri run', baseline, limit: 0.4 }];
  });
}

export function idleLab(): Promise<Figure[]> {
  return withLab(async (petri) => {
    const [baseline = []] = await alternate(repeats, [busyPercent]);
    const available = freemem();
    await petri('deploy', hello);
    await sleep(15_000);
    const [samples = []] = await alternate(repeats, [busyPercent]);
    return [
      { work: 'Idle CPU, with no lab', unit: '% of a core', samples: baseline },
      { work: 'Idle CPU, with the hub and hello-app up', unit: '% of a core', samples },
      { work: 'Memory that they take', unit: 'MB', samples: [(available - freemem()) / 2 ** 20] },
    ];
  });
}

type Petri = (...args: string[]) => Promise<void>;

async function withLab(work: (petri: Petri, workspace: Workspace) => Promise<Figure[]>): Promise<Figure[]> {
  const workspace = new Workspace();
  async function petri(...args: string[]): Promise<void> {
    const { code, stdout, stderr } = await workspace.petri(...args);
    if (code !== 0) throw new Error(`petri ${args.join(' ')} exited ${code}:\n${stderr}${stdout}`);
  }
  try {
    return await work(petri, workspace);
  } finally {
    await workspace.remove();
  }
}

function writeSameTwice(workspace: Workspace): string {
  const [experiment, component] = parseAllDocuments(readFileSync(join(hello, 'experiment.yaml'), 'utf8')).map((each) =>
    each.toJS(),
  );
  const { targets, workflow } = experiment.spec;
  const metrics = [
    { name: 'p50', better: 'lower' },
    { name: 'p95', better: 'lower' },
    { name: 'rps', better: 'higher' },
  ];
  const spec = { template: { targets, workflow }, variants: [{ name: 'a' }, { name: 'again' }], trials: 10, metrics };
  const documents = [{ ...experiment, kind: 'Comparison', spec }, component];
  const file = workspace.write('same/comparison.yaml', documents.map((each) => JSON.stringify(each)).join('\n---\n'));
  cpSync(join(hello, 'web'), join(file, '..', 'web'), { recursive: true });
  return file;
}

/** From the end of one trial to the end of the next, which leaves out the first trial's cold start. */
function gaps(times: number[]): number[] {
  return times.slice(1).map((time, index) => time - (times[index] ?? NaN));
}

async function busyPercent(): Promise<number> {
  const busyMs = (): number =>
    cpus().reduce((sum, { times: { user, nice, sys, irq } }) => sum + user + nice + sys + irq, 0);
  const before = busyMs();
  const elapsed = await seconds(() => sleep(5000));
  return (busyMs() - before) / elapsed / 10;
}
