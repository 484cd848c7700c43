// The format of result.json. Saved folders outlive releases, so these schemas stand apart from the API's own:
// within one formatVersion fields are only ever added, and a reader keeps the ones that it does not know.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { phases, verdicts } from '../api/experiment/status.ts';
import { formatPath } from '../api/problems.ts';
import { revision } from '../api/revision.ts';
import { messageOf } from '../system/errors.ts';

export const formatVersion = 1;
export const resultFile = 'result.json';

const text = z.string().optional();
const listOf = <S extends z.ZodType>(item: S): z.ZodDefault<z.ZodArray<S>> => z.array(item).default([]);

/** A result folder may come from anyone, and its paths are opened and linked to. */
export function isInnerPath(path: string): boolean {
  return !/[\\:\p{Cc}]/u.test(path) && path.split('/').every((part) => part !== '' && part !== '.' && part !== '..');
}

const innerPath = z.string().refine(isInnerPath, 'must be a path within the result folder');

const criterion = z.object({
  metric: z.string(),
  operator: z.enum(['lt', 'lte', 'gt', 'gte']),
  value: z.number(),
  description: text,
  actual: z.number().optional(),
  /** Absent where the metric is missing. */
  held: z.boolean().optional(),
});

const metricDetail = z.object({
  /** `output`, `k6`, `prometheus` or `usage`. */
  source: z.string(),
  /** Petri's own are `ms`, `1/s`, `ratio`, `bytes` and `cores`. A count has none. */
  unit: text,
  description: text,
  group: text,
  query: text,
});

/** Seconds since 1970, and the value then. */
const points = z.array(z.tuple([z.number(), z.number()]));

const series = z.object({
  metric: z.string(),
  labels: z.record(z.string(), z.string()).default({}),
  /** Absent for a query's series, whose unit is its metric's. */
  unit: text,
  points,
});

const workloadCost = z.object({
  target: z.string(),
  namespace: text,
  kind: z.string(),
  name: z.string(),
  /** Of all its pods, during the load. */
  cpuSeconds: z.number().optional(),
  /** The working set of all its pods, in bytes. */
  peakMemory: z.number().optional(),
});

const faultRecord = z.object({
  /** In words, such as `kill deployment/web at 5s`. */
  fault: z.string(),
  /** Absent where it never fired. */
  startedAt: text,
  endedAt: text,
  /** How many it killed. */
  pods: z.number().optional(),
  recoverySeconds: z.number().optional(),
});

export const capacitySearch = z.object({
  metric: z.string().default('capacity'),
  /** The highest rate that held. Absent where the search found none. */
  rate: z.number().optional(),
  /** The lowest rate that the service failed at. */
  upper: z.number().optional(),
  limit: z.enum(['service', 'generator', 'maxRate']).optional(),
  steps: z.array(
    z.object({
      rate: z.number(),
      seconds: z.number(),
      reached: z.number(),
      held: z.boolean(),
      cause: text,
      p50: z.number().optional(),
      p95: z.number().optional(),
      p99: z.number().optional(),
      errorRate: z.number().optional(),
    }),
  ),
});

const usage = z.object({
  target: z.string(),
  component: z.string(),
  /** In cores. */
  cpu: z.object({ mean: z.number(), max: z.number(), points }).optional(),
  /** The working set, in bytes. */
  memory: z.object({ mean: z.number(), max: z.number(), points }).optional(),
});

const step = z.object({
  id: z.string(),
  name: z.string(),
  /** The `id` of the step that holds this one. The list has parents before their children. */
  parent: text,
  depth: z.int().default(0),
  /** Argo's word: `Pod`, `Steps`, `DAG`, `Retry`, `Skipped` and so on. */
  type: z.string(),
  template: text,
  phase: z.string(),
  message: text,
  startedAt: text,
  finishedAt: text,
});

const log = z.object({
  /** A workflow step's, a deployed container's, or a target's Events. */
  kind: z.enum(['step', 'pod', 'events']),
  name: z.string(),
  path: innerPath,
  bytes: z.number(),
  /** The `id` of its step. */
  step: text,
  target: text,
  failed: z.boolean().optional(),
  /** Its middle was left out, for size. */
  truncated: z.boolean().optional(),
});

const artifact = z.object({
  name: z.string(),
  /** The `id` of its step. */
  step: text,
  globalName: text,
  /** A file or a folder. */
  path: innerPath,
  /** As Argo stored it. */
  bytes: z.number(),
  /** Still a gzipped tar archive, as it is in the store. A download unpacks it. */
  packed: z.boolean().optional(),
});

const target = z.object({
  name: z.string(),
  type: z.string(),
  clusterName: text,
  kubernetesVersion: text,
  nodes: listOf(
    z.object({ name: z.string(), machineType: text, cpu: text, memory: text, architecture: text, os: text }),
  ),
  components: listOf(
    z.object({
      name: z.string(),
      namespace: z.string(),
      health: text,
      /** `revision` is the commit or chart version that was deployed. */
      sources: listOf(z.object({ repoURL: text, path: text, chart: text, targetRevision: text, revision: text })),
    }),
  ),
  images: listOf(z.object({ image: z.string(), digest: text })),
});

const receiptItems = listOf(
  z.object({ kind: z.string(), name: z.string(), namespace: text, target: text, reason: text }),
);

const fields = z.object({
  formatVersion: z.literal(formatVersion),
  petriVersion: text,
  name: z.string(),
  namespace: z.string(),
  uid: z.string(),
  title: text,
  description: text,
  tags: listOf(z.string()),
  createdAt: z.string(),
  /** The Schedule that started the run. */
  schedule: text,
  /** The state of the repository that was measured, and the images that were built from it. */
  revision: revision.optional(),
  phase: z.enum(phases),
  /** Absent until the run has been judged. */
  verdict: z.enum(verdicts).optional(),
  reason: text,
  message: text,
  claim: text,
  criteria: listOf(criterion),
  /** Reasons to fail, such as a breached k6 threshold. */
  breaches: listOf(z.string()),
  /** Data to judge by that was absent, such as an empty query. These are in `missing` too. */
  gaps: listOf(z.string()),
  /** In words: each metric, log or artifact that should be here and is not. */
  missing: listOf(z.string()),
  metrics: z.record(z.string(), z.number()).default({}),
  metricDetails: z.record(z.string(), metricDetail).default({}),
  series: listOf(series),
  usage: listOf(usage),
  workloads: z.array(workloadCost).optional(),
  faults: z.array(faultRecord).optional(),
  capacity: z.array(capacitySearch).optional(),
  /** Every global output parameter, numeric or not. */
  outputs: z.record(z.string(), z.string()).default({}),
  /** `pending`, `provision`, `deploy`, `workflow`, `collect` and `teardown`: those that began and ended. */
  timeline: listOf(z.object({ phase: z.string(), startedAt: z.string(), finishedAt: z.string() })),
  workflow: z
    .object({
      name: z.string(),
      template: text,
      phase: text,
      message: text,
      startedAt: text,
      finishedAt: text,
      images: listOf(z.object({ image: z.string(), digest: text })),
    })
    .optional(),
  steps: listOf(step),
  logs: listOf(log),
  artifacts: listOf(artifact),
  targets: listOf(target),
  /** The Experiment, with every Component, template and ConfigMap that it used in `spec.bundle`. */
  manifest: z.record(z.string(), z.unknown()),
  /** Absent until teardown has begun. */
  cleanup: z.object({ removed: receiptItems, pending: receiptItems, leftovers: receiptItems }).optional(),
  cost: z.object({ currency: z.string(), hourly: z.number().optional(), total: z.number().optional() }).optional(),
  resultsURL: text,
  /** Set once collection has run to its end, with nothing lost. */
  collectedAt: text,
});

export const result = fields.loose();

export type Result = z.output<typeof fields>;
export type MetricDetail = z.output<typeof metricDetail>;
export type Series = z.output<typeof series>;
export type Points = z.output<typeof points>;
export type ComponentUsage = z.output<typeof usage>;
export type WorkloadCost = z.output<typeof workloadCost>;
export type FaultRecord = z.output<typeof faultRecord>;
export type CapacitySearch = z.output<typeof capacitySearch>;
export type Step = z.output<typeof step>;
export type Log = z.output<typeof log>;
export type Artifact = z.output<typeof artifact>;
export type TargetRecord = z.output<typeof target>;

/** The folder holds no result that this release can read. */
export class ResultError extends Error {
  override readonly name = 'ResultError';
}

/** `origin` names the file in errors. */
export function parseResult(json: string, origin: string): Result {
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch (error) {
    throw new ResultError(`${origin} is not JSON: ${messageOf(error)}`);
  }
  const version = z.object({ formatVersion: z.number() }).safeParse(data).data?.formatVersion;
  if (version === undefined) throw new ResultError(`${origin} is not an experiment's result: it has no formatVersion`);
  if (version > formatVersion)
    throw new ResultError(`${origin} has formatVersion ${version}; this Petri reads ${formatVersion}. Upgrade Petri.`);
  const parsed = result.safeParse(data);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const path = (issue?.path ?? []).flatMap((part) => (typeof part === 'symbol' ? [] : [part]));
  throw new ResultError(`${origin}: ${formatPath(path)}: ${issue?.message}`);
}

export async function readResult(dir: string): Promise<Result> {
  const file = join(dir, resultFile);
  const json = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    const absent = error.code === 'ENOENT' || error.code === 'ENOTDIR';
    throw new ResultError(absent ? `${dir} is not a result folder: it has no ${resultFile}` : error.message);
  });
  return parseResult(json, file);
}

/** Indented, but with each point of a series on one line. */
export function formatResult(data: Result): string {
  return `${JSON.stringify(data, null, 2).replace(/\[\n\s+([-+.\de]+),\n\s+([-+.\de]+)\n\s+\]/g, '[$1, $2]')}\n`;
}
