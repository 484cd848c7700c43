import { removeLocalHub } from '../../client/local-hub.ts';
import { undownloadedJson, undownloadedText } from '../../client/results/undownloaded-text.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export async function down(context: Context, options: { json?: boolean }): Promise<number> {
  const { removed, leftovers, undownloaded } = await withSession(context, {}, removeLocalHub);
  const list = (title: string, lines: string[]): string =>
    lines.length > 0 ? `${title}\n${lines.map((line) => `  ${printable(line)}\n`).join('')}` : '';
  if (options.json) printJson(context, { removed, leftovers, undownloaded: undownloadedJson(undownloaded) });
  else
    context.stdout.write(
      list('Removed', removed) + list('LEFT BEHIND', leftovers) + undownloadedText(undownloaded) ||
        'No local hub is running, and nothing is left of one.\n',
    );
  return leftovers.length > 0 ? exitCodes.leftovers : 0;
}
