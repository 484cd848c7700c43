// What `npm run scenarios` asks of the JSON that `petri run` and `petri teardown` print.
import * as z from 'zod';
import { analysedMetric, change, trialStatus } from '../src/api/comparison/status.ts';
import { receipt } from '../src/api/experiment/status.ts';
import { formatChange, formatValue } from '../src/report/figures.ts';

export const printed = z.object({
  exitCode: z.int().nullable(),
  error: z.string().optional(),
  verdict: z.string().nullish(),
  message: z.string().optional(),
  // An Experiment's are values, and a Comparison's are what it judges.
  metrics: z.union([z.array(analysedMetric), z.record(z.string(), z.number())]).default({}),
  criteria: z.array(z.object({ metric: z.string(), actual: z.number().optional() })).default([]),
  comparisons: z.array(change).default([]),
  trials: z.array(trialStatus).default([]),
  cleanup: receipt.extend({ held: z.boolean() }).optional(),
});

export type Printed = z.infer<typeof printed>;

export type Assessment = { metrics: number; headline: string; problems: string[] };

/** `trials` is how many a Comparison should have run. */
export function assess(run: Printed, trials?: number): Assessment {
  const names = Array.isArray(run.metrics) ? run.metrics.map(({ name }) => name) : Object.keys(run.metrics);
  const problems: string[] = [];
  if (run.verdict !== 'passed' || run.exitCode !== 0)
    problems.push(`exit code ${run.exitCode}: ${run.error ?? run.message ?? 'no cause was given'}`);
  if (names.length === 0) problems.push('it gave no metrics');
  if (run.trials.length !== (trials ?? 0)) problems.push(`it ran ${run.trials.length} of ${trials ?? 0} trials`);
  for (const { number, variant, outcome, message, values = {} } of run.trials) {
    const lacking = names.filter((name) => !Number.isFinite(values[name]));
    if (outcome !== 'passed') problems.push(`trial ${number} (${variant}) did not pass: ${message ?? outcome}`);
    else if (lacking.length > 0) problems.push(`trial ${number} (${variant}) gave no ${lacking.join(', ')}`);
  }
  return { metrics: names.length, headline: headlineOf(run), problems };
}

/** A Comparison's first metric, or the last thing that an Experiment claims. */
function headlineOf({ comparisons, criteria }: Printed): string {
  const [first] = comparisons;
  const claim = criteria.at(-1);
  if (!first) return claim?.actual === undefined ? '' : `${claim.metric} ${formatValue(claim.actual)}`;
  const changes = comparisons
    .filter(({ metric }) => metric === first.metric)
    .map((each) => `${each.variant} ${each.change === undefined ? '?' : formatChange(each.change)} (${each.verdict})`);
  return `${first.metric}: ${changes.join(', ')}`;
}

/** All that the receipt does not confirm as gone. */
export function leftoversIn({ cleanup }: Printed): string[] {
  if (!cleanup) return [];
  const open = [...cleanup.pending, ...cleanup.leftovers].map(({ kind, name }) => `${kind} ${name}`);
  return cleanup.held ? ['its clusters, which are still held', ...open] : open;
}
