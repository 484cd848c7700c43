import * as z from 'zod';
import { type ComparisonStatus, methods } from './status.ts';
import { experimentFields, immutable, lifetimeFields, oneTtl } from '../experiment/experiment.ts';
import {
  dnsLabel,
  duration,
  keyedList,
  metadata,
  metricName,
  objectName,
  params,
  type Rule,
  type StoredMetadata,
  withRules,
} from '../fields.ts';
import { apiVersion, group } from '../names.ts';
import type { Served } from '../resources.ts';
import { componentRef } from '../experiment/target.ts';

export const maxVariants = 32;
/** Over all variants, warm-up included. Each has a line in status. */
export const maxTrials = 1000;
export const maxTrialsEach = 200;
export const defaultMargin = 0.05;

/** What a Comparison and its Experiments carry. */
export const comparisonKeys = {
  /** A label: the Comparison's name, cut to fit. */
  comparison: `${group}/comparison`,
  /** A label: the trial's number, or `holder`. */
  trial: `${group}/trial`,
  /** An annotation. */
  variant: `${group}/variant`,
  /** An annotation: the metrics, with commas between them, that the trial's bounded status must keep. */
  metrics: `${group}/metrics`,
  /** An annotation on an interleaved trial, as JSON: its share of the round's load. */
  slices: `${group}/slices`,
  /** An annotation on the Comparison, as JSON: the rules of `--fail-if`, which must be settled before it stops. */
  failIf: `${group}/fail-if`,
} as const;

const margin = z
  .string()
  .max(12)
  .regex(/^[0-9]{1,2}(\.[0-9]+)?%$/, 'must be a percentage below 100, such as 5% or 2.5%');

const parameterName = z.string().min(1).max(253);
const targetName = dnsLabel(40).optional().describe('The target to change. Needed only where that is ambiguous.');

const variant = z.strictObject({
  name: z
    .string()
    .max(63)
    .regex(/^[A-Za-z0-9][-A-Za-z0-9_.=+/]*$/, 'must be letters, digits and any of - _ . = + /'),
  target: targetName,
  components: z
    .array(componentRef)
    .max(20)
    .optional()
    .describe("Added to the template's. One that the template already has gets these params over its own."),
  workflowParams: params.optional().describe("Set over the template's workflow params."),
  substitutes: params
    .optional()
    .describe("By a Component's name, another of the template's bundle to deploy under it. `--against` sets this."),
});

const axis = withRules(
  z.strictObject({
    apps: z.array(objectName).min(1).max(maxVariants).optional().describe('Components, each deployed in turn.'),
    param: parameterName.optional().describe("A Component's parameter, which takes each of `values` in turn."),
    workflowParam: parameterName.optional().describe('A workflow parameter, which takes each of `values` in turn.'),
    values: z.array(z.string().max(1024)).min(1).max(maxVariants).optional(),
    component: objectName
      .optional()
      .describe("Whose `param` it is. By default the one from the `apps` axis, or the template's only one."),
    target: targetName,
  }),
  {
    cel: '(has(self.apps) ? 1 : 0) + (has(self.param) ? 1 : 0) + (has(self.workflowParam) ? 1 : 0) == 1',
    holds: ({ apps, param, workflowParam }) => [apps, param, workflowParam].filter(Boolean).length === 1,
    message: 'an axis has exactly one of apps, param and workflowParam',
  },
  {
    cel: 'has(self.apps) != has(self.values)',
    holds: ({ apps, values }) => !apps !== !values,
    message: 'param and workflowParam need values, and apps takes none',
  },
  {
    cel: '!has(self.component) || has(self.param)',
    holds: ({ component, param }) => !component || param !== undefined,
    message: 'component goes only with param',
  },
);

const comparedMetric = z.strictObject({
  name: metricName.describe('A metric that every trial reports.'),
  unit: z
    .string()
    .max(63)
    .optional()
    .describe("The unit that the values are in. Petri knows it for k6's figures, CPU and memory."),
  better: z
    .enum(['lower', 'higher'])
    .optional()
    .describe("Which way is an improvement. Needed for all but k6's figures, CPU and memory."),
  margin: margin.optional().describe("Replaces the Comparison's margin for this metric."),
});

const comparisonFields = z.strictObject({
  title: experimentFields.shape.title,
  description: experimentFields.shape.description,
  tags: experimentFields.shape.tags,
  ...lifetimeFields,
  template: experimentFields.describe("The spec of each trial's Experiment, before its variant's changes."),
  variants: keyedList(variant, 'name', maxVariants).min(2).optional().describe('What to compare, as a list.'),
  matrix: z.array(axis).min(1).max(5).optional().describe('What to compare, as every combination of these axes.'),
  baseline: z
    .string()
    .max(512)
    .optional()
    .describe('The variant that the others are judged against; the first by default.'),
  method: z
    .enum(methods)
    .optional()
    .describe('How the variants take turns, and how they are judged; `independent` by default.'),
  trials: z
    .int()
    .min(1)
    .max(maxTrialsEach)
    .optional()
    .describe('Counted trials of each variant; 10 by default. For `paired` and `interleaved` the most; 60 by default.'),
  timeLimit: duration.optional().describe('No round begins that would end later than this after creation.'),
  warmup: z.int().min(0).max(20).default(0).describe('Trials of each variant that run first and are not counted.'),
  metrics: keyedList(comparedMetric, 'name', 20)
    .min(1)
    .describe('What to judge. Each one added makes the test stricter.'),
  margin: margin.optional().describe('A change within this does not matter; 5% by default.'),
  seed: z
    .int()
    .min(0)
    .max(0xffff_ffff)
    .optional()
    .describe('Fixes the order of the trials. By default one is drawn and recorded.'),
  isolation: z
    .enum(['deployment', 'cluster'])
    .default('deployment')
    .describe('What is new for each trial: its deployment on shared clusters, or its clusters too.'),
  parallelism: z.int().min(1).max(50).default(1).describe('Trials at once. More than one needs `isolation: cluster`.'),
});

const designRules: Rule<z.output<typeof comparisonFields>>[] = [
  oneTtl,
  {
    cel: 'has(self.variants) != has(self.matrix)',
    holds: ({ variants, matrix }) => !variants !== !matrix,
    message: 'say what to compare with either variants or matrix',
  },
  {
    cel: "self.parallelism == 1 || self.isolation == 'cluster'",
    holds: ({ parallelism, isolation }) => parallelism === 1 || isolation === 'cluster',
    message: 'parallelism above 1 needs isolation: cluster, since trials on shared clusters would disturb each other',
  },
  {
    cel: "self.parallelism == 1 || !has(self.method) || self.method == 'independent'",
    holds: ({ parallelism, method = 'independent' }) => parallelism === 1 || method === 'independent',
    message: 'parallelism is for method: independent, since the other methods run one round at a time',
  },
];

/** As a Schedule holds it. Any field may change there, since a change reaches only later Comparisons. */
export const comparisonTemplate = withRules(comparisonFields, ...designRules);

export const comparisonSpec = withRules(
  comparisonFields,
  ...designRules,
  // Changing the design after seeing some of the data would make the p-values meaningless.
  ...[
    'template',
    'variants',
    'matrix',
    'baseline',
    'method',
    'trials',
    'timeLimit',
    'warmup',
    'metrics',
    'margin',
    'seed',
    'isolation',
    'parallelism',
  ].map(immutable),
);

export const comparisonManifest = z.strictObject({
  apiVersion: z.literal(apiVersion),
  kind: z.literal('Comparison'),
  metadata,
  spec: comparisonSpec,
});

export type ComparisonSpec = z.infer<typeof comparisonSpec>;
export type ComparisonManifest = z.infer<typeof comparisonManifest>;
export type Axis = z.infer<typeof axis>;

/** As the API server holds it. */
export type Comparison = {
  apiVersion: string;
  kind: 'Comparison';
  metadata: StoredMetadata;
  spec: ComparisonSpec;
  status?: ComparisonStatus;
};

export const comparisons: Served<Comparison> = { apiVersion, kind: 'Comparison', plural: 'comparisons' };

/** `5%` as 0.05. */
export function marginOf(text: string | undefined): number {
  return text === undefined ? defaultMargin : Number(`${text.slice(0, -1)}e-2`);
}
