// `npm run scenarios [NAME...]`: runs the examples on the local lab, offline and one after another, as a user would.
// A Comparison gets the fewest trials that can show a difference; every load is the example's own.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { totalTrials } from '../src/api/comparison/design.ts';
import { leastTrials } from '../src/api/comparison/problems.ts';
import { didYouMean } from '../src/api/problems.ts';
import { loadProject } from '../src/manifests/project.ts';
import { table } from '../src/system/table.ts';
import { packagePath } from '../src/system/package.ts';
import { hostChanges, type HostState, hostState } from '../test/support/host-state.ts';
import { Workspace } from '../test/support/petri.ts';
import { assess, type Assessment, leftoversIn, type Printed, printed } from './scenario-checks.ts';

type Row = Assessment & { name: string; verdict: string; seconds: number; leftovers: string[] };

/** `stopped` interrupts the command, which then cleans up. */
async function petri(workspace: Workspace, args: string[], stopped: AbortSignal): Promise<Printed> {
  const { child, finished } = workspace.start([...args, '--json']);
  const interrupt = (): boolean => child.kill('SIGTERM');
  stopped.addEventListener('abort', interrupt);
  child.stderr?.pipe(process.stderr, { end: false });
  const { code, stdout } = await finished;
  stopped.removeEventListener('abort', interrupt);
  return printed.parse({ ...(stdout ? JSON.parse(stdout) : { error: 'petri printed no result' }), exitCode: code });
}

async function trialsOf(folder: string): Promise<{ each: number; total: number } | undefined> {
  const manifest = (await loadProject(folder)).run?.manifest;
  if (manifest?.kind !== 'Comparison') return undefined;
  const each = leastTrials(manifest.spec);
  return { each, total: totalTrials({ ...manifest.spec, trials: each }) };
}

/** Other programs come and go during a run. A process of the lab's would show by the cgroup that it keeps. */
async function traces(): Promise<HostState> {
  return { ...(await hostState()), processes: [], namespaces: [], sysctls: [] };
}

/** Offline, the lab's own busybox takes the place of the one public image that an example has. */
function offlineFolder(name: string, workspace: Workspace): string {
  if (name !== 'cloud-smoke') return packagePath('examples', name);
  for (const file of ['experiment.yaml', 'web/web.yaml']) {
    const text = readFileSync(packagePath('examples', name, file), 'utf8');
    workspace.write(join(name, file), text.replace(/image: busybox:\S+/, 'image: petri.local/busybox'));
  }
  return join(workspace.dir, name);
}

async function runScenario(name: string, stopped: AbortSignal): Promise<Row> {
  const workspace = new Workspace();
  const [folder, results] = [offlineFolder(name, workspace), packagePath('results', 'scenarios', name)];
  const trials = await trialsOf(folder);
  const before = await traces();
  rmSync(results, { recursive: true, force: true });
  process.stderr.write(`\n== ${name}${trials ? `, with ${trials.each} trials of each variant` : ''}\n`);
  try {
    const started = Date.now();
    const flags = ['--results', results, ...(trials ? ['--trials', String(trials.each)] : [])];
    const run = await petri(workspace, ['run', folder, ...flags], stopped);
    const end = run.cleanup?.held ? await petri(workspace, ['teardown', name, '--results', results], stopped) : run;
    const seconds = Math.round((Date.now() - started) / 1000);
    const leftovers = [...leftoversIn(end), ...hostChanges(before, await traces())];
    return { name, verdict: run.verdict ?? 'none', seconds, leftovers, ...assess(run, trials?.total) };
  } finally {
    await workspace.remove();
  }
}

function report(rows: Row[], wanted: number): boolean {
  const bad = rows.filter(({ problems, leftovers }) => problems.length + leftovers.length > 0);
  const causes = bad.flatMap(({ name, problems, leftovers }) =>
    [...problems, ...leftovers.map((each) => `left behind: ${each}`)].map((each) => `${name}: ${each}\n`),
  );
  const cells = rows.map(({ name, verdict, seconds, metrics, headline, leftovers }) =>
    [name, verdict, seconds, metrics, headline, leftovers.length].map(String),
  );
  const total = rows.reduce((sum, { seconds }) => sum + seconds, 0);
  process.stdout.write(
    `\n${causes.join('')}\n${table([['Scenario', 'Verdict', 'Seconds', 'Metrics', 'Headline', 'Leftovers'], ...cells])}` +
      `\n${rows.length - bad.length} of ${wanted} are good, in ${total} s. Their results are in results/scenarios.\n`,
  );
  return bad.length === 0 && rows.length === wanted;
}

async function main(args: string[]): Promise<number> {
  const all = readdirSync(packagePath('examples'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'components')
    .map(({ name }) => name);
  const unknown = args.find((name) => !all.includes(name));
  if (unknown !== undefined) {
    process.stderr.write(
      `There is no scenario "${unknown}".${didYouMean(unknown, all)} There are ${all.join(', ')}.\n`,
    );
    return 2;
  }
  const names = args.length > 0 ? args : all;
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());
  const rows: Row[] = [];
  for (const name of names) if (!stop.signal.aborted) rows.push(await runScenario(name, stop.signal));
  return report(rows, names.length) ? 0 : 1;
}

process.exitCode = await main(process.argv.slice(2));
