import { compareCsv, compareFolders } from '../../client/compare/compare.ts';
import type { MetricOptions } from '../../client/compare/metrics.ts';
import { table } from '../../system/table.ts';
import type { Difference } from '../../report/provenance.ts';
import { InputError } from '../../system/errors.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { comparisonTable, oneLine } from '../output/comparison-table.ts';
import { type Paint, painter } from '../output/terminal.ts';

export type CompareOptions = MetricOptions & { csv?: string; json?: boolean };

function differencesText(differences: Difference[], variants: string[], paint: Paint): string {
  if (!differences.length) return 'Their provenance is the same: manifest, revisions, images, Kubernetes and nodes.\n';
  const most = 30;
  const short = (value: string): string => {
    const line = oneLine(value).replace(/\b([0-9a-f]{12})[0-9a-f]{28,52}\b/g, '$1');
    return line.length > 40 ? `${line.slice(0, 39)}…` : line;
  };
  const cell = (values: string[]): string =>
    values.length > 2 ? `${values.length} different values` : values.map(short).join(' or ');
  const rows = differences.slice(0, most).map(({ fact, values }) => [oneLine(fact), ...values.map(cell)]);
  const heading = ['what differs', ...variants].map((each) => paint('dim', oneLine(each)));
  return (
    table([heading, ...rows]) +
    (differences.length > most ? `And ${differences.length - most} more: see --json.\n` : '')
  );
}

export async function compare(dirs: string[], options: CompareOptions, context: Context): Promise<number> {
  if ((options.csv === undefined) === (dirs.length === 0))
    throw new InputError(
      'Give either result folders (petri compare BASELINE OTHER) or one file (petri compare --csv FILE).',
    );
  const { analysis, gate, verdict, provenance, notes } = await (options.csv === undefined
    ? compareFolders(dirs, options)
    : compareCsv(options.csv, options, () => context.stdin));
  if (options.json) {
    printJson(context, { ...analysis, gate, provenance, notes, exitCode: exitCodes[verdict] });
  } else {
    const paint = painter(context.stdout, context.env);
    const blocks = [
      comparisonTable(analysis, paint, gate),
      provenance && differencesText(provenance, analysis.variants, paint),
      notes.map((note) => `${oneLine(note)}\n`).join(''),
    ];
    context.stdout.write(blocks.filter(Boolean).join('\n'));
  }
  return exitCodes[verdict];
}
