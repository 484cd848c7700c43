import * as z from 'zod';
import { bundle } from '../experiment/bundle.ts';
import { condition } from '../conditions.ts';
import { keyedList } from '../fields.ts';
import { cost, phases, receipt, verdictReason, verdicts } from '../experiment/status.ts';

export const methods = ['independent', 'paired', 'interleaved'] as const;

const changeVerdicts = ['better', 'worse', 'equivalent', 'inconclusive'] as const;

const interval = z.array(z.number()).length(2).describe('`[low, high]`. Absent where the data cannot bound it.');

export const analysedMetric = z.strictObject({
  name: z.string(),
  unit: z.string().optional(),
  better: z.enum(['lower', 'higher']).optional().describe('Absent where nobody has said which way is better.'),
  margin: z.number().describe('0.05 is 5%.'),
});

export const summary = z.strictObject({
  metric: z.string(),
  variant: z.string(),
  n: z.int().describe('Trials that gave a value.'),
  missing: z.int().describe('Trials that failed, or did not report this metric.'),
  median: z.number().optional(),
  interval: interval.optional(),
  confidence: z.number().optional().describe("The interval's own confidence, which is at least 0.95."),
});

export const change = z.strictObject({
  metric: z.string(),
  variant: z.string(),
  change: z.number().optional().describe('Against the baseline: 0.05 is 5% higher. Absent where no ratio exists.'),
  interval: interval.optional(),
  difference: z.number().optional().describe("Against the baseline, in the metric's unit."),
  differenceInterval: interval.optional(),
  p: z.number(),
  pAdjusted: z.number(),
  verdict: z.enum(changeVerdicts),
  note: z.string().optional().describe('Why there is no verdict or no percentage.'),
});

const cpuCost = z.strictObject({
  variant: z.string(),
  median: z.number().describe('In milliseconds.'),
  change: z.number().optional(),
  interval: interval.optional(),
  unexplained: z.boolean().optional().describe('The change is clear, and the judged metrics show under half of it.'),
});

export const analysis = z.strictObject({
  method: z.enum(methods).optional().describe('Absent for `independent`.'),
  baseline: z.string(),
  variants: z.array(z.string()).describe('The baseline first.'),
  metrics: z.array(analysedMetric),
  summaries: z.array(summary),
  comparisons: z.array(change),
  cpuPerRequest: z.array(cpuCost).optional().describe('Of each variant of an interleaved comparison.'),
});

/** It is written before the Experiment is created, so that none can exist unknown. */
const child = z.strictObject({
  experiment: z.string(),
  uid: z.string().optional(),
  cost: z.number().optional(),
  cleanedUp: z.boolean().optional(),
});

export const trialStatus = z.strictObject({
  number: z.int().describe('Its place in the running order, from 1.'),
  variant: z.string(),
  warmup: z.boolean().optional(),
  round: z.int().optional().describe('For `paired` and `interleaved`. Counted rounds are numbered from 1.'),
  slot: z.int().optional().describe('For `interleaved`: the set of clusters that it ran on, from 1.'),
  ...child.shape,
  outcome: z
    .enum([...verdicts, 'cancelled'])
    .optional()
    .describe('Absent while it runs.'),
  message: z.string().optional().describe('Why it did not pass.'),
  values: z.record(z.string(), z.number()).optional(),
  cpuPerRequest: z.number().optional().describe('For `interleaved`, in milliseconds.'),
  neededSlice: z.int().optional().describe('For `interleaved`: the slice that its iterations need, in milliseconds.'),
  startedAt: z.string().optional(),
  finishedAt: z.string().optional(),
  revisions: z.string().optional().describe('A hash of the commits and chart versions that it deployed.'),
});

export const comparisonStatus = z.strictObject({
  phase: z.enum(phases),
  observedGeneration: z.int().optional(),
  verdict: z
    .enum(verdicts)
    .optional()
    .describe('Whether the trials gave their data. What the data says is in `results`.'),
  reason: verdictReason.optional().describe('The cause of the verdict, as one word.'),
  message: z.string().optional().describe('The cause of the verdict, or what the comparison waits for.'),
  conditions: keyedList(condition, 'type', 16).optional(),
  expiresAt: z.string().optional(),
  endedAt: z.string().optional(),
  seed: z.int().optional(),
  holder: child.optional().describe('The Experiment that holds the shared clusters.'),
  otherHolders: z.array(child).optional().describe('For `interleaved`: those of the second slot and on.'),
  freshClusters: z.string().optional().describe('Why each further trial gets new clusters instead of the shared ones.'),
  sources: z.record(z.string(), z.string()).optional().describe('The revisions that later trials are pinned to.'),
  images: z.record(z.string(), z.string()).optional().describe('The digest with which each image first ran.'),
  progress: z
    .strictObject({
      total: z.int(),
      done: z.int(),
      failed: z.int(),
      summary: z.string().describe('Such as `7/20`.'),
      estimatedEnd: z.string().optional(),
      rounds: z.int().optional().describe('For `paired` and `interleaved`: the counted rounds that have ended.'),
      changes: z.array(change).optional().describe('A few of the changes after those rounds, the unsettled first.'),
    })
    .optional(),
  trials: z.array(trialStatus).optional().describe('Those that have started, in running order.'),
  results: analysis.optional(),
  resultsURL: z.string().optional().describe('Where the store has comparison.json.'),
  cost: cost.optional(),
  cleanup: receipt.optional(),
  frozen: bundle.optional().describe('What was looked up on the hub at the start. Every trial gets the same.'),
});

export type Method = (typeof methods)[number];
export type CpuCost = z.infer<typeof cpuCost>;
export type ChangeVerdict = (typeof changeVerdicts)[number];
export type AnalysedMetric = z.infer<typeof analysedMetric>;
export type Summary = z.infer<typeof summary>;
export type Change = z.infer<typeof change>;
export type Analysis = z.infer<typeof analysis>;
export type ChildStatus = z.infer<typeof child>;
export type TrialStatus = z.infer<typeof trialStatus>;
export type ComparisonStatus = z.infer<typeof comparisonStatus>;
