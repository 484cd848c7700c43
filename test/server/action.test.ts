// The GitHub Action: its steps as a runner would run them, against stand-ins for sudo, the lab and GitHub's API.
import { once } from 'node:events';
import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureCondaPackages } from '../../src/local-hub/tools/conda.ts';
import { packagePath } from '../../src/system/package.ts';
import { execute } from '../../src/system/process.ts';
import { commitAll, git } from '../support/repositories.ts';
import { folderWith } from '../support/user-files.ts';

type Step = { name: string; run?: string; env?: Record<string, string> };

const action: { inputs: Record<string, object>; runs: { steps: Step[] } } = parse(
  readFileSync(packagePath('action.yml'), 'utf8'),
);

/** `values` are those of the variables that the step declares. */
function runStep(name: string, values: Record<string, string>, runner: Record<string, string>, cwd?: string) {
  const { run = '', env = {} } = action.runs.steps.find((step) => step.name === name)!;
  expect(Object.keys(values).sort()).toEqual(Object.keys(env).sort());
  const all = { PATH: process.env.PATH, GITHUB_ACTION_PATH: packagePath(), ...runner, ...values };
  return execute(['bash', '-eo', 'pipefail', '-c', run], { env: all, cwd });
}

test("actionlint accepts the manual's workflow, and the action's steps", async () => {
  const installer = { settings: labSettings(process.env), progress: () => undefined };
  const prefix = await ensureCondaPackages(installer, 'actionlint', ['actionlint=1.7.12']);
  const [, example = ''] = /```yaml\n(on: pull_request[^]*?)```/.exec(
    readFileSync(packagePath('docs/pull-requests.md'), 'utf8'),
  )!;
  // actionlint reads no steps of an action, so they are given to it as those of a workflow with the same inputs.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: 'string' }]));
  const steps = {
    on: { workflow_call: { inputs } },
    jobs: { steps: { 'runs-on': 'ubuntu-24.04', steps: action.runs.steps } },
  };
  const root = folderWith({
    '.github/workflows/manual.yml': example.replace(/uses: OWNER\S+/, 'uses: ./'),
    '.github/workflows/steps.yml': stringify(steps),
  });
  cpSync(packagePath('action.yml'), join(root, 'action.yml'));
  git(root, 'init', '--quiet');
  const env = { PATH: `${prefix}/bin:${process.env.PATH}` };
  expect(await execute(['actionlint'], { env, cwd: root })).toBe('');
  expect(action.runs.steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
});

test('the main step fetches the base into a shallow clone, and passes every input as text', async () => {
  const origin = folderWith({ 'a.txt': 'one' });
  const base = commitAll(origin);
  git(origin, 'commit', '--quiet', '--allow-empty', '--message=Later');
  const root = folderWith({
    'bin/sudo': '#!/bin/sh\n[ "$1" != --preserve-env ] || shift\nexec "$@"\n',
    'bin/node': `#!/bin/sh\nprintf '%s\\n' "$@" >"$RUNNER_TEMP/args"\nfor each; do case $each in --markdown=*) echo '### Worse' >"\${each#*=}"; esac; done\nexit 1\n`,
  });
  for (const program of ['sudo', 'node']) chmodSync(join(root, 'bin', program), 0o755);
  git(root, 'clone', '--quiet', '--depth=1', `file://${origin}`, 'work');
  const hostile = '$(touch pwned) `touch pwned`"; touch pwned #';
  const values = {
    MANIFEST: `--${hostile}`,
    AGAINST: base,
    METRICS: 'rps\n\n p95 \n',
    RULES: `rps < -2%\n${hostile}`,
    MARGIN: '1%',
    TIME_LIMIT: '5m',
    PETRI_CACHE: join(root, 'cache'),
  };
  const [output, summary] = [join(root, 'output'), join(root, 'summary')];
  const runner = {
    PATH: `${root}/bin:${process.env.PATH}`,
    RUNNER_TEMP: root,
    GITHUB_OUTPUT: output,
    GITHUB_STEP_SUMMARY: summary,
  };
  await runStep('Compare with the base', values, runner, join(root, 'work'));

  const args = readFileSync(join(root, 'args'), 'utf8').trim().split('\n');
  expect(args.slice(1).filter((each) => !each.includes(root))).toEqual([
    'run',
    `--against=${base}`,
    '--margin=1%',
    '--time-limit=5m',
    '--metric=rps',
    '--metric=p95',
    '--fail-if=rps < -2%',
    `--fail-if=${hostile}`,
    '--',
    `--${hostile}`,
  ]);
  expect(git(join(root, 'work'), 'cat-file', '-t', base)).toBe('commit');
  expect(git(join(root, 'work'), 'status', '--porcelain')).toBe('');
  expect(readFileSync(summary, 'utf8')).toBe('### Worse\n');
  expect(readFileSync(output, 'utf8')).toMatch(/^exit-code=1\nresults=.*\ncomment=.*\n$/);
});

test("one comment is kept up to date, and nobody else's is touched", async () => {
  const comments = Array.from({ length: 150 }, (_, id) => ({
    id,
    body: 'Looks good',
    user: { login: 'reviewer', type: 'User' },
  }));
  let mayWrite = true;
  const server = createServer((request, response) => {
    const answer = (status: number, body: unknown = {}) => response.writeHead(status).end(JSON.stringify(body));
    const { pathname, searchParams } = new URL(request.url!, 'http://api');
    const route = `${request.method} ${pathname.replace('/repos/team/shop/issues', '')}`;
    const page = Number(searchParams.get('page'));
    if (request.headers.authorization !== 'Bearer token' || route === 'GET /user') return answer(403);
    if (route === 'GET /7/comments') return answer(200, comments.slice(100 * (page - 1), 100 * page));
    if (!mayWrite) return answer(403);
    return void json(request).then((sent) => {
      const { body } = sent as { body: string };
      if (route === 'POST /7/comments')
        comments.push({ id: comments.length, body, user: { login: 'github-actions[bot]', type: 'Bot' } });
      else comments[Number(route.replace('PATCH /comments/', ''))]!.body = body;
      return answer(200);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const file = join(folderWith({}), 'comment.md');
  const runner = {
    GITHUB_API_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    GITHUB_REPOSITORY: 'team/shop',
    GITHUB_SERVER_URL: 'https://github.example',
    GITHUB_RUN_ID: '9',
  };
  const comment = (text: string, key = 'petri-results') => {
    writeFileSync(file, text);
    return runStep(
      'Comment on the pull request',
      { COMMENT_FILE: file, COMMENT_KEY: key, PULL_REQUEST: '7', GITHUB_TOKEN: 'token' },
      runner,
    );
  };

  await comment('first');
  const forged = (comments[3]!.body = comments[150]!.body);
  await comment('second');
  await comment('of another experiment', 'other');
  expect(comments.slice(150).map(({ body }) => body.split('\n')[1])).toEqual(['second', 'of another experiment']);
  expect(comments[3]!.body).toBe(forged);
  mayWrite = false;
  expect(await comment('from a fork')).toMatch(/^::warning::No comment was written: GitHub answered 403/);
});
