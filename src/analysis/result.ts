// comparison.json: all that is known of one Comparison, kept beside its trials' own result folders.
import * as z from 'zod';
import type { Comparison } from '../api/comparison/comparison.ts';
import { analysis, trialStatus } from '../api/comparison/status.ts';
import { mergeBundles } from '../api/experiment/bundle.ts';
import { cost, receipt, verdicts } from '../api/experiment/status.ts';
import { revision, revisionOf } from '../api/revision.ts';
import { scheduleKeys } from '../api/schedule.ts';
import { analyseTrials } from './analyse.ts';
import { gate } from './gate.ts';

export const comparisonFile = 'comparison.json';

/** Loose, so that a folder still opens after the Comparison kind has gained fields. */
const manifest = z.looseObject({
  apiVersion: z.string(),
  kind: z.literal('Comparison'),
  metadata: z.looseObject({ name: z.string(), namespace: z.string() }),
  spec: z.looseObject({ title: z.string().optional(), description: z.string().optional() }),
});

const trial = z.object({
  ...trialStatus.shape,
  folder: z
    .string()
    .regex(/^trials\/[A-Za-z0-9][-A-Za-z0-9_.]*$/)
    .optional()
    .describe("The trial's own result folder, within this one."),
});

/** It is an `Analysis` too, so `comparisons` is at the top. */
export const comparisonResult = z.object({
  formatVersion: z.literal(1),
  kind: z.literal('Comparison'),
  name: z.string(),
  namespace: z.string(),
  uid: z.string(),
  verdict: z.enum(verdicts).describe('Whether the trials gave their data.'),
  reason: z.string().optional(),
  message: z.string().optional(),
  createdAt: z.string(),
  endedAt: z.string().optional(),
  schedule: z.string().optional().describe('The Schedule that started it.'),
  revision: revision.optional(),
  seed: z.int().optional(),
  ...analysis.shape,
  gate: gate.optional().describe('The outcome of `--fail-if`.'),
  trials: z.array(trial).describe('In running order, with warm-up and failed trials.'),
  cost: cost.optional(),
  receipt,
  manifest,
});

export type ComparisonResult = z.infer<typeof comparisonResult>;
/** What a report is written from. Results that `petri compare` only judged have no receipt. */
export type ComparisonReport = Omit<ComparisonResult, 'receipt'> & Partial<Pick<ComparisonResult, 'receipt'>>;
export type TrialResult = z.infer<typeof trial>;

/** `folders` has the saved trials' folders by their numbers. */
export function resultOf(comparison: Comparison, folders: ReadonlyMap<number, string> = new Map()): ComparisonResult {
  const { apiVersion, metadata, spec, status } = comparison;
  const { name, namespace, uid } = metadata;
  const trials = status?.trials ?? [];
  return {
    formatVersion: 1,
    kind: 'Comparison',
    name,
    namespace,
    uid,
    verdict: status?.verdict ?? 'inconclusive',
    reason: status?.reason,
    message: status?.message,
    createdAt: metadata.creationTimestamp,
    endedAt: status?.endedAt,
    schedule: metadata.labels?.[scheduleKeys.schedule],
    revision: revisionOf(metadata, spec.template.bundle),
    seed: status?.seed,
    ...(status?.results ?? analyseTrials(spec, trials)),
    trials: trials.map((each) => ({ ...each, folder: folders.get(each.number) })),
    cost: status?.cost,
    receipt: status?.cleanup ?? { removed: [], pending: [], leftovers: [] },
    manifest: {
      apiVersion,
      kind: 'Comparison',
      metadata: { name, namespace },
      spec: {
        ...spec,
        seed: status?.seed ?? spec.seed,
        template: { ...spec.template, bundle: mergeBundles(spec.template.bundle, status?.frozen) },
      },
    },
  };
}
