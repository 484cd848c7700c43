import * as z from 'zod';
import { type Bundle, bundle, mergeBundles } from './bundle.ts';
import { day, parseDuration } from '../duration.ts';
import {
  dnsLabel,
  duration,
  keyedList,
  metadata,
  objectName,
  params,
  type Rule,
  type StoredMetadata,
  withRules,
} from '../fields.ts';
import { fault, maxFaults } from './faults.ts';
import { hypothesis, metricQuery, serviceRef } from './measurements.ts';
import { apiVersion, type Owner } from '../names.ts';
import type { ExperimentStatus } from './status.ts';
import { maxTargets, target } from './target.ts';
import { workflowSecrets } from './workflow-secrets.ts';

const defaultTimeouts = { provision: '20m', deploy: '10m', workflow: '2h', teardown: '20m' } as const;

/** The fields that may change after creation. Comparisons have them too. */
export const lifetimeFields = {
  ttlDays: z
    .int()
    .min(0)
    .max(365)
    .optional()
    .describe('Days from creation until it is deleted; 0 expires at once. One day by default.'),
  ttl: duration.optional().describe('The same as a duration, such as `90m`.'),
  budget: z
    .number()
    .min(0)
    .optional()
    .describe("Ends the run when its estimated cost reaches this, in the price table's currency."),
};

export type Lifetime = { ttlDays?: number; ttl?: string; budget?: number };

export const oneTtl: Rule<Lifetime> = {
  cel: '!(has(self.ttl) && has(self.ttlDays))',
  holds: ({ ttl, ttlDays }) => ttl === undefined || ttlDays === undefined,
  message: 'set ttl or ttlDays, not both',
};

export function immutable(field: string): Rule<unknown> {
  return {
    cel: `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
    message: `${field} cannot change after creation; create a new one instead`,
  };
}

const workflow = z.strictObject({
  template: objectName.describe(
    'A WorkflowTemplate or ClusterWorkflowTemplate. `noop`, `k6-http` and `k6-capacity` are built in.',
  ),
  params: params.optional().describe("Values for the template's parameters."),
  secrets: workflowSecrets
    .optional()
    .describe('Values that every step gets as environment variables, and that no manifest or result holds.'),
  completion: z
    .strictObject({
      mode: z.enum(['workflow', 'manual']).default('workflow').describe('`manual` stays up after the workflow ends.'),
    })
    .optional(),
});

/** Without the rules that compare with an older version, so that other kinds can embed it as a template. */
export const experimentFields = z.strictObject({
  title: z.string().max(512).optional(),
  description: z.string().max(8192).optional(),
  tags: z.array(z.string().max(63)).max(50).optional(),
  ...lifetimeFields,
  timeouts: z
    .strictObject({
      provision: duration.optional().describe(`${defaultTimeouts.provision} by default.`),
      deploy: duration.optional().describe(`${defaultTimeouts.deploy} by default.`),
      workflow: duration.optional().describe(`${defaultTimeouts.workflow} by default.`),
      teardown: duration
        .optional()
        .describe(`${defaultTimeouts.teardown} by default. Each step before the clusters' deletion gets a part of it.`),
    })
    .optional()
    .describe('A deadline for each phase.'),
  keepOnFailure: duration.optional().describe('How long to hold the clusters of a failed run, never past the TTL.'),
  targets: keyedList(target, 'name', maxTargets)
    .min(1)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }),
  workflow: workflow.optional().describe('Without one, the experiment stays up until its TTL.'),
  faults: z.array(fault).max(maxFaults).optional().describe('What to break during the load.'),
  metrics: keyedList(metricQuery, 'name', 100).optional().describe("Queries over the workflow's own time window."),
  hypothesis: hypothesis.optional(),
  tutorial: z
    .strictObject({
      exposeKubeconfig: z.boolean().optional().describe("`petri status` shows how to get each target's kubeconfig."),
      services: z
        .array(serviceRef.extend({ name: dnsLabel() }))
        .max(20)
        .optional()
        .describe('`petri status` prints an address for each.'),
    })
    .optional(),
  bundle: bundle
    .optional()
    .describe(
      'Components, templates and ConfigMaps for this run alone. The command line fills it from the files beside the manifest.',
    ),
});

const roundRose = 'self.?round.orValue(1) > oldSelf.?round.orValue(1)';

function fixedWithinRound(field: string): Rule<unknown> {
  return {
    cel: `${roundRose} || (${immutable(field).cel})`,
    message: `${field} cannot change unless round rises; raise it, or create a new one instead`,
  };
}

export const experimentSpec = withRules(
  experimentFields.extend({
    round: z
      .int()
      .min(1)
      .max(1_000_000)
      .optional()
      .describe('Raising it deploys and runs again, on the same clusters. `petri deploy` and `petri test` do that.'),
  }),
  oneTtl,
  {
    cel: 'self.targets.all(t, !has(t.depends) || t.depends.all(d, d != t.name && self.targets.exists(u, u.name == d)))',
    // The command line says more, and finds longer cycles too: see dependencyProblems.
    message: 'a target may depend only on other targets of this experiment',
  },
  {
    cel: 'has(self.workflow) || !has(self.hypothesis) || !has(self.hypothesis.successCriteria)',
    holds: (spec) => spec.workflow !== undefined || spec.hypothesis?.successCriteria === undefined,
    message: 'successCriteria need a workflow, at whose end they are judged',
  },
  ...['targets', 'workflow', 'faults', 'metrics', 'hypothesis', 'bundle'].map(fixedWithinRound),
  { cel: 'self.?round.orValue(1) >= oldSelf.?round.orValue(1)', message: 'round cannot fall' },
  {
    cel: 'self.targets.map(t, t.name) == oldSelf.targets.map(t, t.name) && self.targets.map(t, t.cluster) == oldSelf.targets.map(t, t.cluster)',
    message: "the targets' clusters cannot change after creation; create a new one instead",
  },
);

export const experimentManifest = z.strictObject({
  apiVersion: z.literal(apiVersion),
  kind: z.literal('Experiment'),
  metadata,
  spec: experimentSpec,
});

export type ExperimentSpec = z.infer<typeof experimentSpec>;
export type ExperimentManifest = z.infer<typeof experimentManifest>;

/** As the API server holds it. */
export type Experiment = {
  apiVersion: string;
  kind: 'Experiment';
  metadata: StoredMetadata;
  spec: ExperimentSpec;
  status?: ExperimentStatus;
};

export function ownerFor({ metadata: { namespace, name, uid } }: { metadata: StoredMetadata }): Owner {
  return { namespace, name, uid };
}

export function ttlOf({ ttl, ttlDays }: Lifetime): number {
  return ttl === undefined ? (ttlDays ?? 1) * day : parseDuration(ttl);
}

export function timeoutOf(spec: ExperimentSpec, phase: keyof typeof defaultTimeouts): number {
  return parseDuration(spec.timeouts?.[phase] ?? defaultTimeouts[phase]);
}

/** What came with the run, then what was looked up when it started. */
export function bundleOf({ spec, status }: Pick<Experiment, 'spec' | 'status'>): Required<Bundle> {
  return mergeBundles(spec.bundle, status?.frozen);
}

/** The round that an Experiment's spec asks for, or that its status describes. */
export function roundOf(part: { round?: number } | undefined): number {
  return part?.round ?? 1;
}

/** Names a run's results. Each round of an Experiment has results of its own. */
export function runIdOf({ metadata, status }: { metadata: { uid: string }; status?: object }): string {
  const round = roundOf(status);
  return round === 1 ? metadata.uid : `${metadata.uid}-${round}`;
}
