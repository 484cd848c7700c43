import type { MetricDetail, Series } from './format.ts';

/** What one source of metrics gave. */
export type Readings = {
  metrics: { name: string; value: number; detail: MetricDetail }[];
  series?: Series[];
  breaches?: string[];
  /** Absent data that keeps a run from passing. */
  gaps?: string[];
  /** Absent data that matters only to a criterion that names it. */
  missing?: string[];
};

export function mergeReadings(all: Readings[]): Required<Readings> {
  return {
    metrics: all.flatMap(({ metrics }) => metrics).filter(({ value }) => Number.isFinite(value)),
    series: all.flatMap(({ series = [] }) => series),
    breaches: all.flatMap(({ breaches = [] }) => breaches).map(capitalised),
    gaps: all.flatMap(({ gaps = [] }) => gaps).map(capitalised),
    missing: all.flatMap(({ missing = [] }) => missing),
  };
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
