// Judges the difference between saved results, or between the variants in a CSV file.
import type { Readable } from 'node:stream';
import { analyse } from '../../analysis/analyse.ts';
import { GateError } from '../../analysis/gate-rule.ts';
import { checkGate, type Gate } from '../../analysis/gate.ts';
import type { Sample } from '../../analysis/samples.ts';
import type { Revision } from '../../api/revision.ts';
import type { Analysis } from '../../api/comparison/status.ts';
import { CsvError } from '../../report/csv/csv.ts';
import { readTrialsCsv } from '../../report/csv/trials-csv.ts';
import type { Difference } from '../../report/provenance.ts';
import { InputError } from '../../system/errors.ts';
import { withCsvFile } from '../csv-file.ts';
import { chooseMetrics, directedMetrics, type MetricOptions, refuseBlindRules, rulesOf } from './metrics.ts';
import { type Evidence, readFolders, readRuns } from './saved-trials.ts';

/** `provenance` lists how the runs differ, and is absent where that is not known. */
export type Judged = {
  analysis: Analysis;
  gate?: Gate;
  verdict: Gate['verdict'];
  provenance?: Difference[];
  notes: string[];
  samples: Sample[];
  /** Whether every trial gave its data. */
  isWhole: boolean;
  revision?: Revision;
};

const drift = 'Unless these runs took turns, drift in the machines counts as a difference too.';

/** The first folder is the baseline. */
export async function compareFolders(dirs: string[], options: MetricOptions): Promise<Judged> {
  if (dirs.length > 1 && options.method && options.method !== 'independent')
    throw new InputError(
      `--method ${options.method} needs trials that ran in rounds: one comparison's folder, or a CSV file.`,
    );
  const judged = judgeEvidence(await readFolders(dirs, options.method), options);
  if (dirs.length > 1) judged.notes.push(drift);
  return judged;
}

/** Each side is a name, and the folders of its runs. */
export async function compareRuns(sides: [name: string, dirs: string[]][], options: MetricOptions): Promise<Judged> {
  const judged = judgeEvidence(await readRuns(sides), options);
  return { ...judged, notes: [...judged.notes, drift] };
}

export async function compareCsv(file: string, options: MetricOptions, stdin: () => Readable): Promise<Judged> {
  return judgeEvidence(await readCsv(file, stdin, options), options);
}

function judgeEvidence(evidence: Evidence, options: MetricOptions): Judged {
  const { analysis, gate } = judge(evidence, options);
  const unjudged = evidence.metrics
    .map(({ name }) => name)
    .filter((name) => !analysis.metrics.some((each) => each.name === name));
  const notes = [...evidence.notes];
  if (unjudged.length && !options.metric) notes.push(`Not judged, unless named with --metric: ${unjudged.join(', ')}.`);
  const undirected = analysis.metrics.filter(({ better }) => !better).map(({ name }) => name);
  if (undirected.length)
    notes.push(`Say which way is better with --higher-is-better or --lower-is-better: ${undirected.join(', ')}.`);
  const { samples, revision, differences: provenance } = evidence;
  const isWhole = !evidence.partial && analysis.summaries.every(({ n, missing }) => n > 0 && missing === 0);
  // As for `petri run`: a shown regression fails, and trials without a value are never a pass.
  const verdict = isWhole || gate?.verdict === 'failed' ? (gate?.verdict ?? 'passed') : 'inconclusive';
  return { analysis, gate, verdict, provenance, notes, samples, isWhole, revision };
}

function readCsv(file: string, stdin: () => Readable, { method }: MetricOptions): Promise<Evidence> {
  return withCsvFile(file, stdin, async (bytes) => {
    const trials = await readTrialsCsv(bytes, method);
    if (trials.variants.length < 2)
      throw new CsvError(undefined, `has only the variant "${trials.variants[0]}". A comparison needs two.`);
    return { ...trials, optional: [], notes: [] };
  });
}

function judge(evidence: Evidence, options: MetricOptions): { analysis: Analysis; gate?: Gate } {
  const { samples, variants, method } = evidence;
  try {
    const metrics = directedMetrics(evidence.metrics, options);
    const rules = rulesOf(options.failIf, metrics, samples);
    const analysis = analyse(samples, chooseMetrics({ ...evidence, metrics }, options, rules), { variants, method });
    if (!rules.length) return { analysis };
    const gate = checkGate(analysis, samples, rules);
    if (gate.verdict !== 'failed') refuseBlindRules(analysis, rules);
    return { analysis, gate };
  } catch (error) {
    throw error instanceof GateError || error instanceof RangeError ? new InputError(error.message) : error;
  }
}
