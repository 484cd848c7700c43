// `petri ui` on saved results. test/long/ui.test.ts has its live views.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { idOf } from '../../src/client/history/summary.ts';
import { launchChromium } from '../support/chromium.ts';
import { commitOf, writeNights } from '../support/nights.ts';
import { type Started, Workspace } from '../support/petri.ts';
import { sampleComparison, sampleRun, sampleTrials, writeFolder } from '../support/report-samples.ts';
import { addressOf, expectToFit, open } from '../support/ui.ts';

const workspace = new Workspace();
const results = join(workspace.dir, 'results');
const markup = `"'></title></pre><img src=planted.png><script>document.title='ran'</script>`;
const marked = `runs/${idOf('marked')}/`;
let browser: Browser;
let ui: Started;
let url: string;

beforeAll(async () => {
  writeNights(results, 62, (night) => ({
    slowdown: night === 12 ? 1.6 : night >= 41 ? 1.2 : 1,
    isSkipped: night === 55 || night === 56,
    ...(night === 20 && { verdict: 'error', message: 'The cluster of target "app" has disappeared.' }),
  }));
  const trials = sampleTrials().map((trial) => (trial.number === 3 ? { ...trial, folder: 'trials/3' } : trial));
  const artifacts = [{ name: 'site', path: 'artifacts', bytes: 100 }];
  await writeFolder(results, {
    'marked/result.json': sampleRun(
      { uid: 'marked', artifacts, createdAt: '2025-01-01T00:00:00Z' },
      (plain) => plain + markup,
    ),
    'marked/logs/load.log': `first line\n${markup}`,
    'marked/artifacts/index.html': markup,
    'proxy/comparison.json': sampleComparison(trials, { createdAt: '2025-06-01T00:00:00Z' }),
    'proxy/trials/3/result.json': sampleRun({ uid: 'trial', title: 'The third trial' }),
    'broken/result.json': '{',
  });
  symlinkSync(workspace.write('private/secret', 'hunter2'), join(results, 'marked/artifacts/link'));
  symlinkSync(join(workspace.dir, 'private'), join(results, 'marked/outside'));
  workspace.env.PETRI_CACHE = join(workspace.dir, 'cache');
  ui = workspace.start(['ui', '--port', '0']);
  [url, browser] = await Promise.all([addressOf(ui), launchChromium()]);
});

afterAll(async () => {
  await browser?.close();
  ui.child.kill('SIGINT');
  expect(await ui.finished).toMatchObject({ code: 0 });
  await workspace.remove();
});

describe('in a browser', () => {
  test('lists, searches and filters all runs by keyboard, under an address that gives the same again', async () => {
    const page = await open(browser, url);
    expect(await page.innerText('main')).toMatch(
      /1 result cannot be read[^]*broken\/result.json is not JSON[^]*62 runs, page 1 of 2/,
    );
    await expectToFit(page, 'runs');
    await page.keyboard.press('/');
    await page.keyboard.type(commitOf(7).slice(0, 8));
    await page.getByText('1 run', { exact: true }).waitFor();
    await page.reload();
    expect(await page.locator('tbody a').allInnerTexts()).toEqual(['nightly-20260107-0230-1a2b3c4d']);
    await page.getByLabel('Verdict').selectOption('error');
    await page.getByText('No run matches').waitFor();
    await expectToFit(page, 'no-match');
    await page.getByRole('searchbox').fill('');
    await page.getByRole('link', { name: 'nightly-20260120' }).press('Enter');
    await page.getByText('has disappeared').first().waitFor();
  });

  test('leads from a history to a run, and to the comparison of the runs around a change', async () => {
    const page = await open(browser, url);
    await page.getByRole('link', { name: 'History' }).click();
    await expectToFit(page, 'experiments');
    await page.getByRole('link', { name: 'nightly' }).click();
    expect(await page.innerText('main')).toMatch(
      /Worse[^]*at run 41[^]*between the commits[^]*run 20[^]*No run for 3 days/,
    );
    await expectToFit(page, 'history');
    await page.locator('.plot a circle').first().click();
    await page.getByText('default/nightly-20260101').waitFor();
    await expectToFit(page, 'run');
    await page.getByRole('link', { name: 'History of nightly' }).click();
    await page.getByRole('link', { name: 'Compare the runs before and after' }).first().click();
    expect(await page.innerText('#view')).toMatch(/10 runs against 10[^]*Worse[^]*Commit/);
    await expectToFit(page, 'compare');
  });

  test('compares any chosen runs, and says what to do where none is chosen', async () => {
    const page = await open(browser, url);
    await page.getByRole('button', { name: 'Compare' }).click();
    await page.getByText('tick one run at least').waitFor();
    await expectToFit(page, 'refused');
    await page.goBack();
    for (const name of ['Baseline: nightly-20260201', 'Baseline: nightly-20260202', 'Other: nightly-20260301'])
      await page.getByLabel(name).check();
    await page.getByRole('button', { name: 'Compare' }).click();
    await page.getByRole('heading', { name: '1 run against 2' }).waitFor();
  });

  test("opens a comparison's trial", async () => {
    const page = await open(browser, `${url}runs/${idOf(sampleComparison().uid)}`);
    await expectToFit(page, 'comparison');
    await page.$$eval('details', (all) => all.forEach((each) => (each.open = true)));
    await page.locator('a[href*="trials/3"]').first().click();
    await page.getByRole('heading', { name: 'The third trial' }).waitFor();
  });

  test('keeps names, logs and artifacts as text', async () => {
    const page = await open(browser, `${url}?q=planted`);
    const expectText = async () => {
      expect(await page.textContent('body')).toContain(markup);
      expect([await page.locator('img, body script').count(), await page.title()]).toEqual([
        0,
        expect.not.stringMatching(/^ran$/),
      ]);
    };
    await expectText();
    await page.locator('tbody a').click();
    await expectText();
    await page.getByRole('link', { name: 'History of' }).click();
    await expectText();
    await page.goto(`${url}${marked}logs/load.log`);
    await expectText();
    await page.goto(url + marked);
    await page.getByRole('link', { name: 'artifacts', exact: true }).click();
    await expectToFit(page, 'files');
    await page.getByRole('link', { name: 'index.html' }).click();
    await page.waitForURL(/index.html/);
    await expectText();
    expect(await page.evaluate(() => window.origin)).toBe('null');
  });

  test('says what to do with no runs and no hub, shows a new run at the next look, and says when petri has stopped', async () => {
    mkdirSync(join(workspace.dir, 'empty'));
    const other = workspace.start(['ui', 'empty', '--port', '0']);
    const page = await open(browser, await addressOf(other));
    expect(await page.innerText('main')).toMatch(/No runs yet[^]*petri run/);
    await expectToFit(page, 'empty');
    writeNights(join(workspace.dir, 'empty'), 1);
    await page.reload();
    await page.getByText('1 run', { exact: true }).waitFor();
    await page.getByRole('link', { name: 'Live' }).click();
    await page.getByText('No hub is running').waitFor();
    other.child.kill('SIGTERM');
    await page.getByText('Petri does not answer').waitFor();
    await expectToFit(page, 'stopped');
  });
});

describe('lets nobody else in', () => {
  /** `path` goes out as it is written. */
  function send(path: string, headers: Record<string, string> = {}, method = 'GET') {
    return new Promise<{ status?: number; body: string }>((resolve, reject) => {
      const { port, pathname } = new URL(url);
      const options = { host: '127.0.0.1', port, path: path.startsWith('/') ? path : pathname + path, headers, method };
      request(options, (answer) => void text(answer).then((body) => resolve({ status: answer.statusCode, body })))
        .on('error', reject)
        .end();
    });
  }

  test.for<[string, Record<string, string>?, string?]>([
    ['/'],
    [`/${marked}result.json`],
    [`/${'0'.repeat(36)}/`],
    ['', { host: 'rebound.example' }],
    ['', { host: '127.0.0.1:1' }],
    ['', { origin: 'http://127.0.0.1:1' }],
    ['live/default/experiment/a/teardown', { origin: 'null' }, 'POST'],
    ['live/default/experiment/a/teardown', { 'sec-fetch-site': 'same-site' }, 'POST'],
  ])('refuses %s with %j', async ([path, headers, method]) => {
    const { status, body } = await send(path, headers, method);
    expect([status, body.includes(new URL(url).pathname)]).toEqual([403, false]);
  });

  test.for([
    'artifacts/link',
    'outside/secret',
    'outside',
    '../../private/secret',
    '..%2f..%2fprivate%2fsecret',
    '%2e%2e/broken/result.json',
    '%00',
  ])('serves nothing for the path %s', async (path) => {
    const { status, body } = await send(marked + path);
    expect(status).toBeOneOf([400, 404]);
    expect(body).not.toContain('hunter2');
  });

  test('names a result that has been damaged since, and still serves the others', async () => {
    expect(await send(`${marked}result.json`)).toMatchObject({ status: 200 });
    writeFileSync(join(results, 'marked/result.json'), '');
    expect(await send(marked)).toMatchObject({ body: expect.stringContaining('marked/result.json is not JSON') });
    expect(await send('')).toMatchObject({ status: 200, body: expect.stringContaining('2 results cannot be read') });
  });
});
