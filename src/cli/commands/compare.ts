import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { analyse } from '../../analysis/analyse.ts';
import { GateError } from '../../analysis/gate-rule.ts';
import { checkGate, type Gate } from '../../analysis/gate.ts';
import type { Analysis } from '../../api/comparison/status.ts';
import {
  chooseMetrics,
  directedMetrics,
  type MetricOptions,
  refuseBlindRules,
  rulesOf,
} from '../../client/compare/metrics.ts';
import { type Evidence, readFolders } from '../../client/compare/saved-trials.ts';
import { CsvError } from '../../report/csv/csv.ts';
import { readTrialsCsv } from '../../report/csv/trials-csv.ts';
import type { Difference } from '../../report/provenance.ts';
import { InputError } from '../../system/errors.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { comparisonTable, oneLine } from '../output/comparison-table.ts';
import { type Paint, painter, table } from '../output/terminal.ts';

export type CompareOptions = MetricOptions & { csv?: string; json?: boolean };

async function readCsv(file: string, context: Context): Promise<Evidence> {
  const name = file === '-' ? 'standard input' : file;
  const bytes = await (file === '-' ? buffer(context.stdin) : readFile(file)).catch(
    ({ code }: NodeJS.ErrnoException) => {
      const cause =
        code === 'ENOENT'
          ? 'does not exist'
          : code === 'EISDIR'
            ? 'is a folder, not a CSV file'
            : `cannot be read (${code})`;
      throw new InputError(`${name} ${cause}.`);
    },
  );
  try {
    const trials = await readTrialsCsv(bytes);
    if (trials.variants.length < 2)
      throw new CsvError(undefined, `has only the variant "${trials.variants[0]}". A comparison needs two.`);
    return { ...trials, optional: [], notes: [] };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(`${name}${error.line ? `:${error.line}:` : ''} ${error.message}`);
  }
}

function judge(evidence: Evidence, options: CompareOptions): { analysis: Analysis; gate?: Gate } {
  const { samples, variants } = evidence;
  try {
    const metrics = directedMetrics(evidence.metrics, options);
    const rules = rulesOf(options.failIf, metrics, samples);
    const analysis = analyse(samples, chooseMetrics({ ...evidence, metrics }, options, rules), { variants });
    if (!rules.length) return { analysis };
    const gate = checkGate(analysis, samples, rules);
    if (gate.verdict !== 'failed') refuseBlindRules(analysis, rules);
    return { analysis, gate };
  } catch (error) {
    throw error instanceof GateError || error instanceof RangeError ? new InputError(error.message) : error;
  }
}

/** As for `petri run`: a shown regression fails, and trials without a value are never a pass. */
function verdictOf({ summaries }: Analysis, gate: Gate | undefined, { partial }: Evidence): Gate['verdict'] {
  if (gate?.verdict === 'failed') return 'failed';
  return partial || summaries.some(({ n, missing }) => n === 0 || missing > 0)
    ? 'inconclusive'
    : (gate?.verdict ?? 'passed');
}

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
  const evidence = options.csv === undefined ? await readFolders(dirs) : await readCsv(options.csv, context);
  const { analysis, gate } = judge(evidence, options);
  const verdict = verdictOf(analysis, gate, evidence);
  const unjudged = evidence.metrics
    .map(({ name }) => name)
    .filter((name) => !analysis.metrics.some((each) => each.name === name));
  const notes = [...evidence.notes];
  if (unjudged.length && !options.metric) notes.push(`Not judged, unless named with --metric: ${unjudged.join(', ')}.`);
  const undirected = analysis.metrics.filter(({ better }) => !better).map(({ name }) => name);
  if (undirected.length)
    notes.push(`Say which way is better with --higher-is-better or --lower-is-better: ${undirected.join(', ')}.`);
  if (dirs.length > 1) notes.push('Unless these runs took turns, drift in the machines counts as a difference too.');
  if (options.json) {
    printJson(context, { ...analysis, gate, provenance: evidence.differences, notes, exitCode: exitCodes[verdict] });
  } else {
    const paint = painter(context.stdout, context.env);
    const blocks = [
      comparisonTable(analysis, paint, gate),
      evidence.differences && differencesText(evidence.differences, analysis.variants, paint),
      notes.map((note) => `${oneLine(note)}\n`).join(''),
    ];
    context.stdout.write(blocks.filter(Boolean).join('\n'));
  }
  return exitCodes[verdict];
}
