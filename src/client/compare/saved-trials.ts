// Turns the folders given to `petri compare` into samples, each folder a variant.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { type Sample, samplesOf } from '../../analysis/samples.ts';
import type { ComparisonResult } from '../../analysis/result.ts';
import { asRecorded } from '../../api/own-metrics.ts';
import type { Method } from '../../api/comparison/status.ts';
import { didYouMean } from '../../api/problems.ts';
import type { Revision } from '../../api/revision.ts';
import type { DescribedMetric, Trials } from '../../report/csv/trials-csv.ts';
import { counted } from '../../report/figures.ts';
import { type Difference, provenanceDifferences } from '../../report/provenance.ts';
import type { Result } from '../../results/format.ts';
import { InputError } from '../../system/errors.ts';
import { folderOf, isResultFolder, openSaved } from '../results/saved-result.ts';

export type Evidence = Trials & {
  /** Judged only when asked for by name. */
  optional: string[];
  notes: string[];
  /** Some of it is from a comparison that did not end with all its data. */
  partial?: boolean;
  /** Absent where the trials' provenance is not known. */
  differences?: Difference[];
  revision?: Revision;
};

type Trial = { name: string; values: Record<string, number>; failure?: string; run?: Result; round?: number };

/** The trials of one variant. `variant` is its name in the comparison that it came from. */
type Group = {
  variant?: string;
  comparison?: ComparisonResult;
  trials: Trial[];
  metrics: DescribedMetric[];
  optional: string[];
  notes: string[];
  partial?: boolean;
};

/** Each metric judged makes the test stricter, and the rest of k6's mostly repeat these. */
export const k6Headlines = ['p50', 'p95', 'p99', 'rps', 'error_rate'];

function groupOfRuns(saved: { dir: string; result: Result }[]): Group {
  const firsts = saved.filter(({ result }, at) => saved.findIndex((other) => other.result.uid === result.uid) === at);
  const trials = firsts.map(({ dir, result }) => ({
    name: dir,
    values: result.metrics,
    failure:
      result.verdict === 'passed'
        ? undefined
        : [result.verdict ?? 'no verdict', result.message].filter(Boolean).join(': '),
    run: result,
  }));
  const metrics = firsts.flatMap(({ result }) =>
    Object.keys(result.metrics).map((name) => asRecorded({ name }, result.metricDetails[name])),
  );
  const optional = firsts.flatMap(({ result }) =>
    Object.keys(result.metrics).filter(
      (name) => result.metricDetails[name]?.source === 'k6' && !k6Headlines.includes(name),
    ),
  );
  const notes = saved
    .filter((each) => !firsts.includes(each))
    .map(({ dir }) => `${dir} is a copy of another run, and is not counted.`);
  return { trials, metrics, optional, notes };
}

function groupsOfComparison(dir: string, result: ComparisonResult, runs: Map<number, Result>): Group[] {
  // Trials that never ran leave no gap among those that did.
  const partial = result.verdict !== 'passed';
  const notes = partial ? [`${dir} did not end with all its data, so it cannot pass a gate.`] : [];
  const detailOf = (name: string): Result['metricDetails'][string] | undefined =>
    [...runs.values()].find((run) => run.metricDetails[name])?.metricDetails[name];
  const judged = result.metrics.map(({ name }) => name);
  const saved = new Set([...runs.values()].flatMap((run) => Object.keys(run.metrics)));
  const optional = [...saved].filter((name) => !judged.includes(name));
  const metrics = [...result.metrics, ...optional.map((name) => ({ name }))].map((metric) =>
    asRecorded(metric, detailOf(metric.name)),
  );
  // The trials of every method run in rounds, and a round that was cut short has no pair.
  const wholeRounds = new Set(samplesOf(result.trials, result.metrics).map(({ round }) => round));
  return result.variants.map((variant) => {
    const trials = result.trials
      .filter(
        (trial) =>
          trial.variant === variant && samplesOf([trial], result.metrics).length > 0 && wholeRounds.has(trial.round),
      )
      .map(({ number, values = {}, outcome, message }) => ({
        name: `Trial ${number} of ${dir}`,
        values: { ...runs.get(number)?.metrics, ...values },
        round: Math.ceil(number / result.variants.length),
        failure: outcome === 'passed' ? undefined : [outcome, message].filter(Boolean).join(': '),
        run: runs.get(number),
      }));
    return { variant, comparison: result, trials, metrics, optional, notes, partial };
  });
}

async function groupOfFolders(dir: string): Promise<Group> {
  const folders = readdirSync(dir)
    .sort()
    .map((name) => join(dir, name))
    .filter(isResultFolder);
  if (!folders.length) throw new InputError(`${dir} is not a result folder, and has none directly in it.`);
  const runs = [];
  for (const folder of folders) {
    const saved = await openSaved(folder);
    if (saved.kind !== 'run')
      throw new InputError(`${dir} holds the comparison ${folder}. Name it by itself, or move it out.`);
    runs.push(saved);
  }
  const group = groupOfRuns(runs);
  const names = new Set(runs.map(({ result }) => result.title ?? result.name));
  if (names.size > 1) group.notes.push(`${dir} holds runs under ${names.size} names, which are taken as one variant.`);
  return group;
}

/** One group, or one for each variant of a comparison. `DIR:VARIANT` picks one of those. */
async function groupsAt(argument: string): Promise<Group[]> {
  const [, path = argument, variant] = (!existsSync(argument) && /^(.+):(.+)$/.exec(argument)) || [];
  const dir = folderOf(path);
  const entry = statSync(dir, { throwIfNoEntry: false });
  if (entry?.isFile()) throw new InputError(`${dir} is a file, not a result folder. For CSV, write --csv ${dir}.`);
  const saved = entry && !isResultFolder(dir) ? undefined : await openSaved(dir);
  if (saved?.kind !== 'comparison') {
    if (variant) throw new InputError(`${dir} is not a comparison's folder, so it has no variant "${variant}".`);
    return [saved ? groupOfRuns([saved]) : await groupOfFolders(dir)];
  }
  const { variants } = saved.result;
  if (variant && !variants.includes(variant))
    throw new InputError(
      `${dir} has no variant "${variant}".${didYouMean(variant, variants) || ` It has: ${variants.join(', ')}`}`,
    );
  return groupsOfComparison(dir, saved.result, saved.runs).filter((group) => !variant || group.variant === variant);
}

/** The last part of each path, or as much as tells them apart. */
function labelsOf(paths: string[]): string[] {
  const distinct = (labels: string[]): boolean => new Set(labels).size === labels.length;
  const short = paths.map((path) => basename(resolve(folderOf(path))));
  return [short, paths].find(distinct) ?? short.map((label, index) => `${label} (${index + 1})`);
}

function metricsOf(groups: Group[]): DescribedMetric[] {
  const metrics = new Map<string, DescribedMetric>();
  for (const metric of groups.flatMap((group) => group.metrics)) {
    const first = metrics.get(metric.name) ?? metric;
    if (first.unit && metric.unit && first.unit !== metric.unit)
      throw new InputError(
        `"${metric.name}" is in ${first.unit} in some runs and in ${metric.unit} in others, so they cannot be compared.`,
      );
    metrics.set(metric.name, { ...first, unit: first.unit ?? metric.unit, better: first.better ?? metric.better });
  }
  return [...metrics.values()];
}

function evidenceOf(groups: Group[], variants: string[], method: Method = 'independent'): Evidence {
  const metrics = metricsOf(groups);
  const samples = groups.flatMap(({ trials }, index) =>
    trials.flatMap(({ values, failure, round }) =>
      metrics.map(({ name }): Sample => ({
        variant: variants[index] ?? '',
        metric: name,
        value: failure ? undefined : values[name],
        ...(method !== 'independent' && { round }),
      })),
    ),
  );
  const measured = groups.filter((group) => group.metrics.length);
  const unshared = metrics.filter(
    ({ name }) => !measured.every((group) => group.metrics.some((each) => each.name === name)),
  );
  const failures = groups.flatMap(({ trials }) => trials.filter(({ failure }) => failure));
  // A run that failed early has recorded only a part, which would read as a difference.
  const runs = groups.map(({ trials }) => {
    const passed = trials.filter(({ failure }) => !failure);
    return (passed.length ? passed : trials).flatMap(({ run }) => run ?? []);
  });
  return {
    method,
    variants,
    metrics,
    samples,
    partial: groups.some(({ partial }) => partial),
    optional: [...groups.flatMap(({ optional }) => optional), ...unshared.map(({ name }) => name)],
    notes: [
      ...new Set(groups.flatMap(({ notes }) => notes)),
      ...failures.slice(0, 10).map(({ name, failure }) => `${name} gives no value: ${failure}`),
      ...(failures.length > 10 ? [`Also without a value: ${counted(failures.length - 10, 'more run')}.`] : []),
    ],
    differences: runs.every((each) => each.length) ? provenanceDifferences(runs) : undefined,
  };
}

/** Comparisons are compared like for like: each variant against itself, as the metrics `VARIANT/METRIC`. */
function likeForLike(sides: Group[][], paths: string[]): Evidence {
  const [first = []] = sides;
  const shared = first
    .map(({ variant }) => variant)
    .filter((name) => sides.every((side) => side.length > 1 && side.some(({ variant }) => variant === name)));
  if (!shared.length) {
    const at = sides.findIndex((side) => side.length > 1);
    const names = sides[at]?.map(({ variant }) => variant) ?? [];
    throw new InputError(
      `${paths[at]} has the variants ${names.join(', ')}. Choose one, as in ${paths[at]}:${names[0]}`,
    );
  }
  const parts = shared.map((name) => {
    const { metrics, samples, notes, optional, differences } = evidenceOf(
      sides.flat().filter(({ variant }) => variant === name),
      labelsOf(paths),
    );
    return {
      metrics: metrics.map((metric) => ({ ...metric, name: `${name}/${metric.name}` })),
      samples: samples.map((sample) => ({ ...sample, metric: `${name}/${sample.metric}` })),
      optional: optional.map((metric) => `${name}/${metric}`),
      differences: differences?.map((each) => ({ ...each, fact: `${name}: ${each.fact}` })),
      notes,
    };
  });
  const unshared = new Set(
    sides
      .flat()
      .map(({ variant }) => variant)
      .filter((name) => !shared.includes(name)),
  );
  return {
    variants: labelsOf(paths),
    partial: sides.flat().some(({ partial }) => partial),
    metrics: parts.flatMap(({ metrics }) => metrics),
    samples: parts.flatMap(({ samples }) => samples),
    optional: parts.flatMap(({ optional }) => optional),
    notes: [
      ...parts.flatMap(({ notes }) => notes),
      ...(unshared.size ? [`Left out, as they are not in every folder: ${[...unshared].join(', ')}.`] : []),
    ],
    differences: parts.every(({ differences }) => differences)
      ? parts.flatMap(({ differences }) => differences ?? [])
      : undefined,
  };
}

export async function readFolders(paths: string[], method?: Method): Promise<Evidence> {
  const sides: Group[][] = [];
  for (const path of paths) sides.push(await groupsAt(path));
  const groups = sides.flat();
  if (groups.length < 2) throw new InputError(`There is nothing to compare ${paths[0]} with. Give a second folder.`);
  if (sides.length === 1) {
    const { method: own, revision } = groups[0]?.comparison ?? {};
    if (own && method === 'independent')
      throw new InputError(
        `${paths[0]} stopped as soon as its answer was known, for which the rank test does not allow.`,
      );
    const names = groups.map(({ variant = '' }) => variant);
    return { ...evidenceOf(groups, names, own ?? method), revision };
  }
  return groups.length > sides.length ? likeForLike(sides, paths) : evidenceOf(groups, labelsOf(paths));
}

export async function readRuns(sides: [name: string, dirs: string[]][]): Promise<Evidence> {
  const groups: Group[] = [];
  for (const [, dirs] of sides) {
    const saved = await Promise.all(dirs.map(openSaved));
    const runs = saved.filter((each) => each.kind === 'run');
    if (runs.length === saved.length) groups.push(groupOfRuns(runs));
    else if (sides.every(([, each]) => each.length === 1)) return readFolders(sides.flatMap(([, each]) => each));
    else throw new InputError('A comparison can be held only against one other. Choose one on each side.');
  }
  return evidenceOf(
    groups,
    sides.map(([name]) => name),
  );
}
