// A summary for a pull request: GitHub's Markdown, with the answer first.
import type { ComparisonReport } from '../analysis/result.ts';
import { describeRevision, type Revision } from '../api/revision.ts';
import type { Result } from '../results/format.ts';
import {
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
} from './comparison-facts.ts';
import { counted, formatElapsed, formatP, formatTime, formatValue } from './figures.ts';
import { plainText } from './markup.ts';
import {
  causeOf,
  cleanupOf,
  criteriaOf,
  durationOf,
  faultsOf,
  type Judgement,
  noteLine,
  type Receipt,
  notesOf as runNotesOf,
  unitOf,
  verdictOf,
} from './run-facts.ts';

const signs = { good: '✅', bad: '❌', unsure: '⚠️', same: '🟰' } as const;

/** GitHub refuses a comment of more than 65,536 characters. */
const mostRows = 100;
const longestText = 1000;

/** On one line, and unable to become markup, a link, a table cell or a block of its own. */
export function escapeMarkdown(text: string): string {
  const line = plainText(text).replace(/\s+/g, ' ').trim();
  return (
    (line.length > longestText ? `${line.slice(0, longestText)}…` : line)
      .replace(/[\\`*_[\]<>|~&#$]|:(?=\/)|(?<=www)\.|^[-+=](?![\d.])|(?<=^\d+)[.)](?= |$)/gi, '\\$&')
      // Mentions and references are found after rendering, where only an invisible character stops them.
      .replace(/[@#](?=\w)/g, '$&&#8203;')
  );
}

function marked({ tone, word }: Judgement): string {
  return `${signs[tone]} ${word}`;
}

/** A heading that starts with `>` marks a column of figures. */
function table(headings: string[], rows: string[][]): string {
  if (!rows.length) return '';
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const lines = [
    line(headings.map((heading) => heading.replace(/^>/, ''))),
    line(headings.map((heading) => (heading.startsWith('>') ? '--:' : ':--'))),
    ...rows.slice(0, mostRows).map((row) => line(row.map(escapeMarkdown))),
  ];
  return lines.join('\n') + (rows.length > mostRows ? `\n\nAnd ${rows.length - mostRows} more.` : '');
}

function list(items: string[]): string {
  const shown = items.length > 20 ? [...items.slice(0, 20), `And ${items.length - 20} more.`] : items;
  return shown.map((item) => `- ${escapeMarkdown(item)}`).join('\n');
}

function cleanupLine(receipt: Receipt | undefined): string {
  const cleanup = cleanupOf(receipt);
  return escapeMarkdown(`${marked(cleanup)}. ${cleanup.detail}`);
}

function revisionLine(revision: Revision = {}): string {
  const parts = [
    describeRevision(revision),
    ...(revision.sources ?? []).map(
      ({ component, targetRevision, commit }) => `${component} from ${targetRevision} at ${commit.slice(0, 8)}`,
    ),
    ...(revision.images ?? []).map(({ name, digest }) => `the image ${name} as ${digest}`),
  ].filter(Boolean);
  return parts.length > 0 ? escapeMarkdown(`Measured: ${parts.join('; ')}.`) : '';
}

/** The hashes stand bare, since GitHub links those. */
function commitsLine(revision: Revision = {}): string {
  if (!revision.against) return '';
  const { name, commit } = revision.against;
  const baseline = describeRevision({ commit, branch: commit.startsWith(name) ? undefined : name });
  return escapeMarkdown(`Measured ${describeRevision(revision) ?? 'the working tree'}, against ${baseline}.`);
}

function document(blocks: (string | undefined)[]): string {
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

export function runMarkdown(result: Result): string {
  const criteria = criteriaOf(result).map((each) => [marked(each), each.rule, each.actual]);
  const metrics = Object.entries(result.metrics).map(([name, value]) => [
    name,
    formatValue(value, unitOf(result, name), 4),
  ]);
  const metricTable = table(['Metric', '>Value'], metrics);
  const notes = runNotesOf(result);
  const duration = durationOf(result);
  const took = duration === undefined ? '' : `, took ${formatElapsed(duration)}`;
  return document([
    `### ${escapeMarkdown(`${marked(verdictOf(result))}: ${result.title ?? result.name}`)}`,
    escapeMarkdown(causeOf(result)),
    result.claim && `**Claim:** ${escapeMarkdown(result.claim)}`,
    table(['Outcome', 'Criterion', '>Measured'], criteria),
    table(
      ['Fault', 'Effect', '>Recovery'],
      faultsOf(result).map((each) => [each.fault, each.effect, each.recovery]),
    ),
    // A list for each label, so that many notes of one kind cannot crowd out another kind.
    ...[...new Set(notes.map(({ label }) => label))].map((label) =>
      list(notes.filter((note) => note.label === label).map(noteLine)),
    ),
    metrics.length > 6
      ? `<details><summary>${counted(metrics.length, 'metric')}</summary>\n\n${metricTable}\n\n</details>`
      : metricTable,
    revisionLine(result.revision),
    cleanupLine(result.cleanup),
    escapeMarkdown(`Petri experiment ${result.namespace}/${result.name}, ${formatTime(result.createdAt)}${took}.`),
  ]);
}

export function comparisonMarkdown(result: ComparisonReport): string {
  const rows = result.metrics
    .flatMap((metric) => findingsOf(result, metric))
    .map((finding) => {
      const { metric, summary, change } = finding;
      const spread = medianIntervalText(finding);
      const own = [
        metric.name,
        summary.variant,
        trialsText(summary),
        medianText(finding) + (spread ? ` (${spread})` : ''),
      ];
      if (!change) return [...own, 'baseline', '', '', ''];
      const { estimate = '', interval = '' } = changeText(change, metric.unit);
      return [...own, estimate, interval, formatP(change.pAdjusted), marked(judgementOf(change))];
    });
  const unpassed = result.trials.filter(({ outcome }) => outcome !== 'passed');
  return document([
    `### ${escapeMarkdown(marked(headlineOf(result)))}`,
    result.verdict === 'passed' ? undefined : escapeMarkdown(result.message ?? ''),
    commitsLine(result.revision),
    table(
      ['Metric', 'Variant', '>Trials', '>Median (95% interval)', '>Change', '>95% interval', '>p', 'Verdict'],
      rows,
    ),
    escapeMarkdown(termsOf(result).join(' ')),
    list([
      ...(result.gate?.checks ?? []).map((check) => `${marked(verdictOf(check))}: ${checkText(check)}`),
      ...notesOf(result),
      ...unpassed.map((trial) =>
        [`Trial ${trial.number} of ${trial.variant}`, outcomeOf(trial).word, trial.message].filter(Boolean).join(': '),
      ),
    ]),
    result.revision?.against ? undefined : revisionLine(result.revision),
    result.receipt && cleanupLine(result.receipt),
    escapeMarkdown(`Petri comparison "${titleOf(result)}", ${formatTime(result.createdAt)}.`),
  ]);
}
