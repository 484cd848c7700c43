import { roundsForEquivalence } from '../../analysis/paired.ts';
import type { ComparisonReport, TrialResult } from '../../analysis/result.ts';
import type { Result } from '../../results/format.ts';
import {
  changeSentence,
  changeText,
  checkText,
  findingsOf,
  headlineOf,
  judgementOf,
  medianIntervalText,
  medianText,
  notesOf,
  outcomeOf,
  termsOf,
  titleOf,
  trialsText,
} from '../comparison-facts.ts';
import { counted, formatElapsed, formatP, formatTime, formatValue } from '../figures.ts';
import { type Content, html, type Markup } from '../markup.ts';
import { manifestText, provenanceDifferences, revisionFacts, targetFacts } from '../provenance.ts';
import { receiptSection } from '../receipt.ts';
import { cleanupOf, verdictOf } from '../run-facts.ts';
import { intervalChart, metricCharts, trialsLegend } from './comparison-charts.ts';
import { aside, badge, definitions, fileLink, folded, type Page, renderPage, type Section, table } from './page.ts';
import { loadPlotter } from './plot.ts';

/** The trials' own results, by trial number, where they were saved. */
export type TrialRuns = ReadonlyMap<number, Result>;

export const pageFile = 'report.html';

function elapsed(from = '', to = ''): string | undefined {
  const ms = Date.parse(to) - Date.parse(from);
  return ms >= 0 ? formatElapsed(ms) : undefined;
}

function causeOf(result: ComparisonReport): string {
  if (result.verdict !== 'passed') return result.message ?? result.reason ?? '';
  const decided = result.comparisons.filter(({ verdict }) => verdict === 'worse' || verdict === 'better');
  const telling = (decided.length ? decided : result.comparisons).slice(0, 3);
  const subject = (variant: string): string => (result.variants.length > 2 ? `${variant}: ` : '');
  return telling.map((change) => subject(change.variant) + changeSentence(result, change)).join('\n');
}

function reasons(result: ComparisonReport): Markup {
  const cleanup = cleanupOf(result.receipt);
  const unpassed = result.trials.filter(({ outcome }) => outcome !== 'passed').length;
  const checks = result.gate?.checks.map(
    (check) => html`<div>${badge(verdictOf(check))}&ensp;${checkText(check)}</div>`,
  );
  return definitions([
    ['Gate', checks],
    ['Trials', unpassed > 0 && html`<a href="#trials">${counted(unpassed, 'trial')} did not pass</a>`],
    ['Cleanup', result.receipt && html`${badge(cleanup)}&ensp;${cleanup.detail}`],
  ]);
}

function changesSection(result: ComparisonReport): Section {
  const rows = result.metrics.flatMap((metric) => {
    const [baseline, ...others] = findingsOf(result, metric);
    const peers = result.comparisons.filter((change) => change.metric === metric.name);
    return others.flatMap(({ change, ...finding }): Content[][] => {
      if (!change || !baseline) return [];
      const { estimate = 'none', interval = 'no interval' } = changeText(change, metric.unit);
      return [
        [
          [html`<b>${metric.name}</b>`, aside(change.variant)],
          badge(judgementOf(change)),
          [medianText(finding), aside(`from ${medianText(baseline)}`)],
          [html`<b>${estimate}</b>`, aside(interval)],
          intervalChart(metric, change, peers),
          formatP(change.pAdjusted),
        ],
      ];
    });
  });
  const headings = ['Metric', 'Verdict', '>Median', '>Change', '95% interval against the margin', '>Adjusted p'];
  return {
    title: 'Changes',
    note: `Against the baseline${result.baseline === 'baseline' ? '' : `, ${result.baseline}`}. ${termsOf(result).join(' ')}`,
    body: [table(headings, rows, 'forest'), notesOf(result).map((note) => html`<p class="note">${note}</p>`)],
  };
}

function trialTable({ metrics }: ComparisonReport, trials: TrialResult[], runs: TrialRuns): Content {
  const rows = trials.map((trial) => [
    trial.folder && runs.has(trial.number)
      ? fileLink(`${trial.folder}/${pageFile}`, `Trial ${trial.number}`)
      : `Trial ${trial.number}`,
    [trial.variant, aside(trial.warmup && 'warm-up')],
    [badge(outcomeOf(trial)), aside(trial.outcome !== 'passed' && trial.message)],
    ...metrics.map(({ name, unit }) => {
      const value = trial.values?.[name];
      return typeof value === 'number' ? formatValue(value, unit, 4) : 'none';
    }),
    elapsed(trial.startedAt, trial.finishedAt),
  ]);
  return table(['Trial', 'Variant', 'Outcome', ...metrics.map(({ name }) => `>${name}`), '>Took'], rows, 'trials');
}

async function trialsSection(result: ComparisonReport, runs: TrialRuns): Promise<Section> {
  const plotter = await loadPlotter();
  const unpassed = result.trials.filter(({ outcome }) => outcome !== 'passed');
  const medians = result.metrics
    .flatMap((metric) => findingsOf(result, metric))
    .map((each) => [
      each.metric.name,
      each.summary.variant,
      trialsText(each.summary),
      medianText(each),
      medianIntervalText(each) ?? 'too few trials',
    ]);
  return {
    title: 'Trials',
    note: 'Each mark is one trial. A slope that all variants share in running order is drift in the machines.',
    body: [
      trialsLegend(result),
      result.metrics.map((metric) => metricCharts(plotter, result, metric)),
      unpassed.length > 0 &&
        folded(`${counted(unpassed.length, 'trial')} that did not pass`, trialTable(result, unpassed, runs), true),
      folded('Medians', table(['Metric', 'Variant', '>Trials', '>Median', '>95% interval'], medians)),
      result.trials.length > 0 &&
        folded(`All ${counted(result.trials.length, 'trial')}`, trialTable(result, result.trials, runs)),
    ],
  };
}

const independentMethod: Section = {
  title: 'Method',
  body: definitions([
    ['Sample', 'One value from each trial, never one from each request.'],
    [
      'Change',
      'The median change over all pairs of one trial from each side. It can differ from the change between the medians.',
    ],
    ['p', "From a two-sided Mann-Whitney test, with Holm's correction across all metrics and variants."],
    ['Better, worse', 'p is at most 0.05, and the change is larger than the margin.'],
    ['Equivalent', 'The whole interval lies within the margin.'],
    [
      'Outliers',
      "A variant with more trials far on the bad side than the baseline is neither better nor equivalent (Hampel's identifier, Fisher's exact test).",
    ],
    ['Inconclusive', 'Neither was shown. It does not mean that there is no difference.'],
  ]),
};

function pairedMethod({ method }: ComparisonReport): Section {
  const load = method === 'interleaved' ? 'All were up at once, and shared one load.' : 'They ran in turn.';
  return {
    title: 'Method',
    body: definitions([
      ['Sample', `One ratio from each round, in which every variant was deployed afresh. ${load}`],
      ['Change', 'The geometric mean of those ratios. It can differ from the change between the medians.'],
      [
        'Interval, p',
        'From a confidence sequence (Wang and Ramdas, 2023), which may be looked at after every round. Its 95% covers all metrics and variants together.',
      ],
      ['Better, worse', 'The interval leaves out zero, and the change is larger than the margin.'],
      ['Equivalent', `The whole interval lies within the margin, after at least ${roundsForEquivalence} rounds.`],
      ['Inconclusive', 'Neither was shown. It does not mean that there is no difference.'],
    ]),
  };
}

function provenanceSection(result: ComparisonReport, runs: TrialRuns): Section {
  // A trial that failed early has recorded only a part, which would read as a difference.
  const groups = result.variants.map((name) =>
    result.trials.flatMap(
      ({ variant, number, outcome }) => (variant === name && outcome === 'passed' && runs.get(number)) || [],
    ),
  );
  const names = result.variants.filter((_, index) => groups[index]?.length);
  const differences = provenanceDifferences(groups.filter((group) => group.length)).map(({ fact, values }) => [
    html`<code>${fact}</code>`,
    ...values.map((each) => each.map((value) => html`<div><code>${value.slice(0, 200)}</code></div>`)),
  ]);
  const { cost, manifest } = result;
  return {
    title: 'Provenance',
    body: [
      definitions([
        ['Comparison', html`<code>${result.uid}</code>`],
        ...revisionFacts(result.revision),
        ['Order', result.seed !== undefined && `Shuffled within rounds, with seed ${result.seed}`],
        [
          'Isolation',
          manifest.spec.isolation === 'cluster'
            ? 'New clusters for each trial'
            : 'A fresh deployment for each trial, on shared clusters',
        ],
        ['Estimated cost', cost?.total !== undefined && `${cost.total.toFixed(2)} ${cost.currency}`],
      ]),
      differences.length > 0 && [
        html`<h3>What differs between the variants</h3>`,
        table(['Fact', ...names], differences),
      ],
      groups[0]?.[0]?.targets.map((target) => targetFacts(target, `, as in ${result.baseline}`)),
      manifestText(manifest),
    ],
  };
}

export async function comparisonPage(result: ComparisonReport, runs?: TrialRuns): Promise<string> {
  return renderPage(await comparisonView(result, runs));
}

export async function comparisonView(result: ComparisonReport, runs: TrialRuns = new Map()): Promise<Page> {
  const took = elapsed(result.createdAt, result.endedAt);
  const warmups = result.trials.filter(({ warmup }) => warmup).length;
  const trials = counted(result.trials.length - warmups, 'trial') + (warmups ? ` after ${warmups} to warm up` : '');
  return {
    kind: 'comparison',
    title: titleOf(result),
    description: result.manifest.spec.description,
    facts: [
      result.receipt && `${result.namespace}/${result.name}`,
      formatTime(result.createdAt),
      trials,
      took && `took ${took}`,
    ],
    verdict: { ...headlineOf(result), cause: causeOf(result), more: reasons(result) },
    sections: [
      changesSection(result),
      await trialsSection(result, runs),
      result.method ? pairedMethod(result) : independentMethod,
      ...(result.receipt ? [provenanceSection(result, runs), receiptSection(result.receipt)] : []),
    ],
    petriVersion: [...runs.values()][0]?.petriVersion,
  };
}
