import type { MetricDetail, Series } from '../format.ts';

export type Reading = {
  name: string;
  value: number;
  detail: MetricDetail;
  /** What wrote the value, in words, such as `step "load"`. By default the kind of source in `detail`. */
  writer?: string;
};

/** What one source of metrics gave. */
export type Readings = {
  metrics: Reading[];
  series?: Series[];
  breaches?: string[];
  /** Absent data that keeps a run from passing. */
  gaps?: string[];
  /** Absent data that matters only to a criterion that names it. */
  missing?: string[];
};

const sourceNames = new Map([
  ['output', 'a workflow output'],
  ['k6', "k6's summary"],
  ['prometheus', 'a Prometheus query'],
  ['usage', "Petri's CPU and memory figures"],
]);

const namedMetrics = 5;

/** A metric to which two writers gave different values has no value, and is a gap. */
export function mergeReadings(all: Readings[]): Required<Readings> {
  const read = all.flatMap(({ metrics }) => metrics).filter(({ value }) => Number.isFinite(value));
  const conflicts = conflictsIn(read);
  const notes = (lines: string[]): string[] => [...new Set(lines.map(capitalised))];
  return {
    metrics: read.filter(({ name }) => !conflicts.has(name)),
    series: all.flatMap(({ series = [] }) => series),
    breaches: notes(all.flatMap(({ breaches = [] }) => breaches)),
    gaps: notes([...describeConflicts([...conflicts.values()]), ...all.flatMap(({ gaps = [] }) => gaps)]),
    missing: all.flatMap(({ missing = [] }) => missing),
  };
}

type Conflict = [first: Reading, second: Reading];

function writerOf({ writer, detail }: Reading): string {
  return writer ?? sourceNames.get(detail.source) ?? detail.source;
}

function conflictsIn(readings: Reading[]): Map<string, Conflict> {
  const firsts = new Map<string, Reading>();
  const conflicts = new Map<string, Conflict>();
  for (const reading of readings) {
    const first = firsts.get(reading.name);
    if (!first) firsts.set(reading.name, reading);
    else if (first.value !== reading.value && writerOf(first) !== writerOf(reading) && !conflicts.has(reading.name))
      conflicts.set(reading.name, [first, reading]);
  }
  return conflicts;
}

/** One sentence for each pair of writers, since two k6 summaries differ in a dozen metrics. */
function describeConflicts(conflicts: Conflict[]): string[] {
  const byWriters = new Map<string, { example: Conflict; others: string[] }>();
  for (const conflict of conflicts) {
    const key = JSON.stringify(conflict.map(writerOf));
    if (!byWriters.get(key)?.others.push(conflict[0].name)) byWriters.set(key, { example: conflict, others: [] });
  }
  return [...byWriters.values()].map(({ example, others }) => {
    const values = example.map((reading) => `${reading.value} by ${writerOf(reading)}`).join(' and ');
    const more = others.length > namedMetrics ? ` and ${others.length - namedMetrics} more` : '';
    const also = others.length > 0 ? ` The same goes for ${others.slice(0, namedMetrics).join(', ')}${more}.` : '';
    return `the metric "${example[0].name}" was written twice, with different values: ${values}.${also} Give each value a name of its own`;
  });
}

/** For a note that stands as a sentence. A name such as k6 is left as it is. */
export function capitalised(note: string): string {
  return note.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}

/** Text from outside, as part of a name that a criterion can use. */
export function namePart(text: string): string {
  return (
    text
      .replace(/[^-\w.]+/g, '_')
      .replace(/^_+|_+$/g, '')
      .slice(0, 80) || '_'
  );
}

export function meanOf(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
