// The live views of `petri ui`, and a Schedule's history, from the installed package and on the real lab.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { packagePath } from '../../src/system/package.ts';
import { launchChromium } from '../support/chromium.ts';
import { installInto, packed } from '../support/installed.ts';
import { type Started, Workspace } from '../support/petri.ts';
import { commitAll, git } from '../support/repositories.ts';
import { addressOf, expectToFit, open } from '../support/ui.ts';

const workspace = new Workspace();
const start = (...args: string[]) => workspace.start(args, [join(workspace.dir, 'node_modules/.bin/petri')]);
const [hello, web] = parseAllDocuments(readFileSync(packagePath('examples/hello-app/experiment.yaml'), 'utf8')).map(
  (each) => each.toJS(),
);
const template = {
  targets: [{ ...hello.spec.targets[0], cluster: { type: 'local' } }],
  workflow: { template: 'k6-http', params: { users: '1', duration: '2s' } },
};
let browser: Browser;
let ui: Started;
let url: string;

function project(name: string, kind: string, spec: object): string {
  cpSync(packagePath('examples/hello-app/web'), join(workspace.dir, name, 'web'), { recursive: true });
  workspace.write(
    `${name}/petri.yaml`,
    [{ ...hello, kind, metadata: { name }, spec }, web].map((each) => JSON.stringify(each)).join('\n---\n'),
  );
  return join(workspace.dir, name);
}

beforeAll(async () => {
  await installInto(workspace.dir, await packed(workspace.dir));
  expect(await start('up').finished).toMatchObject({ code: 0 });
  ui = start('ui', '--port', '0');
  [url, browser] = await Promise.all([addressOf(ui), launchChromium()]);
});

afterAll(async () => {
  await browser?.close();
  ui?.child.kill('SIGTERM');
  await workspace.remove();
});

test('follows a run with no reload, extends it and tears it down', async () => {
  const page = await open(browser, `${url}live`);
  await page.getByText('Nothing is on the hub').waitFor();
  const script = `import { sleep } from 'k6'; export default () => { console.log('tick ' + __ITER + ' <b>'); sleep(0.5); };`;
  const run = start(
    'run',
    project('ticking', 'Experiment', {
      ...template,
      ttl: '1h',
      workflow: { template: 'k6-http', params: { users: '1', duration: '10m', script } },
    }),
  );
  await page.getByRole('link', { name: 'ticking' }).waitFor();
  await expectToFit(page, 'live');
  await page.getByRole('link', { name: 'ticking' }).press('Enter');
  await page.getByRole('heading', { name: 'Timeline' }).waitFor();
  await page.evaluate(() => (document.body.dataset.mark = 'kept'));
  await page.getByText('tick 6 <b>').waitFor();
  expect(await page.innerText('#timeline')).toMatch(/Provision[^]*Deploy[^]*Workflow[^]*Running/);
  expect(await page.getAttribute('body', 'data-mark')).toBe('kept');
  await expectToFit(page, 'live-run');

  const { expiresAt } = (await workspace.json('status', 'ticking')).json;
  await page.getByRole('button', { name: 'Extend by 8h' }).press('Enter');
  await page
    .getByText(new Date(Date.parse(expiresAt) + 8 * 3600_000).toISOString().slice(0, 16).replace('T', ' '))
    .waitFor();
  await page.getByText('Tear down…').press('Enter');
  const lines = await page.innerText('#log');
  await expect.poll(() => page.innerText('#log'), { timeout: 30_000 }).not.toBe(lines);
  await page.getByRole('button', { name: 'Tear down ticking' }).click();
  await page.getByText('confirmed gone').waitFor();
  expect((await run.finished).stdout).toContain('Nothing is left behind');
  await page.getByRole('link', { name: 'Open its report' }).click();
  await page.getByRole('heading', { name: 'Provenance' }).waitFor();
});

test("shows a comparison's interval as it narrows", async () => {
  const variants = [{ name: 'one' }, { name: 'other' }];
  const run = start(
    'run',
    project('narrowing', 'Comparison', {
      method: 'interleaved',
      variants,
      metrics: [{ name: 'avg' }],
      margin: '0.1%',
      template,
    }),
  );
  await run.says(/Creating clusters/);
  const page = await open(browser, `${url}live/default/comparison/narrowing`);
  await page.getByText('1 round, against one').waitFor();
  await page
    .locator('#so-far')
    .getByText(/% to [-+]/)
    .waitFor({ timeout: 240_000 });
  expect(await page.locator('#so-far .plot circle').count()).toBeGreaterThan(5);
  await expectToFit(page, 'live-comparison');
  run.child.kill('SIGTERM');
  await run.finished;
});

test("saves a Schedule's runs as they end, each of its branch's newest commit", async () => {
  const folder = project('nightly', 'Schedule', { cron: '* * * * *', template });
  commitAll(folder);
  const commit = (text: string) => {
    writeFileSync(join(folder, 'web/note.yaml'), text);
    git(folder, 'add', '--all');
    git(folder, 'commit', '--quiet', '--message', 'Next');
    return String(git(folder, 'rev-parse', 'HEAD')).trim();
  };
  expect((await start('run', folder).finished).stderr).toContain('newest commit of the branch main');
  const runs = async () =>
    JSON.parse((await start('history', 'nightly', '--json').finished).stdout).series?.[0].runs ?? [];
  const patiently = { timeout: 200_000, interval: 3000 };
  const newer = commit('{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}');
  await expect.poll(runs, patiently).toContainEqual(expect.objectContaining({ commit: newer, verdict: 'passed' }));
  const broken = commit('{');
  await expect
    .poll(runs, patiently)
    .toContainEqual(expect.objectContaining({ commit: broken, verdict: expect.stringMatching(/error|failed/) }));
  const saved = (await runs()).find((each: { commit: string }) => each.commit === newer).results;
  expect([saved.startsWith(join(workspace.dir, 'results')), readdirSync(saved)]).toEqual([
    true,
    expect.arrayContaining(['report.html', 'logs']),
  ]);

  const page = await open(browser, `${url}live/default/schedule/nightly`);
  await page.getByRole('link', { name: 'Its history' }).waitFor();
  await expectToFit(page, 'live-schedule');
  await page.getByText('Delete…').click();
  await page.getByRole('button', { name: 'Delete nightly' }).click();
  await page.getByText('no longer on the hub').waitFor();
});
