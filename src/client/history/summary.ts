// What a list of runs and a history need of one result folder.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { comparisonFile, type ComparisonResult } from '../../analysis/result.ts';
import type { Verdict } from '../../api/experiment/status.ts';
import { asRecorded, type Direction } from '../../api/own-metrics.ts';
import { readResult, type Result, resultFile } from '../../results/format.ts';
import { k6Headlines } from '../compare/saved-trials.ts';
import { readComparison } from '../results/saved-result.ts';

/** `isMinor` marks those of k6's figures that mostly repeat others. */
export type MetricFacts = { unit?: string; better?: Direction; isMinor?: boolean };

export type RunSummary = {
  /** Follows from the run's UID, and is safe in an address. */
  id: string;
  kind: 'Experiment' | 'Comparison';
  name: string;
  namespace: string;
  schedule?: string;
  title?: string;
  tags: string[];
  time: number;
  verdict?: Verdict;
  message?: string;
  /** That of the manifest's own repository comes first. */
  commits: string[];
  branch?: string;
  /** Empty where the run's figures say nothing about the service's speed. */
  values: Record<string, number>;
  facts: Record<string, MetricFacts>;
  /** The ids of a comparison's trials. */
  trials?: string[];
};

export function idOf(uid: string): string {
  return createHash('sha256').update(uid).digest('hex').slice(0, 16);
}

/** Rejects where the file is damaged. */
export async function summaryOf(dir: string, file: typeof resultFile | typeof comparisonFile): Promise<RunSummary> {
  const saved = file === resultFile ? await readResult(dir) : await readComparison(join(dir, comparisonFile));
  const { uid, name, namespace, schedule, createdAt, verdict, message, revision } = saved;
  const time = Date.parse(createdAt);
  if (Number.isNaN(time)) throw new Error(`${join(dir, file)}: createdAt is not a time`);
  const common = { id: idOf(uid), name, namespace, schedule, time, verdict, message: message?.slice(0, 200) };
  const own = 'trials' in saved ? ofComparison(saved) : ofRun(saved);
  const commits = new Set([revision?.commit ?? [], ...commitsOf(saved).values()].flat());
  return { ...common, commits: [...commits], branch: revision?.branch, ...own };
}

type Own = Pick<RunSummary, 'kind' | 'title' | 'tags' | 'values' | 'facts' | 'trials'>;

/** A run that was too slow for its limits still counts. One that crashed or hung may look fast, and does not. */
function hasSoundFigures({ verdict, reason, breaches, gaps }: Result): boolean {
  if (verdict === 'passed' || reason === 'DataMissing') return true;
  const onlyLimits = gaps.length === 0 && breaches.every((breach) => /k6 threshold .*was breached/.test(breach));
  return onlyLimits && (reason === 'CriterionFailed' || (reason === 'WorkflowFailed' && breaches.length > 0));
}

function ofRun(result: Result): Own {
  const values = hasSoundFigures(result) ? result.metrics : {};
  const facts = Object.keys(values).map((name): [string, MetricFacts] => {
    const detail = result.metricDetails[name];
    const { unit, better } = asRecorded({ name }, detail);
    return [name, { unit, better, isMinor: (detail?.source === 'k6' && !k6Headlines.includes(name)) || undefined }];
  });
  const { title, tags } = result;
  return { kind: 'Experiment', title, tags, values, facts: Object.fromEntries(facts) };
}

/** Each variant's median is a metric of its own, as `VARIANT/METRIC`. */
function ofComparison({ summaries, metrics, manifest, trials }: ComparisonResult): Own {
  const own: Own = { kind: 'Comparison', title: manifest.spec.title, tags: [], values: {}, facts: {} };
  for (const { variant, metric, median } of summaries) {
    if (median === undefined) continue;
    const { unit, better } = metrics.find(({ name }) => name === metric) ?? {};
    own.values[`${variant}/${metric}`] = median;
    own.facts[`${variant}/${metric}`] = { unit, better };
  }
  return { ...own, trials: trials.flatMap(({ uid }) => (uid ? idOf(uid) : [])) };
}

/** By what each is the commit of: a Component that is deployed from Git, or the manifest's own repository, under ''. */
export function commitsOf({
  revision,
  targets = [],
}: Pick<Result, 'revision'> & Partial<Pick<Result, 'targets'>>): Map<string, string> {
  // A snapshot of a local folder is named by its commit, where a branch or a tag resolves to one.
  const fromGit = targets
    .flatMap(({ components }) => components)
    .flatMap(({ name, sources }) =>
      sources.flatMap(({ revision: commit = '', targetRevision }): [string, string][] =>
        /^[0-9a-f]{40,64}$/.test(commit) && commit !== targetRevision ? [[name, commit]] : [],
      ),
    );
  const fromOwn = (revision?.sources ?? []).map(({ component, commit }): [string, string] => [component, commit]);
  return new Map([...fromOwn, ...fromGit, ...(revision?.commit ? [['', revision.commit] as [string, string]] : [])]);
}
