// `petri ui` in a real browser.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import type { Started } from './petri.ts';

export async function addressOf(ui: Started): Promise<string> {
  await ui.says(/Ctrl-C/);
  await ui.says(/http:\S+\n/);
  return ui.output.stdout.trim();
}

/** Fails the test if the page asks anyone else for anything, or if its policy has had to refuse something. */
export async function open(browser: Browser, url: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
  page.setDefaultTimeout(120_000);
  const complaints: string[] = [];
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(url).origin || complaints.push(request.url()),
  );
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on(
    'console',
    (message) =>
      /Content Security Policy/.test(message.text()) &&
      !/\/runs\/\w+\/./.test(page.url()) &&
      complaints.push(message.text()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** In both themes and at both widths. PETRI_SCREENSHOTS names a folder for a picture of each. */
export async function expectToFit(page: Page, name: string): Promise<void> {
  const folder = process.env.PETRI_SCREENSHOTS;
  for (const width of [375, 1200]) {
    await page.setViewportSize({ width, height: 800 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth), `${name} at ${width}`).toBeLessThanOrEqual(
      width,
    );
    for (const colorScheme of folder ? (['dark', 'light'] as const) : []) {
      mkdirSync(folder!, { recursive: true });
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder!, `${name}-${width}-${colorScheme}.png`), fullPage: true });
    }
  }
}
