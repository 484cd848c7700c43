import * as z from 'zod';
import { condition } from './conditions.ts';
import { experimentFields, oneTtl } from './experiment.ts';
import { duration, keyedList, metadata, type StoredMetadata, withRules } from './fields.ts';
import { apiVersion, group } from './names.ts';
import type { Served } from './resources.ts';
import { verdicts } from './status.ts';

/** What the Experiments of a Schedule carry. */
export const scheduleMarks = {
  /** A label: the Schedule's name, cut to fit. */
  schedule: `${group}/schedule`,
  /** An annotation: the time that the run is for. */
  scheduledAt: `${group}/scheduled-at`,
} as const;

export const scheduleSpec = z.strictObject({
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
  template: withRules(experimentFields, oneTtl).describe("The spec of each run's Experiment."),
});

const scheduledRun = z.strictObject({
  experiment: z.string(),
  scheduledAt: z.string(),
  verdict: z.enum(verdicts).optional(),
  message: z.string().optional(),
  resultsURL: z.string().optional(),
});

export const scheduleStatus = z.strictObject({
  observedGeneration: z.int().optional(),
  message: z.string().optional(),
  conditions: keyedList(condition, 'type', 16).optional(),
  waitingSince: z.string().optional().describe('The time of a run that waits for the one it replaces to be gone.'),
  lastRunAt: z.string().optional(),
  nextRunAt: z.string().optional(),
  lastSkipped: z.strictObject({ scheduledAt: z.string(), reason: z.string() }).optional(),
  active: z.array(z.string()).optional().describe('The Experiments that are live.'),
  history: z.array(scheduledRun).optional().describe('Finished runs, newest first. An entry outlives its Experiment.'),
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

export const schedules: Served<Schedule> = { apiVersion, kind: 'Schedule', plural: 'schedules' };
