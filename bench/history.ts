// How `petri history` and the first view of `petri ui` grow with the number of result folders.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeNights } from '../test/support/nights.ts';
import { Workspace } from '../test/support/petri.ts';
import { alternate, type Figure, repeats, seconds } from './figures.ts';

export async function longHistory(): Promise<Figure[]> {
  const workspace = new Workspace();
  const cache = (workspace.env.PETRI_CACHE = join(workspace.dir, 'cache'));
  for (const count of [1000, 10_000])
    writeNights(join(workspace.dir, String(count)), count, (night) => ({ slowdown: night > 0.7 * count ? 1.15 : 1 }));

  async function history(dir: string): Promise<void> {
    const { stdout, stderr } = await workspace.petri('history', dir);
    if (!stdout.includes('Changed at')) throw new Error(`petri history found no change:\n${stderr}`);
  }
  async function firstView(dir: string): Promise<void> {
    const ui = workspace.start(['ui', dir, '--port', '0']);
    await ui.says(/http:\S+\n/);
    const page = await (await fetch(ui.output.stdout.trim())).text();
    ui.child.kill('SIGKILL');
    if (!page.includes('000 runs')) throw new Error('petri ui listed no runs');
  }

  const figures: Figure[] = [];
  try {
    for (const [work, look] of [
      ['petri history', history],
      ['petri ui, to its first view', firstView],
    ] as const) {
      const first = (dir: string): Promise<number> => {
        rmSync(cache, { recursive: true, force: true });
        return seconds(() => look(dir));
      };
      const [few = [], many = [], again = []] = await alternate(repeats, [
        () => first('1000'),
        () => first('10000'),
        () => seconds(() => look('10000')),
      ]);
      figures.push(
        {
          work: `${work}: 10,000 results`,
          unit: 's',
          samples: many,
          against: '1,000 results',
          baseline: few,
          limit: 15,
        },
        { work: `${work}: a second look`, unit: 's', samples: again, against: 'the first', baseline: many, limit: 0.5 },
      );
    }
    return figures;
  } finally {
    await workspace.remove();
  }
}
