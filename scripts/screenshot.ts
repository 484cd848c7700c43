// Takes the README's pictures of a report from a result folder: npx tsx scripts/screenshot.ts DIR [PREFIX]
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { packagePath } from '../src/system/package.ts';
import { openSaved } from '../src/client/results/saved-result.ts';
import { pageOf } from '../src/client/results/write-report.ts';
import { launchChromium } from '../test/support/chromium.ts';

const [dir, prefix = packagePath('docs/images/report')] = process.argv.slice(2);
if (!dir) {
  console.error('Usage: npx tsx scripts/screenshot.ts RESULT_DIR [PREFIX]');
  process.exit(2);
}

const width = 1056;
const source = await pageOf(await openSaved(dir));
await mkdir(dirname(prefix), { recursive: true });
const browser = await launchChromium();
try {
  for (const colorScheme of ['light', 'dark'] as const) {
    const page = await browser.newPage({ viewport: { width, height: 900 }, deviceScaleFactor: 1.5, colorScheme });
    await page.setContent(source);
    // Down to the end of the first chart, so that nothing is cut in half.
    const chart = page.locator('figure').first();
    const box = (await chart.count()) ? await chart.boundingBox() : undefined;
    const path = `${prefix}-${colorScheme}.png`;
    await page.screenshot({
      path,
      fullPage: true,
      clip: { x: 0, y: 0, width, height: box ? box.y + box.height + 14 : 900 },
    });
    console.log(path);
  }
} finally {
  await browser.close();
}
