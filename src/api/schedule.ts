import * as z from 'zod';
import { type ComparisonSpec, comparisonTemplate } from './comparison/comparison.ts';
import { condition } from './conditions.ts';
import { experimentFields, type ExperimentSpec, oneTtl } from './experiment/experiment.ts';
import { duration, keyedList, metadata, type StoredMetadata, withRules } from './fields.ts';
import { apiVersion, group } from './names.ts';
import type { Served } from './resources.ts';
import { verdicts } from './experiment/status.ts';

/** The labels and annotations of a Schedule and of its runs. */
export const scheduleKeys = {
  /** A label: the Schedule's name, cut to fit. */
  schedule: `${group}/schedule`,
  /** An annotation: the time that the run is for. */
  scheduledAt: `${group}/scheduled-at`,
  /** An annotation, for a local hub: the folder that each run's result folder goes into. */
  results: `${group}/results`,
  /** An annotation, for a local hub, as JSON: the Git checkout from which each run is read afresh. */
  checkout: `${group}/checkout`,
} as const;

const scheduleFields = z.strictObject({
  cron: z.string().min(1).max(200).describe('Five fields, such as `30 2 * * 1-5`, or a name such as `@daily`.'),
  timeZone: z.string().min(1).max(64).default('UTC').describe('An IANA name, such as `Europe/Berlin`.'),
  overlap: z
    .enum(['skip', 'allow', 'replace'])
    .default('skip')
    .describe('What to do when the last run is still live: skip this one, run both, or end that one first.'),
  startWithin: duration
    .optional()
    .describe(
      'Skip a run that would start later than this, as after downtime. By default the latest missed run starts.',
    ),
  historyLimit: z.int().min(0).max(100).default(10).describe('How many finished runs to keep.'),
  suspend: z.boolean().optional().describe('Start no runs. Times that pass meanwhile are not made up.'),
  template: withRules(experimentFields, oneTtl).optional().describe("The spec of each run's Experiment."),
  comparison: comparisonTemplate.optional().describe("In place of `template`: the spec of each run's Comparison."),
});

export const scheduleSpec = withRules(scheduleFields, {
  cel: 'has(self.template) != has(self.comparison)',
  holds: ({ template, comparison }) => !template !== !comparison,
  message: 'say what to run with either template or comparison',
});

const scheduledRun = z.strictObject({
  experiment: z.string().optional(),
  comparison: z.string().optional().describe('Set in place of `experiment` where the run was a Comparison.'),
  scheduledAt: z.string(),
  verdict: z.enum(verdicts).optional(),
  message: z.string().optional(),
  resultsURL: z.string().optional(),
});

export const scheduleStatus = z.strictObject({
  observedGeneration: z.int().optional(),
  message: z.string().optional(),
  conditions: keyedList(condition, 'type', 16).optional(),
  waitingSince: z
    .string()
    .optional()
    .describe('The time of a run that is due and has yet to start, as when it waits for the one that it replaces.'),
  lastRunAt: z.string().optional(),
  nextRunAt: z.string().optional(),
  lastSkipped: z.strictObject({ scheduledAt: z.string(), reason: z.string() }).optional(),
  active: z.array(z.string()).optional().describe('The runs that are live.'),
  history: z
    .array(scheduledRun)
    .optional()
    .describe("Finished runs, newest first. An entry outlives its run's record."),
});

export const scheduleManifest = z.strictObject({
  apiVersion: z.literal(apiVersion),
  kind: z.literal('Schedule'),
  metadata,
  spec: scheduleSpec,
});

export type ScheduleSpec = z.infer<typeof scheduleSpec>;
export type ScheduleStatus = z.infer<typeof scheduleStatus>;
export type ScheduledRun = z.infer<typeof scheduledRun>;
export type ScheduleManifest = z.infer<typeof scheduleManifest>;

/** As the API server holds it. */
export type Schedule = {
  apiVersion: string;
  kind: 'Schedule';
  metadata: StoredMetadata;
  spec: ScheduleSpec;
  status?: ScheduleStatus;
};

/** The kind and spec of each run, and the field of the Schedule's spec that holds them. */
export type ScheduledSpec =
  | { kind: 'Experiment'; field: 'template'; spec: ExperimentSpec }
  | { kind: 'Comparison'; field: 'comparison'; spec: ComparisonSpec };

export function scheduledSpec({ template, comparison }: ScheduleSpec): ScheduledSpec {
  if (template) return { kind: 'Experiment', field: 'template', spec: template };
  if (comparison) return { kind: 'Comparison', field: 'comparison', spec: comparison };
  throw new Error('the Schedule has neither a template nor a comparison');
}

export function runName({ experiment, comparison }: ScheduledRun): string {
  return experiment ?? comparison ?? '';
}

export const schedules: Served<Schedule> = { apiVersion, kind: 'Schedule', plural: 'schedules' };
