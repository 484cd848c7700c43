import type { Gate } from '../../analysis/gate.ts';
import type { Analysis, Summary } from '../../api/comparison/status.ts';
import {
  answerOf,
  changeText,
  changeTones,
  checkText,
  type Finding,
  findingsOf,
  medianText,
  notesOf,
  termsOf,
  trialsText,
} from '../../report/comparison-facts.ts';
import { formatP } from '../../report/figures.ts';
import { table } from '../../system/table.ts';
import { type Tone, verdictOf } from '../../report/run-facts.ts';
import { printable } from '../../system/text.ts';
import type { Colour, Paint } from './terminal.ts';

const colours: Record<Tone, Colour> = { good: 'green', bad: 'red', unsure: 'yellow', same: 'bold' };
const headings = ['metric', 'variant', 'trials', 'median', '', 'change', '95% interval', 'p', 'verdict'];
const alignedRight = ['trials', 'median', 'change', 'p'].map((heading) => headings.indexOf(heading));

export function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, ' ');
}

/** The longer side of the median's interval, as benchstat shows it. */
function spread({ median, interval }: Summary): string {
  if (!median || !interval) return '';
  return `±${Math.round(100 * Math.max(...interval.map((end) => Math.abs(end / median - 1))))}%`;
}

function cellsOf(finding: Finding, index: number): string[] {
  const { metric, summary, change } = finding;
  const own = [index ? '' : metric.name, summary.variant, trialsText(summary), medianText(finding), spread(summary)];
  if (!change) return [...own, 'baseline', '', '', ''];
  const { estimate = '', interval = 'unknown' } = changeText(change, metric.unit);
  return [...own, estimate, interval, formatP(change.pAdjusted), change.verdict];
}

/** The table, what its verdicts rest on, the answer in one line, and then the gate's checks. Each line is ended. */
export function comparisonTable(analysis: Analysis, paint: Paint, gate?: Gate): string {
  const findings = analysis.metrics.map((metric) => findingsOf(analysis, metric));
  const cells = [headings, ...findings.flatMap((group) => group.map(cellsOf))].map((row) => row.map(oneLine));
  const widths = headings.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const changes = [undefined, ...findings.flat().map(({ change }) => change)];
  const rows = cells.map((row, index) => {
    const verdict = changes[index]?.verdict;
    const styled = (cell: string, column: number): string => {
      const text = alignedRight.includes(column) ? cell.padStart(widths[column] ?? 0) : cell;
      if (!cell) return text;
      if (index === 0 || !headings[column]) return paint('dim', text);
      return verdict && headings[column] === 'verdict' ? paint(colours[changeTones[verdict]], text) : text;
    };
    return row.map(styled).filter((_, column) => widths[column]);
  });
  const answer = answerOf(analysis);
  const lines = [
    paint('dim', oneLine(termsOf(analysis).join(' '))),
    '',
    paint('bold', paint(colours[answer.tone], oneLine(`${answer.word}.`))),
    ...notesOf(analysis).map(oneLine),
    ...(gate?.checks ?? []).map(
      (check) => `${paint(colours[verdictOf(check).tone], `Gate ${check.verdict}`)}: ${oneLine(checkText(check))}.`,
    ),
  ];
  return `${table(rows)}${lines.join('\n')}\n`;
}
