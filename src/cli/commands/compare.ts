import { asResult } from '../../client/compare/as-result.ts';
import { compareCsv, compareFolders, type Judged } from '../../client/compare/compare.ts';
import type { MetricOptions } from '../../client/compare/metrics.ts';
import type { ReportOptions } from '../../client/results/export-report.ts';
import { table } from '../../system/table.ts';
import type { Difference } from '../../report/provenance.ts';
import { InputError } from '../../system/errors.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { comparisonTable, oneLine } from '../output/comparison-table.ts';
import { type Paint, painter } from '../output/terminal.ts';

export type CompareOptions = MetricOptions & ReportOptions & { csv?: string; json?: boolean; markdown?: string };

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

/** Gives the text that is meant for standard output, if any is. */
async function writeReports(judged: Judged, { format, out, markdown }: CompareOptions): Promise<string> {
  const wanted: ReportOptions[] = [
    ...(format || out ? [{ format, out }] : []),
    ...(markdown ? [{ format: 'markdown' as const, out: markdown }] : []),
  ];
  let text = '';
  for (const options of wanted) {
    const { exportSubject } = await import('../../client/results/export-report.ts');
    const exported = await exportSubject({ kind: 'judged', result: asResult(judged) }, options);
    if ('text' in exported) text += exported.text;
  }
  return text;
}

export async function compare(dirs: string[], options: CompareOptions, context: Context): Promise<number> {
  if ((options.csv === undefined) === (dirs.length === 0))
    throw new InputError(
      'Give either result folders (petri compare BASELINE OTHER) or one file (petri compare --csv FILE).',
    );
  if (options.json && (options.out === '-' || options.markdown === '-' || (options.format && !options.out)))
    throw new InputError('--json and the report cannot both go to standard output. Name a file with --out.');
  const judged = await (options.csv === undefined
    ? compareFolders(dirs, options)
    : compareCsv(options.csv, options, () => context.stdin));
  const { analysis, gate, verdict, provenance, notes } = judged;
  const report = await writeReports(judged, options);
  if (report) {
    context.stdout.write(report);
  } else if (options.json) {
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
