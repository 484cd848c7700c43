// Takes the README's pictures of `petri ui`, on made-up results: npx tsx scripts/screenshot-ui.ts
import { join } from 'node:path';
import { packagePath } from '../src/system/package.ts';
import { launchChromium } from '../test/support/chromium.ts';
import { writeNights } from '../test/support/nights.ts';
import { Workspace } from '../test/support/petri.ts';

const workspace = new Workspace();
writeNights(join(workspace.dir, 'results'), 62, (night) => ({ slowdown: night === 12 ? 1.5 : night > 44 ? 1.2 : 1 }));
const ui = workspace.start(['ui', '--port', '0']);
const [browser] = await Promise.all([launchChromium(), ui.says(/http:\S+\n/)]);
try {
  for (const colorScheme of ['light', 'dark'] as const) {
    const page = await browser.newPage({ viewport: { width: 1056, height: 640 }, deviceScaleFactor: 1.5, colorScheme });
    await page.goto(`${ui.output.stdout.trim()}history/nightly`);
    await page.screenshot({ path: packagePath(`docs/images/ui-${colorScheme}.png`) });
  }
} finally {
  ui.child.kill();
  await Promise.all([browser.close(), ui.finished]);
  await workspace.remove();
}
