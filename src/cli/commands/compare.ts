import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { analyse, type MetricToJudge } from '../../analysis/analyse.ts';
import { applyGate, type Gate, GateError, type GateRule, parseGate } from '../../analysis/gate.ts';
import type { Analysis } from '../../api/comparison-status.ts';
import { didYouMean } from '../../api/problems.ts';
import { CsvError } from '../../report/csv.ts';
import type { Difference } from '../../report/provenance.ts';
import { type DescribedMetric, parseMargin, readTrialsCsv } from '../../report/trials-csv.ts';
import { comparisonTable, oneLine } from '../comparison-table.ts';
import { type Context, exitCodes, InputError, printJson } from '../context.ts';
import { type Evidence, readFolders } from '../saved-trials.ts';
import { type Paint, painter, table } from '../terminal.ts';

export type CompareOptions = {
  csv?: string;
  failIf?: string[];
  metric?: string[];
  higherIsBetter?: string[];
  lowerIsBetter?: string[];
  margin?: string;
  json?: boolean;
};

/** Among the names that Petri gives to k6's figures. For any other metric lower is better, unless told. */
const rising = ['rps', 'requests', 'iterations', 'checks'];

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
    const trials = readTrialsCsv(bytes);
    if (trials.variants.length < 2)
      throw new CsvError(undefined, `has only the variant "${trials.variants[0]}". A comparison needs two.`);
    return { ...trials, optional: [], notes: [] };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(`${name}${error.line ? `:${error.line}:` : ''} ${error.message}`);
  }
}

/** The names that a metric answers to: `fast/p95`, from a comparison of comparisons, is also `p95`. */
function aliasesOf({ name }: DescribedMetric): string[] {
  return [name, name.slice(name.lastIndexOf('/') + 1)];
}

function matching(name: string, metrics: DescribedMetric[]): string[] {
  const exact = metrics.some((metric) => metric.name === name);
  return exact ? [name] : metrics.filter((metric) => aliasesOf(metric).includes(name)).map((metric) => metric.name);
}

function named(flag: string, values: string[] = [], metrics: DescribedMetric[]): string[] {
  const known = metrics.map(({ name }) => name);
  return values
    .flatMap((value) => (known.includes(value) ? value : value.split(',')))
    .flatMap((name) => {
      const found = matching(name.trim(), metrics);
      if (found.length) return found;
      throw new InputError(
        `${flag}: "${name}" is not a metric here.${didYouMean(name, known) || ` There are: ${known.join(', ')}`}`,
      );
    });
}

function rulesOf(texts: string[] = [], metrics: DescribedMetric[]): GateRule[] {
  const known = [0, 1].flatMap((at) => metrics.map((metric) => ({ ...metric, name: aliasesOf(metric)[at] ?? '' })));
  const distinct = known.filter(({ name }, at) => known.findIndex((other) => other.name === name) === at);
  return texts.flatMap((text) => {
    const rule = parseGate(text, distinct);
    return matching(rule.metric, metrics).map((metric) => ({
      ...rule,
      metric,
      text: rule.text.replace(rule.metric, () => metric),
    }));
  });
}

function chooseMetrics({ metrics, optional }: Evidence, options: CompareOptions, rules: GateRule[]): MetricToJudge[] {
  const margin = options.margin === undefined ? undefined : parseMargin(options.margin);
  if (Number.isNaN(margin))
    throw new InputError(`--margin ${options.margin}: give a percentage below 100, such as 5% or 2.5%.`);
  const higher = named('--higher-is-better', options.higherIsBetter, metrics);
  const lower = named('--lower-is-better', options.lowerIsBetter, metrics);
  const both = higher.find((name) => lower.includes(name));
  if (both) throw new InputError(`"${both}" is given to both --higher-is-better and --lower-is-better.`);
  const asked = [...named('--metric', options.metric, metrics), ...rules.map(({ metric }) => metric)];
  const chosen = metrics.filter(({ name }) => asked.includes(name) || (!options.metric && !optional.includes(name)));
  if (!chosen.length) throw new InputError('The runs have no metric in common, so there is nothing to compare.');
  return chosen.map((metric) => {
    const told = higher.includes(metric.name) ? 'higher' : lower.includes(metric.name) ? 'lower' : metric.better;
    return {
      ...metric,
      better: told ?? (rising.includes(metric.name) ? 'higher' : 'lower'),
      margin: margin ?? metric.margin,
    };
  });
}

function judge(evidence: Evidence, options: CompareOptions): { analysis: Analysis; gate?: Gate } {
  try {
    const rules = rulesOf(options.failIf, evidence.metrics);
    const analysis = analyse(evidence.samples, chooseMetrics(evidence, options, rules), {
      variants: evidence.variants,
    });
    return { analysis, gate: rules.length ? applyGate(analysis, rules) : undefined };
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
