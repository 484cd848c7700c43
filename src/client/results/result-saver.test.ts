// What the local hub's supervisor saves, and what the commands make of it once the hub has gone.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { comparisonWith } from '../../../test/support/comparisons.ts';
import { experimentWith } from '../../../test/support/result-samples.ts';
import { silentLog } from '../../../test/support/silent-log.ts';
import { type Comparison, comparisonKeys } from '../../api/comparison/comparison.ts';
import type { TrialStatus } from '../../api/comparison/status.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { scheduleKeys } from '../../api/schedule.ts';
import { runProgram } from '../../cli/program.ts';
import { readResult } from '../../results/format.ts';
import type { Followed } from '../run/followed.ts';
import { ResultSaver } from './result-saver.ts';
import type { ResultSource } from './result-source.ts';
import { checkDestination, RunSaver } from './run-saver.ts';
import { openSaved } from './saved-result.ts';
import { entryFile, listUndownloaded } from './undownloaded.ts';

const at = '2026-01-01T00:00:01.000Z';
const onHub = new Map<string, Followed>();
let root: string;
let source: ResultSource;
let supervisor: ResultSaver;
const path = (name: string) => join(root, name);

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'petri-saver-'));
  onHub.clear();
  const kube = { get: async (_: unknown, { name }: { name: string }) => onHub.get(name), list: async () => [] };
  source = { kube: kube as unknown as ResultSource['kube'], store: undefined, stateDir: path('home') };
  supervisor = new ResultSaver(source, silentLog);
});
afterEach(() => rmSync(root, { recursive: true }));

async function petri(...args: string[]) {
  const output = new PassThrough();
  const said = text(output);
  const env = { PETRI_HOME: source.stateDir, PETRI_OFFLINE: '1', PATH: process.env.PATH };
  const interruption = () => new AbortController().signal;
  const code = await runProgram(args, { stdin: Readable.from([]), stdout: output, stderr: output, env, interruption });
  output.end();
  return { code, said: await said };
}

function write(name: string) {
  mkdirSync(dirname(path(name)), { recursive: true });
  writeFileSync(path(name), name);
}

/** As the operator does it. */
async function setStatus<T extends Followed>(run: T, status: object): Promise<T> {
  const next = { ...run, status: { ...run.status, ...status } } as T;
  await supervisor.beforeStatusWrite(run, next);
  onHub.set(run.metadata.name, next);
  return next;
}

function running(metadata: object = {}): Experiment {
  const run = experimentWith({}, { phase: 'Running', timeline: { admitted: at } });
  return { ...run, metadata: { ...run.metadata, namespace: 'default', ...metadata } };
}

const passed = (p95: number) => ({
  phase: 'Complete',
  verdict: 'passed',
  metrics: { p95 },
  workflowStatus: { name: 'w' },
  timeline: { admitted: at, ended: at, collected: at },
});

/** A command that asked for `folder`, and has been killed since. */
function askedFor(run: Followed, folder: string, failIf?: string[]) {
  new RunSaver(source, true, run, { results: path(folder), failIf }).askSupervisor();
  entryFile(source.stateDir, run.metadata.uid).amend({ command: { pid: spawnSync('true').pid } });
}

function newComparison(): Comparison {
  const { metadata, ...rest } = comparisonWith();
  return { ...rest, metadata: { ...running().metadata, ...metadata } } as Comparison;
}

/** Runs the next trial until its Experiment has ended, and with `recorded`, until the Comparison shows that too. */
async function nextTrial(before: Comparison, recorded = true): Promise<Comparison> {
  const earlier = before.status?.trials ?? [];
  const number = earlier.length + 1;
  const [variant, p95] = number % 2 ? ['fast', 100 + number] : ['slow', 300 + number];
  const { name, uid } = before.metadata;
  const child = running({
    name: `${name}-${number}`,
    labels: { [comparisonKeys.trial]: String(number) },
    ownerReferences: [{ kind: 'Comparison', controller: true, name, uid }],
  });
  const trial = { number, variant, experiment: child.metadata.name, uid: child.metadata.uid, startedAt: at };
  const started = await setStatus(before, { phase: 'Running', trials: [...earlier, trial] });
  await setStatus(child, passed(p95));
  const ended: TrialStatus = { ...trial, outcome: 'passed', values: { p95 }, finishedAt: at };
  return recorded ? setStatus(started, { trials: [...earlier, ended] }) : started;
}

test("a run is in its command's folder, with a report, before its status says that it has ended", async () => {
  const run = running();
  askedFor(run, 'out');
  await setStatus(run, passed(7));
  expect(await readResult(path('out'))).toMatchObject({
    uid: run.metadata.uid,
    verdict: 'passed',
    metrics: { p95: 7 },
  });
  expect(existsSync(path('out/report.html'))).toBe(true);
});

test('on a shared hub, the command saves a run that has ended without waiting for its teardown', async () => {
  const run = running();
  const saver = new RunSaver(source, false, run, { results: path('out') });
  saver.observe(run);
  saver.observe({ ...run, status: passed(7) } as Experiment);
  expect(await saver.catchUp()).toBe(path('out'));
  expect(await readResult(path('out'))).toMatchObject({ verdict: 'passed', metrics: { p95: 7 } });
});

test("an earlier run's pass does not stand in the folder of a run that never ends", async () => {
  const [earlier, later] = [running(), running()];
  askedFor(earlier, 'out');
  await setStatus(earlier, passed(7));
  askedFor(later, 'out');
  await setStatus(later, { message: 'Running.' });
  expect(existsSync(path('out/report.html'))).toBe(false);
  expect((await petri('report', path('out'), '--format', 'junit')).said).toMatch(/<error .*unfinished/);
});

test('each trial is saved as it ends, and the unfinished folder opens in every format and passes no gate', async () => {
  let comparison = newComparison();
  askedFor(comparison, 'out');
  await nextTrial(comparison, false);
  expect((await readResult(path('out/trials/001-fast'))).metrics).toEqual({ p95: 101 });
  expect((await petri('report', path('out'))).code).toBe(0);

  comparison = newComparison();
  askedFor(comparison, 'out');
  for (let count = 0; count < 7; count++) comparison = await nextTrial(comparison);
  await nextTrial(comparison, false);
  for (const format of ['html', 'markdown', 'junit']) {
    const report = await petri('report', path('out'), '--format', format, '--out', '-');
    expect(report).toEqual({ code: 0, said: expect.stringContaining('unfinished: 7 of 8 trials') });
  }
  expect((await petri('report', path('out'), '--format', 'csv')).said).toMatch(/101[^]*107[^]*302/);
  expect(await openSaved(path('out'))).toMatchObject({ result: { summaries: [{ n: 4 }, { n: 3 }] } });
  expect((await petri('compare', path('out'), '--fail-if', 'p95 > +9000%')).code).toBe(3);
});

test.for([true, false])('the rules of a killed command still judge its comparison (local hub: %s)', async (isLocal) => {
  const failIf = ['p95 > +5%'];
  let comparison = newComparison();
  if (isLocal) askedFor(comparison, 'out', failIf);
  const saver = new RunSaver(source, isLocal, comparison, { results: path('out'), failIf });
  for (let count = 0; count < 8; count++) saver.observe((comparison = await nextTrial(comparison)));
  saver.observe(await setStatus(comparison, { verdict: 'passed', endedAt: at }));
  await saver.catchUp();
  expect(await openSaved(path('out'))).toMatchObject({ result: { gate: { verdict: 'failed' } } });
});

test("another comparison's trials go from a reused folder, and the user's files stay", async () => {
  const [earlier, later] = [newComparison(), newComparison()];
  askedFor(earlier, 'out');
  await nextTrial(await nextTrial(await nextTrial(earlier)));
  const users = ['out/notes.md', 'out/trials/mine/a', 'out/trials/001-fast/logs/mine', 'out/trials/002-slow/mine'];
  for (const name of [...users, 'out/trials/.petri-partial-cut/result/result.json']) write(name);
  await checkDestination('Comparison', path('out'));
  askedFor(later, 'out');
  const { status } = await nextTrial(later);
  expect(users.map((name) => readFileSync(path(name), 'utf8'))).toEqual(users);
  expect(readdirSync(path('out/trials'))).toEqual(['001-fast', '002-slow', 'mine']);
  expect(readdirSync(path('out/trials/002-slow'))).toEqual(['mine']);
  expect((await readResult(path('out/trials/001-fast'))).uid).toBe(status?.trials?.[0]?.uid);
});

test.for([
  ['has become a file', 'out'],
  ["has another program's result.json", 'out/result.json'],
  ['has a folder called result.json', 'out/result.json/inner'],
] as const)('a run whose folder %s is saved in the state folder', async ([, obstacle]) => {
  const run = running();
  const saver = new RunSaver(source, true, run, { results: path('out') });
  saver.askSupervisor();
  write(obstacle);
  await setStatus(run, passed(7));
  const folder = await saver.catchUp();
  expect([folder, saver.destination.movedBecause]).toEqual([
    expect.stringContaining(source.stateDir),
    expect.stringContaining(`could not be saved to ${path('out')}`),
  ]);
  expect((await readResult(folder!)).metrics).toEqual({ p95: 7 });
  expect(readFileSync(path(obstacle), 'utf8')).toBe(obstacle);
});

test('of two runs that share a folder, the one that loses it moves with all its trials', async () => {
  const [first, second] = [newComparison(), running()];
  askedFor(first, 'out');
  const begun = await nextTrial(first);
  askedFor(second, 'out');
  await setStatus(second, passed(7));
  const other = newComparison();
  askedFor(other, 'out');
  await setStatus(other, { trials: [{ number: 1, variant: 'fast', experiment: 'other-1', startedAt: at }] });
  await nextTrial(begun);
  const folders = new Map((await listUndownloaded(source.stateDir)).map(({ uid, folder }) => [uid, folder]));
  expect(readdirSync(join(folders.get(first.metadata.uid)!, 'trials'))).toEqual(['001-fast', '002-slow']);
  expect((await readResult(folders.get(second.metadata.uid)!)).metrics).toEqual({ p95: 7 });
  expect(folders.get(other.metadata.uid)).toBe(path('out'));
});

test('results that nobody has downloaded outlive the hub and petri down, until petri results takes them', async () => {
  await setStatus(running({ name: 'nightly-1', labels: { [scheduleKeys.schedule]: 'nightly' } }), passed(7));
  await nextTrial(await nextTrial(newComparison()));
  for (const command of ['down', 'ls']) {
    const { code, said } = await petri(command);
    expect([code, said.match(/^ +(nightly-1|delay) /gm)?.length]).toEqual([0, 2]);
  }
  expect(await petri('results', 'nightly')).toEqual({ code: 2, said: expect.stringContaining('nightly-1') });
  write('taken/notes');
  expect((await petri('results', 'nightly-1', '--results', path('taken'))).code).toBe(2);

  for (const name of ['nightly-1', 'delay'])
    expect((await petri('results', name, '--results', path(name))).code).toBe(0);
  expect((await readResult(path('nightly-1'))).metrics).toEqual({ p95: 7 });
  expect((await readResult(path('delay/trials/002-slow'))).metrics).toEqual({ p95: 302 });
  expect(existsSync(path('home/results'))).toBe(false);
});

test('a run that its command has reported, or that measured nothing, is not kept a second time', async () => {
  const run = running();
  const saver = new RunSaver(source, true, run, { results: path('out') });
  saver.askSupervisor();
  const ended = await setStatus(run, passed(7));
  await saver.finish({ folder: await saver.catchUp() });
  await setStatus(ended, { conditions: [{ type: 'CleanedUp', status: 'True' }] });
  await setStatus(running(), { ...passed(7), workflowStatus: undefined });
  expect([existsSync(path('out/result.json')), existsSync(path('home/results'))]).toEqual([true, false]);
});
