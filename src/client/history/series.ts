// Which runs are repeats of one experiment, and each metric's values over those runs.
import type { MetricSeries } from '../../analysis/history.ts';
import type { Run } from './catalogue.ts';

/** `name` has the namespace before it, unless that is `default`. */
export type RunSeries = { name: string; runs: Run[] };

/** A Schedule's run, in a result that does not name its Schedule. */
const scheduledName = /^(.+)-\d{8}-\d{4}-[0-9a-f]{8}$/;

/** What `generateName` adds, what Petri adds to a name that is taken, or a number or date. */
const suffix = /(-[bcdfghjklmnpqrstvwxz2456789]{5}|-[0-9a-f]{6}|(-\d+)+)$/;

/** The series with the latest run comes first. */
export function seriesAmong(runs: Run[]): RunSeries[] {
  const count = (names: string[]): Map<string, number> =>
    names.reduce((all, name) => all.set(name, (all.get(name) ?? 0) + 1), new Map<string, number>());
  const own = runs.map(({ schedule, name }) => schedule ?? scheduledName.exec(name)?.[1] ?? name);
  const uses = count(own);
  // A name that is used again is an experiment's own, whatever it ends in.
  const stems = own.map((name, at) =>
    uses.get(name) === 1 && name === runs[at]?.name ? name.replace(suffix, '') : name,
  );
  const stemUses = count(stems);
  const series = new Map<string, Run[]>();
  for (const [at, run] of runs.entries()) {
    const name = (stemUses.get(stems[at] ?? '') ?? 0) > 1 ? stems[at] : own[at];
    const key = run.namespace === 'default' ? `${name}` : `${run.namespace}/${name}`;
    if (!series.get(key)?.push(run)) series.set(key, [run]);
  }
  const latest = ({ runs: each }: RunSeries): number => each.at(-1)?.time ?? 0;
  return [...series].map(([name, each]) => ({ name, runs: each })).sort((a, b) => latest(b) - latest(a));
}

/** The main metrics first. A value in another unit than the latest one is left out. */
export function metricsOf(runs: Run[]): (MetricSeries & { isMinor?: boolean })[] {
  const latest = new Map<string, Run['facts'][string]>();
  for (const facts of new Set(runs.map((run) => run.facts)))
    for (const entry of Object.entries(facts)) latest.set(...entry);
  return [...latest]
    .sort(([, a], [, b]) => Number(a.isMinor ?? false) - Number(b.isMinor ?? false))
    .map(([name, facts]) => ({
      name,
      ...facts,
      values: runs.map((run) =>
        Object.hasOwn(run.values, name) && run.facts[name]?.unit === facts.unit ? run.values[name] : undefined,
      ),
    }));
}
