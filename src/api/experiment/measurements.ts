// What an experiment measures, and what it claims.
import * as z from 'zod';
import { dnsLabel, metricName } from '../fields.ts';

export const serviceRef = z.strictObject({
  target: dnsLabel(40).optional().describe('The first target by default.'),
  service: dnsLabel().describe("The Service's name."),
  namespace: dnsLabel().optional().describe("By default the target's own."),
  port: z.int().min(1).max(65_535).optional().describe("By default the Service's first."),
});

export const metricQuery = z.strictObject({
  name: metricName,
  query: z
    .string()
    .min(1)
    .max(8192)
    .describe("PromQL. `$DURATION` is the workflow's length and `$EXPERIMENT` the Experiment's name."),
  type: z.enum(['instant', 'range']).default('instant').describe("At the workflow's end, or over its whole time."),
  unit: z.string().max(63).optional(),
  description: z.string().optional(),
  group: z.string().max(63).optional().describe('A heading in the report.'),
  source: serviceRef.optional().describe('The Prometheus to ask. By default one is looked for in the targets.'),
});

export const criterion = z.strictObject({
  metric: metricName,
  operator: z.enum(['lt', 'lte', 'gt', 'gte']),
  value: z.number(),
  description: z.string().optional(),
});

export const hypothesis = z.strictObject({
  claim: z.string().max(4096).optional().describe('What you expect, in words.'),
  successCriteria: z
    .array(criterion)
    .max(50)
    .optional()
    .describe('All must hold. One whose metric is missing makes the run inconclusive.'),
});

export type ServiceRef = z.infer<typeof serviceRef>;
export type MetricQuery = z.infer<typeof metricQuery>;
export type Criterion = z.infer<typeof criterion>;

/** What collection found, from which the verdict is drawn. */
export type Findings = {
  /** Finite numbers only. */
  metrics: Record<string, number>;
  /** Reasons to fail, such as a breached k6 threshold. */
  breaches: string[];
  /** Data to judge by that is missing, such as an empty query or a load test that sent nothing. */
  gaps: string[];
  /** Why the results, or some of them, are not in the store. */
  lost?: string;
  resultsURL?: string;
};
