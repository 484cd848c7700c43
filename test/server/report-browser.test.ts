import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { writeReport } from '../../src/client/results/write-report.ts';
import { comparisonJunit, runJunit } from '../../src/report/junit.ts';
import { launchChromium } from '../support/chromium.ts';
import { sampleComparison, sampleRun, sampleTrials, writeFolder } from '../support/report-samples.ts';

const markup = `"'></title></pre></svg><img src=planted.png><script>document.title='ran'</script>&amp;]]>`;
const marked = (text: string): string => `${text}${markup}`;

const run = sampleRun(
  { verdict: 'failed', breaches: [marked('breach\u0000\uffff')], missing: [marked('gap')] },
  marked,
);
const comparison = sampleComparison(
  sampleTrials(['direct', 'proxied'].map(marked)).map((trial) => ({
    ...trial,
    values: { [marked('p95')]: trial.values!.p95! },
    ...(trial.number === 5 && { outcome: 'failed', message: marked('crashed') }),
  })),
  { metrics: [{ name: marked('p95'), unit: '<i>', better: 'lower', margin: 0.05 }] },
);

let root: string;
let browser: Browser;

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), 'petri-report-'));
  await writeFolder(root, {
    'run/result.json': run,
    'run/logs/load.log': `\u001b[31m${marked('log')}\u001b[0m`,
    'comparison/comparison.json': comparison,
  });
  for (const kind of ['run', 'comparison']) await writeReport(join(root, kind));
  browser = await launchChromium();
});

afterAll(async () => {
  await browser?.close();
  await rm(root, { recursive: true });
});

async function visit(kind: string, options: BrowserContextOptions = {}, file = 'report.html') {
  const page = await browser.newPage(options);
  onTestFinished(() => page.close());
  const url = pathToFileURL(join(root, kind, file)).href;
  const [requests, complaints]: [string[], string[]] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('console', (message) => complaints.push(message.text()));
  await page.goto(url);
  await page.$$eval('details', (all) => all.forEach((each) => (each.open = true)));
  return { page, url, requests, complaints };
}

/** WCAG's relative luminance of the page, and the lowest contrast of any text against it. */
function measureColours(page: Page): Promise<{ background: number; contrast: number }> {
  return page.evaluate(() => {
    const luminance = (colour: string) =>
      colour
        .match(/[\d.]+/g)!
        .slice(0, 3)
        .map((part) => Number(part) / 255)
        .map((part) => (part <= 0.040_45 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index]!, 0.05);
    const background = luminance(getComputedStyle(document.body).backgroundColor);
    const ratios = [...document.body.querySelectorAll('*')].map(
      (each) => luminance(getComputedStyle(each).color) / background,
    );
    return { background: background - 0.05, contrast: Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))) };
  });
}

describe.each([
  { kind: 'run', charts: 3, texts: ['The gateway under steady load', 'log', 'warm-up', 'connections', 'gap'] },
  { kind: 'comparison', charts: 2, texts: ['direct', 'proxied', 'p95', 'crashed'] },
])('the page of a $kind', ({ kind, charts, texts }) => {
  test('requests nothing, and shows HTML in names and logs as text', async () => {
    const { page, url, requests, complaints } = await visit(kind);
    const shown = await page.innerText('body');
    for (const text of texts) expect(shown).toContain(marked(text));
    expect(await page.locator('script, img, i, link, iframe').count()).toBe(0);
    expect(requests).toEqual([url]);
    // A request or a style that the policy had to stop would be reported here.
    expect(complaints).toEqual([]);
  });

  test('is legible in light and in dark, and prints on white', async () => {
    const { page } = await visit(kind, { colorScheme: 'light' });
    const light = await measureColours(page);
    await page.emulateMedia({ colorScheme: 'dark' });
    const dark = await measureColours(page);
    await page.emulateMedia({ media: 'print' });
    expect([light.background > 0.9, dark.background < 0.05]).toEqual([true, true]);
    expect(Math.min(light.contrast, dark.contrast)).toBeGreaterThanOrEqual(4.5);
    expect(await measureColours(page)).toEqual(light);
  });

  test('fits a phone, with the verdict on its first screen and its charts drawn', async () => {
    const { page } = await visit(kind, { viewport: { width: 360, height: 740 } });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect((await page.locator('.verdict h2').boundingBox())?.y).toBeLessThan(700);
    const heights = await page.$$eval('svg.plot', (all) => all.map((each) => each.getBoundingClientRect().height));
    expect(heights.filter((height) => height > 100)).toHaveLength(charts);
  });
});

test("the page's policy stops a script, even one that got past the escaping", async () => {
  const source = await readFile(join(root, 'run/report.html'), 'utf8');
  await writeFolder(root, {
    'run/tampered.html': source.replace('<main>', `<main><script>document.title='ran'</script>`),
  });
  const { page, complaints } = await visit('run', {}, 'tampered.html');
  expect(await page.title()).toMatch(/^Failed: /);
  expect(complaints).toEqual([expect.stringContaining('Content Security Policy')]);
});

test('a link to an artifact opens its file', async () => {
  await writeFolder(root, { [`run/${run.artifacts[0]!.path}`]: '{"kept":true}' });
  const { page } = await visit('run');
  await page.click('#outputs a');
  await page.waitForURL(/summary/);
  expect(await page.innerText('body')).toContain('"kept"');
});

test('JUnit files are well-formed XML, with names as text', async () => {
  const { page } = await visit('run');
  const parse = (source: string) =>
    page.evaluate((text) => {
      const parsed = new DOMParser().parseFromString(text, 'application/xml');
      return {
        errors: parsed.querySelectorAll('parsererror').length,
        failure: parsed.querySelector('failure')?.textContent,
      };
    }, source);
  expect(await parse(runJunit(run))).toEqual({ errors: 0, failure: expect.stringContaining(marked('breach')) });
  expect(await parse(comparisonJunit(comparison))).toEqual({
    errors: 0,
    failure: expect.stringContaining(marked('p95')),
  });
});
