// The library, installed outside the checkout, on the real lab.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { hostChanges, type HostState, hostState } from '../support/host-state.ts';
import { committed, installInto, packed } from '../support/installed.ts';
import { Workspace } from '../support/petri.ts';

const workspace = new Workspace();
let before: HostState;

const program = `
import { connect, load, readResult } from 'petri';

const project = await load('node_modules/petri/examples/hello-app');
const petri = await connect();
const stages: string[] = [];
const run = await petri.run(project, { results: 'out', onProgress: ({ stage }) => void stages.push(stage) });
await petri.close();
const saved = await readResult('out');
const p95: number | undefined = run.metrics.p95;
if (run.verdict !== 'passed' || saved.verdict !== 'passed' || !p95 || !stages.includes('Running'))
  throw new Error(JSON.stringify({ run, stages }));
`;

const tsc = (...args: string[]) =>
  workspace.start(
    ['--strict', '--module', 'nodenext', '--target', 'es2022', ...args],
    [packagePath('node_modules/.bin/tsc')],
  ).finished;
const node = (...args: string[]) => workspace.start(args, [process.execPath]).finished;

beforeAll(async () => {
  before = await hostState(workspace.dir);
  await installInto(workspace.dir, await packed(workspace.dir));
});

afterAll(() => workspace.remove());

test('tsc --strict accepts a program with no other typings installed, and refuses load(5)', async () => {
  workspace.write('wrong.ts', "import { load } from 'petri';\nawait load(5);\n");
  expect(await tsc(workspace.write('main.ts', program))).toMatchObject({ code: 0, stdout: '' });
  expect((await tsc('--noEmit', 'wrong.ts')).stdout).toMatch(/^wrong.ts\(2,12\): error TS2345[^\n]*\n$/);
});

test('that program runs hello-app, prints nothing, and leaves nothing', async () => {
  expect(readdirSync(join(workspace.dir, 'node_modules/petri'))).not.toContain('test');
  expect(await node('main.js')).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(hostChanges(before, await hostState(workspace.dir))).toEqual([]);
});

test("the manual's node:test file deploys, calls the app and tears down", async () => {
  const [, example = ''] =
    /```js\n(\/\/ web\.test\.js.*?)```/s.exec(readFileSync(packagePath('docs/library.md'), 'utf8')) ?? [];
  await workspace.start(['init', 'hello'], [join(workspace.dir, 'node_modules/.bin/petri')]).finished;
  const { code, stdout } = await node('--test', workspace.write('web.test.js', example));
  expect([code, stdout]).toEqual([0, expect.stringMatching(/pass [1-9]/)]);
  expect(existsSync(join(workspace.dir, 'results'))).toBe(false);
  expect(readdirSync(workspace.home).filter((name) => !name.includes('.'))).toEqual([]);
  expect(hostChanges(before, await hostState(workspace.dir))).toEqual([]);
});

test('a signal ends the run, whose promise waits for the cleanup, and no signal handler is left', async () => {
  const script = `
    import { connect, load } from 'petri';
    const petri = await connect();
    const stop = new AbortController();
    const onProgress = ({ stage }) => stage === 'Deploying' && stop.abort();
    const { reason, cleanup } = await petri.run(await load('hello'), { results: 'ended', signal: stop.signal, onProgress });
    console.log(JSON.stringify([reason, cleanup.pending, cleanup.leftovers, process.listenerCount('SIGINT'), process.exitCode]));`;
  const { stdout, stderr } = await node(workspace.write('abort.js', script));
  expect(stdout, stderr).toBe('["Interrupted",[],[],0,null]\n');
  expect(hostChanges(before, await hostState(workspace.dir))).toEqual([]);
});

test('installed from a Git URL, it builds itself and runs the same program', async () => {
  const project = join(workspace.dir, 'from-git');
  await installInto(project, await committed(workspace.dir));
  workspace.write('from-git/main.ts', program.replace('node_modules', 'from-git/node_modules'));
  expect(await tsc('from-git/main.ts')).toMatchObject({ code: 0, stdout: '' });
  expect(await node('from-git/main.js')).toEqual({ code: 0, stdout: '', stderr: '' });
});
