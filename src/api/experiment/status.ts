import * as z from 'zod';
import { condition, type Conditioned, conditionOf, isTrue } from '../conditions.ts';
import { keyedList } from '../fields.ts';
import type { VerdictReason } from '../reasons.ts';
import { bundle } from './bundle.ts';
import { faultStatus, maxFaults } from './faults.ts';
import { criterion } from './measurements.ts';
import { maxTargets } from './target.ts';

export const phases = ['Pending', 'Provisioning', 'Ready', 'Running', 'Complete', 'Failed'] as const;
export const verdicts = ['passed', 'failed', 'inconclusive', 'error'] as const;

export type Phase = (typeof phases)[number];
export type Verdict = (typeof verdicts)[number];

export const verdictReason = z.string() as z.ZodType<VerdictReason>;

/** Status keeps this many metrics; the result folder has them all. */
export const maxStatusMetrics = 200;

const componentStatus = z.strictObject({
  name: z.string(),
  namespace: z.string(),
  health: z.string().describe('Of the Application that deploys it.'),
  message: z.string().optional(),
  revisions: z.array(z.string()).optional().describe('The commit or chart version of each of its sources.'),
});

const targetStatus = z.strictObject({
  name: z.string(),
  phase: z.enum(['Pending', 'Provisioning', 'Deploying', 'Ready', 'Failed', 'Deleting', 'Deleted']),
  message: z.string().optional(),
  clusterName: z.string().optional(),
  endpoint: z.string().optional(),
  address: z.string().optional(),
  components: z.array(componentStatus).optional(),
});

const workflowStatus = z.strictObject({
  name: z.string(),
  uid: z.string().optional(),
  phase: z.string().optional(),
  message: z.string().optional(),
  startedAt: z.string().optional(),
  finishedAt: z.string().optional(),
});

/** When each milestone was reached. Deadlines count from these, so they hold across restarts. */
const timeline = z.strictObject({
  admitted: z.string().optional(),
  provisioned: z.string().optional(),
  restarted: z.string().optional().describe('When the present round began, from the second round on.'),
  deployed: z.string().optional(),
  submitted: z.string().optional(),
  loadReady: z.string().optional().describe('Only in an interleaved trial, whose load then waits for the others.'),
  loadStarted: z.string().optional().describe('Only in a run with faults, whose times count from this.'),
  ended: z.string().optional(),
  faultsUndone: z.string().optional(),
  collected: z.string().optional(),
  teardown: z.string().optional(),
  undeployed: z.string().optional(),
  clustersGone: z.string().optional(),
  cleanedUp: z.string().optional(),
});

const receiptItem = z.strictObject({
  kind: z.string(),
  name: z.string(),
  namespace: z.string().optional(),
  target: z.string().optional(),
  reason: z.string().optional().describe('Why it is still there.'),
});

export const receipt = z.strictObject({
  removed: z.array(receiptItem).describe('Each was read back and found gone.'),
  pending: z.array(receiptItem).describe('Still being removed, within the deadline.'),
  leftovers: z.array(receiptItem).describe('Still there past the deadline, or impossible to confirm.'),
});

export const cost = z.strictObject({
  currency: z.string(),
  hourly: z.number().optional().describe('Absent where a price is unknown.'),
  total: z.number().optional().describe('Set once the clusters are gone.'),
});

export const experimentStatus = z.strictObject({
  phase: z.enum(phases),
  observedGeneration: z.int().optional(),
  round: z.int().optional().describe('The `spec.round` that this status describes.'),
  verdict: z.enum(verdicts).optional(),
  reason: verdictReason.optional().describe('The cause of the verdict, as one word.'),
  message: z.string().optional().describe('The cause of the verdict, or what the run waits for.'),
  conditions: keyedList(condition, 'type', 16).optional(),
  expiresAt: z.string().optional(),
  namespace: z.string().optional().describe("The run's own namespace on the hub."),
  timeline: timeline.optional(),
  targets: keyedList(targetStatus, 'name', maxTargets).optional(),
  workflowStatus: workflowStatus.optional(),
  faults: z.array(faultStatus).max(maxFaults).optional().describe('In the order of `spec.faults`.'),
  metrics: z.record(z.string(), z.number()).optional(),
  criteria: z.array(criterion.extend({ actual: z.number().optional(), held: z.boolean().optional() })).optional(),
  resultsURL: z.string().optional(),
  cost: cost.optional(),
  cleanup: receipt.optional(),
  separated: z
    .array(z.strictObject({ application: z.string(), at: z.string() }))
    .optional()
    .describe('Applications that were replaced by one for each Component, because a pre-sync hook held them up.'),
  sources: z
    .record(z.string(), z.string())
    .optional()
    .describe("In a trial: the revision that each source resolved to, by a hash of the source's address."),
  images: z.record(z.string(), z.string()).optional().describe('In a trial: the digest of each image that ran.'),
  tainted: z
    .array(z.strictObject({ target: z.string(), reason: z.string() }))
    .optional()
    .describe('In a trial: the targets on which it changed something that cannot be undone.'),
  frozen: bundle.optional().describe('The Components and templates that were looked up when the run started.'),
});

export type ExperimentStatus = z.infer<typeof experimentStatus>;
export type TargetStatus = z.infer<typeof targetStatus>;
export type ComponentStatus = z.infer<typeof componentStatus>;
export type WorkflowStatus = z.infer<typeof workflowStatus>;
export type Timeline = z.infer<typeof timeline>;
export type ReceiptItem = z.infer<typeof receiptItem>;
export type Receipt = z.infer<typeof receipt>;
export type Cost = z.infer<typeof cost>;

/** Teardown has ended, cleanly or with named leftovers. */
export function isTeardownFinished(status: Conditioned | undefined): boolean {
  const cleanup = conditionOf(status, 'CleanedUp');
  return cleanup?.status === 'True' || cleanup?.reason === 'Leftovers';
}

/** Teardown has ended, or waits only for the run's namespaces, which take Kubernetes five seconds and block nothing. */
export function areTargetsRemoved(status: Conditioned | undefined): boolean {
  return isTeardownFinished(status) || conditionOf(status, 'CleanedUp')?.reason === 'AwaitingNamespace';
}

/** Whether the Experiment's present round has been checked, and what it names has been frozen. */
export function isAdmitted(status: ExperimentStatus | undefined): boolean {
  const { admitted, restarted } = status?.timeline ?? {};
  return admitted !== undefined && (restarted === undefined || isTrue(status, 'Admitted'));
}

/** Up on purpose, with nothing more to happen until someone ends it or its time runs out. */
export function isHeld(status: Conditioned | undefined): boolean {
  return conditionOf(status, 'CleanedUp')?.reason === 'Held';
}

type Span = { phase: string; startedAt: string; finishedAt: string };

/** Each phase of the present round that has ended. A later round waits for no cluster. */
export function spansOf(createdAt: string, times: Timeline = {}): Span[] {
  const spans = {
    ...(!times.restarted && {
      pending: [createdAt, times.admitted],
      provision: [times.admitted, times.provisioned ?? times.ended],
    }),
    deploy: [times.restarted ?? times.provisioned, times.deployed ?? times.ended],
    workflow: [times.submitted, times.ended],
    collect: [times.ended, times.collected],
    teardown: [times.teardown, times.cleanedUp],
  };
  return Object.entries(spans).flatMap(([phase, [startedAt, to]]) => {
    if (!startedAt || !to) return [];
    return { phase, startedAt, finishedAt: new Date(Math.max(Date.parse(startedAt), Date.parse(to))).toISOString() };
  });
}

/** Seconds in each of those phases. */
export function timingsOf(createdAt: string, times?: Timeline): Record<string, number> {
  return Object.fromEntries(
    spansOf(createdAt, times).map(({ phase, startedAt, finishedAt }) => [
      phase,
      (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000,
    ]),
  );
}
